package runner

import "strings"

const (
	chkitLimits = "it knows a -- comment only where that starts a line"
	chkitFix    = "Give the comment a line of its own, and start it with --"
)

var chkit = mode{
	cut:     cutAsChkit,
	several: advice{"chkit takes a quote in a comment for the start of a string, and sends two statements as one query: " + chkitLimits, chkitFix},
	short:   advice{"chkit cuts the statement at this semicolon: " + chkitLimits, chkitFix},
	empty:   advice{"chkit sends this comment as a query, which the server refuses: " + chkitLimits, chkitFix},
}

func cutAsChkit(text string, _ direction) ([]query, *Fault) {
	var code strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if strings.HasPrefix(strings.TrimSpace(line), "--") {
			line = "\n"
		}
		code.WriteString(line)
	}
	return dialect{quotes: "'\"`", escapable: `'"`}.cut(code.String(), ";"), nil
}
