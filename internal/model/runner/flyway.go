package runner

import "strings"

const (
	flywayLimits = `it knows neither \' in a string, nor backticks, heredocs, or comments that start with # or //`
	flywayFix    = "Write a quote in a string as '', put names in double quotes, and start comments with --"
)

// flyway has no parser of its own for ClickHouse, and reads standard SQL.
var flyway = mode{
	cut: func(text string, _ direction) ([]query, *Fault) {
		standard := dialect{quotes: `'"`, lineComments: true, brackets: true, skipsEmpty: true}
		return standard.cut(strings.TrimPrefix(text, "\uFEFF"), ";"), nil
	},
	several: advice{"Flyway misses the end of the statement before this one, and sends both as one query: " + flywayLimits, flywayFix},
	short:   advice{"Flyway cuts the statement at this semicolon: " + flywayLimits, flywayFix},
	empty:   advice{"Flyway sends this comment as a query, which the server refuses: " + flywayLimits, flywayFix},
}
