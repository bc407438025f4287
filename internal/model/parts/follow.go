package parts

import (
	"maps"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// follower takes the parts of all tables through some steps.
type follower struct {
	line   *timeline.Timeline
	steps  []step.Step
	server source.Server
	// isHistory says that the steps are the applied migrations, between which clients have written.
	isHistory bool
	tables    map[*timeline.Table]*Parts
}

func newFollower(line *timeline.Timeline, steps []step.Step, server source.Server) *follower {
	f := &follower{line: line, steps: steps, server: server, tables: map[*timeline.Table]*Parts{}}
	for _, table := range line.Tables() {
		f.tables[table] = declared(table.Declared)
	}
	return f
}

func declared(table *ddl.Object) *Parts {
	p := &Parts{stored: map[Element]bool{}, ttls: map[string]string{"": table.TTL}}
	for _, column := range table.Columns {
		p.stored[Element{Column, column.Name}], p.ttls[column.Name] = column.Stored(), column.TTL
	}
	for _, index := range table.Indexes {
		p.stored[Element{Index, index.Name}] = true
	}
	for _, projection := range table.Projections {
		p.stored[Element{Projection, projection.Name}] = true
	}
	return p
}

// moment is a statement, with the index that a Lack or an Expiry gives it.
type moment struct {
	step.Step
	index int
	// materializesTTL says that a new TTL is worked out for the stored parts.
	materializesTTL bool
}

func (f *follower) follow(index int) {
	s := f.steps[index]
	now := moment{Step: s, index: index, materializesTTL: s.MaterializesTTL(f.server)}
	if f.isHistory {
		now.index = timeline.Never
	}
	for _, e := range s.Effects {
		table := f.line.Storing(e.Object, index+1)
		if !slices.Contains(step.RowKinds, e.Kind) {
			table = f.line.At(e.Object, index+1)
		}
		isSkippedCreate := s.Does(step.Creates) && table != nil && table.Created != index
		if table == nil || isSkippedCreate {
			continue
		}
		p := f.tables[table]
		if f.isHistory && s.Source.File != f.steps[table.Created].Source.File {
			p.holdsRows = true
		}
		switch like := f.tables[f.line.At(s.Stmt.Like, index)]; {
		case e.Kind == step.Creates && like != nil:
			p.copyDefinition(like, table.Declared)
		case e.MovesParts():
			for _, from := range f.line.Sources(index) {
				p.attach(f.tables[from], now)
			}
		default:
			p.apply(e, now)
		}
	}
}

// copyDefinition follows CREATE TABLE … AS other, which takes the other's TTL only with its engine.
func (p *Parts) copyDefinition(like *Parts, declared *ddl.Object) {
	p.stored, p.ttls = maps.Clone(like.stored), maps.Clone(like.ttls)
	if declared.Engine.Name != "" || declared.TTL != "" {
		p.ttls[""] = declared.TTL
	}
}

// attach takes whole parts from another table, as they are.
func (p *Parts) attach(from *Parts, now moment) {
	p.holdsRows = true
	for _, origin := range from.Origins {
		if !slices.Contains(p.Origins, origin) {
			p.Origins = append(p.Origins, origin)
		}
	}
	for _, lack := range from.Lacks {
		if _, isKnown := p.Lack(lack.Kind, lack.Name); !isKnown && p.stored[lack.Element] {
			p.Lacks = append(p.Lacks, lack)
		}
	}
	for _, e := range from.Expiries {
		p.keepExpiry(e.Column, e.TTL, now)
	}
	for _, column := range slices.Sorted(maps.Keys(from.ttls)) {
		p.keepExpiry(column, from.ttls[column], now)
	}
}

// apply follows an effect on the table itself.
func (p *Parts) apply(e step.Effect, now moment) {
	element, isWhole := elementOf(e), e.Partition == "" && e.Part == "" && !e.Condition.DependsOnRow()
	_, exists := p.stored[element]
	switch {
	case e.Kind == step.Inserts, e.Kind == step.Copies:
		p.holdsRows = true
	case e.Kind == step.DeletesRows && !e.Partial:
		p.holdsRows, p.Lacks, p.Expiries, p.Origins = false, nil, nil, nil
	case e.Kind == step.Merges && e.Final && isWhole:
		// A merge writes every element, and takes the expiry over from the parts that it merges.
		p.Lacks = nil
	case e.Kind == step.Expires, e.Action == step.RemoveTTL:
		p.setTTL("", e.TTL, now)
	case e.Action == step.MaterializeTTL && isWhole:
		p.Expiries = nil
	case e.Kind == step.ModifiesColumn:
		p.modifyColumn(e, now)
	case e.Kind == step.RenamesColumn:
		p.renameColumn(e.Column, e.NewColumn)
	case element.Name == "":
	case (e.Action.Adds() || e.Action == step.CreateIndex) && !exists:
		p.add(element, e.Definition, now)
	case e.Action.Clears():
		p.lose(element, now)
	case e.Action.Removes():
		p.write(element)
		delete(p.stored, element)
	case isWhole && (e.Action.Materializes() || e.Kind == step.Overwrites):
		p.write(element)
	}
}

// elementOf is the column, index or projection that an effect is on. Any other effect gives one without a name.
func elementOf(e step.Effect) Element {
	switch kind := Kind(e.Action.Subject()); {
	case e.Column != "":
		return Element{Column, e.Column}
	case kind == Index, kind == Projection:
		return Element{kind, e.Element.Name}
	}
	return Element{}
}

func (p *Parts) add(element Element, column ddl.Column, now moment) {
	p.stored[element] = column.Stored()
	if element.Kind == Column {
		p.ttls[element.Name] = column.TTL
	}
	p.lose(element, now)
}

// lose notes that the parts so far do not store an element, and write that they all do.
func (p *Parts) lose(element Element, now moment) {
	if _, isKnown := p.Lack(element.Kind, element.Name); p.holdsRows && p.stored[element] && !isKnown {
		p.Lacks = append(p.Lacks, Lack{Element: element, Since: now.Source, Step: now.index})
	}
}

func (p *Parts) write(element Element) {
	p.Lacks = slices.DeleteFunc(p.Lacks, func(l Lack) bool { return l.Element == element })
}

func (p *Parts) modifyColumn(e step.Effect, now moment) {
	column := Element{Column, e.Column}
	wasStored, exists := p.stored[column]
	becomesStored := e.Property == "ALIAS" || e.Definition.DefaultKind != "" && e.Definition.Stored()
	switch {
	case exists && !wasStored && becomesStored:
		p.stored[column] = true
		p.lose(column, now)
	case !e.Definition.Stored():
		p.stored[column] = false
		p.write(column)
	}
	if e.TTL != "" || e.Property == "TTL" {
		p.setTTL(e.Column, e.TTL, now)
	}
}

func (p *Parts) renameColumn(from, to string) {
	old, renamed := Element{Column, from}, Element{Column, to}
	if _, exists := p.stored[old]; !exists {
		return
	}
	p.stored[renamed], p.ttls[to] = p.stored[old], p.ttls[from]
	delete(p.stored, old)
	delete(p.ttls, from)
	for i := range p.Lacks {
		if p.Lacks[i].Element == old {
			p.Lacks[i].Element = renamed
		}
	}
}

// setTTL gives the table or a column another TTL, or none.
func (p *Parts) setTTL(column, ttl string, now moment) {
	old := p.ttls[column]
	p.ttls[column] = ttl
	switch {
	case sameSQL(old, ttl):
		// The server sees no change, and works nothing out again.
	case ttl != "" && now.materializesTTL:
		p.Expiries = nil
	case p.holdsRows:
		for i := range p.Expiries {
			if p.Expiries[i].Column == column {
				p.Expiries[i].Step = now.index
			}
		}
		p.keepExpiry(column, old, now)
	}
}

func (p *Parts) keepExpiry(column, ttl string, now moment) {
	isKnown := func(e Expiry) bool { return e.Column == column && sameSQL(e.TTL, ttl) }
	if ttl != "" && !sameSQL(ttl, p.ttls[column]) && !slices.ContainsFunc(p.Expiries, isKnown) {
		p.Expiries = append(p.Expiries, Expiry{Column: column, TTL: ttl, Step: now.index})
	}
}

func sameSQL(a, b string) bool { return lex.Code(a).Key() == lex.Code(b).Key() }
