package steps

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// reload loads again, as the next start will, each table whose definition looks up something that the change alters.
// A running server keeps such a table as it was loaded, so no step is refused for it.
func reload(ctx context.Context, s *stage.Stage, c *change.Change) ([]Unloadable, error) {
	var found []Unloadable
	for _, table := range c.Head.Objects() {
		isAsDeclared := table.Kind == ddl.Table && table.Stream == nil && table.StandIn == "" && table.Unrun == ""
		if !isAsDeclared || table.Source != "" || !table.IsLoadedAtStart() || s.Failed(c.Pipelines.Of(table.Name)) {
			continue
		}
		altered := alteredNeeds(c, table)
		if len(altered) == 0 {
			continue
		}
		loads, err := s.Load(ctx, table)
		if refused, ok := refusal.Of(err); ok {
			found = append(found, Unloadable{Table: table.Name, Needs: altered, Loads: loads, Refusal: *refused})
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// alteredNeeds names what a table looks up, and the change creates, alters, renames or drops.
func alteredNeeds(c *change.Change, table *schema.Object) []ddl.Name {
	var altered []ddl.Name
	for _, need := range slices.Concat(c.Base.Needs(table), c.Head.Needs(table)) {
		isOfIt := func(d diff.Change) bool {
			return d.Name() == need.Name || d.Before != nil && d.Before.Name == need.Name
		}
		isLookedUp := need.Kind == ddl.Dictionary || need.Engine.Name == "Join" || need.Engine.Name == "Set"
		if isLookedUp && !slices.Contains(altered, need.Name) && slices.ContainsFunc(c.Diff, isOfIt) {
			altered = append(altered, need.Name)
		}
	}
	return altered
}

// withoutUnloadable is a change without the pipelines whose head no server can hold.
func withoutUnloadable(c *change.Change, tables []Unloadable) *change.Change {
	if len(tables) == 0 {
		return c
	}
	return c.Only(func(pipeline scope.Pipeline) bool {
		return !slices.ContainsFunc(tables, func(u Unloadable) bool { return c.Pipelines.Of(u.Table) == pipeline })
	})
}
