// Package rights reads and inserts as each declared user and role: on the base, after each step that bears on it, and
// at the end. What it could do on the base it must still be able to do, and it must see no more.
//
// The embedded engine takes users only from its configuration, so this runs on a second sandbox. That has one user for
// each set of grants and row filters that a principal has at some moment of the change. To act as one is to go through
// a view with that user as its definer, and the schema's own views get their definers in the same way. Which grants a
// statement needs is thus always the server's answer.
package rights

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/access"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

// Run tries the rights that a change bears on. Where there are none, it starts nothing.
func Run(ctx context.Context, env stage.Env, c *change.Change) (_ Evidence, _ coverage.Coverage, err error) {
	moments := follow(c)
	part := concerned(c, moments)
	if part == nil {
		return Evidence{}, coverage.Coverage{}, nil
	}
	env.Progress("reading and inserting as each user and role")
	users := newUsers(env.Host, part, moments)
	sb, err := env.Host.StartWithUsers(ctx, users.all)
	if err != nil {
		return Evidence{}, coverage.Coverage{}, fmt.Errorf("start a sandbox with the declared users: %w", err)
	}
	defer func() { err = errors.Join(err, sb.Close()) }()
	host, err := deploy.Open(ctx, sb)
	if err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	w := newWatch(part, moments, users)
	run, err := stage.Run(ctx, host, stage.FromBase(part, w.onBase, stage.Begin(&c.Source.Head), w.runSteps))
	if err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	var covered coverage.Coverage
	for _, s := range c.StepsAt(c.Runs) {
		if access.IsFollowed(s.Source) {
			covered.Note(report.TriedReads, s.Object)
		}
	}
	for _, failure := range run.Failures {
		object := c.Steps[failure.Step].Object
		covered.Gaps = append(covered.Gaps, coverage.Gap{
			Object: object, Consequence: fmt.Sprintf("what users can do with %s after the change was not tried", object),
			Cause: "A step is refused on the rows that were stored for them: " + failure.Reason(),
			Fix:   "Read and insert as each user, on a test server.",
		})
	}
	return w.evidence(), covered, nil
}

// moments has the rights just before each step, and last those after all of them.
type moments []*access.Rights

func follow(c *change.Change) moments {
	isNotDeployed := func(s source.Statement) bool {
		return s.Copy || len(c.Unapplied) > 0 && slices.Contains(c.Unapplied, ddl.Parse(s.SQL, s.Database).Name())
	}
	rights := access.Of(slices.DeleteFunc(slices.Clone(c.Source.Base.Statements), isNotDeployed))
	all := moments{rights}
	for i, s := range c.Steps {
		if isOnRights(s) && slices.Contains(c.Runs, i) {
			rights = rights.After(s.Source)
		}
		all = append(all, rights)
	}
	return all
}

func isOnRights(s step.Step) bool { return s.Stmt.Kind == ddl.Access }

// distinct leaves out the moments that have the rights of the one before.
func (m moments) distinct() []*access.Rights { return slices.Compact(slices.Clone(m)) }

// knows reports whether the repository says anything of what a user may do, at any moment.
func (m moments) knows(name string) bool {
	return slices.ContainsFunc(m.distinct(), func(r *access.Rights) bool {
		p, known := r.Get(name)
		return known && (p.Kind != access.Undeclared || name != "default" && len(r.Grants(name)) > 0)
	})
}

// mayBeAffectedBy leaves out the steps after which everyone can do what they could, such as most added columns.
func (m moments) mayBeAffectedBy(s step.Step) bool {
	looksUp := slices.ContainsFunc(s.Stmt.Body, func(t lex.Token) bool {
		return strings.HasPrefix(t.Text, "dict") || strings.HasPrefix(t.Text, "joinGet")
	})
	// A definer must be able to insert every column of its view's target.
	isOnSomeColumns := func(g access.Grant) bool { return g.Privilege == access.Insert && len(g.Columns) > 0 }
	insertsSomeColumns := slices.ContainsFunc(m[0].Principals(), func(p access.Principal) bool {
		return slices.ContainsFunc(p.Grants, isOnSomeColumns)
	})
	return isOnRights(s) || bearsOnRights(s) || looksUp || insertsSomeColumns || s.Does(step.Copies, step.ModifiesColumn)
}

// concerned is the part of a change on which some declared right bears, or nil. It has the pipelines that the change
// touches, and all others too if it edits rights.
func concerned(c *change.Change, m moments) *change.Change {
	var targets []access.Target
	hasPrincipals := false
	for _, rights := range m.distinct() {
		targets, hasPrincipals = append(targets, rights.Targets()...), hasPrincipals || len(rights.Principals()) > 0
	}
	if !hasPrincipals || !slices.ContainsFunc(c.StepsAt(c.Runs), m.mayBeAffectedBy) {
		return nil
	}
	sides := c
	if len(m.distinct()) > 1 {
		sides = c.Whole
	}
	kept := map[scope.Pipeline]bool{}
	for _, o := range slices.Concat(sides.Base.Objects(), sides.Head.Objects()) {
		if holdsRows(o) && (access.AnyCovers(targets, o.Name) || m.knows(o.RunsAs().Definer)) {
			kept[c.Pipelines.Of(o.Name)] = true
		}
	}
	for _, i := range c.LeftOut() {
		delete(kept, c.PipelineOf(i))
	}
	if len(kept) == 0 {
		return nil
	}
	part := c.Whole.Only(func(pipeline scope.Pipeline) bool { return kept[pipeline] }).
		OnlySteps(func(i int) bool { return slices.Contains(c.Runs, i) && !isOnRights(c.Steps[i]) })
	part.Source = c.Source // with the rows that its views look up
	return part
}

func holdsRows(o *schema.Object) bool {
	kinds := []ddl.Kind{ddl.Table, ddl.View, ddl.MaterializedView, ddl.Dictionary}
	return slices.Contains(kinds, o.Kind) && o.Unrun == "" && !o.Detached
}
