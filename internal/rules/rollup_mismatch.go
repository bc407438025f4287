package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/project/config"
	"chgate/internal/rows/totals"
	"chgate/internal/scenario/rollups"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var rollupMismatch = &Rule{
	Name: "rollup-mismatch", Level: config.Error,
	Summary:   "After the steps and merges, a table does not hold what its views compute from their sources",
	symptomOf: []*Rule{readerBroken, ingestionStalled},
	find:      allOf(mismatchedTables, waitingViews),
}

func mismatchedTables(p *Pass) []Finding {
	var findings []Finding
	for _, m := range topmost(p, p.Evidence.Rollups.Mismatches, func(m rollups.Mismatch) ddl.Name { return m.Table }) {
		if m.Kind == rollups.Picked || isLostOrDoubled(p, m) {
			continue
		}
		f := atMismatch(p, m)
		switch m.Kind {
		case rollups.AddedUp:
			explainAddedUp(&f, m)
		case rollups.PilesUp:
			explainPilesUp(p, &f, m)
		case rollups.AppendedAgain:
			f.Consequence = fmt.Sprintf("%s appends the current period to %s a second time", m.View, m.Table)
			f.Cause = "A new refreshable view refreshes at once, whatever the view before it has appended."
			f.Measured = "after that refresh, " + showKey(m.Difference, "it was") + "."
			f.Fix = "Write EMPTY before AS SELECT, so that the view waits for its next turn, or change it with MODIFY QUERY."
		case rollups.CutOff:
			f.Consequence = fmt.Sprintf("rows that arrive between the change and %s never reach %s", m.CutOff, m.Table)
			f.Cause = fmt.Sprintf("The backfill runs before they arrive, and %s takes only later ones. History is whole.", m.View)
			f.Measured = "for such rows, " + showKey(m.Difference, "the view without its cut-off gives") + "."
			f.Fix = cutOffAdvice
		default:
			explainHistory(p, &f, m)
		}
		findings = append(findings, f)
	}
	return findings
}

// isLostOrDoubled reports whether a rule on stored rows has said why a table's history is off, or that of one above it.
func isLostOrDoubled(p *Pass, m rollups.Mismatch) bool {
	causes := []*Rule{destructiveChange, rowsCollapsed}
	if m.Kind == rollups.Excess {
		causes = append(causes, messagesDuplicated)
	}
	return m.Kind < rollups.CutOff && slices.ContainsFunc(p.progress.earlier, func(f Finding) bool {
		return slices.Contains(causes, f.Rule) && !f.IsRemark() && p.flowsInto(f.Object, m.Table)
	})
}

// atMismatch starts a finding at the last step that is to blame, or else at the view.
func atMismatch(p *Pass, m rollups.Mismatch) Finding {
	f := p.at(m.View, m.Column)
	if m.Kind == rollups.PilesUp {
		f = p.at(m.View, "REFRESH")
	}
	written := lists.Where(m.Steps, p.isWritten)
	if len(written) > 0 {
		f = p.atStep(m.Table, written[len(written)-1])
	}
	f.Object, f.aliases, f.reach = m.Table, append(f.aliases, m.View), p.andBelow(m.Table)
	f.allowSites = slices.Concat(p.statementsAt(written), editableStatements(p, p.Head.Get(m.View).Statements()))
	return f
}

const cutOffAdvice = "Create the view in one pull request, and merge the backfill in another once the cut-off has passed."

// explainHistory words a backfill's mismatch.
func explainHistory(p *Pass, f *Finding, m rollups.Mismatch) {
	column := m.Table.String()
	if m.Column != totals.Rows {
		column += "." + m.Column
	}
	f.Measured = fmt.Sprintf("%d of %s differed: %s.",
		m.Wrong(), words.Plural(m.Keys, "key"), showKey(m.Difference, "the view gives"))
	switch m.Kind {
	case rollups.Excess:
		f.Consequence = fmt.Sprintf("the history of %s counts more than %s computes", column, m.View)
		f.Cause = "The backfill brings rows that the table has counted already, or that the view leaves out."
		f.Fix = "Copy each row once, through the view's own filter. For a new total, list only the key and that column in the INSERT."
	case rollups.Hole:
		f.Consequence = fmt.Sprintf("the history of %s has a hole after its start", column)
		f.Cause = fmt.Sprintf("Some stored rows that %s would take are in no backfill.", m.View)
		f.Fix = "Give the backfill the view's own filter, and let its ranges meet and reach the present."
	case rollups.NothingCopied:
		f.Consequence = fmt.Sprintf("the backfill leaves the history of %s empty", column)
		f.Cause = fmt.Sprintf("It counts none of the stored rows that %s would.", m.View)
		f.Fix = "Compare the backfill's conditions with the view's, letter by letter."
	default:
		f.Consequence = fmt.Sprintf("the history of %s is not what %s computes", column, m.View)
		f.Cause = "The backfill works it out in another way. An INSERT fills columns by their position, and a view by their names."
		f.Fix = "Use the view's own query for the backfill, and list the columns after the INSERT's table, in the SELECT's order."
	}
	if m.Kind == rollups.Hole && m.CutOff != "" {
		f.Cause = fmt.Sprintf("%s takes rows from %s on, but only once it exists. Those that are stored by then are in no backfill.",
			m.View, m.CutOff)
		f.Fix = "Choose a cut-off that is still ahead. " + cutOffAdvice
		if p.Base.Get(m.View) != nil {
			f.Cause = fmt.Sprintf("%s takes rows from %s on, and some before that are in no backfill.", m.View, m.CutOff)
			f.Fix = "Let the backfill reach the view's cut-off, through the view's other conditions."
		}
	}
	f.Cause, f.Doubtful = sentences(f.Cause, doubts[m.Doubt]), m.Doubt != rollups.Certain
}

var doubts = map[rollups.Doubt]string{
	rollups.EndsAtDate:     "The backfill ends at a date, so the rows from then until the change are missing unless another follows.",
	rollups.ViewIsYounger:  "That is no fault if its condition picks only rows from before the view was deployed.",
	rollups.ReadsOtherRows: "The backfill also depends on a table or a filter that the view does not, so production's rows may fare better.",
}

func explainAddedUp(f *Finding, m rollups.Mismatch) {
	f.Consequence = fmt.Sprintf("merges will add up what each insert writes to %s.%s, which is not the result for all rows",
		m.Table, m.Column)
	f.Cause = fmt.Sprintf("%s works the column out for each inserted block by itself. That touches rows from the change on.", m.View)
	f.Measured = "after two inserts, " + showKey(m.Difference, "one insert of the same rows gives") + "."
	f.Fix = "Give the column the type of its function, such as SimpleAggregateFunction(max, …), or AggregateFunction(uniq, …) " +
		"with uniqState in the view. Leave HAVING, and the division of two totals, to the queries that read the table."
}

func explainPilesUp(p *Pass, f *Finding, m rollups.Mismatch) {
	view := p.Head.Get(m.View)
	f.Consequence = fmt.Sprintf("each refresh of %s adds another copy of its rows to %s", m.View, m.Table)
	f.Measured = "after a second refresh on the same rows, " + showKey(m.Difference, "it was") + "."
	f.Cause = "With APPEND a refresh keeps what the table holds, and nothing in the rows tells one refresh from the next."
	f.Fix = "Leave APPEND out, give the rows the time of their refresh, or append to a ReplacingMergeTree."
	if view.Replaces() != (ddl.Name{}) {
		f.aliases = append(f.aliases, view.Target)
		f.Cause = fmt.Sprintf("A refresh replaces only %s, which holds no rows and passes them on.", view.Target)
		f.Fix = fmt.Sprintf("Let the view write to %s itself.", m.Table)
	}
}

// showKey gives one key's stored value, and then the right one after some words.
func showKey(d totals.Difference, rightIs string) string {
	value := func(text string) string {
		switch {
		case text != "":
			return show(text)
		case d.Column == totals.Rows:
			return show("0")
		}
		return "nothing"
	}
	subject := d.Column
	if len(d.Key) > 0 {
		subject += " of " + showRow(d.Key[:min(len(d.Key), shownColumns)])
	}
	return fmt.Sprintf("%s is %s, where %s %s", subject, value(d.Stored), rightIs, value(d.Right))
}

// waitingViews finds the refreshable views that depend on something which never refreshes. The server accepts that.
func waitingViews(p *Pass) []Finding {
	var findings []Finding
	for _, view := range p.Head.Objects() {
		for _, name := range view.DependsOn() {
			now, was, former := p.Whole.Head.Get(name), p.Whole.Base.Get(name), p.Base.Get(view.Name)
			waitedBefore := former != nil && slices.Contains(former.DependsOn(), name) && (was == nil || was.Refresh == "")
			if now != nil && now.Refresh != "" && !now.Detached || waitedBefore || slices.Contains(p.Unapplied, name) {
				continue
			}
			f := p.at(view.Name, "DEPENDS")
			if index := p.lastStepOn(name); index >= 0 && was != nil {
				f = p.atStep(view.Name, index)
			}
			f.aliases = append(f.aliases, name)
			f.Consequence = fmt.Sprintf("%s will never refresh, and its table goes stale", view.Name)
			f.Cause = fmt.Sprintf("It DEPENDS ON %s, which is no refreshable view after the change. It waits with no error.", name)
			f.Fix = fmt.Sprintf("Name the view that refreshes its source, with ALTER TABLE %s MODIFY REFRESH … DEPENDS ON ….", view.Name)
			findings = append(findings, f)
		}
	}
	return findings
}
