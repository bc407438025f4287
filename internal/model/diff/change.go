// Package diff compares two schemas and classifies what differs.
// A difference that it has no ALTER for is still reported, in the heaviest class that fits.
package diff

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Change is one object that differs. Before is nil for a new object, and After for one that is gone.
type Change struct {
	Before, After *schema.Object
	Class         report.Class
	Differences   []Difference
	// Derived marks an object whose declaration is the same. It differs because something
	// that it copies or expands does, so the plan has work to do and the reviewer has none.
	Derived bool
}

// Object is the object as the head has it, or else as the base does.
func (c Change) Object() *schema.Object {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// Name is the name of Object.
func (c Change) Name() ddl.Name { return c.Object().Name }

// Of lists the differences in these parts.
func (c Change) Of(parts ...Part) []Difference {
	return slices.DeleteFunc(slices.Clone(c.Differences), func(d Difference) bool { return !slices.Contains(parts, d.Part) })
}

// Has reports whether any of these parts differs.
func (c Change) Has(parts ...Part) bool { return len(c.Of(parts...)) > 0 }

// Difference is one thing that differs in an object.
type Difference struct {
	Part Part
	// Name is the column, element or setting, and Keyword says INDEX, PROJECTION or CONSTRAINT.
	Name, Keyword string
	Before, After string
	Class         report.Class
	// Why, if set, takes the place of the part's own explanation.
	Why string
}

var weights = []report.Class{report.Create, report.Metadata, report.Rewrite, report.Replace, report.Rebuild, report.Drop}

// Heavier reports whether a disrupts more than b.
func Heavier(a, b report.Class) bool { return slices.Index(weights, a) > slices.Index(weights, b) }

// Same says whether two expressions that are spelled differently mean the same.
type Same func(a, b string) bool

// Compare lists the changed objects, in the order of their names.
func Compare(base, head *schema.Schema, same Same) []Change {
	var changes []Change
	paired := map[ddl.Name]bool{}
	for _, after := range head.Objects() {
		before := Predecessor(base, head, after)
		if before == nil {
			if !after.Implicit {
				changes = append(changes, Change{After: after, Class: report.Create})
			}
			continue
		}
		paired[before.Name] = true
		if change := compare(before, after, same); len(change.Differences) > 0 {
			changes = append(changes, change)
		}
	}
	for _, before := range base.Objects() {
		if !paired[before.Name] && !before.Implicit {
			changes = append(changes, Change{Before: before, Class: report.Drop})
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Name().Compare(b.Name()) })
	return changes
}

// Predecessor is the base's object that a head's object continues, or nil. A rename counts
// only where the old name is gone and the new one is new: otherwise each name continues itself.
func Predecessor(base, head *schema.Schema, after *schema.Object) *schema.Object {
	if before := base.Get(after.Name); before != nil || head.Get(after.RenamedFrom) != nil {
		return before
	}
	return base.Get(after.RenamedFrom)
}

// Successor is the head's object that continues a base's object, or nil.
func Successor(base, head *schema.Schema, before *schema.Object) *schema.Object {
	if after := head.Get(before.Name); after != nil {
		return after
	}
	for _, after := range head.Objects() {
		if after.RenamedFrom == before.Name && base.Get(after.Name) == nil {
			return after
		}
	}
	return nil
}
