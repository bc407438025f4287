package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/config"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/words"
	"chgate/report"
)

var destructiveChange = &Rule{
	Name: "destructive-change", Level: config.Error,
	Summary: "Stored rows or values are deleted",
	find:    allOf(deletedData, narrowedJSON, discardedInserts, defaultsRewriteOldRows, earlyExpiries, copiedMidMutation),
}

// deletedData finds the stored rows and values that the steps delete, as measured or as their text implies.
func deletedData(p *Pass) []Finding {
	var findings []Finding
	for _, loss := range oneForEachDrop(p, slices.Concat(p.Evidence.Stored.Losses, impliedLosses(p))) {
		switch loss.Kind {
		case survival.RowsDeleted:
			if !isDiscarded(p, loss) {
				findings = append(findings, rowsDeleted(p, loss))
			}
		case survival.RowsExpired:
			findings = append(findings, rowsExpired(p, loss))
		case survival.RowsVolatile:
			findings = append(findings, rowsVolatile(p, loss))
		case survival.VersionsUnordered:
			findings = append(findings, versionsUnordered(p, loss))
		case survival.ValuesDeleted:
			findings = append(findings, valuesDeleted(p, loss))
		case survival.ValuesOverwritten, survival.ValuesCrossed:
			loss.Columns = lists.Where(loss.Columns, func(column string) bool { return !isReportedAsLost(p, loss.Table, column) })
			if len(loss.Columns) > 0 {
				findings = append(findings, valuesOverwritten(p, loss))
			}
		}
	}
	for _, change := range p.Diff {
		if change.Before != nil && change.Before.Stores() {
			findings = append(findings, droppedEnumMembers(p, change)...)
		}
	}
	return findings
}

// oneForEachDrop leaves a table that is dropped with no copy one loss, at its DROP. Other tables that the steps
// fill may hold some of its rows or values by chance, and that says nothing of its own.
func oneForEachDrop(p *Pass, losses []survival.Loss) []survival.Loss {
	var kept []survival.Loss
	for _, own := range groupBy(losses, func(loss survival.Loss) ddl.Name { return loss.Table }) {
		table := p.Timeline.At(own[0].Table, 0)
		deleted := slices.IndexFunc(own, func(loss survival.Loss) bool { return loss.Kind == survival.RowsDeleted })
		if deleted < 0 || table == nil || table.Dropped == timeline.Never || len(table.CopiedBy) > 0 {
			kept = append(kept, own...)
			continue
		}
		loss := own[deleted]
		loss.Step = min(loss.Step, table.Dropped)
		if countIsChance := len(own) > 1 && p.Head.Get(loss.Table) == nil; countIsChance {
			loss.Rows, loss.Seeded = 0, 0
		}
		kept = append(kept, loss)
	}
	return kept
}

// isReportedAsLost reports whether values-lost reports a column, at no lower level than this rule would.
// A narrower type harms stored and new values alike, and is one cause.
func isReportedAsLost(p *Pass, table ddl.Name, column string) bool {
	isAsHeavy := p.level(valuesLost) == config.Error || p.Source.Policy.Rules["destructive-change"] != config.Error
	isLost := func(v tally.ValueChange) bool { return v.Lost && v.Sink == table && v.Column == column }
	return isAsHeavy && slices.ContainsFunc(p.Evidence.Traffic.Values, isLost)
}

func rowsDeleted(p *Pass, loss survival.Loss) Finding {
	if loss.Step == len(p.Steps) {
		return replacedByRefresh(p, loss)
	}
	f := atLoss(p, loss, "")
	isWhole := p.Head.Get(loss.Table) == nil
	if loss.Measured() {
		isWhole = loss.Rows == loss.Seeded
	}
	f.Consequence = fmt.Sprintf("some stored rows of %s are deleted", loss.Table)
	f.Fix = "Check which rows go, and copy any that are still wanted."
	if isWhole {
		f.Consequence = fmt.Sprintf("the stored rows of %s are deleted", loss.Table)
		f.Fix = "If the rows are still wanted, copy them before they go. Otherwise accept the loss."
		f.reach = []ddl.Name{loss.Table}
	}
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows were gone, such as %s.", loss.Rows, loss.Seeded, showRow(loss.Before))
	}
	joins := lists.Where(carriers(p, loss), copiesThroughJoin)
	switch copies := p.StepsAt(lists.Where(loss.Copies, p.isWritten)); {
	case !p.isWritten(loss.Step):
		if renamed := likelyTable(p, loss.Table); renamed != nil {
			suggestRename(&f, loss.Table.SQL(), renamed.Name.String())
		}
	case slices.Contains(loss.Copies, loss.Step) && !loss.Measured():
		f.Cause = fmt.Sprintf("%s has a limit or a filter that may leave rows out, and the table is then dropped.",
			p.Steps[loss.Step])
		f.Fix = "Copy every row, or keep the old table."
	case len(joins) > 0:
		// The seeds of two tables do not match as real rows do, so their count says nothing.
		f.Consequence = fmt.Sprintf("stored rows of %s that the copy's join does not match are deleted", loss.Table)
		f.Cause = fmt.Sprintf("%s has an inner join. Whether every row has a partner is not in the repository.", joins[0])
		f.Fix = "Check that in production, or use LEFT JOIN."
		f.Measured, f.Doubtful, f.reach = "", true, nil
	case len(copies) > 0 && dropsOnlyItsCopy(p, loss):
		f.Cause = fmt.Sprintf("An earlier statement takes them out of the table, and their copy goes with %s.", p.Steps[loss.Step])
	case len(copies) > 0 && !isWhole:
		f.Cause = fmt.Sprintf("They go with %s, and %s did not copy them.", p.Steps[loss.Step], words.List(copies))
	default:
		f.Cause = fmt.Sprintf("They go with %s.", p.Steps[loss.Step])
	}
	if isWhole {
		f.Cause = sentences(f.Cause, p.Survey.Holds(loss.Table, ""))
	}
	return f
}

// dropsOnlyItsCopy reports whether a loss comes with the DROP of another table, while its own stays.
func dropsOnlyItsCopy(p *Pass, loss survival.Loss) bool {
	table := p.Timeline.At(loss.Table, 0)
	return table != nil && table.Dropped == timeline.Never && p.Steps[loss.Step].Does(step.Drops)
}

// carriers are the copies that are meant to keep a table's rows: those into the table that takes its place, or
// else those that do not aggregate. Any other, such as a rollup's backfill, is no excuse for a row that is gone.
func carriers(p *Pass, loss survival.Loss) []step.Step {
	copies := lists.Where(loss.Copies, p.isWritten)
	fillsHeir := func(i int) bool {
		into := p.Timeline.Storing(p.Steps[i].Object, i+1)
		return into != nil && into.Dropped == timeline.Never && into.Name == loss.Table
	}
	if intoHeir := lists.Where(copies, fillsHeir); len(intoHeir) > 0 {
		return p.StepsAt(intoHeir)
	}
	return lists.Where(p.StepsAt(copies), func(s step.Step) bool {
		return slices.ContainsFunc(s.With(step.Copies), func(e step.Effect) bool {
			_, isRowForRow := e.Query.RowForRowSource()
			return isRowForRow
		})
	})
}

func copiesThroughJoin(s step.Step) bool {
	return slices.ContainsFunc(s.With(step.Copies), func(e step.Effect) bool { return e.Query.OnlyJoinFilters() })
}

func replacedByRefresh(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, "")
	f.Consequence, f.reach = fmt.Sprintf("the first refresh deletes stored rows of %s", loss.Table), []ddl.Name{loss.Table}
	f.Measured = fmt.Sprintf("after one refresh, %d of %d seeded rows were gone, such as %s.",
		loss.Rows, loss.Seeded, showRow(loss.Before))
	f.Cause = sentences("Without APPEND, a refreshable view replaces all that its table holds.",
		p.Survey.Holds(loss.Table, ""))
	f.Fix = "Add APPEND, or give the view a table of its own."
	return f
}

func rowsExpired(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, "TTL")
	f.Consequence = fmt.Sprintf("stored rows of %s that the new TTL has passed are deleted", loss.Table)
	f.Fix = "Check that nothing older is still wanted, or copy it first."
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows that the base keeps were past it.", loss.Rows, loss.Seeded)
	}
	before, after := p.Base.Get(loss.Table).TTL, ""
	if table := p.Head.Get(loss.Holder); table != nil {
		after = table.TTL
	}
	switch {
	case after == before || after == "":
		f.Cause = "It acts on the stored rows at once, though a later statement changes it again."
		f.Fix = "Set only the TTL that is to stay."
	case before == "":
		f.Cause = fmt.Sprintf("The TTL %s is new.", after)
	default:
		f.Cause = fmt.Sprintf("The TTL changes from %s to %s.", before, after)
	}
	if wrapsAround(after) {
		f.Consequence = fmt.Sprintf("the new TTL of %s wraps around into the past, and deletes its rows, new ones too", loss.Table)
		f.Cause += " A TTL is kept as a DateTime, which ends in 2106, so a later time starts again at 1970."
		f.Fix = "To keep rows for good, use REMOVE TTL. Otherwise choose a period that ends before 2106."
	}
	return f
}

// daysPerUnit has the server's spelling of each INTERVAL that is long enough to matter.
var daysPerUnit = map[string]float64{
	"toIntervalYear": 365.25, "toIntervalQuarter": 91.3, "toIntervalMonth": 30.4, "toIntervalWeek": 7, "toIntervalDay": 1,
	"toIntervalHour": 1.0 / 24, "toIntervalMinute": 1.0 / (24 * 60), "toIntervalSecond": 1.0 / (24 * 60 * 60),
}

// wrapsAround reports whether a TTL adds a period that takes today's rows past the last DateTime.
func wrapsAround(ttl string) bool {
	daysLeft := time.Unix(math.MaxUint32, 0).Sub(generate.Now).Hours() / 24
	tokens := lex.Code(ttl)
	for i, t := range tokens {
		if n, err := strconv.ParseFloat(tokens.At(i+2).Text, 64); err == nil && n*daysPerUnit[t.Text] > daysLeft {
			return true
		}
	}
	return false
}

func rowsVolatile(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, "ENGINE")
	f.Consequence = fmt.Sprintf("the stored rows of %s are deleted at the next restart", loss.Table)
	f.Cause = fmt.Sprintf("They are left only in %s, whose engine keeps them in memory.", loss.Holder)
	f.Fix = "Give the table an engine that stores its rows, such as MergeTree."
	return f
}

func versionsUnordered(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, "")
	f.Consequence = fmt.Sprintf("an older version of a row of %s can replace the latest", loss.Table)
	f.Cause = fmt.Sprintf("%s copies every version of a key, in no fixed order. "+
		"With no version column, the new table keeps whichever came last.", p.Steps[loss.Step])
	f.Fix = "Read the old table with FINAL."
	return f
}

func valuesDeleted(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, loss.Columns[0])
	f.Consequence = fmt.Sprintf("the stored values of %s are deleted", columnList(loss))
	f.Fix = "If the values are still wanted, copy them to another column first. Otherwise accept the loss."
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows with a value there lost it.", loss.Rows, loss.Seeded)
	}
	if p.isWritten(loss.Step) {
		f.Cause = fmt.Sprintf("They go with %s.", p.Steps[loss.Step])
	} else if renamed := likelyColumn(p, loss.Table, loss.Columns[0]); renamed != "" {
		suggestRename(&f, loss.Columns[0], renamed)
	}
	f.Cause = sentences(f.Cause, p.Survey.Holds(loss.Table, loss.Columns[0]))
	return f
}

func valuesOverwritten(p *Pass, loss survival.Loss) Finding {
	f := atLoss(p, loss, loss.Columns[0])
	f.Consequence = fmt.Sprintf("stored values of %s are overwritten, wrapped or cut", columnList(loss))
	f.Measured = showChange(loss)
	f.Fix = "Keep every stored value, in a type that holds it, or put the new values in a new column."
	if p.isWritten(loss.Step) {
		f.Cause = fmt.Sprintf("They go with %s.", p.Steps[loss.Step])
		if p.Steps[loss.Step].Does(step.Overwrites) {
			f.Consequence = fmt.Sprintf("stored values of %s are overwritten", columnList(loss))
			f.Fix = "If the old values are still wanted, put the new ones in a new column. Otherwise accept the loss."
		}
	}
	switch change, _ := p.diffOf(loss.Table); {
	case loss.Step == len(p.Steps):
		f.Cause = "Without APPEND, a refreshable view replaces all that its table holds."
		f.Fix = "Add APPEND, or give the view a table of its own."
	case loss.Kind == survival.ValuesCrossed:
		f.Consequence = fmt.Sprintf("the stored rows get another column's values in %s", columnList(loss))
		f.Cause = fmt.Sprintf("%s matches columns by position, whatever their names.", p.Steps[loss.Step])
		f.Fix = "List the columns, in the same order, after both INSERT INTO and SELECT."
	case slices.ContainsFunc(change.Of(diff.ColumnTTL), func(d diff.Difference) bool { return d.Name == loss.Columns[0] }):
		f.Consequence = fmt.Sprintf("stored values of %s that the new TTL has passed are deleted", columnList(loss))
		f.Fix = "Check that nothing older is still wanted, or copy it first."
	}
	return f
}

// suggestRename adds to a fix the line that marks a rename, which in a declared schema looks like a drop.
func suggestRename(f *Finding, from, to string) {
	f.Paste = "-- chgate:renamed-from " + from
	f.Fix += fmt.Sprintf(" If it is renamed, add above %s: %s", to, f.Paste)
}

// likelyTable is a new table with the columns of a dropped one.
func likelyTable(p *Pass, dropped ddl.Name) *schema.Object {
	for _, change := range p.Diff {
		isLacking := func(column ddl.Column) bool { return !hasColumn(change.After, column.Name) }
		if change.Class == report.Create && change.After.Stores() &&
			!slices.ContainsFunc(p.Base.Get(dropped).Columns, isLacking) {
			return change.After
		}
	}
	return nil
}

// likelyColumn is a new column with the type of a dropped one.
func likelyColumn(p *Pass, table ddl.Name, dropped string) string {
	change, _ := p.diffOf(table)
	for _, added := range change.Of(diff.ColumnAdded) {
		before, _ := change.Before.Column(dropped)
		if after, _ := change.After.Column(added.Name); after.Type == before.Type {
			return added.Name
		}
	}
	return ""
}

// droppedEnumMembers finds the enum members that a stored column loses. The server keeps their numbers, and then
// cannot read those rows.
func droppedEnumMembers(p *Pass, change diff.Change) []Finding {
	var findings []Finding
	for _, d := range change.Of(diff.ColumnType) {
		before, after := enumMembers(d.Before), enumMembers(d.After)
		var gone []string
		for _, member := range before {
			if !slices.ContainsFunc(after, func(other chtype.Member) bool { return other.Number == member.Number }) {
				gone = append(gone, lex.Quote(member.Name))
			}
		}
		isOfColumn := func(loss survival.Loss) bool {
			return loss.Table == change.Before.Name && slices.Contains(loss.Columns, d.Name)
		}
		measured := isReportedAsLost(p, change.Name(), d.Name) ||
			slices.ContainsFunc(lossesOf(p, survival.ValuesOverwritten), isOfColumn)
		if column, _ := change.After.Column(d.Name); len(after) > 0 && len(gone) > 0 && column.Stored() && !measured {
			f := p.at(change.Name(), d.Name)
			f.Consequence = fmt.Sprintf("stored values of %s.%s can no longer be read where they are %s",
				change.Name(), d.Name, words.List(gone))
			f.Cause = "The new enum has no member with that number. " +
				"The server accepts the change, and a query that meets such a row fails."
			f.Fix = "Give the rows that hold it another member in an earlier change. If none does, accept this."
			findings = append(findings, f)
		}
	}
	return findings
}

// enumMembers are those of every enum in a type.
func enumMembers(columnType string) []chtype.Member {
	var members []chtype.Member
	for _, t := range chtype.Parse(columnType).All() {
		members = append(members, t.Members...)
	}
	return members
}

// copiedMidMutation finds the copies that race with a mutation. The result is wrong for good only if the mutated
// table then goes.
func copiedMidMutation(p *Pass) []Finding {
	var findings []Finding
	for _, pair := range p.Evidence.Stored.Unawaited {
		mutated := p.Timeline.At(pair.Table, 0)
		isKnown := slices.ContainsFunc(p.Evidence.Stored.Losses, func(loss survival.Loss) bool {
			return loss.Step == pair.Mutation && loss.Kind != survival.ValuesChanged
		})
		if pair.Refusal != "" || mutated == nil || isKnown {
			continue
		}
		f := p.atStep(pair.Table, pair.Step)
		f.Consequence = fmt.Sprintf("the copy of %s can miss what a mutation before it changes", pair.Table)
		f.Cause = fmt.Sprintf("%s returns at once, so %s reads rows that it has not reached yet.",
			p.Steps[pair.Mutation], p.Steps[pair.Step])
		f.Fix, f.Doubtful = fmt.Sprintf(waitForMutation, p.Steps[pair.Mutation]), mutated.Dropped == timeline.Never
		findings = append(findings, f)
	}
	return findings
}
