// Package migration knows the migration tools, each in a file of its own: how to recognise its folder, in which
// order it runs the files, what it sends to the server, which edits it refuses, and how to write its next file.
//
// It works on names and text. Whether the server accepts a whole statement is for the rehearsal to show.
package migration

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/tree"
)

// Tool is one migration tool. Name, Write and the order's pattern are required.
type Tool struct {
	Name string
	// Ledger names the tables in which it records what it has run, and holds its lock.
	Ledger []string
	// Detect says what shows that a folder is this tool's, or gives "".
	Detect func(Folder) (why string)
	// UsedIn matches a file that installs or calls the tool. It is nil where Detect has seen that already.
	UsedIn *regexp.Regexp
	// StrictIn matches a file that sets the tool up to refuse what FillsGaps would have it run.
	StrictIn *regexp.Regexp
	Order
	// Parse reads a migration as the tool does, so that what the tool sends is what is rehearsed.
	// Without it, the file is read by the marks of every tool, and how it is sent is not checked.
	Parse Parser
	// ParseOtherwise is for a tool that can be set up to send files in a second way, with the same statements.
	ParseOtherwise Parser
	// Verify gives the reasons for which the tool refuses the head's folder on a server that has run the base's.
	Verify func(base, head History) []Fault
	// Gaps says what decides the fate of a new migration, and cannot be told from the repository.
	Gaps func(History, Migration) []Gap
	// Write gives the files of the history's next migration, named from its folder.
	Write func(History, Draft) []File

	// takesOne, if set, reports whether the history's files can hold only one statement each.
	takesOne func(History) bool
	// separator, if set, gives what stands between two statements that follow this text of a file.
	separator func(h History, above string) string
	// escape, if set, respells what the tool would take for the end of a statement or a string.
	escape func(statement string) string
	// emptyQuery, if set, matches the marks that a removed statement leaves. Its groups keep and comments stay.
	emptyQuery *regexp.Regexp

	hasOwnRunner bool
}

// tools are tried in this order. Atlas can keep its sum beside another tool's files, so it comes late.
var tools = []*Tool{Recorded, liquibase, uptrace, golangMigrate, goose, dbmate, chkit, flyway, atlas, clickhouseMigrations}

// Names lists the tools.
func Names() []string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// Named gives the tool of this name, or nil.
func Named(name string) *Tool {
	if i := slices.Index(Names(), name); i >= 0 {
		return tools[i]
	}
	return nil
}

// ledgersOfFrameworks belong to Alembic, Django and Rails, whose migrations are code.
var ledgersOfFrameworks = []string{"alembic_version", "django_migrations", "ar_internal_metadata"}

// IsLedger reports whether a migration tool keeps its own records in a table of this name. No schema declares those.
func IsLedger(table string) bool {
	keepsTable := func(t *Tool) bool { return slices.Contains(t.Ledger, table) }
	return slices.ContainsFunc(tools, keepsTable) || slices.Contains(ledgersOfFrameworks, table)
}

// WithOwnRunner is for a folder that is laid out for the tool, and run by a program of the project's own.
// Nothing is known of how that sends a file, or of what it refuses.
func (t *Tool) WithOwnRunner() *Tool {
	own := *t
	own.hasOwnRunner = true
	if own.file == upFile {
		own.file = numberedName // a loop over *.sql needs no .up in a name, and a file that may run must be checked
	}
	return &own
}

// HasOwnRunner reports whether the tool came from WithOwnRunner.
func (t *Tool) HasOwnRunner() bool { return t.hasOwnRunner }

// Setups are the ways in which the tool can be set up to send a file. The likeliest comes first.
func (t *Tool) Setups() []Parser {
	if t.hasOwnRunner {
		return nil
	}
	return slices.DeleteFunc([]Parser{t.Parse, t.ParseOtherwise}, func(parse Parser) bool { return parse == nil })
}

// File is a path from the side's root, with its text.
type File struct {
	Path string
	// Text is UTF-8 with no byte order mark, and its lines end in \n.
	Text string
	// Saved is the whole file's exact bytes. It is empty for a file that is yet to be written.
	Saved string
}

// Folder is the SQL files of one folder.
type Folder struct {
	Path  string
	Files []File
	// Tree is the side that holds it, where a tool may have other files: checksums, a changelog, a manifest.
	Tree *tree.Tree
}

// read gives another file of the side. One that is absent or unreadable says nothing of the tool, and is empty.
func (f Folder) read(file string) string {
	data, _ := f.Tree.Read(file)
	return string(data)
}

// Detect finds the tool whose marks a folder bears, and says which. It gives nil for none.
func Detect(folder Folder) (tool *Tool, why string) {
	for _, tool := range tools {
		if why := tool.Detect(folder); why != "" {
			return tool, why
		}
	}
	return nil, ""
}

func detectByName(pattern *regexp.Regexp, why string) func(Folder) string {
	return detectByFile(func(f File) bool { return pattern.MatchString(path.Base(f.Path)) }, why)
}

// detectByText looks for a word of the pattern first, which is much quicker on a long history.
func detectByText(pattern *regexp.Regexp, word, why string) func(Folder) string {
	return detectByFile(func(f File) bool { return strings.Contains(f.Text, word) && pattern.MatchString(f.Text) }, why)
}

func detectByFile(isMarked func(File) bool, why string) func(Folder) string {
	return func(folder Folder) string {
		if slices.ContainsFunc(folder.Files, isMarked) {
			return why
		}
		return ""
	}
}
