package runner

import (
	"cmp"
	"regexp"
	"strings"
)

// liquibase reads one changeset of a formatted SQL file, from its --changeset line on.
var liquibase = mode{
	cut: cutAsLiquibase,
	several: advice{
		"Liquibase sends this statement and the one before it as one query, and the server takes one statement in a query",
		"Take splitStatements:false or endDelimiter off the changeset, or give each statement a changeset of its own",
	},
	short: advice{
		"Liquibase cuts the statement at this semicolon: it knows neither heredocs nor comments that start with # or //",
		"Give the statement a changeset of its own, with splitStatements:false",
	},
	empty: advice{"Liquibase sends this comment as a query, which the server refuses", "Start the comment with --"},
}

var (
	liquibaseRollback = regexp.MustCompile(`(?is)^\s*--\s*rollback (.*)`)
	liquibaseHeader   = regexp.MustCompile(`(?i)^\s*--\s*changeset`)
	liquibaseNamed    = regexp.MustCompile(`(?i)^\s*--\s*changeset\s+[^:]+:\s*\S`)

	liquibaseUnnamed = advice{"Liquibase refuses the file, since a comment that starts with changeset must name an author and an id", "Write --changeset AUTHOR:ID"}
	liquibaseNoSQL   = advice{"Liquibase refuses a changeset that holds no SQL", "Put a statement in it, or delete it"}
)

func cutAsLiquibase(text string, way direction) ([]query, *Fault) {
	var sql strings.Builder
	header, number := "", 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		number++
		rollback := liquibaseRollback.FindStringSubmatch(line)
		switch {
		case liquibaseNamed.MatchString(line):
			header, line = line, "\n"
		case liquibaseHeader.MatchString(line):
			return nil, liquibaseUnnamed.at(number, unknownMark)
		case way == down && rollback != nil:
			line = rollback[1]
		case way == down || rollback != nil:
			line = "\n"
		}
		sql.WriteString(line)
	}
	split, delimiter := "splitStatements", "endDelimiter"
	switch {
	case way == down:
		split, delimiter = "rollbackSplitStatements", "rollbackEndDelimiter"
	case strings.TrimSpace(sql.String()) == "":
		return nil, liquibaseNoSQL.at(1, noStatement)
	}
	if strings.EqualFold(attribute(header, split), "false") {
		return []query{{text: sql.String(), line: 1}}, nil
	}
	end := cmp.Or(attribute(header, delimiter), ";")
	if !isPlainDelimiter(end) {
		return nil, nil
	}
	return dialect{quotes: "'\"`", escapable: `'`, lineComments: true, skipsEmpty: true}.cut(sql.String(), end), nil
}

// isPlainDelimiter leaves out the delimiters that Liquibase matches as patterns, as words or only at the start of a line.
func isPlainDelimiter(delimiter string) bool {
	return delimiter != "/" && strings.Trim(delimiter, ";/@#%") == ""
}

// attribute gives the value of NAME:VALUE in a --changeset line.
func attribute(header, name string) string {
	for word := range strings.FieldsSeq(header) {
		if key, value, _ := strings.Cut(word, ":"); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
