package runner

import (
	"regexp"
	"slices"
	"strings"
)

var dbmate = mode{
	cut: cutAsDbmate,
	several: advice{
		"dbmate sends a section as one query, and the server takes one statement in a query",
		"Give each statement a file of its own, or its own pair of -- migrate:up and -- migrate:down",
	},
	empty: advice{
		"dbmate sends this section though it holds no statement, and the server refuses an empty query",
		"Put a statement in it, such as SELECT 1, or delete the file",
	},
}

var (
	dbmateMark = regexp.MustCompile(`^--\s*migrate:(up|down)(\s|$)`)

	dbmateNoUp = advice{
		"dbmate takes only -- comments before -- migrate:up, and refuses a file without that line",
		"Start the file with -- migrate:up, in lower case and with no indent",
	}
	dbmateMarked = advice{"dbmate does not skip the byte order mark that starts the file, and refuses its first line", "Save the file as UTF-8 without a byte order mark"}
	dbmateNoDown = advice{"dbmate refuses a file in which no -- migrate:down follows a -- migrate:up", "Add the line -- migrate:down after the statement; its section may be empty"}
	dbmateDowns  = advice{"dbmate refuses a second -- migrate:down for one -- migrate:up", "Delete this line, or put a -- migrate:up section before it"}
)

// dbmateSection runs from a mark to the next.
type dbmateSection struct {
	way   direction
	line  int
	lines []string
}

func cutAsDbmate(text string, way direction) ([]query, *Fault) {
	sections, fault := dbmateSections(text)
	if fault != nil {
		return nil, fault
	}
	var queries []query
	for i, s := range sections {
		last := i == len(sections)-1
		switch {
		case s.way == up && (last || sections[i+1].way == up):
			return nil, dbmateNoDown.at(s.line, missingDownMark)
		case s.way == down && !last && sections[i+1].way == down:
			return nil, dbmateDowns.at(sections[i+1].line, misplacedMark)
		case s.way == way:
			queries = append(queries, query{text: strings.Join(s.lines, ""), line: s.line})
		}
	}
	return queries, nil
}

func dbmateSections(text string) ([]dbmateSection, *Fault) {
	if strings.HasPrefix(text, "\uFEFF") {
		return nil, dbmateMarked.at(1, notText)
	}
	var sections []dbmateSection
	for i, line := range slices.Collect(strings.Lines(text)) {
		mark := dbmateMark.FindStringSubmatch(line)
		if mark != nil && (len(sections) > 0 || mark[1] == "up") {
			sections = append(sections, dbmateSection{way: mark[1] == "down", line: i + 1})
		}
		if len(sections) > 0 {
			open := &sections[len(sections)-1]
			open.lines = append(open.lines, line)
		} else if code := strings.TrimSpace(line); code != "" && !strings.HasPrefix(code, "--") {
			return nil, dbmateNoUp.at(i+1, missingMark)
		}
	}
	if len(sections) == 0 {
		return nil, dbmateNoUp.at(1, missingMark)
	}
	return sections, nil
}
