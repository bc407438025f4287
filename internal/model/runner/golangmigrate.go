package runner

import "strings"

var golangMigrateEmpty = advice{
	"golang-migrate sends what is here as a query of its own, and the server refuses one that holds no statement",
	"Move the comment above the last statement, or delete the spare semicolon; a file with nothing to do needs a statement such as SELECT 1",
}

// golangMigrateWhole is the driver's default.
var golangMigrateWhole = mode{
	cut: func(text string, _ direction) ([]query, *Fault) { return []query{{text: text, line: 1}}, nil },
	several: advice{
		"golang-migrate sends the file as one query, and the server takes one statement in a query. x-multi-statement=true would cut it, but could not run the earlier files",
		"Give each statement a file of its own",
	},
	empty: golangMigrateEmpty,
}

// golangMigrateSplitting is the driver with x-multi-statement=true, which a file of several statements needs.
var golangMigrateSplitting = mode{
	cut: cutAtEverySemicolon,
	short: advice{
		"golang-migrate needs x-multi-statement=true for files of several statements, and then cuts at every semicolon, also at the one in this comment or string. The server refuses the pieces",
		`Take the semicolon out of the comment; in a string, write it as \x3B`,
	},
	empty: golangMigrateEmpty,
}

func cutAtEverySemicolon(text string, _ direction) ([]query, *Fault) {
	var queries []query
	line := 1
	for piece := range strings.SplitAfterSeq(text, ";") {
		if strings.TrimSpace(piece) != "" {
			queries = append(queries, query{text: piece, line: line, atSemicolon: strings.HasSuffix(piece, ";")})
		}
		line += strings.Count(piece, "\n")
	}
	return queries, nil
}
