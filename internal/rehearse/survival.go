package rehearse

import (
	"context"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/diff"
	"chgate/internal/lex"
	"chgate/internal/plan"
	"chgate/internal/probe"
	"chgate/internal/refusal"
	"chgate/internal/schema"
)

// seed fills the tables that a step could harm, and returns their rows. A table that
// messages have reached is left with those, since they are what its pipeline can store.
func (r *rehearsal) seed(ctx context.Context) (snapshot, error) {
	named := map[ddl.Name]bool{}
	for _, step := range r.Steps {
		if parsed := ddl.Parse(step.SQL, step.Database); mayHarm(parsed) {
			for _, name := range parsed.Names {
				named[name] = true
			}
		}
	}
	tables := schema.Filter(r.Base.Objects(), func(o *schema.Object) bool {
		return o.IsSink() && !o.Detached && (named[o.Name] || named[ddl.Name{Database: o.Name.Database}])
	})
	rows, err := r.read(ctx, tables)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for _, table := range tables {
		if len(rows[table.Name].rows) == 0 {
			group.Go(func() error { return probe.Seed(ctx, r.server.Sandbox, &table.Object) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return r.read(ctx, tables)
}

func mayHarm(s ddl.Statement) bool {
	if s.Verb == ddl.Alter {
		return slices.ContainsFunc(s.Actions(), func(action lex.Tokens) bool {
			return !action.At(0).Is("ADD", "COMMENT") && !action.At(1).Is("QUERY", "COMMENT", "SETTING")
		})
	}
	return s.OrReplace || slices.Contains([]ddl.Verb{ddl.Drop, ddl.Rename, ddl.Exchange, ddl.Truncate, ddl.Delete, ddl.Update, ddl.Optimize}, s.Verb)
}

// survey looks for the seeded rows, in every table that they could have gone to.
func (r *rehearsal) survey(ctx context.Context, seeded snapshot, touches []touch, result *schema.Schema) error {
	var homes []*schema.Object
	for _, table := range r.Base.Objects() {
		if _, ok := seeded[table.Name]; ok {
			homes = append(homes, r.homes(table, result)...)
		}
	}
	after, err := r.read(ctx, homes)
	if err != nil {
		return err
	}
	for _, table := range r.Base.Objects() {
		before, ok := seeded[table.Name]
		if !ok || len(before.rows) == 0 || r.failed(r.Pipelines.Of(table.Name)) {
			continue
		}
		var steps []int
		for _, t := range touches {
			if t.table == table.Name {
				steps = append(steps, t.step)
			}
		}
		var found []contents
		for _, home := range r.homes(table, result) {
			found = append(found, after[home.Name])
		}
		if len(steps) == 0 {
			continue
		}
		if len(found) > 0 && found[0].unread != "" {
			r.Failures = append(r.Failures, Failure{Step: steps[len(steps)-1], Unreadable: true, Refusal: refusal.Refusal{Message: found[0].unread}})
			continue
		}
		r.Surveyed = append(r.Surveyed, table.Name)
		r.Deletions = append(r.Deletions, r.deletions(table, before, found, steps)...)
	}
	return nil
}

// homes are the tables that may hold a base table's rows at the end: its successor first, then
// those that a migration made or filled. A table that a rebuild keeps counts only if there is no other.
func (r *rehearsal) homes(table *schema.Object, result *schema.Schema) []*schema.Object {
	var successor *schema.Object
	if declared := diff.Successor(r.Base, r.Head, table); declared != nil {
		successor = result.Get(declared.Name)
	}
	homes := schema.Filter(result.Objects(), func(o *schema.Object) bool {
		if o == successor || !o.IsSink() || o.Detached || r.Pipelines.Of(o.Name) != r.Pipelines.Of(table.Name) {
			return false
		}
		if plan.IsOwn(o) {
			return successor == nil || !successor.IsSink()
		}
		isNew := o.RenamedFrom == ddl.Name{} && r.Base.Get(o.Name) == nil
		return o.RenamedFrom == table.Name || slices.ContainsFunc(r.Steps, func(s Step) bool {
			return !s.Planned && (fills(s, o.Name) || isNew && slices.Contains(ddl.Parse(s.SQL, s.Database).Names, o.Name))
		})
	})
	if successor != nil && successor.IsSink() {
		homes = slices.Insert(homes, 0, successor)
	}
	return homes
}

// fills reports whether a step may put another table's rows into this one.
func fills(step Step, table ddl.Name) bool {
	s := ddl.Parse(step.SQL, step.Database)
	if to := s.Body.Find("TO", "TABLE"); to >= 0 {
		destination, _ := ddl.NameAt(s.Body, to+2, step.Database)
		return destination == table
	}
	copies := s.Verb == ddl.Insert || s.Verb == ddl.Create || s.Verb == ddl.Exchange || s.Verb == ddl.Alter && s.Body.Find("FROM") >= 0
	return copies && slices.Contains(s.Names, table)
}

func (r *rehearsal) deletions(table *schema.Object, before contents, homes []contents, steps []int) []Deletion {
	last := func(match func(ddl.Statement) bool) int {
		for _, i := range slices.Backward(steps) {
			if match(ddl.Parse(r.Steps[i].SQL, r.Steps[i].Database)) {
				return i
			}
		}
		return -1
	}
	folded := len(homes) > 0 && r.folds(table)
	if folded {
		before = before.firstOfEach(keyColumns(table, before))
	}
	kept, variety := make([]int, len(before.columns)), make([]int, len(before.columns))
	for c := range before.columns {
		values := before.values(c)
		variety[c] = len(values)
		for _, home := range homes {
			for other, name := range home.columns {
				if n := values.common(home.values(other)); n > kept[c] && r.mayHold(table, before.columns[c], name) {
					kept[c] = n
				}
			}
		}
	}
	// Rows are told apart by the columns with the most different values.
	survivors := 0
	for c := range before.columns {
		if 2*variety[c] > slices.Max(variety) || folded {
			survivors = max(survivors, kept[c])
		}
	}
	seeded := len(before.rows)
	// With one telling column, a new type for it looks like new rows.
	if len(homes) > 0 && last(removesRows) < 0 {
		survivors = max(survivors, min(seeded, len(homes[0].rows)))
	}
	if survivors < seeded || len(homes) == 0 {
		return []Deletion{{Table: table.Name, Step: max(last(removesRows), steps[0]), Lost: seeded - survivors, Seeded: seeded}}
	}
	var deletions []Deletion
	if step := last(removesSomeRows); step >= 0 {
		deletions = append(deletions, Deletion{Table: table.Name, Step: step})
	}
	for c, name := range before.columns {
		step := last(func(s ddl.Statement) bool { return s.Verb != ddl.Insert && ddl.Mentions(s.Body.String(), name) })
		deletion := Deletion{Table: table.Name, Column: name, Step: step, Lost: seeded - kept[c], Seeded: seeded}
		if step < 0 {
			deletion.Step = steps[len(steps)-1]
		}
		switch still := homes[0].index(name); {
		case still >= 0 && kept[c] < seeded && !folded:
			old, now := before.values(c), homes[0].values(still)
			deletion.Example = damage(old, now, hasDefault(table, name))
			if deletion.Example == nil && len(now.beyond(old)) > 0 && r.narrows(table, name) {
				deletion.Example = new(anyDifference(old, now))
			}
			if deletion.Example != nil {
				deletions = append(deletions, deletion)
			}
		case still < 0 && (kept[c] < seeded || variety[c] < 2 && !r.renames(table, name)):
			deletions = append(deletions, deletion)
		}
	}
	return deletions
}

// mayHold reports whether a column of the base can have gone to one of this name. Any other has the same values by chance.
func (r *rehearsal) mayHold(table *schema.Object, column, name string) bool {
	after := diff.Successor(r.Base, r.Head, table)
	return name == column || after != nil && after.FormerColumn(name) == column ||
		slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Planned && ddl.Mentions(s.SQL, name) })
}

// folds reports whether a migration copies a table that merges rows by their key, and merges them as it does.
// One row for each key is then all that can be asked of the copy.
func (r *rehearsal) folds(table *schema.Object) bool {
	return mergingEngine.MatchString(table.Engine.Name) && slices.ContainsFunc(r.Steps, func(s Step) bool {
		if s.Planned || s.Pipeline != r.Pipelines.Of(table.Name) {
			return false
		}
		parsed := ddl.Parse(s.SQL, s.Database)
		return parsed.Verb == ddl.Insert && (parsed.Body.Find("GROUP", "BY") >= 0 || parsed.Body.Find("FINAL") >= 0)
	})
}

var mergingEngine = regexp.MustCompile(`Summing|Aggregating|Replacing|Collapsing|Coalescing`)

// keyColumns are the columns of a table's rows that its sorting key reads.
func keyColumns(table *schema.Object, c contents) []int {
	var columns []int
	for i, name := range c.columns {
		if ddl.Mentions(table.OrderBy, name) {
			columns = append(columns, i)
		}
	}
	return columns
}

// narrows reports whether a column gets another type of the same family.
func (r *rehearsal) narrows(table *schema.Object, column string) bool {
	return slices.ContainsFunc(r.Changes, func(c diff.Change) bool {
		return c.Before == table && slices.ContainsFunc(c.Of(diff.ColumnType), func(d diff.Difference) bool { return d.Name == column && sameFamily(d.Before, d.After) })
	})
}

// renames reports whether the head has a base's column under some name.
func (r *rehearsal) renames(table *schema.Object, column string) bool {
	after := diff.Successor(r.Base, r.Head, table)
	return after == nil || slices.ContainsFunc(after.Columns, func(c ddl.Column) bool { return c.Stored() && after.FormerColumn(c.Name) == column })
}

func removesRows(s ddl.Statement) bool {
	return s.Verb == ddl.Drop || s.Verb == ddl.Truncate || s.Verb == ddl.Optimize || s.OrReplace || removesSomeRows(s) ||
		s.Verb == ddl.Alter && s.Body.Find("PARTITION") >= 0
}

// removesSomeRows reports whether a statement deletes rows that it picks, which the seeded ones may not be among.
func removesSomeRows(s ddl.Statement) bool {
	return s.Verb == ddl.Delete || slices.ContainsFunc(s.Actions(), func(action lex.Tokens) bool {
		return action.At(0).Is("DELETE") || action.At(0).Is("DROP", "REPLACE") && action.At(1).Is("PARTITION", "PART") ||
			action.HasAt(0, "CLEAR", "COLUMN") && action.Find("IN", "PARTITION") > 0
	})
}
