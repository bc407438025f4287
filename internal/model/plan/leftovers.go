package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Temporary is the comment of a table that a plan makes for its own use, until the plan is done with it.
const Temporary = "chgate:temporary"

const (
	newSuffix  = "_chgate_new"
	feedSuffix = "_chgate_feed"
	fromSuffix = "_chgate_from"
	toSuffix   = "_chgate_to"
	lateSuffix = "_chgate_late"
	keptSuffix = "_chgate_old"
)

var ownName = regexp.MustCompile("(" + strings.Join([]string{
	newSuffix, feedSuffix, fromSuffix, toSuffix, lateSuffix, keptSuffix + `(_\d+)?`,
}, "|") + ")$")

func withSuffix(name ddl.Name, suffix string) ddl.Name {
	name.Object += suffix
	return name
}

// IsOwn reports whether an object is one that a plan made: a copy in progress, or a table kept after a rebuild.
// No schema declares these, and they are never dropped for that.
func IsOwn(o *schema.Object) bool { return ownName.MatchString(o.Name.Object) }

// IsKept reports whether an object holds the old rows of a finished rebuild.
func IsKept(o *schema.Object) bool {
	return IsOwn(o) && o.Comment != Temporary && strings.Contains(ownName.FindString(o.Name.Object), keptSuffix)
}

// IsFeed reports whether a name is that of a view which brings a rebuild's copy the rows that arrive meanwhile.
func IsFeed(name ddl.Name) bool { return strings.HasSuffix(name.Object, feedSuffix) }

// CopyName is the name under which a plan makes the table that takes another's place.
func CopyName(table ddl.Name) ddl.Name { return withSuffix(table, newSuffix) }

// KeptName is the name under which a rebuild keeps an object's old rows.
func KeptName(base *schema.Schema, name ddl.Name) ddl.Name {
	name.Object += keptSuffix
	first := name.Object
	for n := 2; base.Get(name) != nil && base.Get(name).Comment != Temporary; n++ {
		name.Object = fmt.Sprintf("%s_%d", first, n)
	}
	return name
}

// clearLeftovers deals with what an interrupted rebuild left. Its feed goes first, since inserts fail without the
// feed's target, and its marker last. Before the exchange, the copy has the temporary comment and is of no worth.
// After it, that name holds the old rows.
func (p *planner) clearLeftovers() {
	var left []*schema.Object
	for _, o := range p.base.Objects() {
		if IsOwn(o) && p.head.Get(o.Name) == nil {
			left = append(left, p.onDeclaredNodes(o))
		}
	}
	for _, o := range left {
		if IsFeed(o.Name) {
			p.add(o, "An interrupted plan left this view.", dropSQL(o))
		}
	}
	for _, o := range left {
		switch isCopy := strings.HasSuffix(o.Name.Object, newSuffix); {
		case o.Comment == Temporary, isCopy && o.Kind == ddl.MaterializedView:
			p.add(o, "An interrupted plan left this copy.", dropSQL(o))
		case isCopy:
			p.keepOldRows(o)
		}
	}
	for _, o := range p.base.Objects() {
		if declared := p.head.Get(o.Name); hasMarker(o) && declared != nil && !hasMarker(declared) {
			p.afterCopy(p.onDeclaredNodes(o))
			p.unmark(p.onDeclaredNodes(o))
		}
	}
}

func ownerOf(o *schema.Object) ddl.Name {
	return ddl.Name{Database: o.Name.Database, Object: ownName.ReplaceAllString(o.Name.Object, "")}
}

// onDeclaredNodes is an object with the ON CLUSTER of the one that it is for, since a server does not remember that.
func (p *planner) onDeclaredNodes(o *schema.Object) *schema.Object {
	placed := *o
	if declared := p.head.Get(ownerOf(o)); declared != nil {
		placed.Cluster = declared.Cluster
	}
	return &placed
}

// keepOldRows ends a rebuild that was interrupted after its exchange.
func (p *planner) keepOldRows(old *schema.Object) {
	if hasMarker(old) {
		p.as(ownerOf(old), func() { p.dropMarker(old) })
	}
	p.add(old, "An interrupted plan left the old rows here.", renameSQL(old.Name, KeptName(p.base, ownerOf(old)), old))
}

// AfterInterruption gives the checks for a rebuild that was interrupted after its exchange, since nothing has looked
// at the old table since. They are no steps of the next plan, because they hold only for the server's own rows.
func AfterInterruption(old, current *schema.Object) []step.Step {
	// A table that has lost its marker has passed these checks.
	if old.Comment == Temporary || hasMarker(old) != hasMarker(current) || !old.IsSink() || !current.IsSink() {
		return nil
	}
	unmarked := *current
	unmarked.Columns = slices.DeleteFunc(slices.Clone(current.Columns), func(c ddl.Column) bool { return c.Name == Marker })
	t := &transfer{table: &unmarked, into: current.Name, marked: hasMarker(old), keepsMark: hasMarker(old)}
	t.copies = commonColumns(diff.Change{Before: old, After: &unmarked}, old)
	checks := []string{t.wholeness("lacks a change that was made during its rebuild. Compare it with the old rows")}
	if t.marked && len(t.copies) > 0 {
		checks = append(checks, t.arrival(old.Name, current.Name))
	}
	var steps []step.Step
	for _, sql := range checks {
		if sql != "" {
			steps = append(steps, step.Planned(current.Name, "", source.Statement{SQL: sql}))
		}
	}
	return steps
}
