package rights

import (
	"context"
	"slices"

	"chgate/internal/model/access"
	"chgate/internal/model/schema"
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
		if len(leak.Policies) == 0 || len(was.columns) == 0 || !from.continues && p.runsAsReader(o) {
			continue
		}
		showsMore, err := p.showsMoreRows(ctx, &leak, o, seen)
		if err != nil {
			return nil, err
		}
		// The seeds may not tell the two filters apart, as when one looks a table up.
		if showsMore || from.continues && o.Stores() && losesRestriction(leak.Policies, p.rights.PoliciesOn(o.Name, u.who)) {
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

// losesRestriction reports whether a table is left with no policy, or without a restrictive one.
// A constant condition, such as the usual USING 1, needs no such help: any row shows what it does.
func losesRestriction(before, after []access.Policy) bool {
	losesAll := len(after) == 0 && !slices.ContainsFunc(before, access.Policy.IsConstant)
	return losesAll || slices.ContainsFunc(before, func(old access.Policy) bool {
		return old.Restrictive && !old.IsConstant() && !slices.ContainsFunc(after, old.SaysTheSame)
	})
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
	if leak.Allowed, err = p.count(ctx, o, leak.Policies); err != nil || leak.Seen <= max(leak.Allowed, 0) {
		return false, err
	}
	if leak.Allowed >= 0 && o.Stores() {
		return true, nil
	}
	// Counts say little of a total or of a LIMIT. No policy has had a part in an answer that the administrator gets too.
	all, err := p.readColumns(ctx, administrator, o, seen.columns)
	return slices.Equal(all.rows, seen.rows), err
}

// runsAsReader reports whether an object is a view that reads all its tables with its reader's policies.
func (p *probe) runsAsReader(o *schema.Object) bool {
	return o.Kind == ddl.View && !slices.ContainsFunc(p.graph.Behind(o.Name), func(name ddl.Name) bool {
		behind := p.schema.Get(name)
		return behind != nil && (behind.Kind == ddl.Dictionary || behind.Kind == ddl.View && behind.RunsAs().Mode != "INVOKER")
	})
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
		isLeftOut := func(column string) bool { return len(g.Columns) > 0 && !slices.Contains(g.Columns, column) }
		return g.Gives(access.Select, leak.Object) && !slices.ContainsFunc(leak.Columns, isLeftOut)
	})
	// A grant that moves with its table says nothing of the rows.
	if isGranted && (len(leak.Columns) > 0 || !leak.Continues) {
		return true
	}
	known := slices.Concat(leak.Policies, base.PoliciesOn(leak.From, who))
	isNew := func(policy access.Policy) bool { return !slices.ContainsFunc(known, policy.SaysTheSame) }
	return len(leak.Columns) == 0 && slices.ContainsFunc(p.rights.PoliciesOn(leak.Object, who), isNew)
}
