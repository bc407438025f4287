package check

import (
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/scenario/history"
	"chgate/internal/sql/ddl"
)

// judgeHistory compares a new server with an old one. Production never runs an edit, so the head
// stays what the new migrations make of the base, with whatever the declared files change.
func (r *reader) judgeHistory(ctx context.Context, fresh *schema.Schema, faults []deploy.Fault) error {
	if repaired := history.Repair(r.Change, r.BaseFaults, faults); repaired != r.Change {
		r.Change, r.HeadFaults = repaired, nil
		if err := r.readHistory(ctx, r.server); err != nil {
			return err
		}
	}
	exists := func(name ddl.Name) bool { return fresh.Get(name) != nil }
	evidence := history.Evidence{BaseFaults: r.BaseFaults, FreshFaults: faults, Exists: exists}
	var declared []diff.Change
	for _, c := range r.compare(r.migrated, r.withPast(fresh)) {
		switch {
		case isDeclared(c.Before) && isDeclared(c.After):
			declared = append(declared, c)
		case !c.Derived && !r.isRefusedStepsObject(c, faults):
			evidence.Differences = append(evidence.Differences, c)
		}
	}
	r.History = history.Judge(r.Change, evidence)
	for _, fault := range faults {
		if !fault.Statement.Migration && !fault.Statement.Baseline {
			r.HeadFaults = append(r.HeadFaults, fault)
		}
	}
	r.Head = r.withRefused(history.Overlay(r.migrated, declared))
	return nil
}

// judgeOrder compares a new server with an old one, where the two run the new migrations at different times.
func (r *reader) judgeOrder(fresh build) {
	evidence := history.Evidence{Differences: r.compare(r.Head, r.withPast(fresh.made)), BaseFaults: r.BaseFaults, FreshFaults: fresh.faults}
	r.History.Reordered = history.JudgeOrder(r.Change, evidence, r.HeadFaults)
}

// isDeclared is also true for an object that a side lacks.
func isDeclared(o *schema.Object) bool {
	return o == nil || o.Origin.File != "" && !o.Origin.Migration && !o.Origin.Baseline
}

// isRefusedStepsObject reports whether an object differs only because withRefused has kept it for a step that fails on any server.
func (r *reader) isRefusedStepsObject(c diff.Change, freshFaults []deploy.Fault) bool {
	names := func(f deploy.Fault) bool { return f.Object == c.Name() && r.Change.IsStep(f.Statement) }
	return c.After == nil && slices.ContainsFunc(r.HeadFaults, names) && slices.ContainsFunc(freshFaults, names)
}

// judgeCopies compares the migrations with the schema that the repository declares beside them.
// What moves in the declaration alone is planned, so that its risks show and plan can write its migration.
func (r *reader) judgeCopies(baseCopy, headCopy build) {
	base, head := baseCopy.made, headCopy.made
	refused := map[ddl.Name]bool{}
	for _, fault := range slices.Concat(baseCopy.faults, headCopy.faults) {
		refused[fault.Object] = refused[fault.Object] || !fault.Tolerated
	}
	for _, fault := range headCopy.faults {
		isSame := func(old deploy.Fault) bool { return old.Object == fault.Object && old.Code == fault.Code }
		if fault.Statement.Copy && !fault.Tolerated && !slices.ContainsFunc(baseCopy.faults, isSame) {
			r.HeadFaults = append(r.HeadFaults, fault)
		}
	}
	diff.MarkRenames(base, head)
	var planned []diff.Change
	for _, d := range history.Diverge(history.Sides{Base: r.Base, Head: r.Head}, history.Sides{Base: base, Head: head}, r.compare) {
		if refused[d.Name()] {
			continue
		}
		if r.History.Diverged = append(r.History.Diverged, d); d.Plannable {
			planned = append(planned, d.Change)
		}
	}
	r.Head = history.Overlay(r.Head, planned)
}
