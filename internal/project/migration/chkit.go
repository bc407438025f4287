package migration

import "regexp"

var chkit = &Format{
	Name:        "chkit",
	mark:        textMark(regexp.MustCompile(`(?m)^\s*--\s*chkit-migration-format:`), "chkit-", "files hold -- chkit-migration-format"),
	file:        regexp.MustCompile(`(?i)^(\d*).*\.sql$`),
	byName:      true,
	recordsName: true,
	write: func(h History, d Draft) []File {
		text := "-- chkit-migration-format: v1\n\n" + wayBack(d.Down) + join(d.Up)
		return []File{{h.version(d.Time, 0) + "_" + d.Name + ".sql", text}}
	},
}
