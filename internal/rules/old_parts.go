package rules

import (
	"fmt"
	"time"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/stored"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/words"
)

// mutationCure is a mutation of a head's table after the last step, which waits for its end.
func mutationCure(p *Pass, table ddl.Name, action, why string) Cure {
	return Cure{SQL: alterOf(p.Head.Get(table), action+awaited), Why: why}
}

// awaited ends a mutation that returns only when it is done.
const awaited = " SETTINGS mutations_sync = 2"

func alterOf(table *schema.Object, action string) string {
	return "ALTER TABLE " + table.Name.SQL() + table.OnCluster() + " " + action
}

// defaultsRewriteOldRows finds the columns whose old rows are lost with the default that they were read by.
func defaultsRewriteOldRows(p *Pass) []Finding { return recomputedColumns(p, true) }

// oldRowsFollowSteps finds those whose old rows change, but were empty or can be computed again from what the rows hold.
func oldRowsFollowSteps(p *Pass) []Finding { return recomputedColumns(p, false) }

func recomputedColumns(p *Pass, lost bool) []Finding {
	type cause struct {
		table ddl.Name
		step  int
	}
	matching := lists.Where(p.Evidence.Stored.Recomputed, func(r stored.Recomputed) bool {
		before, _ := p.Base.Get(r.Table).Column(r.Column)
		isDerived := before.DefaultKind == "MATERIALIZED" && !compare.IsEmpty(r.Example.After)
		losesDefault := before.Default != r.Now.Default && !isDerived && !compare.IsEmpty(r.Example.Before)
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
		f.Fix = "Write the values first: " + writeColumn(table, first.Column)
		if ddl.Expired(table.TTL, "now()") != "" {
			f.Doubtful, f.Cause = true, f.Cause+" The table's TTL may have deleted them all by now."
		}
		// Where nothing is lost, the new values may be meant, so no cure is written.
		if earliest := p.Steps[p.Timeline.At(first.Table, 0).FirstUse()]; lost {
			for _, r := range group {
				f.Cures = append(f.Cures, Cure{
					SQL: writeColumn(table, r.Column),
					Why: fmt.Sprintf("Old rows do not store %s, and would change with its default.", r.Column),
					At:  earliest.Source, Where: Before,
				})
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// writeColumn stores a column in every part, as it reads now. The server materializes only one that has a default.
func writeColumn(table *schema.Object, name string) string {
	if column, _ := table.Column(name); column.Default == "" {
		return alterOf(table, fmt.Sprintf("UPDATE %s = %[1]s WHERE 1", lex.Ident(name))+awaited)
	}
	return alterOf(table, "MATERIALIZE COLUMN "+lex.Ident(name)+awaited)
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
		f.Fix = fmt.Sprintf("Work it out again afterwards: %s. "+
			"With the table setting materialize_ttl_recalculate_only = 1, that rewrites no rows.",
			alterOf(p.Head.Get(early.Table), "MATERIALIZE TTL"))
		// A twentieth sooner covers what lies between two spellings of one period, such as 30 DAY and 1 MONTH.
		f.Doubtful = 20*early.By <= generate.Retention(early.Declared)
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
