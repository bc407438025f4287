package report

import (
	"fmt"
	"io"
	"strings"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
	SARIF    Format = "sarif"
)

var formats = []struct {
	name  Format
	write func(io.Writer, *Report, Options) error
}{
	{Text, writeText},
	{Markdown, writeMarkdown},
	{JSON, writeJSON},
	{SARIF, writeSARIF},
}

// Options fits a report to the place where it is shown. The zero value suits a file.
type Options struct {
	// Color lets Text use a terminal's colours.
	Color bool
	// Link, if set, gives Markdown the address of a line, or "" when it has none.
	Link func(file string, line int, inBase bool) string
	// Limit, if not zero, is the most bytes that Markdown may take. The least important
	// parts go first. The verdict always stays, so allow at least 16 KiB.
	Limit int
	// Whole has Markdown keep what a comment leaves out: the plan of migrations, every round trip, minor notices,
	// and all of a harmless change.
	Whole bool
	// Suggestion, if set, is the address at which the fix can be committed.
	Suggestion string
	// FullReport, if set, is where Markdown sends the reader for the whole report.
	FullReport string
	// Subject, if set, says in Markdown's last line what was checked, as "commit 1a2b3c4".
	Subject string
	// Root is the head's folder within the repository. SARIF puts it before each path.
	Root string
	// Describe, if set, gives SARIF a line on when a rule fires.
	Describe func(rule string) string
}

// ParseFormat returns the format of that name, in any letter case.
func ParseFormat(name string) (Format, error) {
	var known []string
	for _, f := range formats {
		if strings.EqualFold(name, string(f.name)) {
			return f.name, nil
		}
		known = append(known, string(f.name))
	}
	return "", fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(known, ", "))
}

// Write writes r to w. Whatever came from the schema stays text in every format.
func Write(w io.Writer, format Format, r *Report, opts Options) error {
	for _, f := range formats {
		if f.name == format {
			return f.write(w, r, opts)
		}
	}
	return fmt.Errorf("unknown format %q", format)
}

// FromError returns the report of a check that could not be made.
func FromError(err error) *Report {
	return &Report{Version: Version, Verdict: Errored, Error: err.Error()}
}
