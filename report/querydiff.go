package report

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"chgate/internal/sql/lex"
	"chgate/internal/words"
)

const (
	mostDiffLines = 60
	diffLineLimit = 200
)

// isQueryChange reports whether the difference is best read as a diff.
func (d Detail) isQueryChange() bool {
	return (d.Field == "query" || d.Field == "columns") && d.Before != "" && d.After != ""
}

// lines is a query, or a view's list of columns, with each column on a line of its own.
func (d Detail) lines(sql string) string {
	tokens, err := lex.Scan(sql)
	if d.Field != "columns" || err != nil {
		return lex.Lines(sql)
	}
	var columns []string
	for _, column := range tokens.List() {
		columns = append(columns, column.String())
	}
	return strings.Join(columns, "\n")
}

// queryDiff gives the lines that differ, each after a "-" or a "+", with a few lines around them.
func (d Detail) queryDiff() []string {
	text := func(sql string) []byte { return []byte(Printable(d.lines(sql)) + "\n") }
	unified := strings.Split(strings.TrimSuffix(string(diff.Diff("", text(d.Before), "", text(d.After))), "\n"), "\n")
	// Three lines name the files, and the fourth opens the first hunk.
	lines := unified[min(4, len(unified)):]
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
			lines[i] = " …"
		case strings.HasPrefix(line, " "):
			lines[i] = words.Cut(line, diffLineLimit)
		}
	}
	if more := len(lines) - mostDiffLines; more > 0 {
		return append(lines[:mostDiffLines], fmt.Sprintf(" … and %s", words.Plural(more, "more line")))
	}
	return lines
}
