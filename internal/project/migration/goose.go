package migration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var goose = &Tool{
	Name:   "goose",
	Ledger: []string{"goose_db_version"},
	UsedIn: regexp.MustCompile(`\bgoose\b`),
	Detect: detectByText(regexp.MustCompile(`(?im)^\s*--\s*\+goose\s+up\b`), "+goose", "files hold -- +goose Up"),
	Order:  Order{file: regexp.MustCompile(`(?i)^(\d+)_.*\.sql$`)},
	Parse:  parseGoose,
	Verify: verifyGooseVersions,
	Write:  writeGoose,

	separator: gooseSeparator,
	emptyQuery: regexp.MustCompile(`(?im)^--\s*\+goose\s+StatementBegin\s*\n(?P<comments>(?:[ \t]*(?:--[^+\n]*)?\r?\n)*)` +
		`--\s*\+goose\s+StatementEnd[ \t]*(?:\r?\n){0,2}`),
}

var gooseVersionZero = advice{"goose refuses a folder that has a migration with the version 0", "Number the files from 1"}

// verifyGooseVersions takes a version 0 in the base as evidence that something other than goose runs the files.
func verifyGooseVersions(base, head History) []Fault {
	isZero := func(m Migration) bool { return compareVersions(m.Version, "0") == 0 }
	if at := slices.IndexFunc(head.Migrations, isZero); at >= 0 && !slices.ContainsFunc(base.Migrations, isZero) {
		return []Fault{gooseVersionZero.in(head.Migrations[at].Path, 1, FolderRefused)}
	}
	return nil
}

const gooseBlock = "-- +goose StatementBegin and -- +goose StatementEnd"

var gooseMiscuts = miscuts{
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
	gooseNoUp = advice{
		"goose takes only -- comments before -- +goose Up, and refuses a file without that line",
		"Start the file with -- +goose Up",
	}
	gooseOrderMark = advice{
		"goose does not skip the byte order mark that starts the file, and refuses its first line",
		"Save the file as UTF-8 without a byte order mark",
	}
	gooseUnclosed = advice{
		"goose refuses the file, since this -- +goose StatementBegin is never closed",
		"Add -- +goose StatementEnd after the statement",
	}
	gooseUnopened = advice{
		"goose refuses a -- +goose StatementEnd that closes nothing",
		"Add -- +goose StatementBegin above the statement",
	}
	gooseRepeated = advice{
		"goose takes one -- +goose Up and then one -- +goose Down, and refuses another",
		"Delete this line, or start a new file with it",
	}
	gooseIndented = advice{
		"goose refuses an annotation that is indented",
		"Start the line with --",
	}
	gooseUnfinished = advice{
		"goose refuses the file, since no line that ends in a semicolon follows this one in its section",
		"End the statement with a semicolon, and put a space before any -- after it. " +
			"To goose, a /* comment */ or a line of spaces starts a statement too",
	}
)

func isGooseAnnotation(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), "--") && strings.Contains(line, "+goose")
}

func gooseAnnotationName(line string) string {
	return strings.TrimSpace(strings.Replace(strings.ReplaceAll(line, "--", ""), "+goose", "", 1))
}

func gooseMark(line string) mark {
	if !isGooseAnnotation(line) {
		return noMark
	}
	return marks[strings.ToLower(gooseAnnotationName(line))]
}

// gooseFile follows goose through a file, a line at a time.
type gooseFile struct {
	want    Direction
	queries []query

	started bool
	section Direction
	// blockLine is the line of the open StatementBegin, or 0.
	blockLine int
	// blockEnded holds from a StatementEnd until the block is sent. An empty block is sent
	// in the place of the next line of SQL, if there is one.
	blockEnded bool

	pending     strings.Builder
	pendingLine int
}

func parseGoose(text string, way Direction) Section {
	queries, fault := cutAsGoose(text, way)
	if fault != nil {
		return refused(text, way, fault)
	}
	return byMarks(text, way, gooseMark).sentAs(queries, gooseMiscuts)
}

func cutAsGoose(text string, way Direction) ([]query, *Fault) {
	if strings.HasPrefix(text, byteOrderMark) {
		return nil, gooseOrderMark.at(1, notText)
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
	case isGooseAnnotation(line):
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
	name := gooseAnnotationName(line)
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
			"write Up, Down, StatementBegin, StatementEnd, NO TRANSACTION, ENVSUB ON or ENVSUB OFF " +
				"after -- +goose, and nothing else",
		}.at(number, unknownMark)
	}
	return nil
}

func (g *gooseFile) startDown(number int) *Fault {
	switch {
	case !g.started:
		return gooseNoUp.at(number, missingMark)
	case g.section == Down:
		return gooseRepeated.at(number, misplacedMark)
	}
	fault := g.endSection()
	g.section, g.blockEnded = Down, false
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

func writeGoose(h History, d Draft) []File {
	text := "-- +goose NO TRANSACTION\n-- +goose Up\n"
	if strings.Contains(join(d.Up)+join(d.Down), "${") {
		text += "-- +goose ENVSUB ON\n"
	}
	text += gooseStatements(d.Up)
	if len(d.Down) > 0 {
		text += "\n-- +goose Down\n" + gooseStatements(d.Down)
	}
	return []File{{Path: h.version(d.Time, 0) + "_" + d.Name + ".sql", Text: text}}
}

// gooseSeparator closes an open block and opens another, since a block is sent as one query.
func gooseSeparator(_ History, above string) string {
	above = strings.ToLower(above)
	if strings.LastIndex(above, "statementbegin") > strings.LastIndex(above, "statementend") {
		return "\n-- +goose StatementEnd\n\n-- +goose StatementBegin\n"
	}
	return "\n\n"
}

// gooseStatements fences each statement that goose, which splits at a line's last semicolon, might cut short.
func gooseStatements(statements []string) string {
	out := make([]string, len(statements))
	for i := range statements {
		if out[i] = join(statements[i : i+1]); strings.Count(out[i], ";") > 1 {
			out[i] = "-- +goose StatementBegin\n" + out[i] + "-- +goose StatementEnd\n"
		}
	}
	return strings.Join(out, "\n")
}
