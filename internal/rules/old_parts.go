package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"chgate/internal/model/parts"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/stored"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/words"
)

// mutationCure is a mutation of a head's table after the last step, which waits for its end.
func mutationCure(p *Pass, table ddl.Name, action, why string) Cure {
	return Cure{SQL: awaitedMutation(table, p.Head.Get(table).Cluster, action), Why: why}
}

func awaitedMutation(table ddl.Name, cluster, action string) string {
	target := ddl.Object{Cluster: cluster}
	return fmt.Sprintf("ALTER TABLE %s%s %s SETTINGS mutations_sync = 2", table.SQL(), target.OnCluster(), action)
}

// defaultsRewriteOldRows finds the columns whose old rows are lost with the default that they were read by.
func defaultsRewriteOldRows(p *Pass) []Finding { return recomputedColumns(p, true) }

// oldRowsFollowSteps finds those that change in old rows only, and can be computed again from what the rows still hold.
func oldRowsFollowSteps(p *Pass) []Finding { return recomputedColumns(p, false) }

func recomputedColumns(p *Pass, lost bool) []Finding {
	type cause struct {
		table ddl.Name
		step  int
	}
	matching := where(p.Evidence.Stored.Recomputed, func(r stored.Recomputed) bool {
		before, _ := p.Base.Get(r.Table).Column(r.Column)
		losesDefault := before.Default != r.Now.Default && (before.DefaultKind == "DEFAULT" || compare.IsEmpty(r.Example.After))
		// A value that differs on each read was never there to lose.
		return losesDefault == lost && unstableCall(p, before.Default, 0) == ""
	})
	var findings []Finding
	for _, group := range groupBy(matching, func(r stored.Recomputed) cause { return cause{r.Table, r.Step} }) {
		first, table := group[0], p.Base.Get(group[0].Table)
		loss := survival.Loss{Table: first.Table, Step: first.Step}
		for _, r := range group {
			loss.Columns = append(loss.Columns, r.Column)
		}
		f := atLoss(p, loss, first.Column)
		f.Consequence = fmt.Sprintf("old rows of %s get other values in %s", first.Table, fewOf(loss.Columns))
		f.Cause = fmt.Sprintf("%s added %s, and nothing has written it into the rows from before then. "+
			"The server computes those on each read, from the table as it is at that time.", first.Added.File, first.Column)
		f.Measured = fmt.Sprintf("in parts without the column, %d of %d seeded rows differed: %s became %s.",
			first.Rows, first.Seeded, show(first.Example.Before), show(first.Example.After))
		f.Fix = fmt.Sprintf("Write the values first: ALTER TABLE %s%s MATERIALIZE COLUMN %s SETTINGS mutations_sync = 2",
			first.Table.SQL(), table.OnCluster(), lex.Ident(first.Column))
		if ddl.Expired(table.TTL, "now()") != "" {
			f.Doubtful, f.Cause = true, f.Cause+" The table's TTL may have deleted them all by now."
		}
		if earliest := p.Steps[p.Timeline.At(first.Table, 0).FirstUse()]; lost {
			for _, r := range group {
				action := "MATERIALIZE " + parts.Element{Kind: parts.Column, Name: r.Column}.SQL()
				f.Cures = append(f.Cures, Cure{
					SQL: awaitedMutation(r.Table, cmp.Or(earliest.Stmt.Cluster(), table.Cluster), action),
					Why: fmt.Sprintf("Old rows do not store %s, and would change with its default.", r.Column),
					At:  earliest.Source, Where: Before,
				})
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// standInsFor lists, for some columns that are dropped, those that a migration added as their copies and that keep their
// values. That is the last stage of a rename. It is empty unless each has one.
func standInsFor(p *Pass, loss survival.Loss) []string {
	before, after := p.Base.Get(loss.Table), p.Head.Get(loss.Table)
	if before == nil || after == nil {
		return nil
	}
	var copies []string
	for _, added := range step.All(before.Edits) {
		for _, e := range added.With(step.AddsColumn) {
			column, _ := before.Column(e.Column)
			now, stays := after.Column(e.Column)
			isRewritten := slices.ContainsFunc(p.Evidence.Stored.Recomputed, func(r stored.Recomputed) bool {
				return r.Table == loss.Table && r.Column == e.Column
			})
			isCopy := column.Stored() && slices.Contains(loss.Columns, ddl.Literal(column.Default))
			if isCopy && stays && now.Stored() && !isRewritten && !slices.Contains(copies, e.Column) {
				copies = append(copies, e.Column)
			}
		}
	}
	for _, dropped := range loss.Columns {
		source, _ := before.Column(dropped)
		holdsIt := func(name string) bool {
			column, _ := before.Column(name)
			return column.Default == lex.Ident(dropped) && column.Type == source.Type
		}
		if !slices.ContainsFunc(copies, holdsIt) {
			return nil
		}
	}
	return copies
}

// earlyExpiries finds the tables whose stored parts go before the time that the new TTL gives.
func earlyExpiries(p *Pass) []Finding {
	var findings []Finding
	for _, early := range p.Evidence.Stored.EarlyExpiries {
		f := p.at(early.Table, "TTL")
		if p.isWritten(early.Step) {
			f = p.atStep(early.Table, early.Step)
		}
		f.Consequence = fmt.Sprintf("stored rows of %s are still deleted by the old TTL", early.Table)
		if early.Column != "" {
			f.Consequence = fmt.Sprintf("stored values of %s.%s are still deleted by the old TTL", early.Table, early.Column)
		}
		f.Cause = "With materialize_ttl_after_modify = 0, a stored part keeps the expiry that it was written with."
		if p.Steps[early.Step].Does(step.Copies) {
			f.Cause = "A part keeps the expiry that it was written with, in whatever table it is attached to."
		}
		f.Cause += fmt.Sprintf(" That is %s, up to %s before %s.", early.TTL, inDaysOrHours(early.By), early.Declared)
		f.Fix = fmt.Sprintf("Work it out again afterwards: ALTER TABLE %s%s MATERIALIZE TTL. "+
			"With the table setting materialize_ttl_recalculate_only = 1, that rewrites no rows.",
			early.Table.SQL(), p.Head.Get(early.Table).OnCluster())
		f.Cures = []Cure{mutationCure(p, early.Table, "MATERIALIZE TTL", "Stored parts would keep their old expiry.")}
		findings = append(findings, f)
	}
	return findings
}

func inDaysOrHours(d time.Duration) string {
	if hours := int((d + time.Hour - 1) / time.Hour); hours < 48 {
		return words.Plural(hours, "hour")
	}
	return words.Plural(int(d/(24*time.Hour)), "day")
}

// unbuiltIndexes finds the listed queries that lose a shortcut, and whose new one covers no stored part.
func unbuiltIndexes(p *Pass) []Finding {
	if len(p.Evidence.Readers.Queries) == 0 {
		return nil
	}
	var findings []Finding
	held := parts.After(p.Change, nil)
	for _, table := range p.Timeline.Tables() {
		if p.Head.Get(table.Name) == nil || p.finalTable(table.Name) != table {
			continue
		}
		isUnbuilt := func(s readers.Shortcut) bool {
			return slices.ContainsFunc(held[table].Lacks, func(lack parts.Lack) bool { return isShortcut(s, lack.Element) })
		}
		for _, lack := range held[table].Lacks {
			uses := listedQueries(p, func(u *readers.Use) bool {
				takesIt := slices.ContainsFunc(u.Is.Served, func(s readers.Shortcut) bool { return isShortcut(s, lack.Element) })
				if !takesIt || !u.InBase || !u.InHead || !slices.Contains(u.Behind, table.Name) || len(lostShortcuts(u)) > 0 {
					return false
				}
				return len(readers.Lost(u.Was.Served, slices.DeleteFunc(slices.Clone(u.Is.Served), isUnbuilt))) > 0
			})
			if len(uses) == 0 {
				continue
			}
			f := p.atStep(table.Name, lack.Step)
			f.Consequence = fmt.Sprintf("%s loses its shortcut through the stored rows of %s", queryName(uses[0]), table.Name)
			f.Cause = sentences(fmt.Sprintf("%s takes the place of what served it, and covers only the parts "+
				"that are written from now on.", lack.Name), likewise(uses))
			f.Fix = fmt.Sprintf("Build it for the stored parts: ALTER TABLE %s%s MATERIALIZE %s",
				table.Name.SQL(), p.Head.Get(table.Name).OnCluster(), lack.SQL())
			f.Cures = []Cure{mutationCure(p, table.Name, "MATERIALIZE "+lack.SQL(), "Stored parts do not have it yet.")}
			findings = append(findings, f)
		}
	}
	return findings
}

func isShortcut(s readers.Shortcut, element parts.Element) bool {
	isIndex := s.Kind == readers.SkipIndex && element.Kind == parts.Index
	return s.Name == element.Name && (isIndex || s.Kind == readers.Projection && element.Kind == parts.Projection)
}
