package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/scenario/history"
	"chgate/internal/words"
)

var migrationEdited = &Rule{
	Name: "migration-edited", Level: config.Error,
	Summary:    "A migration that the base already has is changed or removed",
	judgesText: true,
	// An applied migration cannot take an allow line.
	acceptedInConfig: true,
	find: func(p *Pass) []Finding {
		if renumbered := renumberedMigrations(p); renumbered != nil {
			// The rest of such a change is a part of the renumbering, unless it does harm of its own.
			return slices.Concat(renumbered, harmfulEdits(p), refusedEdits(p))
		}
		var findings []Finding
		for _, edit := range editsOf(p, source.Untwinned) {
			findings = append(findings, Finding{
				Place: edit.Place, Harmless: true,
				Consequence: fmt.Sprintf("%s shared its version, and is checked as a new migration under the name %s",
					edit.OldFile, edit.File),
				Fix: "Check that no server has run it under the old name.",
			})
		}
		for _, edit := range editsOf(p, source.Repaired) {
			findings = append(findings, Finding{
				Place: edit.Place, InBase: edit.Removed, Harmless: true,
				Consequence: fmt.Sprintf("%s is repaired: no server could finish it as it was, "+
					"so what is left of it is checked as new", edit.File),
				Fix: "On a server that stopped in it, clear the failed version in the migration tool " +
					"before the next run.",
			})
		}
		if len(p.History.Harms) > 0 {
			return slices.Concat(findings, harmfulEdits(p), refusedEdits(p))
		}
		if refused := refusedEdits(p); len(refused) > 0 {
			return append(findings, refused...)
		}
		return append(findings, harmlessEdits(p)...)
	},
}

// refusedEdits are those that leave all servers alike, and for which the tool stops all the same.
func refusedEdits(p *Pass) []Finding {
	var findings []Finding
	for _, fault := range p.Source.RefusedEdits() {
		isSameFile := func(e source.Edit) bool { return e.File == fault.File }
		if len(p.History.Harms) > 0 && slices.ContainsFunc(p.Source.Edited, isSameFile) {
			continue // harmfulEdits speaks for the files whose statements differ
		}
		f := Finding{
			Place: source.Place{File: fault.File, Line: fault.Line}, InBase: fault.Kind == migration.Removed,
			Consequence: fmt.Sprintf("servers that have run %s refuse every later migration", fault.File),
			Cause:       fault.Why + ".", Fix: fault.Fix + ".",
		}
		findings = append(findings, f)
	}
	if len(findings) > maxEditFindings {
		findings[0].Cause += fmt.Sprintf(" The same holds for %s.", words.Plural(len(findings)-1, "more migration"))
		return findings[:1]
	}
	return findings
}

// renumberedMigrations is one finding, at the last file: when numbers move up, that is the one which runs again.
func renumberedMigrations(p *Pass) []Finding {
	edits := editsOf(p, source.Renumbered)
	if len(edits) == 0 {
		return nil
	}
	last := edits[len(edits)-1]
	f := Finding{
		Place: last.Place,
		Consequence: fmt.Sprintf("servers that have run %s take %s for another migration, and run it again or stop",
			last.OldFile, last.File),
		Fix: "Restore the old names, and give any new migration a version after the last.",
	}
	if last.OldFile == last.File {
		f.Consequence = fmt.Sprintf("servers that have run this changeset of %s under its old name run it again", last.File)
	}
	if len(edits) > 1 {
		f.Cause = fmt.Sprintf("The change renumbers %s that the base has.", words.Plural(len(edits), "migration"))
	}
	if len(edits) <= maxEditFindings && len(editsOf(p, source.Untwinned)) > 0 && followsSharedVersion(p, edits) {
		f.Doubtful = true
		f.Cause = sentences(f.Cause, "An earlier version was shared, so servers may have stopped before it.")
		f.Fix = "Check that no server has run it. If one has, keep its name, and move the other file to the end."
	}
	return []Finding{f}
}

// followsSharedVersion reports whether the renumbered files all came after one that shared its version.
func followsSharedVersion(p *Pass, renumbered []source.Edit) bool {
	shared := editsOf(p, source.Untwinned)[0]
	return !slices.ContainsFunc(renumbered, func(e source.Edit) bool { return migration.Precedes(e.OldFile, shared.OldFile) })
}

// maxEditFindings is how many files may each have a finding. More than that is one rewrite of the history.
const maxEditFindings = 3

func harmfulEdits(p *Pass) []Finding {
	edits, harms := editsOf(p, source.Changed, source.Deleted, source.Squash), p.History.Harms
	isSquash := len(edits) > 1 && len(editsOf(p, source.Deleted)) > 0
	isRewrite := isSquash || len(harms) > maxEditFindings
	if len(harms) == 0 || !isRewrite {
		findings := make([]Finding, len(harms))
		for i, harm := range harms {
			findings[i] = harmful(harm)
		}
		return findings
	}
	// Put the finding at a file that the head still has, since only that can be edited.
	f := harmful(harms[max(slices.IndexFunc(harms, func(h history.Harm) bool { return !h.Edit.Removed }), 0)])
	f.Consequence = fmt.Sprintf("the history is rewritten in %s, and a new server does not end up like those that "+
		"ran the old one", words.Plural(len(edits), "file"))
	f.Fix = "Make the rewritten history reach the same schema and rows, and put any other change in a new migration."
	return []Finding{f}
}

func harmful(harm history.Harm) Finding {
	f := Finding{
		Place: harm.Edit.Place, InBase: harm.Edit.Removed,
		Consequence: fmt.Sprintf("servers that have run %s will never run this edit", harm.Edit.File),
		Fix:         "Restore the file, and make the change in a new migration.",
	}
	if harm.Edit.Kind == source.Deleted {
		f.Consequence = fmt.Sprintf("%s is removed, and servers that have run it keep what it did", harm.Edit.File)
	}
	if f.Doubtful = harm.Doubtful; f.Doubtful {
		f.Fix += " Or list what it needs under baseline:, so that the two forms can be compared."
	}
	if harm.Measured {
		f.Measured = harm.Why
	} else {
		f.Cause = harm.Why
	}
	return f
}

// harmlessEdits is one notice for all. A baseline is meant to be regenerated, and gets none.
func harmlessEdits(p *Pass) []Finding {
	edits := slices.DeleteFunc(editsOf(p, source.Changed, source.Deleted, source.Squash), func(e source.Edit) bool {
		return e.Baseline
	})
	if len(edits) == 0 {
		return nil
	}
	first := edits[max(slices.IndexFunc(edits, func(e source.Edit) bool { return !e.Removed }), 0)]
	f := Finding{
		Place: first.Place, InBase: first.Removed, Harmless: true,
		Consequence: fmt.Sprintf("%s is edited, and old and new servers end up alike", first.File),
		Fix: "If the migration tool keeps checksums, as Flyway and Liquibase do, " +
			"renew them on the servers that have run it.",
	}
	switch {
	case len(edits) > 1:
		f.Consequence = fmt.Sprintf("the history is rewritten in %s, and reaches the same schema",
			words.Plural(len(edits), "file"))
		f.Fix = "Check that the migration tool will not run the rewritten files on servers that have the old ones."
	case first.OldFile != "":
		f.Consequence = fmt.Sprintf("%s becomes %s, and old and new servers end up alike", first.OldFile, first.File)
	case first.Kind == source.Deleted:
		f.Consequence = fmt.Sprintf("%s is removed, and old and new servers end up alike", first.File)
		f.Fix = "Check that the migration tool takes a server that has recorded a version with no file."
	}
	return []Finding{f}
}
