package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/fix"
	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/project/config"
	"chgate/internal/rules"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

// faultKey is equal for the findings of one fault before and after a rewrite, which moves its line.
type faultKey struct{ rule, object string }

func newFaultKey(rule, object string) faultKey {
	if rule == fix.RollbackFailed {
		// A way back that fails is one fault, at whichever statement it stops.
		object = ""
	}
	return faultKey{rule, object}
}

func faultKeyOf(f rules.Finding) faultKey { return newFaultKey(f.Rule.Name, f.Object.String()) }

// faults are the errors and warnings that any server finds, and that nothing accepts.
func (c *candidate) faults() []rules.Finding {
	var all []rules.Finding
	for _, r := range c.rehearsals {
		all = append(all, r.Findings...)
	}
	return slices.DeleteFunc(all, func(f rules.Finding) bool { return !fix.Counts(f) })
}

func (c *candidate) has(key faultKey) bool {
	return slices.ContainsFunc(c.faults(), func(f rules.Finding) bool { return faultKeyOf(f) == key })
}

// hasMoved reports whether a warning of an earlier candidate is now this one, on another object of its pipeline. That
// happens when it is about a statement which a repair has pointed at a table of its own.
func (c *candidate) hasMoved(earlier *candidate, old, f rules.Finding) bool {
	isAlike := old.Rule == f.Rule && old.Level == config.Warning && f.Level == config.Warning
	return isAlike && !c.has(faultKeyOf(old)) && !earlier.has(faultKeyOf(f)) && c.samePipeline(earlier, old.Object, f.Object)
}

// removes reports whether an earlier candidate's fault is gone.
func (c *candidate) removes(earlier *candidate, key faultKey) bool {
	return !c.has(key) && !slices.ContainsFunc(earlier.faults(), func(old rules.Finding) bool {
		isItMoved := func(f rules.Finding) bool { return c.hasMoved(earlier, old, f) }
		return faultKeyOf(old) == key && slices.ContainsFunc(c.faults(), isItMoved)
	})
}

// newFaults are those that an earlier candidate lacks, or has only as a warning.
func (c *candidate) newFaults(earlier *candidate) []rules.Finding {
	known := earlier.faults()
	return slices.DeleteFunc(c.faults(), func(f rules.Finding) bool {
		return slices.ContainsFunc(known, func(old rules.Finding) bool {
			isSame := faultKeyOf(old) == faultKeyOf(f) && (old.Level == config.Error || f.Level != config.Error)
			return isSame || c.hasMoved(earlier, old, f)
		})
	})
}

// consequences are the new faults that a further repair may remove. One of order means that the last repair was wrong.
func (c *candidate) consequences(earlier *candidate) []rules.Finding {
	return slices.DeleteFunc(c.newFaults(earlier), func(f rules.Finding) bool { return !fix.CanFollow(f) })
}

// objection is a reason not to offer a repair of an object's pipeline.
type objection struct {
	object ddl.Name
	why    error
}

func objectionf(object ddl.Name, format string, args ...any) objection {
	return objection{object, fmt.Errorf("a rewrite was rehearsed, and "+format, args...)}
}

// objections are what speaks against the repairs that have made a candidate of an earlier one. They pass if their
// faults are gone, nothing new is found, and the schema and the stored rows end as they did.
func (c *candidate) objections(ctx context.Context, earlier *candidate, repairs []fix.Repair) ([]objection, error) {
	var found []objection
	for _, f := range c.newFaults(earlier) {
		if !fix.IsUnavoidable(f, c.rehearsals[0].Pass.Source) {
			found = append(found, objectionf(f.Object, "with it %s [%s]%s", f.Consequence, f.Rule.Name, measured(f)))
		}
	}
	for _, f := range c.faults() {
		isSame := func(old rules.Finding) bool { return faultKeyOf(old) == faultKeyOf(f) }
		if slices.ContainsFunc(repairs, func(r fix.Repair) bool { return slices.ContainsFunc(r.Solves, isSame) }) {
			found = append(found, objectionf(f.Object, "still %s%s", f.Consequence, measured(f)))
		}
	}
	was, is := leadOf(earlier.rehearsals), leadOf(c.rehearsals)
	differences, err := stage.Differences(ctx, is.host, was.Model.Head.WithoutRenames(), is.Model.Head.WithoutRenames())
	if err != nil {
		return nil, err
	}
	for _, d := range differences {
		redefinesIt := func(r fix.Repair) bool { return slices.Contains(r.Redefines, d.Name()) }
		if !d.Derived && !slices.ContainsFunc(c.repairs, redefinesIt) {
			found = append(found, objectionf(d.Name(), "does not leave %s as the migration does", d.Name()))
		}
	}
	copying := slices.DeleteFunc(slices.Clone(repairs), func(r fix.Repair) bool {
		isAgainstIt := func(o objection) bool { return c.samePipeline(earlier, r.Attempt.Object, o.object) }
		return !r.Copies || slices.ContainsFunc(found, isAgainstIt)
	})
	ofRows, err := rowObjections(ctx, was, is, copying)
	return append(found, ofRows...), err
}

// rowObjections compares the rows that the author's copies leave with those that some repairs leave.
func rowObjections(ctx context.Context, was, is *Rehearsal, repairs []fix.Repair) ([]objection, error) {
	if len(repairs) == 0 {
		return nil, nil
	}
	repairOf := func(r *Rehearsal, pipeline scope.Pipeline) int {
		isInIt := func(repair fix.Repair) bool { return r.Pass.Pipelines.Of(repair.Attempt.Object) == pipeline }
		return slices.IndexFunc(repairs, isInIt)
	}
	repaired := func(r *Rehearsal) *change.Change {
		return r.Model.toRehearse(r.Pass.Change).Only(func(pipeline scope.Pipeline) bool { return repairOf(r, pipeline) >= 0 })
	}
	differences, err := rerun.Alternative(ctx, stage.Env{Host: is.host}, repaired(was), repaired(is))
	var found []objection
	for _, d := range differences {
		at := repairOf(was, was.Pass.Pipelines.Of(d.Table))
		if isMeant := at >= 0 && repairs[at].CorrectsRows && d.RowsAfter > 0; !isMeant {
			found = append(found, objectionf(d.Table, "leaves other rows in %s than the migration does", d.Table))
		}
	}
	return found, err
}

// samePipeline reports whether two objects share one, in this candidate or in an earlier one.
func (c *candidate) samePipeline(earlier *candidate, a, b ddl.Name) bool {
	return slices.ContainsFunc([]*candidate{earlier, c}, func(either *candidate) bool {
		pipelines := leadOf(either.rehearsals).Pass.Pipelines
		return pipelines.Of(a) == pipelines.Of(b)
	})
}

// shownOfMeasurement keeps a reason to about two lines.
const shownOfMeasurement = 200

func measured(f rules.Finding) string {
	if f.Measured == "" {
		return ""
	}
	return ": " + words.Cut(strings.Join(strings.Fields(f.Measured), " "), shownOfMeasurement)
}
