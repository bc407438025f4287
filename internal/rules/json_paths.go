package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// narrowedJSON finds the stored JSON columns that skip a path, or give a free one a type. Only production knows which
// paths its rows hold, so the seeds show neither.
func narrowedJSON(p *Pass) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		if change.Before == nil || change.After == nil || !change.Before.Stores() {
			continue
		}
		for _, d := range change.Of(diff.ColumnType) {
			isOfColumn := func(loss survival.Loss) bool {
				return loss.Table == change.Before.Name && slices.Contains(loss.Columns, d.Name) && loss.Kind != survival.ValuesChanged
			}
			column, _ := change.After.Column(d.Name)
			before, after := jsonIn(d.Before), jsonIn(d.After)
			if !column.Stored() || before == nil || after == nil || slices.ContainsFunc(p.Evidence.Stored.Losses, isOfColumn) {
				continue
			}
			f, subject := p.at(change.Name(), d.Name), fmt.Sprintf("%s.%s", change.Name(), d.Name)
			if skipped := where(after.Skips, func(skip string) bool { return !slices.Contains(before.Skips, skip) }); len(skipped) > 0 {
				f.Consequence = fmt.Sprintf("whatever the stored rows of %s hold under %s is deleted", subject, fewOf(skipped))
				// The base's type says that its own paths are in use.
				f.Doubtful = !slices.ContainsFunc(before.Elements, func(path chtype.Element) bool { return slices.Contains(skipped, path.Name) })
				f.Cause = "SKIP rewrites the stored values without those paths, and drops them from each later insert with no error."
				f.Fix = "Check that no row holds such a path that is still wanted, or copy it to a column first."
				findings = append(findings, f)
			}
			if typed := newlyTyped(before, after); len(typed) > 0 {
				f.Consequence = fmt.Sprintf("%s can no longer be read if one stored value does not fit %s", subject, fewOf(typed))
				f.Doubtful = true
				f.Cause = "A free path holds values of any type. One that does not fit stops the mutation, and each read of the column."
				f.Fix = fmt.Sprintf("Check in production first, where this fails if one does not fit: "+
					"SELECT count() FROM %s WHERE NOT ignore(CAST(%s, %s))", change.Before.Name.SQL(), lex.Ident(d.Name), lex.Quote(d.After))
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// jsonIn is the outermost JSON type within a column's, or nil.
func jsonIn(columnType string) *chtype.Type {
	types := chtype.Parse(columnType).All()
	if i := slices.IndexFunc(types, func(t *chtype.Type) bool { return t.Is(chtype.JSON) }); i >= 0 {
		return types[i]
	}
	return nil
}

// newlyTyped lists the paths that were free, and get a type that does not take every value.
func newlyTyped(before, after *chtype.Type) []string {
	var paths []string
	for _, path := range after.Elements {
		wasTyped := slices.ContainsFunc(before.Elements, func(old chtype.Element) bool { return old.Name == path.Name })
		takesAll := path.Type.IsFreeText() || path.Type.Is(chtype.Dynamic)
		if !wasTyped && !takesAll && !slices.Contains(before.Skips, path.Name) {
			paths = append(paths, path.Name+" "+path.Type.SQL)
		}
	}
	return paths
}
