package plan

import (
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// catchUpWithPast adds the steps that only a server with old parts and a cache needs. A declared schema does not say
// which parts lack what, so the plan takes it that some do.
func (p *planner) catchUpWithPast() {
	var steps []step.Step
	for _, s := range p.steps {
		c, changed := p.byHeadName[s.Object]
		if !changed || s.Origin != step.Plan {
			steps = append(steps, s)
			continue
		}
		dropsCache := func(earlier step.Step) bool { return earlier.Is(step.DropSchemaCache) && earlier.Object == s.Object }
		isQueueOnEditedFile := c.After.Stream != nil && p.base.CachesOtherSchema(c.After)
		if isQueueOnEditedFile && s.Does(step.Creates) && !slices.ContainsFunc(steps, dropsCache) {
			why := "The server has the old .proto file in its cache. " +
				"Put the new one in place first, and run this on every node."
			steps = append(steps, p.statement(c.After, why, string(step.DropSchemaCache)))
		}
		steps = append(append(steps, p.writeOldDefaults(c, s, steps)...), s)
		steps = append(steps, p.rebuildElements(c, s, steps)...)
	}
	p.steps = steps
}

// writeOldDefaults stores a column in the rows that are read by its DEFAULT, before a step changes or removes that.
func (p *planner) writeOldDefaults(c diff.Change, s step.Step, earlier []step.Step) []step.Step {
	var steps []step.Step
	for _, e := range s.With(step.ModifiesColumn) {
		isItsDefault := func(d diff.Difference) bool { return d.Name == e.Column }
		if !altersParts(c, e) || !slices.ContainsFunc(c.Of(diff.ColumnDefault), isItsDefault) {
			continue
		}
		isWritten := slices.ContainsFunc(effectsOn(earlier, e.Object), func(done step.Effect) bool {
			return done.Action.Materializes() && done.Column == e.Column
		})
		// MATERIALIZE would overwrite what a MATERIALIZED column stores, and the server refuses it for a column of a key.
		before, _ := c.Former(e.Column)
		if before.DefaultKind == "DEFAULT" && !slices.Contains(c.Before.KeyColumns(), before.Name) && !isWritten {
			sql := on("ALTER TABLE", c.After) + " MATERIALIZE COLUMN " + lex.Ident(e.Column) + " SETTINGS mutations_sync = 2"
			const why = "Rows from before the column was added would change with its default."
			steps = append(steps, p.statement(c.After, why, sql))
		}
	}
	return steps
}

// rebuildElements builds an index or a projection for the stored parts, where it takes the place of another.
func (p *planner) rebuildElements(c diff.Change, s step.Step, earlier []step.Step) []step.Step {
	var steps []step.Step
	for _, e := range s.Effects {
		isPredecessor := func(done step.Effect) bool {
			return done.Action.Removes() && done.Action.Subject() == e.Action.Subject()
		}
		isElement := e.Action == step.AddIndex || e.Action == step.AddProjection
		if isElement && altersParts(c, e) && slices.ContainsFunc(effectsOn(earlier, e.Object), isPredecessor) {
			sql := on("ALTER TABLE", c.After) + " MATERIALIZE " + e.Action.Subject() + " " + lex.Ident(e.Element.Name)
			steps = append(steps, p.statement(c.After, "Stored parts have lost the one that it replaces.", sql))
		}
	}
	return steps
}

// altersParts reports whether an effect is on a MergeTree table that keeps its parts.
func altersParts(c diff.Change, e step.Effect) bool {
	return c.Before != nil && c.Before.IsMergeTree() && c.After.Kind == ddl.Table && e.Object == c.After.Name
}

func effectsOn(steps []step.Step, table ddl.Name) []step.Effect {
	var effects []step.Effect
	for _, s := range steps {
		if s.Stmt.Name() == table {
			effects = append(effects, s.Effects...)
		}
	}
	return effects
}
