package check

import (
	"maps"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// withUnapplied adds to both sides the deployed objects that the sandbox refuses, as their text declares them.
// Production has them all the same, so dropping one still deletes its rows, and renaming its group still replays.
func (m *Model) withUnapplied() (base, head *schema.Schema, changes []diff.Change) {
	before := unapplied(&m.Change.Base, m.BaseFaults, m.Base)
	if len(before) == 0 {
		return m.Base, m.Head, m.Changes
	}
	after := unapplied(&m.Change.Head, slices.Concat(m.BaseFaults, m.HeadFaults), m.Head)
	// The server's spelling cannot be compared with text, so an object that the head repairs counts as new. A position can be.
	before = slices.DeleteFunc(before, func(o *schema.Object) bool {
		repaired := m.Head.Get(o.Name) != nil && !slices.ContainsFunc(step.All(m.Migrations), drops(o.Name))
		return repaired && o.Stream == nil
	})
	after = slices.DeleteFunc(after, func(o *schema.Object) bool { return !slices.Contains(schema.Names(before), o.Name) })
	differ := diff.Compare(schema.New(before), schema.New(after), func(string, string) bool { return false })
	differ = slices.DeleteFunc(differ, func(c diff.Change) bool { return m.Head.Get(c.Name()) != nil })
	base, head = schema.New(slices.Concat(m.Base.Objects(), before)), schema.New(slices.Concat(m.Head.Objects(), after))
	return base, head, slices.Concat(m.Changes, differ)
}

func drops(name ddl.Name) func(step.Step) bool {
	return func(s step.Step) bool { return s.Does(step.Drops) && s.ActsOn(name) }
}

// unapplied follows the refused CREATEs of a side through its later drops and renames.
func unapplied(side *source.Side, faults []deploy.Fault, applied *schema.Schema) []*schema.Object {
	refused := map[string]deploy.Fault{}
	for _, fault := range faults {
		// No server has run a statement that does not parse, or that creates what exists.
		productionRanIt := !fault.IsSyntax() && !fault.Exists()
		if !fault.Tolerated && productionRanIt && fault.Step.Does(step.Creates) && fault.Object.Database != "" {
			refused[fault.Statement.SQL] = fault
		}
	}
	objects := timeline.Names[*schema.Object]{}
	for _, s := range side.Statements {
		if len(objects) > 0 {
			follow(objects, step.Of(s))
		}
		if fault, ok := refused[s.SQL]; ok {
			o := &schema.Object{Object: *fault.Step.Stmt.Object, Origin: s, Unrun: "the server refuses its statement", Refused: true}
			o.Stream = stream.Resolve(&o.Object, side, nil)
			objects[o.Name] = o
		}
	}
	return lists.Where(slices.Collect(maps.Values(objects)), func(o *schema.Object) bool { return applied.Get(o.Name) == nil })
}

// follow applies a step's effects to objects that are known only by their text.
func follow(objects timeline.Names[*schema.Object], s step.Step) {
	for name, o := range objects {
		if s.ActsOn(name) {
			o.Edits = append(o.Edits, s.Source)
		}
	}
	for _, e := range s.Effects {
		switch o := objects[e.Object]; {
		case o == nil:
		case e.Kind == step.AddsColumn:
			o.Columns = append(slices.Clone(o.Columns), ddl.Column{Name: e.Column})
		case e.Kind == step.DropsColumn:
			o.Columns = slices.DeleteFunc(slices.Clone(o.Columns), func(c ddl.Column) bool { return c.Name == e.Column })
		}
	}
	for _, event := range objects.Follow(s, nil) {
		if event.Effect.Kind == step.Renames {
			event.Object.Name, event.Object.RenamedFrom = event.To, event.From
		}
	}
}
