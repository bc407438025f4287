package rules

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/access"
	"chgate/internal/model/step"
	"chgate/internal/project/migration"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/totals"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario"
	"chgate/internal/scenario/history"
	"chgate/internal/scenario/indexes"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/rights"
	"chgate/internal/scenario/rollback"
	"chgate/internal/scenario/rollups"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/stored"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// example is a change with a finding of one rule, and a nearly identical one with none.
type example struct {
	change sketch
	// show adds the evidence that the rule needs. Without it, the same change must be clean.
	show func(*Pass)
	// clean is the harmless twin of a change that needs no evidence.
	clean *sketch
	says  string
}

var (
	addColumn = sketch{edits: []string{"kind String", "kind String, note String"},
		migration: "ALTER TABLE events ADD COLUMN note String"}
	dropColumn   = sketch{edits: []string{", kind String", ""}, migration: "ALTER TABLE events DROP COLUMN kind"}
	editQuery    = sketch{edits: []string{"SELECT id", "SELECT id * 2 AS id"}}
	recreateView = sketch{
		more: "CREATE TABLE audit (id UInt64) ENGINE = Log\nCREATE MATERIALIZED VIEW audit_mv TO audit AS " +
			"SELECT id FROM queue",
		migration: "DROP VIEW mv\nCREATE MATERIALIZED VIEW mv TO events AS SELECT id FROM queue",
	}
	backfill = sketch{
		added: "CREATE TABLE totals (id UInt64) ENGINE = Log\nCREATE MATERIALIZED VIEW totals_mv TO totals AS " +
			"SELECT id FROM events",
		migration: "CREATE TABLE totals (id UInt64) ENGINE = Log\nINSERT INTO totals SELECT id FROM events",
	}
)

const (
	replicated = "CREATE TABLE local ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/local', " +
		"'{replica}') ORDER BY id"
	sharded = replicated + "\nCREATE TABLE front ON CLUSTER main (id UInt64) ENGINE = Distributed('main', " +
		"'shop', 'local', id)"
	mysqlTable = "CREATE TABLE outside (id UInt64) ENGINE = MySQL('db.invalid:3306', 'db', 't', 'reader', '%s')"
)

var oneRow = compare.Table{Columns: []compare.Column{{Name: "id"}}, Rows: [][]string{{"7"}}}

// showLoss gives the evidence that the first step harmed two of five rows of shop.events.
func showLoss(kind survival.Kind, columns ...string) func(*Pass) {
	return func(p *Pass) {
		row := compare.Row{{Column: "id", Value: "7"}}
		p.Evidence.Stored.Losses = []survival.Loss{
			{Table: events, Holder: events, Kind: kind, Columns: columns, Rows: 2, Seeded: 5, Before: row},
		}
	}
}

func showValues(lost bool) func(*Pass) {
	return func(p *Pass) {
		p.Evidence.Traffic.Values = []tally.ValueChange{
			{Sink: events, Column: "id", Lost: lost, Example: compare.Example{Before: "7", After: "0"}},
		}
	}
}

// showQuery gives the answers of a listed query on shop.events, before and after the change.
func showQuery(was, is readers.Answer) func(*Pass) {
	return func(p *Pass) {
		use := &readers.Use{InBase: true, InHead: true, Named: []ddl.Name{events}, Behind: []ddl.Name{events}, Was: was,
			Is: is}
		use.Statement = statementsOf("app.sql", "SELECT kind FROM events")[0]
		p.Evidence.Readers.Queries = []*readers.Use{use}
	}
}

func showSurvey(table string) func(*Pass) {
	return func(p *Pass) {
		survey, err := production.Parse("production.yml", "version: 1\ntables: {shop.events: "+table+"}")
		if err != nil {
			panic(err)
		}
		p.Survey = survey
	}
}

var unknownColumn = readers.Answer{Refusal: new(refusedFor("Unknown identifier kind")), Unsound: true}

var examples = map[*Rule]example{
	applyFailed: {change: addColumn, says: "2.sql:1: error: the server refuses ALTER TABLE events", show: func(p *Pass) {
		p.Evidence.Failures = []trace.Failure{{Refusal: refusedFor("No.")}}
	}},
	partsDisagree: {change: addColumn, says: "get wrong answers from the index by_kind", show: func(p *Pass) {
		index := indexes.Shortcut{Kind: indexes.Index, Name: "by_kind", SQL: "kind", Column: "kind"}
		p.Evidence.Indexes.Disagreements = []indexes.Disagreement{{Table: events, Origin: events, Shortcut: index}}
	}},
	hiddenValue: {
		change: sketch{added: fmt.Sprintf(mysqlTable, "[HIDDEN]")}, clean: &sketch{added: fmt.Sprintf(mysqlTable,
			"{password}")},
		says: "would log in with the text [HIDDEN]",
	},
	credentialInSchema: {
		change: sketch{added: fmt.Sprintf(mysqlTable, "hunter2")}, clean: &sketch{added: fmt.Sprintf(mysqlTable,
			"{password}")},
		says: "schema.sql:5: warning: the statement on shop.outside holds a secret",
	},
	statementIgnored: {change: addColumn, says: "it has no column note", show: func(p *Pass) {
		p.Evidence.Steps.Ignored = []steps.Ignored{{Change: p.Diff[0]}}
	}},
	migrationEdited: {says: "servers that have run 1.sql will never run this edit", show: func(p *Pass) {
		p.Source.Edited = []source.Edit{{Place: source.Place{File: "1.sql", Line: 2}, Kind: source.Changed}}
		p.History.Harms = []history.Harm{{Edit: p.Source.Edited[0], Why: "The schemas differ."}}
	}},
	migrationOutOfOrder: {change: addColumn, says: "a server that has run 3.sql may never run 2.sql", show: func(p *Pass) {
		p.Source.Misordered = []source.Misorder{{File: "2.sql", Other: "3.sql", Tool: migration.Numbered}}
	}},
	migrationUnrunnable: {says: "no migration in the folder of db/atlas.sum can be run", show: func(p *Pass) {
		p.Source.Refusals = []migration.Fault{{Kind: migration.FolderRefused, File: "db/atlas.sum",
			Why: "A checksum is stale", Fix: "Renew it"}}
	}},
	planIncomplete: {
		change: sketch{edits: addColumn.edits, migration: addColumn.migration, planned: true},
		show:   func(p *Pass) { p.Evidence.Steps.Remaining = p.Diff },
		says:   `column note is "" and should be "String"`,
	},
	readerBroken: {
		change: sketch{more: "CREATE VIEW kinds AS SELECT kind FROM events", edits: dropColumn.edits,
			migration: dropColumn.migration},
		says: "It uses the column kind of shop.events, which is gone.",
		show: func(p *Pass) {
			view := named("kinds")
			p.Evidence.Readers.Readers = []*readers.Reader{
				{Before: p.Base.Get(view), After: p.Head.Get(view), Behind: []ddl.Name{view, events}, Is: unknownColumn},
			}
		},
	},
	groupShared: {change: secondQueue("old"), clean: new(secondQueue("other")), says: `each get only part of topic "events"`},
	positionReset: {
		change: sketch{edits: newGroup}, clean: &sketch{edits: []string{"'CSV'", "'TSV'"}},
		says: `schema.sql:1: error: shop.queue will read topic "events" again from the start`,
	},
	positionAtRisk: {
		change: sketch{edits: []string{"k.invalid", "eu.invalid"}}, clean: &sketch{edits: []string{"k.invalid",
			"k.invalid,eu.invalid"}},
		says: `shop.queue may read topic "events" again`,
	},
	backlogAbandoned: {
		change: sketch{edits: []string{"'events'", "'clicks'"}}, clean: &sketch{edits: []string{"'events'",
			"'events,clicks'"}},
		says: `topic "events"`,
	},
	backlogUnreadable: {change: sketch{edits: []string{"'CSV'", "'TSV'"}}, says: "3 of 10 messages", show: func(p *Pass) {
		p.Evidence.Traffic.Discards = []tally.Discard{{Queue: queue, Lost: 3, Sent: 10}}
	}},
	ingestionStalled: {change: editQuery, says: "schema.sql:3: error: shop.queue stops consuming", show: func(p *Pass) {
		p.Evidence.Traffic.Stalls = []tally.Stall{{Queue: queue, Refusal: refusedFor("while pushing to view shop.mv")}}
	}},
	ingestionPaused: {change: sketch{edits: []string{"'CSV'", "'TSV'"}}, says: "while it is replaced", show: func(p *Pass) {
		p.Evidence.Steps.Released = []adapt.Release{{Name: queue}}
	}},
	valuesLost:    {change: editQuery, show: showValues(true), says: "shop.events.id will silently lose"},
	valuesChanged: {change: editQuery, show: showValues(false), says: `stored "7" in shop.events.id now stores "0"`},
	destructiveChange: {change: dropColumn, show: showLoss(survival.ValuesDeleted, "kind"),
		says: "2 of 5 seeded rows with a value there lost it"},
	rowsCollapsed: {change: addColumn, show: showLoss(survival.RowsCollapsed),
		says: "2 of 5 seeded rows were gone after a merge"},
	rowsLeftBehind: {change: addColumn, show: showLoss(survival.LeftBehind),
		says: "no longer see some of its stored rows"},
	messagesLost: {change: recreateView, says: "The gap opens with DROP VIEW mv (2.sql:1) and closes with CREATE",
		show: func(p *Pass) {
			showTrip(p, events, tally.Trip{Lost: 2, Gap: &tally.Gap{Opens: 0, Closes: 1}})
		}},
	messagesDuplicated: {change: recreateView, says: "2 of 10 rows were stored twice in shop.events", show: func(p *Pass) {
		showTrip(p, events, tally.Trip{Duplicated: 2})
	}},
	backfillOverlaps: {change: backfill, says: "2.sql:2: warning: the new table shop.totals starts with some rows twice",
		show: func(p *Pass) {
			showTrip(p, named("totals"), tally.Trip{Duplicated: 2})
		}},
	rollupMismatch: {change: backfill, says: `n of (id = "7") is "2", where the view gives "1"`, show: func(p *Pass) {
		key := compare.Row{{Column: "id", Value: "7"}}
		p.Evidence.Rollups.Mismatches = []rollups.Mismatch{{Table: named("totals"), View: named("totals_mv"), Steps: []int{1},
			Difference: totals.Difference{Column: "n", Key: key, Stored: "2", Right: "1", Keys: 5, Over: 1}}}
	}},
	rebuildRequired: {
		change: sketch{edits: []string{"ORDER BY id", "ORDER BY kind"}}, clean: &sketch{edits: addColumn.edits},
		says: `In shop.events, the sorting key changes from "id" to "kind"`,
	},
	rowsFiltered: {change: editQuery, says: "of the 10 rows that the base stores, the head stores 4", show: func(p *Pass) {
		p.Evidence.Traffic.Filters = []tally.Filter{{Sink: events, Before: 10, After: 4, Example: oneRow}}
	}},
	clientsBreak: {change: dropColumn, says: "running clients that name kind can no longer insert", show: func(p *Pass) {
		p.Evidence.Traffic.Rejects = []tally.Reject{{Table: events, Refusal: refusedFor("No such column"),
			Gap: tally.Gap{Closes: -1}}}
	}},
	sinkStarved: {
		change: sketch{more: recreateView.more, edits: []string{"TO audit",
			"TO events"}}, clean: &sketch{more: recreateView.more},
		says: "shop.audit stays, and gets no more rows",
	},
	columnNotStored: {
		change: sketch{edits: []string{"queue (id UInt64", "queue (id UInt64, note String"}},
		clean:  &sketch{edits: []string{"(id UInt64", "(id UInt64, note String", "SELECT id", "SELECT id, note"}},
		says:   "shop.queue.note is read from messages and reaches no table",
	},
	onClusterMissing: {
		change: sketch{more: sharded, migration: "ALTER TABLE local MODIFY COMMENT 'x'"},
		clean:  &sketch{more: sharded, migration: "ALTER TABLE local ON CLUSTER main MODIFY COMMENT 'x'"},
		says:   "shop.local is on every node of main",
	},
	tooManyPartitions: {change: addColumn, says: "500 different rows from one hour fell into 300 partitions",
		show: func(p *Pass) {
			p.Evidence.Stored.Crowded = []stored.Crowded{{Table: events, Key: "id", Copy: -1, Rows: 500, Partitions: 300,
				Limit: 100}}
		}},
	defaultUnstable: {
		change: columnWithDefault(""), clean: new(columnWithDefault("ALTER TABLE events MATERIALIZE COLUMN seen")),
		says: "the old rows of shop.events give another seen on each read",
	},
	queryBroken: {change: dropColumn, show: showQuery(readers.Answer{}, unknownColumn),
		says: "the query at app.sql:1 fails after the change"},
	accessWidened: {change: addColumn, says: "the role north can read kind of shop.events", show: func(p *Pass) {
		north := access.Principal{Name: "north", Kind: access.Role}
		p.Evidence.Rights = rights.Evidence{Base: access.Of(nil), Head: access.Of(nil), Leaks: []rights.Leak{{
			Fault: rights.Fault{Who: north, Object: events, Closes: -1}, From: events, Continues: true, Columns: []string{"kind"},
		}}}
	}},
	queryUnindexed: {
		change: addColumn, says: "loses the index by_kind",
		show: showQuery(readers.Answer{Served: []readers.Shortcut{{Kind: readers.SkipIndex, Name: "by_kind"}}},
			readers.Answer{Served: []readers.Shortcut{}}),
	},
	distributedOutOfStep: {
		change: sketch{more: sharded, edits: []string{"local ON CLUSTER main (id UInt64",
			"local ON CLUSTER main (id UInt64, n UInt8"}},
		clean: &sketch{more: sharded, edits: []string{"main (id UInt64", "main (id UInt64, n UInt8"}},
		says:  "Only shop.local has n",
	},
	tableNotReplicated: {
		change: sketch{more: replicated, added: "CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id"},
		clean:  &sketch{more: replicated, added: strings.ReplaceAll(replicated, "local", "t")},
		says:   "shop.t is not replicated",
	},
	shardingChanged: {
		change: sketch{more: sharded, edits: []string{"'local', id)", "'local', id % 7)"}},
		clean:  &sketch{more: sharded, edits: []string{"'local', id)", "'local', id) COMMENT 'x'"}},
		says:   "Its sharding key changes from id to id % 7",
	},
	alterNotAwaited: {change: twoAlters(""), clean: new(twoAlters(" SETTINGS alter_sync = 2")), says: "CANNOT_ASSIGN_ALTER"},
	rollbackFailed: {change: addColumn, says: "2.down.sql:1: warning: a rollback does not restore shop.events",
		show: func(p *Pass) {
			way := rollback.Way{Ups: p.Steps, Downs: step.All(statementsOf("2.down.sql", "OPTIMIZE TABLE events")),
				Missed: p.Diff}
			p.Evidence.Rollback = []scenario.WayBack{{Way: way}}
		}},
	rerunCorrupts: {change: backfill, says: "shop.totals had 6 rows, where one run leaves 5", show: func(p *Pass) {
		doubled := rerun.RowDifference{Table: named("totals"),
			Difference: compare.Difference{RowsBefore: 5, RowsAfter: 6, Added: oneRow}}
		stop := &rerun.Interruption{After: 1, Differences: []rerun.RowDifference{doubled}}
		p.Evidence.Rerun.Files = []rerun.File{{File: "2.sql", Steps: p.Runs, Corruption: stop}}
	}},
	notRerunnable: {change: backfill, says: "stopped after line 1 and run again, it was refused here: It exists.",
		show: func(p *Pass) {
			stop := &rerun.Interruption{Refused: &trace.Failure{Refusal: refusedFor("It exists.")}}
			p.Evidence.Rerun.Files = []rerun.File{{File: "2.sql", Steps: p.Runs, Refusal: stop}}
		}},
	columnInUse: {change: dropColumn, show: showSurvey("{columns: {kind: {reads: 5}}}"), says: "shows 5 reads"},
	heavyMutation: {change: sketch{migration: "OPTIMIZE TABLE events FINAL"}, show: showSurvey("{bytes: 800e9}"),
		says: "800 GB"},
	notRehearsed: {change: addColumn, says: "shop.events was not tried under traffic", show: func(p *Pass) {
		p.Evidence.Coverage.Tried = nil
	}},
	schemaDiverged: {change: addColumn, says: "the migrations change shop.events and the declared schema does not",
		show: func(p *Pass) {
			p.History.Diverged = []history.Divergence{{Change: p.Diff[0], Moved: history.Migrations}}
		}},
	fileIgnored: {says: "warning: goose does not run db/2-town.sql", show: func(p *Pass) {
		p.Source.Ignored = []source.Stray{{File: "db/2-town.sql", Tool: "goose", HasOwnVersion: true}}
	}},
	fileUnlisted: {says: "old.sql is no longer checked", show: func(p *Pass) { p.Source.Unlisted = []string{"old.sql"} }},
}

func secondQueue(group string) sketch {
	return sketch{added: "CREATE TABLE second (id UInt64) ENGINE = Kafka('k.invalid', 'events', '" + group + "', 'CSV')\n" +
		"CREATE TABLE audit (id UInt64) ENGINE = Log\nCREATE MATERIALIZED VIEW audit_mv TO audit AS SELECT id FROM second"}
}

func columnWithDefault(then string) sketch {
	const column = "seen DateTime DEFAULT now()"
	return sketch{edits: []string{"kind String", "kind String, " + column},
		migration: "ALTER TABLE events ADD COLUMN " + column + "\n" + then}
}

func twoAlters(settings string) sketch {
	return sketch{more: replicated, migration: "ALTER TABLE local ON CLUSTER main ADD COLUMN a UInt8" + settings +
		"\nALTER TABLE local ON CLUSTER main ADD COLUMN b UInt8"}
}

func (e example) pass() *Pass {
	p := e.change.pass()
	if e.show != nil {
		e.show(p)
	}
	return p
}

func TestEachRuleFiresAloneAndNotOnItsTwin(t *testing.T) {
	for _, rule := range All {
		// It only ever stands beside a finding on a position. TestProductionCannotSay shows it.
		if rule == offsetsUnavailable {
			continue
		}
		t.Run(rule.Name, func(t *testing.T) {
			e, exists := examples[rule]
			if !exists {
				t.Fatal("the rule has no example")
			}
			expect(t, e.pass(), rule.Name, e.says)
			expect(t, cmp.Or(e.clean, &e.change).pass(), "", "")
		})
	}
}

func TestAnObjectThatOnlyRanInARollbackIsAGap(t *testing.T) {
	p := sketch{more: "CREATE VIEW ids AS SELECT 1 AS id", edits: []string{"SELECT 1", "SELECT 2"}}.pass()
	expect(t, p, "", "")
	p.Evidence.Coverage.Tried[named("ids")] = []report.Trial{report.TriedRollback}
	expect(t, p, "not-rehearsed", "No scenario sends rows or reads through it.")
}

func TestALostValueInTheKeySaysThatRowsFold(t *testing.T) {
	p := examples[valuesLost].pass()
	p.Evidence.Traffic.Values[0].Folds = true
	expect(t, p, "values-lost", "id is in the table's key")
}
