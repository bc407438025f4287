package refusal

import (
	"regexp"
	"strings"
)

var (
	noise = regexp.MustCompile(`(?s)^Code: \d+\. |DB::Exception: |,? Stack trace \(when copying.*| \(version \d.*|` +
		` ?\([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\)|failed at position \d+ |: While executing \w+|: \(in file/uri [^)]*\)`)
	uuid      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	localPath = regexp.MustCompile(`/[^\s'"]*/(format_schemas|user_files|store)/`)
	// temporary are the names that the server draws for a column's default while it checks it,
	// and for a table before it replaces another.
	temporary = regexp.MustCompile(`(_tmp_[a-z]+)(\d{6,}|_[0-9a-f]{16}_\w+)`)
	expected  = regexp.MustCompile(`(?s)(Expected one of: (?:[^,]+, ){6}).*`)
)

// maxMessage keeps a message that quotes a whole query readable.
const maxMessage = 500

// Tidy makes a server's message short, and the same from run to run.
func Tidy(message string) string {
	message = noise.ReplaceAllString(message, "")
	message = expected.ReplaceAllString(message, "${1}…")
	message = temporary.ReplaceAllString(message, "$1")
	message = localPath.ReplaceAllString(uuid.ReplaceAllString(message, "UUID"), "")
	message = strings.ToValidUTF8(strings.Join(strings.Fields(message), " "), "?")
	if runes := []rune(message); len(runes) > maxMessage {
		message = string(runes[:maxMessage*2/3]) + " … " + string(runes[len(runes)-maxMessage/3:])
	}
	return message
}

// internals are what an exception on rows says of parts, offsets and the sandbox's addresses, and its dump of each column.
var internals = regexp.MustCompile(`^Exception happened during execution of mutation .*? reason: 'Code: \d+\. |: \(while reading from part [^)]*\)|` +
	`: while executing 'FUNCTION .*?\d'| ?: Insertion status: .*?per block\) ?|` +
	`( ?: Row \d+: Column 0, .*)? ?: while parsing Kafka message \(.*?\)`)

// Reason is the message of a refusal on rows, without the server's internals.
func (r *Refusal) Reason() string { return internals.ReplaceAllString(r.Message, "") }
