package tally

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

var inbox, events = ddl.Name{Database: "db", Object: "inbox"}, ddl.Name{Database: "db", Object: "events"}

// run is three steps under the inserts of one client, whose rows reach the table events.
// Rows are written as "id:value", with a space between them.
type run struct {
	engine string
	// copies makes the second step a copy that aggregates.
	copies bool
	// base and head have the rows that each side alone stores for batches 0 to 3, with "|" between batches.
	base, head string
	// again is what the head stores for batch 0 the second time, if that differs.
	again   string
	final   string
	control *string
	// refused is the batch that the client could not insert, if it is not 0.
	refused int
}

func table(rows string) compare.Table {
	t := compare.Table{Columns: []compare.Column{{Name: "id", Type: "UInt64"}, {Name: "value", Type: "UInt64"}}}
	for row := range strings.FieldsSeq(rows) {
		t.Rows = append(t.Rows, strings.Split(row, ":"))
	}
	return t
}

func alone(batches, again string) *trace.Trace {
	t, sofar := trace.New(), ""
	list := strings.Split(batches, "|")
	for i, batch := range list {
		sofar += " " + batch
		t.Readings[BatchLabel(i)] = compare.Snapshot{events: table(sofar)}
	}
	if again == "" {
		again = list[0]
	}
	t.Readings[Again] = compare.Snapshot{events: table(sofar + " " + again)}
	return t
}

func (r run) count() Evidence {
	var objects []*schema.Object
	for _, sql := range []string{
		"CREATE TABLE inbox (id UInt64, value UInt64) ENGINE = Null",
		"CREATE TABLE events (id UInt64, value UInt64) ENGINE = " + r.engine + "MergeTree ORDER BY id",
		"CREATE MATERIALIZED VIEW mv TO events AS SELECT id, value FROM inbox",
	} {
		objects = append(objects, &schema.Object{Object: *ddl.Parse(sql, "db").Object})
	}
	side := schema.New(objects)
	second := "ALTER TABLE events MODIFY COMMENT ''"
	if r.copies {
		second = "INSERT INTO events SELECT id, sum(value) FROM inbox GROUP BY id"
	}
	var steps []step.Step
	for _, sql := range []string{"DROP VIEW mv", second, objects[2].SQL()} {
		steps = append(steps, step.Of(source.Statement{SQL: sql, Database: "db"}))
	}
	feed := &Feed{InBase: []ddl.Name{inbox}, InHead: []ddl.Name{inbox}, Batches: make([][][]byte, 5)}
	for i, batch := range strings.Split(r.base, "|") {
		feed.Batches[i] = [][]byte{[]byte(batch)}
	}
	feed.Full = feed.Batches[0]
	t := Traffic{
		Base: side, Head: side, Changes: []diff.Change{{Before: objects[2], After: objects[2]}}, Steps: steps, Pipelines: scope.NewPipelines(steps, side),
		Script: NewScript([][]int{{0}, {1}, {2}}, EachBatch), Feeds: []*Feed{feed}, BaseAlone: alone(r.base, ""), HeadAlone: alone(r.head, r.again), Changed: trace.New(),
	}
	t.Changed.Readings[Final] = compare.Snapshot{events: table(r.final)}
	if r.control != nil {
		t.RowsWithoutTraffic = compare.Snapshot{events: table(*r.control)}
	}
	if r.refused > 0 {
		t.Changed.Stalls[BatchLabel(r.refused)] = map[ddl.Name]*refusal.Refusal{inbox: {Message: "No."}}
	}
	return Count(t)
}

const four, sums = "1:10|2:20|3:30|4:40", "7:10|7:20|7:30|7:40"

func TestCount(t *testing.T) {
	for name, c := range map[string]struct {
		run
		want string
	}{
		"every row arrives":             {run{base: four, head: four, final: "1:10 2:20 3:30 4:40"}, "4 delivered, 0 duplicated, 0 lost"},
		"no view for two batches":       {run{base: four, head: four, final: "1:10 4:40"}, "2 delivered, 0 duplicated, 2 lost, from step 0 to 2"},
		"no view for one batch":         {run{base: four, head: four, final: "1:10 2:20 4:40"}, "3 delivered, 0 duplicated, 1 lost, from step 1 to 2"},
		"a replay":                      {run{base: four, head: four, final: "1:10 1:10 2:20 3:30 4:40"}, "4 delivered, 1 duplicated, 0 lost"},
		"either filter between steps":   {run{base: four, head: "1:10||3:30|4:40", final: "1:10 3:30 4:40"}, "3 delivered, 0 duplicated, 0 lost"},
		"only the head's after them":    {run{base: "1:10|2:20|3:30|", head: four, final: "1:10 2:20 3:30"}, "3 delivered, 0 duplicated, 1 lost, from step 2 to -1"},
		"a refused insert is no loss":   {run{base: four, head: four, final: "1:10 3:30 4:40", refused: 1}, "3 delivered, 0 duplicated, 0 lost"},
		"an updated row is still there": {run{base: four, head: four, final: "1:11 2:21 3:30 4:40", control: new("1:11")}, "4 delivered, 0 duplicated, 0 lost"},
		"deleted rows are not traffic":  {run{base: four, head: four, final: "3:30 4:40", control: new("")}, "2 delivered, 0 duplicated, 0 lost"},
		"a new sink starts late":        {run{base: "|||", head: four, final: "4:40"}, "1 delivered, 0 duplicated, 0 lost"},
		"a backfill misses a batch":     {run{base: "|||", head: four, final: "1:10 2:20 4:40", control: new("1:10")}, "3 delivered, 0 duplicated, 1 lost, from step 1 to 2"},
		"summed rows are all there":     {run{engine: "Summing", copies: true, base: sums, head: sums, final: "7:60 7:40", control: new("7:10")}, "4 delivered, 0 duplicated, 0 lost"},
		"a sum is short":                {run{engine: "Summing", copies: true, base: sums, head: sums, final: "7:30 7:40", control: new("7:10")}, "3 delivered, 0 duplicated, 1 lost, from step 0 to 2"},
		"a sum is too large":            {run{engine: "Summing", copies: true, base: sums, head: sums, final: "7:60 7:30 7:40", control: new("7:10")}, "4 delivered, 1 duplicated, 0 lost"},
	} {
		trip := c.count().Trips[0]
		got := fmt.Sprintf("%d delivered, %d duplicated, %d lost", trip.Delivered, trip.Duplicated, trip.Lost)
		if trip.Gap != nil {
			got += fmt.Sprintf(", from step %d to %d", trip.Gap.Opens, trip.Gap.Closes)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if trip.Sent != trip.Delivered+trip.Lost+trip.Filtered() {
			t.Errorf("%s: the numbers do not add up: %+v", name, trip)
		}
	}
}

func TestValues(t *testing.T) {
	const opening, rest = "1:300 2:400 3:500", "|4:1|5:1|6:1"
	for name, c := range map[string]struct{ head, again, want string }{
		"the same":         {opening, "", ""},
		"a default":        {"1:0 2:0 3:0", "", "value lost"},
		"wrapped":          {"1:44 2:144 3:244", "", "value lost"},
		"computed anew":    {"1:301 2:401 3:501", "", "value changed"},
		"another column's": {"1:1 2:2 3:3", "", "value lost"},
		"made up":          {"1:71 2:72 3:73", "1:81 2:82 3:83", "value lost"},
		"a row left out":   {"1:300 3:500", "", "3 rows become 2"},
	} {
		counted := run{base: opening + rest, head: c.head + rest, again: c.again}.count()
		var got []string
		for _, v := range counted.Values {
			got = append(got, v.Column+map[bool]string{true: " lost", false: " changed"}[v.Lost])
		}
		for _, f := range counted.Filters {
			got = append(got, fmt.Sprintf("%d rows become %d", f.Before, f.After))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARefusedInsertNamesItsSteps(t *testing.T) {
	rejects := run{base: four, head: four, final: "1:10 3:30 4:40", refused: 1}.count().Rejects
	if len(rejects) != 1 || rejects[0].Table != inbox || rejects[0].Gap != (Gap{Opens: 0, Closes: 1}) {
		t.Errorf("got %+v", rejects)
	}
}
