package ddl

import (
	"regexp"
	"strings"

	"chgate/internal/sql/lex"
)

// SplitArguments separates plain arguments from those that carry a name: key = value, or headers(…).
func SplitArguments(args []string) (plain []string, named Settings) {
	for _, arg := range args {
		switch tokens := lex.Code(arg); {
		case tokens.At(0).IsName() && tokens.At(1).Is("="):
			named = append(named, ParseSettings(tokens)...)
		case tokens.At(0).Is("headers", "extra_credentials"):
			named = append(named, Setting{Name: tokens[0].Text, SQL: arg})
		default:
			plain = append(plain, arg)
		}
	}
	return plain, named
}

// IsNoSign reports whether an argument is S3's NOSIGN.
func IsNoSign(arg string) bool { return strings.EqualFold(Literal(arg), "NOSIGN") }

var formatName = regexp.MustCompile(`(?i)^(auto|(JSON|CSV|TSV|TSKV|TabSeparated|Parquet|Avro|Arrow|ORC|Native|RowBinary|Protobuf|` +
	`CapnProto|MsgPack|BSON|Values|Regexp|Template|CustomSeparated|LineAsString|RawBLOB|Npy|Form|One)[A-Za-z]*)$`)

// IsFormat reports whether an argument names a format. The server tells a format from a key in the same way.
func IsFormat(arg string) bool { return formatName.MatchString(Literal(arg)) }
