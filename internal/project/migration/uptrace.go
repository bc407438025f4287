package migration

import (
	"regexp"
	"strings"
)

// splitLine ends a statement in the files of chmigrate, the tool of Uptrace's ClickHouse client.
const splitLine = "--migration:split"

var uptrace = &Format{
	Name: "bun",
	mark: func(folder Folder) string {
		if golangMigrate.mark(folder) == "" {
			return ""
		}
		return textMark(regexp.MustCompile(`(?m)^`+splitLine+`$`), splitLine, "files hold "+splitLine)(folder)
	},
	file: golangMigrateFile,
	write: func(h History, d Draft) []File {
		apart := func(statements []string) string {
			parts := make([]string, len(statements))
			for i := range statements {
				parts[i] = join(statements[i : i+1])
			}
			return strings.Join(parts, "\n"+splitLine+"\n\n")
		}
		name := h.version(d.Time, 0) + "_" + strings.ToLower(d.Name) // it refuses capitals
		files := []File{{name + ".up.sql", apart(d.Up)}}
		if len(d.Down) > 0 {
			files = append(files, File{name + ".down.sql", apart(d.Down)})
		}
		return files
	},
}
