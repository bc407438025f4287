package check

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// withUses adds to each change what still reads its object after the steps: the objects that do so directly, and the listed queries.
func (r *Rehearsal) withUses(changes []report.Change) []report.Change {
	reached, users := r.Pass.Evidence.Readers.Reached, map[string][]string{}
	add := func(name ddl.Name, user string) {
		if !slices.Contains(users[name.String()], user) {
			users[name.String()] = append(users[name.String()], user)
		}
	}
	for _, o := range r.Pass.Head.Objects() {
		for _, name := range append(schema.Names(r.Pass.Head.Needs(o)), reached.Sources(o.Name)...) {
			if name != o.Target && name.Object != "" {
				add(name, o.Name.String())
			}
		}
	}
	for _, u := range reached.Queries {
		for _, name := range u.Behind {
			if u.InHead {
				add(name, fmt.Sprintf("%s:%d", u.File, u.Line))
			}
		}
	}
	for i, c := range changes {
		changes[i].UsedBy = users[c.Object]
	}
	return changes
}

// newlyQueried are the objects that the change's new and edited queries name.
func (r *Rehearsal) newlyQueried() []ddl.Name {
	var names []ddl.Name
	for _, u := range r.Pass.Evidence.Readers.Queries {
		if !u.InBase {
			names = append(names, u.Named...)
		}
	}
	return names
}

// concerns reports whether the change touches what an inlet's rows pass through, or what is looked up on their way.
// The rehearsal also runs the flows that only share a look-up table with a changed one, but they would crowd the report.
func (r *Rehearsal) concerns(inlet ddl.Name) bool {
	c := r.Pass
	names := []ddl.Name{inlet}
	for _, side := range []*schema.Schema{c.Base, c.Head} {
		for _, o := range side.Downstream(inlet) {
			names = append(append(names, o.Name), schema.Names(side.Needs(o))...)
		}
	}
	return slices.ContainsFunc(c.Evidence.Readers.Reached.BehindAll(names), func(name ddl.Name) bool {
		return name.Object != "" && c.Evidence.Readers.Reached.Touches(name) || r.hasFault(name)
	})
}

func (r *Rehearsal) hasFault(name ddl.Name) bool {
	for _, f := range r.Findings {
		if f.IsAbout(name) && !f.IsRemark() {
			return true
		}
	}
	return false
}

// shows reports whether the report lists a round trip.
func (r *Rehearsal) shows(trip tally.Trip) bool {
	return trip.Stalled || trip.Lost+trip.Duplicated > 0 || len(trip.Sources) == 0 || slices.ContainsFunc(trip.Sources, r.concerns)
}
