package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/report"
)

// The rules that --allow-destructive accepts.
const (
	destructiveChange = "destructive-change"
	rebuildRequired   = "rebuild-required"
)

// DestructiveRules are the rules that consent to a destructive plan accepts.
var DestructiveRules = []string{destructiveChange, rebuildRequired}

// Rehearse plans the way from the server to the schema, and tries that plan in a sandbox.
// The result always has a model, whose plan is empty if there is nothing to do.
func (c *Comparison) Rehearse(ctx context.Context) (*check.Result, error) {
	result, err := check.Run(ctx, c.Change, c.opts.Options)
	if err != nil {
		return nil, err
	}
	if result.Model == nil {
		result.Model = &check.Model{Base: schema.New(nil), Head: schema.New(nil)}
	}
	if err := c.requireModelled(result.Model); err != nil {
		return nil, err
	}
	r := result.Report
	for i, f := range r.Findings {
		if f.Accept == "" {
			continue
		}
		f.AcceptHow, f.Accept = "pass", "--allow "+f.Rule
		if slices.Contains(DestructiveRules, f.Rule) {
			f.Accept = "--allow-destructive"
		}
		r.Findings[i] = f.Composed()
	}
	r.Notes = slices.Concat(r.Notes, c.notes(result.Model))
	c.Mask.Report(r)
	return result, nil
}

func (c *Comparison) notes(m *check.Model) []string {
	var notes []string
	for _, d := range c.undeclared {
		if !c.opts.Prune {
			notes = append(notes, fmt.Sprintf("%s is not in the schema, and is left alone. --prune drops such objects.", d.Name))
		} else if !c.pruned[d.Name] {
			notes = append(notes, fmt.Sprintf("%s is not in the schema, and may be a migration tool's ledger, so it is left "+
				"alone. To drop it, put DROP TABLE IF EXISTS %s in the schema.", d.Name, d.Name.SQL()))
		}
	}
	notes = append(notes, c.outsideReaders(m)...)
	for _, part := range c.hidden {
		if part.needsSetting && part.state == unrecorded && part.isSentBy(m.Plan) {
			notes = append(notes, fmt.Sprintf("%s: the server hides %s, and apply has no record of it, so the plan sets it "+
				"once. If the server has the declared value, run apply --secrets-unchanged instead.", part.object, part.field))
		}
	}
	if c.missesTables && len(m.Plan) > 0 {
		notes = append(notes, "Views in databases that this user cannot see were not checked, and may read what changes: "+
			"this user lacks SHOW TABLES on *.*.")
	}
	if !c.seesPolicies && slices.ContainsFunc(m.Changes, outdatesPolicies) {
		notes = append(notes, "Row policies go by names that this plan takes away, and were not checked: "+
			"this user lacks SELECT on system.row_policies.")
	}
	for _, gap := range c.Gaps {
		notes = append(notes, gap.String())
	}
	for _, lock := range c.catalog.locks {
		if c.databases[lock.Database] {
			notes = append(notes, fmt.Sprintf("%s is the lock of another apply, which is running or was killed.", lock))
		}
	}
	return append(notes, c.leftovers()...)
}

// Unrunnable says why a plan cannot be run or written as it stands, whatever is allowed.
func Unrunnable(m *check.Model) []string {
	var reasons []string
	for _, s := range m.Plan {
		if s.Origin == step.ByHand {
			reasons = append(reasons, "a step has to be done by hand: "+strings.TrimPrefix(s.Stmt.SQL, "-- "))
		} else if slices.ContainsFunc(s.Stmt.Tokens, isHidden) {
			reasons = append(reasons, fmt.Sprintf("the statement on %s needs a secret that the server hides", s.Object))
		}
	}
	return reasons
}

// Unaccepted names each rule that has an error which nothing accepts, with its objects.
func Unaccepted(r *report.Report) []string {
	objects := map[string][]string{}
	for _, f := range r.Findings {
		// Even where the rehearsal only warns that rows may be deleted, the user has to consent.
		stops := f.Severity == report.Error || f.Severity == report.Warning && f.Rule == destructiveChange
		if stops && f.Allowed == "" && !slices.Contains(objects[f.Rule], f.Object) {
			objects[f.Rule] = append(objects[f.Rule], f.Object)
		}
	}
	var reasons []string
	for _, rule := range slices.Sorted(maps.Keys(objects)) {
		reasons = append(reasons, fmt.Sprintf("the rehearsal found %s in %s", rule, strings.Join(objects[rule], ", ")))
	}
	return reasons
}
