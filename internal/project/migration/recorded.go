package migration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// RecordingVersion is that of the files which chgate record writes.
const RecordingVersion = 1

// The marks at the top of a recorded file, each in a comment of its own.
const (
	recordingMark = "chgate-recording"
	askedMark     = "chgate-asked-about-rows"
	chosenMark    = "chgate-chosen-by-rows"
	rebuiltMark   = "chgate-rebuilt-each-run"
)

// Recorded stands for any program whose statements chgate record has written down.
var Recorded = &Tool{
	Name: "recording",
	Detect: detectByFile(func(f File) bool {
		_, isRecorded := ReadRecording(f.Text)
		return isRecorded
	}, "files start with -- "+recordingMark),
	Order: Numbered.Order,
	Gaps:  recordingGaps,
	Write: writePlain,
}

// Recording is what a recorded file says of how its statements came about.
type Recording struct {
	Version int
	// Asked are tables whose rows the program read, though it sent the same statements without them.
	Asked []ddl.Name
	// Chosen are the objects for which it sent other statements, with rows and without.
	Chosen []ddl.Name
	// Rebuilt are tables that it replaces on every run, and did before this file. They hold nothing to lose.
	Rebuilt []ddl.Name
}

var markLine = regexp.MustCompile(`^--\s*(chgate-[a-z-]+):(.*)`)

// ReadRecording reads the comments that a file starts with. It reports false for a file that was not recorded.
func ReadRecording(text string) (r Recording, isRecorded bool) {
	lists := map[string]*[]ddl.Name{askedMark: &r.Asked, chosenMark: &r.Chosen, rebuiltMark: &r.Rebuilt}
	for line := range strings.Lines(strings.TrimLeft(text, byteOrderMark+" \t\r\n")) {
		if !strings.HasPrefix(line, "--") {
			break
		}
		switch mark := markLine.FindStringSubmatch(line); {
		case mark == nil:
		case mark[1] == recordingMark:
			r.Version, _ = strconv.Atoi(strings.TrimSpace(mark[2]))
			isRecorded = true
		case lists[mark[1]] != nil:
			for _, item := range lex.Code(mark[2]).List() {
				*lists[mark[1]] = append(*lists[mark[1]], ddl.ParseName(item.String(), ""))
			}
		}
	}
	return r, isRecorded
}

// Header is the comments that ReadRecording reads.
func (r Recording) Header() string {
	var header strings.Builder
	fmt.Fprintf(&header, "-- %s: %d\n", recordingMark, r.Version)
	header.WriteString("-- To change these statements, change the code that sent them, delete this file, and record again.\n")
	for _, list := range []struct {
		mark  string
		names []ddl.Name
	}{{askedMark, r.Asked}, {chosenMark, r.Chosen}, {rebuiltMark, r.Rebuilt}} {
		if len(list.names) > 0 {
			fmt.Fprintf(&header, "-- %s: %s\n", list.mark, listNames(list.names))
		}
	}
	return header.String()
}

func listNames(names []ddl.Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.SQL()
	}
	return strings.Join(texts, ", ")
}

// NextRecorded names the file that follows some migrations.
func NextRecorded(earlier []Migration, name string) string {
	h := History{Migrations: earlier}
	return h.plainName(h.version(time.Now(), 0), strings.Trim(notInName.ReplaceAllString(name, "_"), "_"))
}

// TakesRecordings reports whether a recorded file counts as one in the tool's folder. A history may start
// with plain files. Where another tool runs the files, the marks of a recording are mere comments.
func (t *Tool) TakesRecordings() bool { return t.Name == Recorded.Name || t.IsPlain() }

func recordingGaps(_ History, m Migration) []Gap {
	const writeSQL = "Let the server pick the rows, in statements that do not depend on an answer, or review the code by hand."
	gap := Gap{File: m.Path, Line: 1, Fix: writeSQL}
	switch r, isRecorded := ReadRecording(m.Text); {
	case isRecorded && r.Version != RecordingVersion:
		gap.Consequence = fmt.Sprintf("what %s says of its own statements was not read", m.Path)
		gap.Cause = fmt.Sprintf("It is a recording of version %d, and this chgate knows version %d.",
			r.Version, RecordingVersion)
		gap.Fix = "Use the same release of chgate to record and to check."
	case len(r.Chosen) > 0:
		gap.Consequence = fmt.Sprintf("what the code does to the rows of %s was not tried", listNames(r.Chosen))
		gap.Cause = "It chose its statements by the rows that the tables held while it was recorded, " +
			"so production will get others."
	case len(r.Asked) > 0:
		gap.Consequence = fmt.Sprintf("what the code sends when %s holds other rows was not tried", listNames(r.Asked))
		gap.Cause = "It read rows before it acted. It sent these statements both with a few rows and with none."
	default:
		return nil
	}
	return []Gap{gap}
}
