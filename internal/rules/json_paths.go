package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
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
			isMeasured := slices.ContainsFunc(p.Evidence.Stored.Losses, func(loss survival.Loss) bool {
				isOfColumn := loss.Table == change.Before.Name && slices.Contains(loss.Columns, d.Name)
				return isOfColumn && loss.Kind != survival.ValuesChanged
			})
			column, _ := change.After.Column(d.Name)
			if column.Stored() && jsonIn(d.Before) != nil && jsonIn(d.After) != nil && !isMeasured {
				findings = slices.Concat(findings, skippedPaths(p, change, d), typedPaths(p, change, d))
			}
		}
	}
	return findings
}

func skippedPaths(p *Pass, change diff.Change, d diff.Difference) []Finding {
	before := jsonIn(d.Before)
	skipped := lists.Where(jsonIn(d.After).Skips, func(skip string) bool { return !slices.Contains(before.Skips, skip) })
	if len(skipped) == 0 {
		return nil
	}
	f := p.at(change.Name(), d.Name)
	// The base's type says that its own paths are in use.
	isSkipped := func(path chtype.Element) bool { return slices.Contains(skipped, path.Name) }
	f.Doubtful = !slices.ContainsFunc(before.Elements, isSkipped)
	f.Consequence = fmt.Sprintf("whatever the stored rows of %s.%s hold under %s is deleted",
		change.Name(), d.Name, fewOf(skipped))
	f.Cause = "SKIP rewrites the stored values without those paths, and drops them from each later insert with no error."
	f.Fix = "Check that no row holds such a path that is still wanted, or copy it to a column first."
	return []Finding{f}
}

// typedPaths finds the paths that were free, and get a type that does not take every value.
func typedPaths(p *Pass, change diff.Change, d diff.Difference) []Finding {
	before := jsonIn(d.Before)
	var typed []string
	for _, path := range jsonIn(d.After).Elements {
		wasTyped := slices.ContainsFunc(before.Elements, func(old chtype.Element) bool { return old.Name == path.Name })
		takesAll := path.Type.IsFreeText() || path.Type.Is(chtype.Dynamic)
		if !wasTyped && !takesAll && !slices.Contains(before.Skips, path.Name) {
			typed = append(typed, path.Name+" "+path.Type.SQL)
		}
	}
	if len(typed) == 0 {
		return nil
	}
	f := p.at(change.Name(), d.Name)
	f.Doubtful = true
	f.Consequence = fmt.Sprintf("%s.%s can no longer be read if one stored value does not fit %s",
		change.Name(), d.Name, fewOf(typed))
	f.Cause = "A free path holds values of any type. One that does not fit stops the mutation, and each read of the column."
	f.Paste = fmt.Sprintf("SELECT count() FROM %s WHERE NOT ignore(CAST(%s, %s))",
		change.Before.Name.SQL(), lex.Ident(d.Name), lex.Quote(d.After))
	f.Fix = "Check in production first, where this fails if one does not fit: " + f.Paste
	return []Finding{f}
}

// jsonIn is the outermost JSON type within a column's, or nil.
func jsonIn(columnType string) *chtype.Type {
	types := chtype.Parse(columnType).All()
	if i := slices.IndexFunc(types, func(t *chtype.Type) bool { return t.Is(chtype.JSON) }); i >= 0 {
		return types[i]
	}
	return nil
}
