// Package fix proposes repairs for the findings on a change's new migrations. It proves nothing: package check writes
// each repair into the files, rehearses them as a change of their own, and offers only what passes.
//
// A repair is as small as it can be, so that the author's statements, variables and comments stay:
//
//   - views.go turns a view's DROP and CREATE into one MODIFY QUERY, where they stand.
//   - reorder.go gives the planner the statements that move a pipeline's rows: the schemas before and after them, and
//     the copies that copies.go reads from them. reorder_text.go and align.go lay the plan over the statements
//     that it replaces, and speller.go gives it the author's way to name things.
//   - statements.go corrects single statements, and adds those that a rule names as its cure.
//   - wayback.go plans the way back.
package fix

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/scope"
	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
)

// Repair is one edit of the new migrations, within one pipeline.
type Repair struct {
	Attempt Attempt
	// Says is what it does, a sentence each.
	Says []string
	// Solves are the findings that must be gone after it.
	Solves []rules.Finding
	// Redefines are the objects that it means to leave otherwise than the author does.
	Redefines []ddl.Name
	// Copies says that it takes the place of the author's copies. CorrectsRows says that those are wrong even with no
	// traffic, as with a cut-off time, so that it means to leave other rows.
	Copies, CorrectsRows bool
	Replacements         map[source.Slot]migration.Replacement
	// Obstacle, if set, says why the findings cannot be repaired in this way. Nothing is replaced then.
	Obstacle error
}

// Attempt names a way to repair the findings on an object, so that none is tried twice.
type Attempt struct {
	Method string
	Object ddl.Name
}

// pipeline is the part of a rehearsed change that one repair works on.
type pipeline struct {
	*rules.Pass
	id   scope.Pipeline
	host *deploy.Host
}

// method is one way to repair. It picks the findings that it is for, and then fills in a draft.
type method struct {
	name   string
	picks  func(pipeline, []rules.Finding) []rules.Finding
	drafts func(context.Context, *draft) error
}

// methods are in the order in which they are tried.
var methods = []method{
	{"modify the query", viewFaults, modifyQueries},
	{"add ON CLUSTER", clusterFaults, addOnCluster},
	{"plan the order", orderFaults, reorder},
	{"plan the order, by the view's query", backfillFaults, reorderByViews},
	{"extend the key", dimensionFaults, extendKeys},
	{"add the cures", curableFaults, addCures},
}

// wayBack works on all pipelines at once, since a rollback stops at its first refusal and hides the others.
var wayBack = method{"plan the way back", wayBackFaults, planWayBack}

// errNotApplicable is for a method that finds nothing to do. It is no news to the author.
var errNotApplicable = errors.New("not applicable")

// Counts reports whether a finding is one that a fix should remove, and must not add.
func Counts(f rules.Finding) bool {
	return f.Allowed == "" && (f.Level == config.Error || f.Level == config.Warning)
}

// CanFollow reports whether a finding may be the price of one repair, and be removed by another.
func CanFollow(f rules.Finding) bool {
	return len(f.Cures) > 0 || slices.Contains([]string{RollbackFailed, "rows-collapsed"}, f.Rule.Name)
}

// IsUnavoidable reports whether a finding warns of a second run of a file that has no room for a guard.
func IsUnavoidable(f rules.Finding, files *source.Change) bool {
	return f.Rule.Name == "rerun-corrupts" && f.Level == config.Warning && files.TakesOne(f.File)
}

// Propose gives at most one repair for each pipeline: the first that is not among the attempts. Before it come those
// that have met an obstacle. It uses the server only to learn what some of the statements make of the base.
func Propose(
	ctx context.Context, host *deploy.Host, pass *rules.Pass, findings []rules.Finding, tried map[Attempt]bool,
) []Repair {
	var ids []scope.Pipeline
	byPipeline := map[scope.Pipeline][]rules.Finding{}
	for _, f := range findings {
		if id := pass.Pipelines.Of(f.Object); Counts(f) && f.Object != (ddl.Name{}) {
			if byPipeline[id] == nil {
				ids = append(ids, id)
			}
			byPipeline[id] = append(byPipeline[id], f)
		}
	}
	var repairs []Repair
	for _, id := range ids {
		repairs = append(repairs, pipeline{pass, id, host}.propose(ctx, methods, byPipeline[id], tried)...)
	}
	// The way back depends on the way there, so it waits until that is settled.
	if slices.ContainsFunc(repairs, func(r Repair) bool { return r.Obstacle == nil }) {
		return repairs
	}
	return append(repairs, pipeline{Pass: pass, host: host}.propose(ctx, []method{wayBack}, lists.Where(findings, Counts), tried)...)
}

func (p pipeline) propose(ctx context.Context, methods []method, findings []rules.Finding, tried map[Attempt]bool) []Repair {
	if len(p.Source.Migrations) == 0 {
		return nil
	}
	var repairs []Repair
	for _, m := range methods {
		picked := m.picks(p, findings)
		if len(picked) == 0 || tried[Attempt{m.name, picked[0].Object}] {
			continue
		}
		d := newDraft(p, Repair{Attempt: Attempt{m.name, picked[0].Object}, Solves: picked})
		err := m.drafts(ctx, d)
		d.dropIdleWaysBack()
		switch err = errors.Join(err, d.err); {
		case errors.Is(err, errNotApplicable) || err == nil && len(d.Replacements) == 0:
		case err != nil:
			repairs = append(repairs, Repair{Attempt: d.Attempt, Solves: picked, Obstacle: err})
		default:
			return append(repairs, d.Repair)
		}
	}
	return repairs
}

// ofRules are the findings of these rules.
func ofRules(findings []rules.Finding, names ...string) []rules.Finding {
	return lists.Where(findings, func(f rules.Finding) bool { return slices.Contains(names, f.Rule.Name) })
}

// written are the indexes of the pipeline's steps that the new migrations hold.
func (p pipeline) written() []int {
	return lists.Where(p.Runs, func(i int) bool { return p.Steps[i].Source.Migration && p.PipelineOf(i) == p.id })
}
