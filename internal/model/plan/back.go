package plan

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Back plans the way from a head to its base, or says why no plan leads there.
func Back(base, head *schema.Schema, same diff.Same) (steps []step.Step, obstacle string) {
	var to []*schema.Object
	for _, o := range base.Objects() {
		if !IsOwn(o) {
			to = append(to, renamedBack(o, base, head))
		}
	}
	// The tables that hold old rows keep their names.
	from := slices.Concat(head.WithoutRenames().Objects(), lists.Where(base.Objects(), IsKept))
	for _, c := range diff.Compare(base, head, same) {
		if c.Class == report.Rebuild {
			// The old table keeps its Keeper path, so the way back must choose another.
			kept := ddl.Object{Kind: ddl.Table, Name: KeptName(base, c.Name()), Engine: c.Before.Engine}
			from = append(from, &schema.Object{Object: kept})
		}
	}
	start, end := schema.New(from), schema.New(to)
	dropsOwnTable := func(c diff.Change) bool { return c.After == nil && IsOwn(c.Before) }
	steps = Make(start, end, slices.DeleteFunc(diff.Compare(start, end, same), dropsOwnTable))
	for _, s := range steps {
		switch o := end.Get(s.Object); {
		case s.Origin == step.ByHand:
			return nil, "undoing the change to " + s.Object.String() + " takes a step by hand"
		case o != nil && (o.Detached || o.Comment == Temporary || hasMarker(o)):
			return nil, "an interrupted plan left " + s.Object.String() + " as it is"
		}
	}
	return steps, ""
}

// renamedBack is a base's object, with the renames that lead to it from the head.
func renamedBack(before *schema.Object, base, head *schema.Schema) *schema.Object {
	o := *before
	o.RenamedFrom, o.RenamedColumns, o.Fill = ddl.Name{}, nil, ""
	if after := diff.Successor(base, head, before); after != nil {
		if after.Name != o.Name {
			o.RenamedFrom = after.Name
		}
		for _, rename := range slices.Backward(after.RenamedColumns) {
			o.RenamedColumns = append(o.RenamedColumns, schema.ColumnRename{From: rename.To, To: rename.From})
		}
	}
	return &o
}
