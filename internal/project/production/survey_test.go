package production

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/sql/ddl"
)

const sample = `# Written by chgate survey. A figure that is left out is unknown.
version: 1
taken: 2026-03-31
server: 26.3.17.110
shards: 2
days: 14
tables:
  shop.countries:
    inserts: 0
  shop.events:
    rows: 4000000000
    bytes: 800000000000
    partitions: 36
    inserts: 86000
    columns:
      amount: {bytes: 9000000000, reads: 41200, users: [api, grafana]}
      "null": {reads: 0}
  shop.logs:
    bytes: 900
    node-bytes: 700
`

var sampled = &Survey{
	Taken: time.Date(2026, 3, 31, 0, 0, 0, 0, time.UTC), Server: "26.3.17.110", Shards: 2, Days: 14,
	Tables: map[string]Table{
		"shop.countries": {Inserts: Counted(0)},
		"shop.events": {Rows: Counted(4e9), Bytes: Counted(8e11), Partitions: Counted(36), Inserts: Counted(86000), Columns: map[string]Column{
			"amount": {Bytes: Counted(9e9), Reads: Counted(41200), Users: []string{"api", "grafana"}},
			"null":   {Reads: Counted(0)},
		}},
		"shop.logs": {Bytes: Counted(900), NodeBytes: Counted(700)},
	},
}

func TestAFileIsReadAsUsersSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"as written":   sample,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"blank lines":  "---\n\n" + strings.TrimSpace(strings.ReplaceAll(sample, "\n", "\n\n")),
		"letter case":  strings.NewReplacer("version", "Version", "rows", "ROWS").Replace(sample),
		"spellings":    strings.NewReplacer("4000000000", "4e9", "86000", "86_000", "41200", `"41200"`, "2026-03-31", "'2026-03-31T10:00:00Z'").Replace(sample),
		"empty values": sample + "    inserts:\n    columns:\n",
	} {
		got, err := Parse("production.yml", text)
		if diff := cmp.Diff(sampled, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if text, err := sampled.Text(); err != nil || text != sample {
		t.Errorf("written: %v\n%s", err, text)
	}
}

func TestAFaultHasItsLine(t *testing.T) {
	const table = "version: 1\ntables:\n  a.b:\n"
	for text, want := range map[string]string{
		"":                                 `line 1: the line "version: 1" is missing`,
		"other: 1\nversion: 2":             `line 2: version is "2"`,
		"version: 1\ntable: {}":            `line 2: unknown key "table"; did you mean "tables"?`,
		"version: 1\ntaken: 01/02/2026":    "line 2: taken is",
		"version: 1\nshards: 1e12":         "line 2: shards is",
		"version: 1\ntables: [a]":          "line 2: tables must hold keys",
		"version: 1\ntables: {b: {}}":      `line 2: the table "b" needs its database`,
		table + "    bytes: 800 GB":        `line 4: bytes is "800 GB"`,
		table + "    reads: 0.4":           `line 4: reads is "0.4"`,
		table + "    reads: ''":            `line 4: reads is ""`,
		table + "    rows: -1":             `line 4: rows is "-1"`,
		table + "    rows: 1\n  a.b: {}":   `line 5: the key "a.b" is already on line 3`,
		table + "\trows: 1":                "line 4: not valid YAML",
		strings.Repeat("#\n", MaxSize/2+1): "line 1: the file is larger than 16 MiB",
	} {
		if _, err := Parse("p.yml", text); err == nil || !strings.HasPrefix(err.Error(), "p.yml: "+want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestUnknownIsNeverNone(t *testing.T) {
	shop := func(table string) ddl.Name { return ddl.Name{Database: "shop", Object: table} }
	for table, want := range map[string]bool{"countries": true, "events": false, "logs": false, "unlisted": false} {
		if got := sampled.NeverInserted(shop(table)); got != want {
			t.Errorf("NeverInserted(%s) = %v", table, got)
		}
	}
	var none *Survey
	if none.NeverInserted(shop("countries")) || none.NodeBytes(shop("events")) != 0 {
		t.Error("no survey knows something")
	}
	if even, stated := sampled.NodeBytes(shop("events")), sampled.NodeBytes(shop("logs")); even != 4e11 || stated != 700 {
		t.Errorf("NodeBytes = %d and %d", even, stated)
	}
}

func TestLessThanAWeekProvesNoAbsence(t *testing.T) {
	for days, believed := range map[string]bool{"days: 1": false, "days: 6": false, "days: 7": true, "": true} {
		s, err := Parse("p.yml", strings.Replace(sample, "days: 14", days, 1))
		if err != nil {
			t.Fatal(err)
		}
		events := s.Tables["shop.events"]
		if s.Tables["shop.countries"].Inserts.None() != believed || events.Columns["null"].Reads.None() != believed {
			t.Errorf("%q: %+v", days, s)
		}
		if events.Inserts != Counted(86000) || events.Columns["amount"].Reads != Counted(41200) {
			t.Errorf("%q: a count is lost: %+v", days, events)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("version: 1\nmissing: x\ntables: {a.b: &t {users: [\"\\n\", '1']}, a.c: *t}")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse("p.yml", text)
		if err != nil {
			return
		}
		written, err := first.Text()
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse("p.yml", written)
		if diff := cmp.Diff(first, again); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, written, diff)
		}
	})
}
