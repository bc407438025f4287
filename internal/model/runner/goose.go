package runner

import (
	"fmt"
	"strings"
)

const gooseBlock = "-- +goose StatementBegin and -- +goose StatementEnd"

var goose = mode{
	cut: cutAsGoose,
	several: advice{
		"goose sends this statement and the one before it as one query, and the server takes one statement in a query",
		"End each statement's last line with its semicolon, and put only one statement between " + gooseBlock,
	},
	short: advice{
		"goose cuts at each line that ends in a semicolon, and this one is inside a string or a comment",
		"Put the statement between " + gooseBlock,
	},
	empty: advice{
		"goose sends a query that holds no statement here, and the server refuses it",
		"Delete the spare semicolon, or the " + gooseBlock + " that hold only comments",
	},
}

var (
	gooseNoUp       = advice{"goose takes only -- comments before -- +goose Up, and refuses a file without that line", "Start the file with -- +goose Up"}
	gooseMarked     = advice{"goose does not skip the byte order mark that starts the file, and refuses its first line", "Save the file as UTF-8 without a byte order mark"}
	gooseUnclosed   = advice{"goose refuses the file, since this -- +goose StatementBegin is never closed", "Add -- +goose StatementEnd after the statement"}
	gooseUnopened   = advice{"goose refuses a -- +goose StatementEnd that closes nothing", "Add -- +goose StatementBegin above the statement"}
	gooseRepeated   = advice{"goose takes one -- +goose Up and then one -- +goose Down, and refuses another", "Delete this line, or start a new file with it"}
	gooseIndented   = advice{"goose refuses an annotation that is indented", "Start the line with --"}
	gooseUnfinished = advice{
		"goose refuses the file, since no line that ends in a semicolon follows this one in its section",
		"End the statement with a semicolon, and put a space before any -- after it. To goose, a /* comment */ or a line of spaces starts a statement too",
	}
)

// gooseFile follows goose through a file, a line at a time.
type gooseFile struct {
	want    direction
	queries []query

	started bool
	section direction
	// blockLine is the line of the open StatementBegin, or 0.
	blockLine int
	// blockEnded holds from a StatementEnd until the block is sent. An empty block is sent
	// in the place of the next line of SQL, if there is one.
	blockEnded bool

	pending     strings.Builder
	pendingLine int
}

func cutAsGoose(text string, way direction) ([]query, *Fault) {
	if strings.HasPrefix(text, "\uFEFF") {
		return nil, gooseMarked.at(1, notText)
	}
	g := gooseFile{want: way}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if fault := g.take(strings.TrimRight(line, "\r\n"), number); fault != nil {
			return nil, fault
		}
	}
	if !g.started {
		return nil, gooseNoUp.at(1, missingMark)
	}
	return g.queries, g.endSection()
}

func (g *gooseFile) take(line string, number int) *Fault {
	trimmed := strings.TrimSpace(line)
	isComment := strings.HasPrefix(trimmed, "--")
	switch {
	case isComment && strings.Contains(line, "+goose"):
		return g.annotate(line, number)
	case !g.started && (isComment || trimmed == ""):
	case !g.started:
		return gooseNoUp.at(number, missingMark)
	case g.pending.Len() == 0 && (isComment || line == ""):
	case g.blockEnded:
		g.send(false)
	case g.section == g.want:
		if g.pending.Len() == 0 {
			g.pendingLine = number
		}
		g.pending.WriteString(line + "\n")
		if g.blockLine == 0 && endsInSemicolon(line) {
			g.send(true)
		}
	}
	return nil
}

func (g *gooseFile) annotate(line string, number int) *Fault {
	if line[0] == ' ' || line[0] == '\t' {
		return gooseIndented.at(number, unknownMark)
	}
	name := strings.TrimSpace(strings.Replace(strings.ReplaceAll(line, "--", ""), "+goose", "", 1))
	switch strings.ToLower(name) {
	case "up":
		if g.started {
			return gooseRepeated.at(number, misplacedMark)
		}
		g.started = true
	case "down":
		return g.startDown(number)
	case "statementbegin":
		return g.beginBlock(number)
	case "statementend":
		if g.blockLine == 0 {
			return gooseUnopened.at(number, misplacedMark)
		}
		if g.pending.Len() > 0 {
			g.send(false)
		} else {
			g.blockEnded, g.pendingLine = true, g.blockLine
		}
		g.blockLine = 0
	case "no transaction", "envsub on", "envsub off":
	default:
		return advice{
			fmt.Sprintf("goose takes each comment that holds +goose for an annotation, and knows none called %.40q", name),
			"write Up, Down, StatementBegin, StatementEnd, NO TRANSACTION, ENVSUB ON or ENVSUB OFF after -- +goose, and nothing else",
		}.at(number, unknownMark)
	}
	return nil
}

func (g *gooseFile) startDown(number int) *Fault {
	switch {
	case !g.started:
		return gooseNoUp.at(number, missingMark)
	case g.section == down:
		return gooseRepeated.at(number, misplacedMark)
	}
	fault := g.endSection()
	g.section, g.blockEnded = down, false
	g.pending.Reset()
	return fault
}

func (g *gooseFile) beginBlock(number int) *Fault {
	switch {
	case !g.started:
		return gooseNoUp.at(number, missingMark)
	case g.blockLine > 0:
		return gooseUnclosed.at(g.blockLine, unclosedBlock)
	}
	g.blockLine, g.blockEnded = number, false
	return nil
}

func (g *gooseFile) endSection() *Fault {
	switch {
	case g.blockLine > 0:
		return gooseUnclosed.at(g.blockLine, unclosedBlock)
	case strings.TrimSpace(g.pending.String()) != "":
		return gooseUnfinished.at(g.pendingLine, missingSemicolon)
	}
	return nil
}

func (g *gooseFile) send(atSemicolon bool) {
	if g.section == g.want {
		g.queries = append(g.queries, query{text: g.pending.String(), line: g.pendingLine, atSemicolon: atSemicolon})
	}
	g.blockEnded = false
	g.pending.Reset()
}

// endsInSemicolon looks at a line as goose does: by words, up to the first that starts with --.
func endsInSemicolon(line string) bool {
	ends := false
	for word := range strings.FieldsSeq(line) {
		if strings.HasPrefix(word, "--") {
			break
		}
		ends = strings.HasSuffix(word, ";")
	}
	return ends
}
