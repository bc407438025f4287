package migration

import (
	"regexp"
	"strings"
)

var dbmate = &Format{
	Name:   "dbmate",
	mark:   textMark(regexp.MustCompile(`(?m)^\s*--\s*migrate:up\b`), "migrate:up", "files hold -- migrate:up"),
	file:   regexp.MustCompile(`(?i)^(\d+).*\.sql$`),
	byName: true,
	// dbmate sends a section as one query, and ClickHouse takes one statement in a query.
	write: func(h History, d Draft) []File {
		options := ""
		if strings.Contains(h.last().Text, "migrate:up transaction:false") {
			options = " transaction:false"
		}
		var files []File
		for n, d := range oneEach(d) {
			text := "-- migrate:up" + options + "\n" + join(d.Up) + "\n-- migrate:down" + options + "\n" + join(d.Down)
			files = append(files, File{h.version(d.Time, n) + "_" + d.Name + ".sql", text})
		}
		return files
	},
}

// isDbmateDump knows the schema.sql that dbmate writes after a run, which repeats the migrations.
func isDbmateDump(file File) bool {
	return strings.Contains(file.Text, "\n-- Dbmate schema migrations\n")
}

// IsDump reports whether a file is only a copy of what a history builds.
func (h History) IsDump(file File) bool { return h.Format == dbmate && isDbmateDump(file) }
