package migration

import (
	"regexp"
	"strings"
)

var goose = &Format{
	Name: "goose",
	mark: textMark(regexp.MustCompile(`(?im)^\s*--\s*\+goose\s+up\b`), "+goose", "files hold -- +goose Up"),
	file: regexp.MustCompile(`(?i)^(\d+)_.*\.sql$`),
	write: func(h History, d Draft) []File {
		text := "-- +goose NO TRANSACTION\n-- +goose Up\n"
		if strings.Contains(join(d.Up)+join(d.Down), "${") {
			text += "-- +goose ENVSUB ON\n"
		}
		text += gooseStatements(d.Up)
		if len(d.Down) > 0 {
			text += "\n-- +goose Down\n" + gooseStatements(d.Down)
		}
		return []File{{h.version(d.Time, 0) + "_" + d.Name + ".sql", text}}
	},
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
