package generate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"chgate/internal/model/schema"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/sandbox"
)

// firstSeed keeps the keys of seeded rows apart from those of messages.
const firstSeed = 22500

// serialsPerRound is how many rows in a row have numbers that no other column has.
const serialsPerRound = 100

// Seeding says which rows to store before a change, so that they tell it apart from a harmless one.
type Seeding struct {
	// Table is where the rows are inserted, and Downstream the views and tables that they reach, in flow order.
	Table      *ddl.Object
	Downstream []*schema.Object
	// Via, if set, is a table with the same columns that takes the rows, and passes them on to Table.
	Via ddl.Name
	// Number keeps the values of this table apart from those of the others that are seeded.
	Number int
	// Clock is what now() gives.
	Clock time.Time

	// Givens are what the change takes for granted about the values.
	Givens []Given

	// Ordinary asks for this many everyday rows, and for nothing that follows.
	Ordinary int
	// Conditions are SQL text. Each literal that it compares with a column gets rows below, on and above it.
	Conditions []string
	// TTLs are those of both sides, and of the steps between them.
	TTLs []string
	// Keys are the columns of each sorting key and GROUP BY, old or new.
	Keys [][]string
	// Unique are columns whose values, together, no two rows may share.
	Unique []string
	// Shared gives some columns one ordinary value in all rows, such as a key that a joined table has.
	Shared map[string]string
	// ForTotals adds the rows that tell a backfill from its view: see forTotals.
	ForTotals bool
	// Takes, if set, says which extreme values to store.
	Takes func(Extreme) bool
}

// Extreme is a value at the very edge of a column's type.
type Extreme struct {
	Table  ddl.Name
	Column string
	Value  string
	// IsNumber marks a value that would overflow a sum.
	IsNumber bool
}

func (s Seeding) tables() []*ddl.Object {
	return append([]*ddl.Object{s.Table}, definitions(s.Downstream)...)
}

// Store inserts the rows into a table, or into a view with its own storage, and lists the extreme values
// among them. It leaves out what the table or its views refuse, which may be everything.
func Store(ctx context.Context, sb *sandbox.Sandbox, seeding Seeding) ([]Extreme, error) {
	extremes, err := store(ctx, sb, seeding)
	if err != nil {
		return nil, fmt.Errorf("seed %s: %w", seeding.Table.Name, err)
	}
	return extremes, nil
}

func store(ctx context.Context, sb *sandbox.Sandbox, seeding Seeding) ([]Extreme, error) {
	input := withoutDerivedTimes(seeding.Table)
	input.Name = cmp.Or(seeding.Via, input.Name)
	s := newShape(input)
	if len(s.columns) == 0 {
		return nil, nil
	}
	defer claim(sb, seeding.tables())()
	if err := loadDictionariesOf(ctx, sb, seeding.Downstream); err != nil {
		return nil, err
	}
	read, err := readClauses(ctx, sb, append([]*schema.Object{{Object: *seeding.Table}}, seeding.Downstream...)...)
	if err != nil {
		return nil, err
	}
	s.givens = seeding.Givens
	own := follow(s, seeding.Table, "", seeding.Downstream, read)
	s.fillObjects()
	p, err := newSeedPlan(ctx, sb.Conn, newPlan(s, own, &flow{}), seeding)
	if err != nil {
		return nil, err
	}
	// Each of eight tables starts 1,100 further on, which leaves room for ten fields. Later ones shift by one.
	seeds := &seeder{search: search{shape: s}, first: firstSeed + seeding.Number%8*1100 + seeding.Number/8}
	seeds.send = func(ctx context.Context, rows []*row) error { return insertRows(ctx, sb, input, s, rows) }
	return seeds.store(ctx, p)
}

// withoutDerivedTimes leaves a time that defaults to another column's to the server, so that the two agree.
func withoutDerivedTimes(table *ddl.Object) *ddl.Object {
	input := *table
	input.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(c ddl.Column) bool {
		isSource := func(other ddl.Column) bool { return other.Name != c.Name && ddl.Mentions(c.Default, other.Name) }
		return c.DefaultKind == "DEFAULT" && chtype.Parse(c.Type).IsDated() && slices.ContainsFunc(table.Columns, isSource)
	})
	return &input
}

// seeder numbers rows and has the server store them.
type seeder struct {
	search
	first, made int
}

// nextSerial numbers the next row. A field's value is the serial plus 100 times the field's index, so after each 100
// rows the serial jumps past the values of all fields, and no two columns share a value.
func (s *seeder) nextSerial() int {
	defer func() { s.made++ }()
	return s.first + s.made%serialsPerRound + s.made/serialsPerRound*serialsPerRound*s.shape.count
}

func (s *seeder) number(recipes []row) []*row {
	rows := pointers(recipes)
	for _, r := range rows {
		r.serial = s.nextSerial()
	}
	return rows
}

func (s *seeder) store(ctx context.Context, p *seedPlan) ([]Extreme, error) {
	if p.Ordinary > 0 {
		routes := p.ordinary()
		_, _, err := s.sendRepaired(ctx, s.number(slices.Repeat(routes, (p.Ordinary+len(routes)-1)/len(routes))))
		return nil, err
	}
	var more []row
	if p.ForTotals {
		more = p.forTotals()
	}
	ordinary := s.number(p.everyday())
	firsts, seconds := p.pairs(s.nextSerial)
	boundaries, extremes := p.extremes()
	special := slices.Concat(pointers(firsts), s.number(p.literals()), s.number(boundaries), s.number(more))
	if p.ForTotals {
		special, seconds = append(special, pointers(seconds)...), nil
		p.keepInPast(slices.Concat(ordinary, special))
	}
	repeats := p.repeats()
	ordinary, special = slices.DeleteFunc(ordinary, repeats), slices.DeleteFunc(special, repeats)
	refused, err := s.try(ctx, slices.Concat(ordinary, special)...)
	if refused != nil {
		if _, refused, err = s.sendRepaired(ctx, ordinary); refused == nil && err == nil {
			err = s.sendAccepted(ctx, special)
		}
	}
	if refused != nil || err != nil {
		return nil, err
	}
	// The second of each pair goes into another part, where only a merge meets the first.
	return extremes, s.sendAccepted(ctx, slices.DeleteFunc(pointers(seconds), repeats))
}

// extremes gives the rows with boundary values. An enum's members, NULL and empty containers are
// everyday values, so they are always there; of the others, those that the seeding takes.
func (s *seedPlan) extremes() ([]row, []Extreme) {
	// A field with a generator has no boundaries.
	generators := make([]generator, len(s.times))
	for i, f := range s.times {
		generators[i], f.generator = f.generator, nil
	}
	rows := s.boundaries(firstSeed + s.Number)
	for i, f := range s.times {
		f.generator = generators[i]
	}
	var taken []Extreme
	for i := range rows {
		rows[i].overrides = slices.DeleteFunc(slices.Clone(rows[i].overrides), func(e override) bool {
			v, t := e.value(e.field, 0), e.field.valueType()
			if v.kind != scalar || t.Is(chtype.Enum, chtype.Bool) {
				return false
			}
			extreme := Extreme{Table: s.Table.Name, Column: e.field.column().name, Value: v.text, IsNumber: t.IsNumber()}
			if s.Takes != nil && !s.Takes(extreme) {
				return true
			}
			if !slices.Contains(taken, extreme) {
				taken = append(taken, extreme)
			}
			return false
		})
	}
	return rows, taken
}

func pointers(rows []row) []*row {
	all := make([]*row, len(rows))
	for i, r := range rows {
		all[i] = &r
	}
	return all
}
