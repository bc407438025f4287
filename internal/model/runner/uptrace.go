package runner

import (
	"regexp"
	"strings"
)

// uptrace is chmigrate, of uptrace's go-clickhouse. Its sibling bun spells the mark --bun:split.
var uptrace = mode{
	cut: cutAtSplitMarks,
	several: advice{
		"uptrace's tool cuts only at --migration:split, and the server takes one statement in a query",
		"Put the line --migration:split, with no spaces, between the statements",
	},
	empty: advice{
		"uptrace's tool sends this part though it holds no statement, and the server refuses an empty query",
		"Delete the spare --migration:split",
	},
}

var (
	uptraceMark    = regexp.MustCompile(`^--(?:migration|bun):(.*?)\r?\n?$`)
	uptraceUnknown = advice{"uptrace's tool knows no directive but split, and refuses the file", "Write --migration:split, with nothing after it"}
)

func cutAtSplitMarks(text string, _ direction) ([]query, *Fault) {
	var queries []query
	start, startLine := 0, 1
	pos, number := 0, 0
	for line := range strings.Lines(text) {
		number++
		if mark := uptraceMark.FindStringSubmatch(line); mark != nil {
			if mark[1] != "split" {
				return nil, uptraceUnknown.at(number, unknownMark)
			}
			queries = append(queries, query{text: text[start:pos], line: startLine})
			start, startLine = pos+len(line), number+1
		}
		pos += len(line)
	}
	if start < len(text) {
		queries = append(queries, query{text: text[start:], line: startLine})
	}
	return queries, nil
}
