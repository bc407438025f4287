// Package seeding reads from the steps of a change which tables need stored rows, and which rows would show harm to them.
// It only decides: package generate builds the rows.
package seeding

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Plan says what to seed.
type Plan struct {
	*change.Change
	// Refreshed are the head's refreshable views that run once after the steps.
	Refreshed []*schema.Object
	// Watched are the base's tables whose rows are followed, each after those that feed it.
	Watched []*schema.Object
	// Clock is what now() must give in a run that stores the seeds.
	Clock time.Time

	demands map[scope.Pipeline]*demand
}

// demand is what the steps of one pipeline ask of its seeds.
type demand struct {
	conditions, ttls []string
	keys             [][]string
	// copies says that rows move between its tables, and rewrites that any row or value may come out differently.
	copies, rewrites bool
	retypes          bool
	addsUp           bool
}

// fewRows are enough for a table whose rows no step picks or rewrites.
const fewRows = 3

// New plans the seeds of a change. The server only parses its conditions.
// Followed, if set, picks the tables whose rows traffic already follows. They get seeds only if a step can harm rows.
func New(ctx context.Context, conn clickhouse.Conn, c *change.Change, followed func(ddl.Name) bool) (*Plan, error) {
	p := &Plan{Change: c, demands: map[scope.Pipeline]*demand{}}
	for _, i := range c.Runs {
		for _, e := range c.Steps[i].Effects {
			p.noteEffect(i, e)
		}
	}
	p.Refreshed = lists.Where(c.Head.Objects(), func(view *schema.Object) bool {
		// What the base's own refresh replaces holds nothing to lose.
		return view.Unrun == "" && c.Base.Get(view.Replaces()) != nil && !IsReplaced(c.Base, view.Replaces())
	})
	for _, view := range p.Refreshed {
		d := p.demand(view.Name)
		d.copies, d.rewrites, d.conditions = true, true, append(d.conditions, view.Query)
	}
	p.noteTables()
	p.Watched = lists.Where(c.Base.Objects(), func(o *schema.Object) bool {
		return o.IsSink() && o.StandIn == "" && !o.Detached && p.needsRows(c.Timeline.At(o.Name, 0), followed)
	})
	sortByFlow(c.Base, p.Watched)
	var err error
	p.Clock, err = p.clock(ctx, conn, time.Now())
	return p, err
}

// IsReplaced reports whether a refreshable view of a side replaces all the rows of a table.
func IsReplaced(side *schema.Schema, table ddl.Name) bool {
	return slices.ContainsFunc(side.Objects(), func(view *schema.Object) bool { return view.Replaces() == table })
}

func (p *Plan) needsRows(table *timeline.Table, followed func(ddl.Name) bool) bool {
	mayHarm := func(e timeline.StepEffect) bool {
		return e.Kind == step.Drops || e.Kind == step.Detaches || e.Kind != step.Inserts && e.ChangesRows()
	}
	isFollowed := followed != nil && followed(table.Was)
	return p.Copies(table.Was) || slices.ContainsFunc(table.Effects, mayHarm) || len(table.Effects) > 0 && !isFollowed
}

func (p *Plan) demand(name ddl.Name) *demand {
	pipeline := p.Pipelines.Of(name)
	if p.demands[pipeline] == nil {
		p.demands[pipeline] = &demand{}
	}
	return p.demands[pipeline]
}

func (p *Plan) noteEffect(index int, e step.Effect) {
	d := p.demand(e.Object)
	if created := p.Steps[index].Stmt.Object; e.Kind == step.Creates && created != nil {
		d.noteTable(created, created.Folds())
	}
	if !e.ChangesRows() || e.Kind == step.Inserts {
		return
	}
	d.rewrites = true
	d.copies = d.copies || e.Kind == step.Copies
	d.retypes = d.retypes || e.Kind == step.ModifiesColumn
	d.keys = append(d.keys, e.Groupings()...)
	switch {
	case e.Query.IsSet():
		d.conditions = append(d.conditions, e.Query.String())
	case e.TTL != "":
		d.ttls = append(d.ttls, e.TTL)
	default:
		d.conditions = append(d.conditions, e.Assigned.String(), e.Condition.String())
	}
	for _, table := range slices.Concat(p.Timeline.Targets(e, index), p.Timeline.Sources(index)) {
		if table.Base == nil || !table.MayStore() {
			continue
		}
		if e.Partition != "" && table.Base.PartitionBy != "" {
			value := strings.TrimPrefix(e.Partition, "ID ")
			d.conditions = append(d.conditions, "("+table.Base.PartitionBy+") = ("+value+")")
		}
		// Old parts compute the column, and two defaults may differ only between their literals.
		if old, had := table.Base.Column(e.Column); had && e.Definition.Default != "" {
			d.conditions = append(d.conditions, old.Default, e.Definition.Default)
		}
		if e.Action == step.Deduplicate {
			d.keys = append(d.keys, table.Base.KeyColumns())
		}
	}
}

// noteTables adds what the definitions of both sides ask for.
func (p *Plan) noteTables() {
	for _, table := range slices.Concat(p.Base.Objects(), p.Head.Objects()) {
		d := p.demand(table.Name)
		d.noteTable(&table.Object, d.rewrites && table.Folds())
		if before := p.Base.Get(table.Name); before != nil && table.Stores() {
			d.retypes = d.retypes || slices.ContainsFunc(table.Columns, func(c ddl.Column) bool {
				old, had := before.Column(c.Name)
				return had && old.Type != c.Type
			})
		}
	}
}

func (d *demand) noteTable(table *ddl.Object, needsPairs bool) {
	ttls := []string{table.TTL}
	for _, column := range table.Columns {
		ttls = append(ttls, column.TTL)
	}
	for _, ttl := range ttls {
		if ddl.Expired(ttl, "now()") != "" && !slices.Contains(d.ttls, ttl) {
			d.ttls = append(d.ttls, ttl)
		}
	}
	if needsPairs {
		d.keys = append(d.keys, keyNames(table))
	}
	d.addsUp = d.addsUp || table.AddsUp()
}

// clock is generate.Now, so that reports repeat. But where a step names a date, and it matters how long ago
// that is, it is noon tomorrow: not behind the real clock, by which the server's own TTLs go.
func (p *Plan) clock(ctx context.Context, conn clickhouse.Conn, today time.Time) (time.Time, error) {
	for _, d := range p.demands {
		dates, err := generate.NamedDates(ctx, conn, d.conditions)
		if err != nil {
			return time.Time{}, err
		}
		for _, date := range dates {
			isStillAhead := date.After(today) && date.Before(generate.Now)
			if len(d.ttls) > 0 || isStillAhead {
				return today.UTC().Truncate(24 * time.Hour).Add(36 * time.Hour), nil
			}
		}
	}
	return generate.Now, nil
}

// Inlets are the tables to insert into, so that a table gets its rows as it does in production: through its views.
func Inlets(s *schema.Schema, table *schema.Object) []*schema.Object {
	inlets := lists.Where(s.Upstream(table.Name), func(o *schema.Object) bool {
		isFront := o.Behind() != ddl.Name{} && len(s.Next(o.Name)) == 1
		return o.Kind == ddl.Table && !isFront && !o.Detached && o.Unrun == "" && (o.Stream != nil || !isFed(s, o))
	})
	if len(inlets) == 0 {
		return []*schema.Object{table}
	}
	return inlets
}

func isFed(s *schema.Schema, table *schema.Object) bool {
	return slices.ContainsFunc(s.Upstream(table.Name), (*schema.Object).IsMaterializedView)
}

// For says which rows to insert into a table of the base. Takes, if set, narrows the extreme values among them.
func (p *Plan) For(table *schema.Object, takes func(generate.Extreme) bool) generate.Seeding {
	seeding := Into(p.Base, table, p.Clock)
	seeding.Givens = generate.GivensOf(p.Change)
	d := p.demand(table.Name)
	if !d.rewrites {
		seeding.Ordinary = fewRows
		return seeding
	}
	seeding.Conditions, seeding.TTLs, seeding.Keys = d.conditions, d.ttls, d.keys
	// A view counts every version of a row, and a rollup that is rebuilt with FINAL only the latest.
	// That is no loss, so a table that only serves as a source gets one version of each.
	isSource := table.PicksOne() && len(p.Base.Sinks(table.Name)) > 0
	if isSource && !isRewritten(p.Timeline.At(table.Name, 0)) {
		seeding.Unique = table.ColumnsIn(table.OrderBy)
		own := keyNames(&table.Object)
		seeding.Keys = slices.DeleteFunc(slices.Clone(d.keys), func(key []string) bool { return slices.Equal(key, own) })
	}
	seeding.Takes = func(e generate.Extreme) bool {
		// A sum that overflows depends on how its rows were grouped.
		spoilsSums := e.IsNumber && d.addsUp && !d.retypes
		return !spoilsSums && (takes == nil || takes(e))
	}
	return seeding
}

// Into is a seeding of a table that asks for nothing in particular.
func Into(s *schema.Schema, table *schema.Object, clock time.Time) generate.Seeding {
	reached := s.Downstream(table.Name)
	downstream := lists.Where(s.Ordered(), func(o *schema.Object) bool { return slices.Contains(reached, o) })
	sortByFlow(s, downstream)
	number := slices.Index(s.Objects(), table)
	return generate.Seeding{Table: &table.Object, Downstream: downstream, Number: number, Clock: clock}
}

// sortByFlow puts each object after all that feed it.
func sortByFlow(s *schema.Schema, objects []*schema.Object) {
	slices.SortStableFunc(objects, func(a, b *schema.Object) int { return len(s.Upstream(a.Name)) - len(s.Upstream(b.Name)) })
}

// Copies reports whether any step or refresh moves rows within an object's pipeline.
func (p *Plan) Copies(name ddl.Name) bool { return p.demand(name).copies }

// PassesOn reports whether rows that are inserted under a name may reach other tables, at some time during the steps.
func (p *Plan) PassesOn(name ddl.Name) bool {
	return len(p.Base.Next(name))+len(p.Head.Next(name)) > 0 || slices.ContainsFunc(p.Steps, func(s step.Step) bool {
		created := s.Stmt.Object
		if created == nil {
			return false
		}
		mayForward := created.Name == name && !created.IsMergeTree()
		mayRead := created.Kind == ddl.MaterializedView && slices.Contains(s.Mentions(), name)
		return mayForward || mayRead
	})
}

func isRewritten(table *timeline.Table) bool {
	return slices.ContainsFunc(table.Effects, func(e timeline.StepEffect) bool {
		return e.Kind == step.Drops || e.Kind == step.Renames || e.ChangesRows()
	})
}

// keyNames are the names in a table's keys. A CREATE TABLE … AS lists no columns to check them against.
func keyNames(table *ddl.Object) []string {
	names := table.KeyColumns()
	for _, token := range lex.Code(table.OrderBy + ", " + table.PartitionBy) {
		if token.IsName() {
			names = append(names, token.Value())
		}
	}
	return names
}
