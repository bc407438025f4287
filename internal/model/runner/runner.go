// Package runner knows how each migration tool cuts a file into queries, and why it cannot run one.
// It works on text alone: whether the server accepts a whole statement is for the rehearsal to show.
package runner

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
)

// Fault is why a tool cannot run a new migration, or its way back.
type Fault struct {
	source.Place
	// Migration is the file that goes up, which Place does not name if the fault is in a down file.
	Migration string
	// Down marks a fault that only a rollback meets.
	Down bool
	// Why and Fix are sentences, without their last full stops.
	Why, Fix string
	// Again are the later lines of the file that have the same fault.
	Again []int

	kind kind
}

// kind groups the faults that one difference in a project's runner would excuse together.
type kind int

const (
	severalStatements kind = iota
	noStatement
	cutShort
	missingMark
	missingDownMark
	misplacedMark
	unknownMark
	unclosedBlock
	missingSemicolon
	notText
	staleChecksum
)

type direction bool

const (
	up   direction = false
	down direction = true
)

// query is text that a tool sends to the server in one request.
type query struct {
	text string
	line int
	// atSemicolon is set if the tool took the query's last character for the end of a statement.
	atSemicolon bool
}

// mode is one way in which a tool can be set up to send files.
type mode struct {
	// cut gives the queries of one direction, or the fault for which the tool refuses the text.
	cut func(text string, way direction) ([]query, *Fault)
	// several, empty and short explain a query that holds several statements, none, or part of one.
	several, empty, short advice
}

type advice struct{ why, fix string }

func (a advice) at(line int, k kind) *Fault {
	return &Fault{Place: source.Place{Line: line}, Why: a.why, Fix: a.fix, kind: k}
}

// tools has the modes of each source.Script.Tool. Where several fit a history equally, the first is reported.
var tools = map[string][]mode{
	"golang-migrate": {golangMigrateSplitting, golangMigrateWhole},
	"goose":          {goose},
	"dbmate":         {dbmate},
	"flyway":         {flyway},
	"atlas":          {atlas},
	"chkit":          {chkit},
	"liquibase":      {liquibase},
	"bun":            {uptrace},
}

// Check gives the first fault of each new or edited migration, and of each new way back that is not empty.
//
// The repository does not say how a tool is set up, or whether a script stands in for it. The applied
// migrations do: they ran, so the modes that they fit best are the candidates, and a kind of fault
// that one of them has is no fault for this project's runner.
func Check(scripts []source.Script) []Fault {
	var faults []Fault
	for len(scripts) > 0 {
		first := scripts[0]
		end := slices.IndexFunc(scripts, func(s source.Script) bool { return s.Folder != first.Folder || s.Tool != first.Tool })
		if end < 0 {
			end = len(scripts)
		}
		faults = append(faults, checkHistory(scripts[:end])...)
		scripts = scripts[end:]
	}
	return faults
}

func checkHistory(history []source.Script) []Fault {
	if !slices.ContainsFunc(history, isChanged) {
		return nil
	}
	var best outcome
	for i, m := range tools[history[0].Tool] {
		if o := m.run(history); i == 0 || slices.Compare(o.misfit(), best.misfit()) < 0 {
			best = o
		}
	}
	return append(best.ups, best.downs...)
}

// outcome is how a history fares in one mode.
type outcome struct {
	// refusedApplied counts the applied migrations that the mode could not have run.
	refusedApplied int
	ups, downs     []Fault
}

func (o outcome) misfit() []int { return []int{o.refusedApplied, len(o.ups), len(o.downs)} }

func (m mode) run(history []source.Script) outcome {
	var o outcome
	excused := map[kind]bool{}
	for _, s := range history {
		faults := m.survived(s)
		o.refusedApplied += min(len(faults), 1)
		for _, f := range faults {
			excused[f.kind] = true
		}
	}
	for _, s := range history {
		if !isChanged(s) {
			continue
		}
		if f := firstFault(m.faults(s, up), excused); f != nil {
			o.ups = append(o.ups, *f)
		} else if f := firstFault(m.faults(s, down), excused); f != nil && s.New {
			o.downs = append(o.downs, *f)
		}
	}
	return o
}

// isChanged holds for an edited migration too, which every new server will be given.
func isChanged(s source.Script) bool { return s.New || s.BaseText != "" && s.BaseText != s.Text }

// survived lists the faults with which a migration has been applied. Of an edited one, those count that both
// texts have: a fault that the edit adds has never run, and one that it repairs may have stopped every server.
func (m mode) survived(s source.Script) []Fault {
	if s.New {
		return nil
	}
	faults := m.faults(s, up)
	if !isChanged(s) {
		return faults
	}
	before := map[kind]bool{staleChecksum: true}
	for _, f := range m.judge(s.BaseText, up) {
		before[f.kind] = true
	}
	return slices.DeleteFunc(faults, func(f Fault) bool { return !before[f.kind] })
}

func firstFault(faults []Fault, excused map[kind]bool) *Fault {
	faults = slices.DeleteFunc(faults, func(f Fault) bool { return excused[f.kind] })
	if len(faults) == 0 {
		return nil
	}
	first := faults[0]
	for _, f := range faults[1:] {
		if f.kind == first.kind && f.Line != first.Line {
			first.Again = append(first.Again, f.Line)
		}
	}
	first.Again = slices.Compact(first.Again)
	return &first
}

// faults lists what stops one direction of a migration.
func (m mode) faults(s source.Script, way direction) []Fault {
	file, text, section := s.File, s.Text, way
	switch {
	case way == down && len(s.Down) == 0:
		return nil
	case way == down && s.DownFile != "":
		file, text, section = s.DownFile, s.DownText, up
	}
	faults := m.judge(text, section)
	if s.Unsummed && way == up {
		faults = append(faults, *atlasSum.at(1, staleChecksum))
	}
	for i := range faults {
		f := &faults[i]
		f.File, f.Migration, f.Down = file, s.File, way == down
		f.Line += max(s.Line-1, 0)
	}
	return faults
}

var wideText = advice{"The tool sends the file's bytes as they are, and they are not UTF-8", "Save the file as UTF-8"}

func (m mode) judge(text string, way direction) []Fault {
	if strings.Contains(text, "\x00") {
		return []Fault{*wideText.at(1, notText)}
	}
	queries, refusal := m.cut(text, way)
	if refusal != nil {
		return []Fault{*refusal}
	}
	return m.refusedByServer(queries)
}
