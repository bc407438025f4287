package rights

import (
	"context"
	"slices"

	"chgate/internal/model/access"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// leakKey is equal for the same leak at two moments.
type leakKey struct {
	who          string
	object, from ddl.Name
	ofColumns    bool
}

func keyOf(leak Leak, object ddl.Name) leakKey {
	return leakKey{leak.Who.Name, object, leak.From, len(leak.Columns) > 0}
}

// leaksIn holds what a principal has read of an object against each restriction that the base had on its origins.
func (w *watch) leaksIn(ctx context.Context, p *probe, u use, o *schema.Object, seen outcome) ([]Leak, error) {
	principal, wasThere := w.moments[0].Get(u.who)
	if u.inserts || len(seen.columns) == 0 || !wasThere {
		return nil, nil
	}
	var leaks []Leak
	for _, from := range w.originsOf(p, o) {
		leak := Leak{
			Fault: Fault{Who: principal, Object: o.Name}, From: from.name, Continues: from.continues,
			WasFiltered: len(w.base[use{who: u.who, object: o.Name}].columns) > 0, Assumed: p.rights.HasOnlyPolicies(u.who),
		}
		if leak.Assumed && !from.continues {
			continue
		}
		was := w.base[use{who: u.who, object: from.name}]
		if leak.Columns = w.hiddenColumns(p, leak, o, was, seen); len(leak.Columns) > 0 {
			leaks = append(leaks, leak)
		}
		leak.Columns, leak.Policies = nil, w.moments[0].PoliciesOn(from.name, u.who)
		if len(leak.Policies) == 0 || len(was.columns) == 0 {
			continue
		}
		showsMore, err := p.showsMoreRows(ctx, &leak, o, seen)
		if err != nil {
			return nil, err
		}
		if showsMore {
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

// hiddenColumns are those that a principal reads now, and could not read in their origin.
func (w *watch) hiddenColumns(p *probe, leak Leak, o *schema.Object, was, seen outcome) []string {
	// To publish something of a table that nobody was granted is what views are for.
	isRevoked := slices.ContainsFunc(w.moments[0].Grants(leak.Who.Name), func(g access.Grant) bool {
		return g.Takes(access.Select, leak.From)
	})
	isUnread := was.failure != nil || !w.base[use{object: leak.From}].works() || !isRead(w.Base.Get(leak.From))
	if isUnread || len(was.columns) == 0 && !leak.Continues && !isRevoked {
		return nil
	}
	wasHidden := func(column string) bool {
		_, had := w.Base.Get(leak.From).Column(column)
		return had && !slices.Contains(was.columns, column)
	}
	return slices.DeleteFunc(slices.Clone(seen.columns), func(column string) bool {
		return !wasHidden(o.FormerColumn(column)) && !slices.ContainsFunc(p.copiedInto(o, column), wasHidden)
	})
}

// copiedInto names the columns that views hand on unchanged as one of an object's, under whatever alias.
func (p *probe) copiedInto(o *schema.Object, column string) []string {
	var names []string
	for _, view := range append([]*schema.Object{o}, p.schema.Prev(o.Name)...) {
		tokens := lex.Code(view.Query)
		for i, token := range tokens {
			isWholeItem := tokens.At(i-2).Is(",", "SELECT", ".", "DISTINCT")
			if token.Is("AS") && tokens.At(i+1).Value() == column && tokens.At(i-1).IsName() && isWholeItem {
				names = append(names, tokens[i-1].Value())
			}
		}
	}
	return names
}

// showsMoreRows fills in a leak's counts, and reports whether the principal reads rows that its policies would hide.
func (p *probe) showsMoreRows(ctx context.Context, leak *Leak, o *schema.Object, seen outcome) (_ bool, err error) {
	for i := range leak.Policies {
		leak.Policies[i].Condition = WithColumnsOf(o, leak.Policies[i].Condition)
	}
	leak.Seen = len(seen.rows)
	if leak.Allowed, err = p.count(ctx, o, leak.Policies); err != nil || leak.Allowed >= 0 {
		return leak.Seen > leak.Allowed, err
	}
	// The policies' columns are gone, as in a total. It then covers hidden rows if it is what the administrator gets.
	all, err := p.readColumns(ctx, administrator, o, seen.columns)
	return leak.Seen > 0 && slices.Equal(all.rows, seen.rows), err
}

// WithColumnsOf gives a condition on a table of the base the names that its columns have since got.
func WithColumnsOf(table *schema.Object, condition string) string {
	for _, rename := range table.RenamedColumns {
		var edits []lex.Edit
		tokens := lex.Code(condition)
		for i, token := range tokens {
			if token.IsName() && token.Value() == rename.From && !tokens.At(i+1).Is("(") {
				edits = append(edits, tokens[i:i+1].Replace(lex.Ident(rename.To)))
			}
		}
		condition = lex.Apply(condition, edits)
	}
	return condition
}

// isIntended reports whether a new grant or a new policy says that the principal is to read what it does.
func (w *watch) isIntended(p *probe, leak Leak) bool {
	// One that comes later in the change says so too.
	base, head, who := w.moments[0], w.moments[len(w.Steps)], leak.Who.Name
	isGranted := slices.ContainsFunc(head.GrantsSince(base, who), func(g access.Grant) bool {
		namesThem := !slices.ContainsFunc(leak.Columns, func(column string) bool { return !slices.Contains(g.Columns, column) })
		return g.Gives(access.Select, leak.Object) && (len(g.Columns) == 0 || namesThem)
	})
	// A grant that moves with its table says nothing of the rows.
	if isGranted && (len(leak.Columns) > 0 || !leak.Continues) {
		return true
	}
	return len(leak.Columns) == 0 && slices.ContainsFunc(p.rights.PoliciesOn(leak.Object, who), func(policy access.Policy) bool {
		saysTheSame := func(old access.Policy) bool {
			return lex.Code(old.Condition).Key() == lex.Code(policy.Condition).Key() && old.Restrictive == policy.Restrictive
		}
		return !slices.ContainsFunc(leak.Policies, saysTheSame) && !slices.ContainsFunc(base.PoliciesOn(leak.From, who), saysTheSame)
	})
}

// origin is an object of the base whose rows show in another.
type origin struct {
	name      ddl.Name
	continues bool
}

// originsOf follows an object back through renames, copies and views. It stops at each other table of the base,
// whose own restrictions say what was hidden there.
func (w *watch) originsOf(p *probe, o *schema.Object) []origin {
	var origins []origin
	add := func(name ddl.Name, continues bool) {
		if w.Base.Get(name) != nil && !slices.ContainsFunc(origins, func(known origin) bool { return known.name == name }) {
			origins = append(origins, origin{name, continues})
		}
	}
	seen := map[*timeline.Table]bool{nil: true}
	var visit func(table *timeline.Table, continues bool)
	visit = func(table *timeline.Table, continues bool) {
		if seen[table] {
			return
		}
		seen[table] = true
		add(table.Was, continues)
		name := table.NameAt(p.before)
		if name != o.Name && table.Base != nil && table.MayStore() {
			return
		}
		for _, copied := range table.With(step.Copies) {
			for _, source := range w.Timeline.Sources(copied.Step) {
				if copied.Step < p.before {
					visit(source, continues && source.Name != source.Was || continues && source.Dropped != timeline.Never)
				}
			}
		}
		for _, feeder := range p.feedersOf(name) {
			visit(w.Timeline.At(feeder, p.before), false)
		}
	}
	add(o.Name, true)
	visit(w.Timeline.At(o.Name, p.before), true)
	return origins
}

// feedersOf are the objects that hand their rows straight to one, on an insert, a refresh or a read.
func (p *probe) feedersOf(name ddl.Name) []ddl.Name {
	o := p.schema.Get(name)
	if o == nil {
		return nil
	}
	var feeders []ddl.Name
	for _, other := range p.schema.Objects() {
		if other.Kind == ddl.MaterializedView && other.Target == name {
			feeders = append(feeders, other.Name)
		}
	}
	if o.Kind == ddl.MaterializedView && o.Refresh == "" {
		return append(feeders, o.Trigger())
	}
	return append(feeders, slices.DeleteFunc(slices.Clone(p.graph.Sources(name)), func(source ddl.Name) bool { return source == o.Target })...)
}
