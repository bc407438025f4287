package source

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/project/migration"
)

// ToolFault is why a tool cannot run a new migration, or its way back.
type ToolFault struct {
	Place
	// Migration is the file that goes up, which Place does not name if the fault is in a down file.
	Migration string
	// Down marks a fault that only a rollback meets.
	Down bool
	// Why and Fix are sentences, without their last full stops.
	Why, Fix string
	// Again are the later lines of the file that have the same fault.
	Again []int
}

// CheckScripts gives the first fault of each new or edited migration, and of each new way back that is not empty.
//
// The repository does not say how a tool is set up, or whether a script stands in for it. The applied
// migrations do: they ran, so the set-up that they fit best is taken, and a kind of fault
// that one of them has is no fault for this project's runner.
func CheckScripts(scripts []Script) []ToolFault {
	var faults []ToolFault
	for len(scripts) > 0 {
		end := slices.IndexFunc(scripts, func(s Script) bool { return s.Folder != scripts[0].Folder })
		if end < 0 {
			end = len(scripts)
		}
		faults = append(faults, checkHistory(scripts[:end])...)
		scripts = scripts[end:]
	}
	return faults
}

func checkHistory(history []Script) []ToolFault {
	if !slices.ContainsFunc(history, Script.isNewOrEdited) {
		return nil
	}
	isTemplate := func(s Script) bool { return s.IsTemplate }
	setups := history[0].Tool.Setups()
	history = slices.DeleteFunc(slices.Clone(history), isTemplate)
	// The applied migrations can only excuse a fault or tell the set-up, so they are not read where the others have none.
	changed := lists.Where(history, Script.isNewOrEdited)
	isFaulty := func(parse migration.Parser) bool {
		fit := trySetup(parse, changed)
		return len(fit.ups)+len(fit.downs) > 0
	}
	if !slices.ContainsFunc(setups, isFaulty) {
		return nil
	}
	var best setupFit
	for i, parse := range setups {
		if fit := trySetup(parse, history); i == 0 || fit.isBetterThan(best) {
			best = fit
		}
	}
	return append(best.ups, best.downs...)
}

// setupFit is how a history fares with one set-up of its tool.
type setupFit struct {
	// refusedApplied counts the applied migrations that the set-up could not have run.
	refusedApplied int
	ups, downs     []ToolFault
}

func (a setupFit) isBetterThan(b setupFit) bool {
	counts := func(f setupFit) []int { return []int{f.refusedApplied, len(f.ups), len(f.downs)} }
	return slices.Compare(counts(a), counts(b)) < 0
}

func trySetup(parse migration.Parser, history []Script) setupFit {
	var fit setupFit
	excused := map[migration.FaultKind]bool{}
	for _, s := range history {
		faults := s.faultsAsApplied(parse)
		fit.refusedApplied += min(len(faults), 1)
		for _, f := range faults {
			excused[f.Kind] = true
		}
	}
	for _, s := range history {
		if !s.isNewOrEdited() {
			continue
		}
		if fault, found := s.firstFault(parse, migration.Up, excused); found {
			fit.ups = append(fit.ups, fault)
		} else if fault, found := s.firstFault(parse, migration.Down, excused); found && s.New {
			fit.downs = append(fit.downs, fault)
		}
	}
	return fit
}

// isNewOrEdited includes an edited migration because every new server will be given it.
func (s Script) isNewOrEdited() bool { return s.New || s.BaseText != "" && s.BaseText != s.Text }

// faultsAsApplied lists the faults with which a migration has been applied. Of an edited one, those count that both
// texts have: a fault that the edit adds has never run, and one that it repairs may have stopped every server.
func (s Script) faultsAsApplied(parse migration.Parser) []migration.Fault {
	if s.New {
		return nil
	}
	faults := parse.Faults(s.Text, migration.Up)
	if !s.isNewOrEdited() {
		return faults
	}
	inBase := map[migration.FaultKind]bool{}
	for _, f := range parse.Faults(s.BaseText, migration.Up) {
		inBase[f.Kind] = true
	}
	return slices.DeleteFunc(faults, func(f migration.Fault) bool { return !inBase[f.Kind] })
}

// firstFault is the first that stops one direction of a migration, and that is of no excused kind.
func (s Script) firstFault(
	parse migration.Parser, way migration.Direction, excused map[migration.FaultKind]bool,
) (fault ToolFault, found bool) {
	isDown := way == migration.Down
	file, text := s.File, s.Text
	switch {
	case isDown && len(s.Down) == 0:
		return ToolFault{}, false
	case isDown && s.DownFile != "":
		file, text, way = s.DownFile, s.DownText, migration.Up
	}
	faults := slices.DeleteFunc(parse.Faults(text, way), func(f migration.Fault) bool { return excused[f.Kind] })
	if len(faults) == 0 {
		return ToolFault{}, false
	}
	first, linesAbove := faults[0], max(s.Line-1, 0)
	fault = ToolFault{
		Place: Place{file, linesAbove + first.Line}, Migration: s.File, Down: isDown, Why: first.Why, Fix: first.Fix,
	}
	for _, f := range faults[1:] {
		if f.Kind == first.Kind && f.Line != first.Line {
			fault.Again = append(fault.Again, linesAbove+f.Line)
		}
	}
	fault.Again = slices.Compact(fault.Again)
	return fault, true
}
