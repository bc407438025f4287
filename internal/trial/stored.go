package trial

import (
	"context"
	"regexp"
	"slices"

	"chgate/internal/ddl"
	"chgate/internal/diff"
	"chgate/internal/lex"
	"chgate/internal/plan"
	"chgate/internal/probe"
	"chgate/internal/refusal"
	"chgate/internal/rehearse"
	"chgate/internal/schema"
	"chgate/internal/step"
	"chgate/internal/trace"
	"chgate/report"
)

// Stored is the evidence on the rows that tables hold before the change.
type Stored struct {
	// Surveyed are the base's tables that held rows through the steps, and Deletions what those lost.
	Surveyed  []ddl.Name
	Deletions []Deletion
}

// Deletion is stored data that the steps destroy.
type Deletion struct {
	// Table is the name in the base. Column is empty where whole rows go.
	Table  ddl.Name
	Column string
	Step   int
	// Lost of Seeded rows were gone or damaged. Both are 0 where no seeded row was touched,
	// and the statement alone says that production's will be.
	Lost, Seeded int
	// Example is set where values were damaged and not removed.
	Example *trace.Example
}

// tryStored seeds the tables that a step could harm, runs the steps, and looks for the rows.
func (r *trial) tryStored(ctx context.Context) error {
	tables := schema.Filter(r.Base.Objects(), func(o *schema.Object) bool {
		harmed := slices.ContainsFunc(r.stepsOf(r.Pipelines.Of(o.Name)), func(s step.Step) bool { return s.ActsOn(o.Name) && mayHarm(s.Stmt) })
		return o.IsSink() && !o.Detached && harmed && !r.failed(r.Pipelines.Of(o.Name))
	})
	if len(tables) == 0 {
		return nil
	}
	seed := func(ctx context.Context, s *rehearse.Stage) error {
		var fed []rehearse.Batch
		for _, f := range r.feeds {
			for _, inlet := range f.direct {
				fed = append(fed, rehearse.Batch{Inlet: inlet, Messages: f.full})
			}
		}
		if err := s.Play(ctx, rehearse.Send("seeds", fed...), rehearse.Read("fed", tables)); err != nil {
			return err
		}
		for _, table := range tables {
			if len(s.Trace.Readings["fed"][table.Name].Rows) == 0 {
				if err := probe.Seed(ctx, r.server.Sandbox, &table.Object); err != nil {
					return err
				}
			}
		}
		return nil
	}
	_, err := rehearse.Run(ctx, r.server, r.scenario(everyPipeline, seed, rehearse.Read("seeded", tables), r.allSteps(everyPipeline), rehearse.ReadSchema("result"), r.survey))
	return err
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
func (r *trial) survey(ctx context.Context, s *rehearse.Stage) error {
	r.noteFailures(s.Trace)
	seeded, touches, result := s.Trace.Readings["seeded"], s.Trace.Touches, s.Trace.Schemas["result"]
	var homes []*schema.Object
	for _, table := range r.Base.Objects() {
		if _, ok := seeded[table.Name]; ok {
			homes = append(homes, r.homes(table, result)...)
		}
	}
	after, err := s.Rows(ctx, homes)
	if err != nil {
		return err
	}
	for _, table := range r.Base.Objects() {
		before, ok := seeded[table.Name]
		if !ok || len(before.Rows) == 0 || r.failed(r.Pipelines.Of(table.Name)) {
			continue
		}
		var steps []int
		for _, t := range touches {
			if t.Table == table.Name {
				steps = append(steps, t.Step)
			}
		}
		var found []trace.Table
		for _, home := range r.homes(table, result) {
			found = append(found, after[home.Name])
		}
		if len(steps) == 0 {
			continue
		}
		if len(found) > 0 && found[0].Unread != "" {
			r.Failures = append(r.Failures, trace.Failure{Step: steps[len(steps)-1], Unreadable: true, Refusal: refusal.Refusal{Message: found[0].Unread}})
			continue
		}
		r.Surveyed = append(r.Surveyed, table.Name)
		r.note(report.TriedRows, table.Name)
		r.Deletions = append(r.Deletions, r.deletions(table, before, found, steps)...)
	}
	return nil
}

// homes are the tables that may hold a base table's rows at the end: its successor first, then
// those that a migration made or filled. A table that a rebuild keeps counts only if there is no other.
func (r *trial) homes(table *schema.Object, result *schema.Schema) []*schema.Object {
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
		return o.RenamedFrom == table.Name || slices.ContainsFunc(r.Steps, func(s step.Step) bool {
			return s.IsWritten() && (fills(s, o.Name) || isNew && slices.Contains(s.Stmt.Names, o.Name))
		})
	})
	if successor != nil && successor.IsSink() {
		homes = slices.Insert(homes, 0, successor)
	}
	return homes
}

// fills reports whether a step may put another table's rows into this one.
func fills(st step.Step, table ddl.Name) bool {
	s := st.Stmt
	if to := s.Body.Find("TO", "TABLE"); to >= 0 {
		destination, _ := ddl.NameAt(s.Body, to+2, st.Source.Database)
		return destination == table
	}
	copies := s.Verb == ddl.Insert || s.Verb == ddl.Create || s.Verb == ddl.Exchange || s.Verb == ddl.Alter && s.Body.Find("FROM") >= 0
	return copies && slices.Contains(s.Names, table)
}

func (r *trial) deletions(table *schema.Object, before trace.Table, homes []trace.Table, steps []int) []Deletion {
	last := func(match func(ddl.Statement) bool) int {
		for _, i := range slices.Backward(steps) {
			if match(r.Steps[i].Stmt) {
				return i
			}
		}
		return -1
	}
	folded := len(homes) > 0 && r.folds(table)
	if folded {
		seen, key := trace.Bag{}, keyColumns(table, before)
		before = before.Where(func(row []string) bool {
			seen[trace.Key(row, key)]++
			return seen[trace.Key(row, key)] == 1
		})
	}
	kept, variety := make([]int, len(before.Columns)), make([]int, len(before.Columns))
	for c := range before.Columns {
		values := before.Values(c)
		variety[c] = len(values)
		for _, home := range homes {
			for other, name := range home.Columns {
				if n := values.Common(home.Values(other)); n > kept[c] && r.mayHold(table, before.Columns[c].Name, name.Name) {
					kept[c] = n
				}
			}
		}
	}
	// Rows are told apart by the columns with the most different values.
	survivors := 0
	for c := range before.Columns {
		if 2*variety[c] > slices.Max(variety) || folded {
			survivors = max(survivors, kept[c])
		}
	}
	seeded := len(before.Rows)
	// With one telling column, a new type for it looks like new rows.
	if len(homes) > 0 && last(removesRows) < 0 {
		survivors = max(survivors, min(seeded, len(homes[0].Rows)))
	}
	if survivors < seeded || len(homes) == 0 {
		return []Deletion{{Table: table.Name, Step: max(last(removesRows), steps[0]), Lost: seeded - survivors, Seeded: seeded}}
	}
	var deletions []Deletion
	if step := last(removesSomeRows); step >= 0 {
		deletions = append(deletions, Deletion{Table: table.Name, Step: step})
	}
	for c, column := range before.Columns {
		name := column.Name
		step := last(func(s ddl.Statement) bool { return s.Verb != ddl.Insert && ddl.Mentions(s.Body.String(), name) })
		deletion := Deletion{Table: table.Name, Column: name, Step: step, Lost: seeded - kept[c], Seeded: seeded}
		if step < 0 {
			deletion.Step = steps[len(steps)-1]
		}
		switch still := homes[0].Index(name); {
		case still >= 0 && kept[c] < seeded && !folded:
			old, now := before.Values(c), homes[0].Values(still)
			deletion.Example = trace.Damage(old, now, trace.HasDefault(&table.Object, name))
			if deletion.Example == nil && len(now.Beyond(old)) > 0 && r.narrows(table, name) {
				deletion.Example = new(trace.AnyDifference(old, now))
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
func (r *trial) mayHold(table *schema.Object, column, name string) bool {
	after := diff.Successor(r.Base, r.Head, table)
	return name == column || after != nil && after.FormerColumn(name) == column ||
		slices.ContainsFunc(r.Steps, func(s step.Step) bool { return s.IsWritten() && ddl.Mentions(s.Stmt.SQL, name) })
}

// folds reports whether a migration copies a table that merges rows by their key, and merges them as it does.
// One row for each key is then all that can be asked of the copy.
func (r *trial) folds(table *schema.Object) bool {
	return mergingEngine.MatchString(table.Engine.Name) && slices.ContainsFunc(r.Steps, func(s step.Step) bool {
		if !s.IsWritten() || r.Pipelines.OfStep(s) != r.Pipelines.Of(table.Name) {
			return false
		}
		parsed := s.Stmt
		return parsed.Verb == ddl.Insert && (parsed.Body.Find("GROUP", "BY") >= 0 || parsed.Body.Find("FINAL") >= 0)
	})
}

var mergingEngine = regexp.MustCompile(`Summing|Aggregating|Replacing|Collapsing|Coalescing`)

// keyColumns are the columns of a table's rows that its sorting key reads.
func keyColumns(table *schema.Object, c trace.Table) []int {
	var columns []int
	for i, name := range c.Columns {
		if ddl.Mentions(table.OrderBy, name.Name) {
			columns = append(columns, i)
		}
	}
	return columns
}

// narrows reports whether a column gets another type of the same family.
func (r *trial) narrows(table *schema.Object, column string) bool {
	return slices.ContainsFunc(r.Changes, func(c diff.Change) bool {
		return c.Before == table && slices.ContainsFunc(c.Of(diff.ColumnType), func(d diff.Difference) bool { return d.Name == column && trace.SameFamily(d.Before, d.After) })
	})
}

// renames reports whether the head has a base's column under some name.
func (r *trial) renames(table *schema.Object, column string) bool {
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
