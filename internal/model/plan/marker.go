package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// A marker column splits a table's rows in two with one ALTER, while clients go on inserting. Stored rows are 'old'.
// From that ALTER on, each insert is stored as 'new'. A view takes the new rows and a copy takes the old ones, so
// every row is taken once, and there is no cut-off time to choose. The column is MATERIALIZED, which hides it from
// SELECT * and from inserts. Its values are constants, so the server still knows a client's retry for what it is.

// Marker is the name of the marker column.
const Marker = "chgate_row"

// mergeLimit is the setting by which a plan holds a table's merges. Unlike SYSTEM STOP MERGES, it outlasts a restart
// and lets a mutation run.
const mergeLimit = "max_bytes_to_merge_at_max_space_in_pool"

// HeldSettings are those that a plan may set to 0 on a table, and give back later.
var HeldSettings = append([]string{mergeLimit}, wideFrom...)

const (
	// An enum is a type that no Summing table adds up. 'live' is for the table that a rebuild makes: once that
	// has the old table's name, the view must take none of its rows.
	markerType = "Enum8('old' = 0, 'new' = 1, 'live' = 2)"
	isOld      = Marker + " = 'old'"
	isNew      = Marker + " = 'new'"
)

func hasMarker(o *schema.Object) bool {
	_, has := o.Column(Marker)
	return has
}

// Marks reports whether a plan marks a table's stored rows, which takes a mutation.
func Marks(planned []step.Step, table ddl.Name) bool {
	return slices.ContainsFunc(effectsOn(planned, table), func(e step.Effect) bool { return e.Action.Materializes() && e.Column == Marker })
}

// foldsMarks reports whether a table's merges can make one row of an old and a new one. A Replacing table keeps one
// of the two as it is, with its mark.
func foldsMarks(o *schema.Object) bool { return o.AddsUp() || o.Engine.HasSign() }

// cannotMark says why a marker would not split a table's rows, or is empty.
func cannotMark(o *schema.Object) string {
	if o.Kind != ddl.Table || !o.IsMergeTree() {
		return fmt.Sprintf("%s is no MergeTree table, so its stored rows cannot be told from new ones.", o.Name)
	}
	return ""
}

// alterEverywhere is an ALTER that every replica has made when it returns.
func (p *planner) alterEverywhere(o *schema.Object, why, actions string) {
	if o.Engine.Replicated() {
		actions += " SETTINGS alter_sync = 2"
	}
	p.add(o, why, on("ALTER TABLE", o)+" "+actions)
}

// markOld marks all of a table's rows as old, also those that an interrupted run marked as new.
func (p *planner) markOld(o *schema.Object) {
	p.alterEverywhere(o, "A hidden column tells the rows that are stored from those that arrive meanwhile.",
		"ADD COLUMN IF NOT EXISTS "+Marker+" "+markerType+" MATERIALIZED 'old'")
	// Older servers refuse to add and modify one column in one statement.
	p.alterEverywhere(o, "An interrupted run may have left it marking rows as new.", "MODIFY COLUMN "+Marker+" MATERIALIZED 'old'")
	p.awaitInserts(o, "An insert that began before would write its rows without the column.")
	p.add(o, "Stored rows get their mark for good. Only this column is written.",
		on("ALTER TABLE", o)+" MATERIALIZE COLUMN "+Marker+" SETTINGS mutations_sync = 2")
}

// markNew makes the cut.
func (p *planner) markNew(o *schema.Object) {
	if foldsMarks(o) {
		p.add(o, "Until the copy ends, no merge may fold an old row with a new one.",
			on("ALTER TABLE", o)+" MODIFY SETTING "+mergeLimit+" = 0")
	}
	p.alterEverywhere(o, "From here on each insert is marked as new, and goes through the view.",
		"MODIFY COLUMN "+Marker+" MATERIALIZED 'new'")
	p.awaitInserts(o, "An insert that began before still writes old rows, and the copy must see them.")
}

// afterCopy lets a marked table merge again.
func (p *planner) afterCopy(o *schema.Object) {
	if foldsMarks(o) {
		p.restoreSetting(o, "Merges go on.", mergeLimit)
	}
}

// restoreSetting gives a setting that a plan has held the value that the head declares.
func (p *planner) restoreSetting(o *schema.Object, why, name string) {
	action := "RESET SETTING " + name
	if declared := p.head.Get(o.Name); declared != nil && declared.Settings.Get(name) != "" {
		action = "MODIFY SETTING " + name + " = " + declared.Settings.Get(name)
	}
	p.add(o, why, on("ALTER TABLE", o)+" "+action)
}

// unmark drops the marker of a table that takes inserts.
func (p *planner) unmark(o *schema.Object, others ...string) {
	p.withWideParts(o, func() { p.dropMarker(o, others...) })
}

func (p *planner) dropMarker(o *schema.Object, others ...string) {
	var actions []string
	for _, column := range append(others, Marker) {
		actions = append(actions, "DROP COLUMN IF EXISTS "+lex.Ident(column))
	}
	p.add(o, "The mark has done its job.", on("ALTER TABLE", o)+" "+strings.Join(actions, ", "))
}

// awaitingInserts looks at the running queries again in each round of a recursive query, which is the only loop that
// plain SQL has. The server allows 1,000 rounds.
const awaitingInserts = `WITH RECURSIVE running AS (
    SELECT query_id, toUInt64(0) AS waits FROM %[1]s
    WHERE query_kind IN ('Insert', 'AsyncInsertFlush') AND multiSearchAny(query, [%[2]s])
    UNION ALL
    SELECT query_id, waits + 1 + sleep(0.5) FROM running JOIN %[1]s AS still USING (query_id) WHERE waits < 960
)
SELECT %[3]s FROM running`

// awaitInserts waits for the inserts that are running into a table, or into what feeds it. Later ones do not count.
func (p *planner) awaitInserts(o *schema.Object, why string) {
	var names []string
	for _, table := range append(p.head.Upstream(o.Name), o) {
		if table.Kind == ddl.Table && table.Stream == nil {
			names = append(names, lex.Quote(table.Name.Object))
		}
	}
	slices.Sort(names)
	processes := "system.processes"
	if nodes := p.nodesOf(o); nodes != "" {
		processes = "clusterAllReplicas(" + nodes + ", " + processes + ")"
	}
	stop := stopIf("max(waits) = 960", o.Name, "has an insert that is still running after eight minutes")
	sql := fmt.Sprintf(awaitingInserts, processes, strings.Join(slices.Compact(names), ", "), stop)
	p.add(o, why+" This waits for it.", sql)
}

// nodesOf is the cluster, as SQL, whose nodes take inserts into a table. It is empty for one node.
func (p *planner) nodesOf(o *schema.Object) string {
	switch {
	case o.Cluster != "":
		return o.Cluster
	case p.catalog.IsCloud():
		return "default"
	case p.catalog.InReplicatedDatabase(o.Name):
		return lex.Quote(o.Name.Database)
	}
	return ""
}
