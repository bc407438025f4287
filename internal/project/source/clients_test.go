package source

import "testing"

const createEvents = "CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;"

func TestQueriesAndFixturesAreNotSchema(t *testing.T) {
	project := files{
		"chgate.yml":    "queries: [app]\nfixtures: db/sites.sql\nvars: {T: events}",
		"db/schema.sql": createEvents,
		"db/sites.sql":  "INSERT INTO events VALUES (1)",
		"app/q.sql":     "SELECT id FROM ${T} WHERE id = {id:UInt64};\nALTER TABLE events DELETE WHERE id = 1",
		"app/d.json":    "{}",
		"app/notes.md":  "text",
	}
	side := sideOf(t, project)
	equal(t, len(side.Statements), 1)
	equal(t, placedSQL(side.Queries), []string{"app/q.sql:1 SELECT id FROM events WHERE id = {id:UInt64}", "app/q.sql:2 ALTER TABLE events DELETE WHERE id = 1"})
	equal(t, side.Dashboards, []File{{"app/d.json", "{}"}})
	equal(t, sqlOf(side.Fixtures), []string{"INSERT INTO events VALUES (1)"})

	equal(t, mustLoad(t, project.with(files{"chgate.yml": "vars: {T: events}"}), project).Unchanged(), true)
	equal(t, mustLoad(t, project, project.with(files{"app/q.sql": "SELECT 1"})).Unchanged(), false)
	equal(t, mustLoad(t, project, project.with(files{"app/d.json": "[]"})).Unchanged(), false)
}

func TestListingCannotHideSchema(t *testing.T) {
	base := files{"chgate.yml": "", "db/1_init.up.sql": createEvents}
	for _, key := range []string{"queries", "fixtures"} {
		for _, sql := range []string{"DROP TABLE events", "DELETE FROM events WHERE 1"} {
			change := mustLoad(t, base, base.with(files{"chgate.yml": key + ": db/2_x.up.sql", "db/2_x.up.sql": sql}))
			equal(t, sqlOf(change.Migrations), []string{sql})
			equal(t, len(change.Head.Queries)+len(change.Head.Fixtures), 0)
		}
	}
}

func TestTheBasesSurveyCounts(t *testing.T) {
	plain := files{"s.sql": createEvents}
	surveyed := plain.with(files{"chgate.yml": "production: p.yml", "p.yml": "old"})
	equal(t, mustLoad(t, surveyed, surveyed.with(files{"p.yml": "new"})).Production.Text, "old")
	equal(t, mustLoad(t, surveyed, plain).Production.Text, "old")
	for _, base := range []files{plain, plain.with(files{"p.yml": "old"}), plain.with(files{"chgate.yml": ""})} {
		first := mustLoad(t, base, surveyed)
		equal(t, []File{first.Production, first.HeadProduction}, []File{{}, {"p.yml", "old"}})
	}
}

func TestAChangeCannotUnlistAQuery(t *testing.T) {
	base := files{"db/s.sql": createEvents, "q/a.sql": "SELECT 1", "q/b.sql": "SELECT 2", "q/d.json": "{}"}
	listed := base.with(files{"chgate.yml": "schema: db\nqueries: q"})
	for _, config := range []string{"", "queries: q/a.sql", "queries: q\nexclude: [q/b.sql, q/d.json]"} {
		head := mustLoad(t, listed, base.with(files{"chgate.yml": "schema: db\n" + config})).Head
		equal(t, sqlOf(head.Queries), []string{"SELECT 1", "SELECT 2"})
		equal(t, len(head.Dashboards), 1)
	}
	broken := files{"q/b.sql": "SELECT 'open", "q/d.json": "{"}
	repaired := mustLoad(t, listed.with(broken), base.with(broken).with(files{"chgate.yml": "schema: db"})).Head
	equal(t, sqlOf(repaired.Queries), []string{"SELECT 1"})
	equal(t, len(repaired.Dashboards), 0)
}

func TestAssumptionsThatAChangeBrings(t *testing.T) {
	const config = "schema: s.sql\nsamples: {events: m.jsonl}\nfixtures: f.sql\nsettings: {a: 1}"
	unlisted := files{"s.sql": createEvents, "m.jsonl": `{"id":1}`, "f.sql": "INSERT INTO events VALUES (1)"}
	listed := unlisted.with(files{"chgate.yml": config})
	all := []string{"chgate.yml", "f.sql", "m.jsonl"}
	for name, c := range map[string]struct {
		base, head files
		want       []string
	}{
		"none":           {listed, listed.with(files{"f.sql": "-- one row\nINSERT INTO events VALUES (1);"}), nil},
		"edited samples": {listed, listed.with(files{"m.jsonl": `{"id":2}`}), []string{"m.jsonl"}},
		"edited fixture": {listed, listed.with(files{"f.sql": "INSERT INTO events VALUES (2)"}), []string{"f.sql"}},
		"newly listed":   {unlisted.with(files{"chgate.yml": "schema: s.sql"}), listed, all},
		"first config":   {unlisted, listed, all},
		"unlisted":       {listed, unlisted.with(files{"chgate.yml": "schema: s.sql"}), all},
	} {
		t.Run(name, func(t *testing.T) {
			asMerged, got := mustLoad(t, c.base, c.head).WithMergedAssumptions()
			equal(t, got, c.want)
			_, left := asMerged.WithMergedAssumptions()
			equal(t, left, nil)
		})
	}
}

func TestSettingsComeFromTheProfileAndThenTheFile(t *testing.T) {
	base := files{
		"s.sql":      createEvents,
		"chgate.yml": "server-config: u.xml\nsettings: {b: 3}",
		"u.xml": "<clickhouse><profiles><shared><a>1</a><profile>default</profile></shared><other><z>1</z></other>" +
			`<default><profile>shared</profile><b>2</b><c from_env="C"/><readonly>1</readonly><constraints><a><max>1</max></a></constraints></default></profiles></clickhouse>`,
	}
	equal(t, sideOf(t, base).Server.Settings, []Entry{{Place{"u.xml", 1}, "a", "1"}, {Place{"chgate.yml", 2}, "b", "3"}})
	equal(t, mustLoad(t, base, base.with(files{"chgate.yml": "server-config: u.xml"})).Unchanged(), false)
}

func TestPolicyKeysTakeTheStricterSide(t *testing.T) {
	with := func(config string) files { return files{"s.sql": createEvents, "chgate.yml": config} }
	loose := with("writers: paused\nheavy-mutation-bytes: 2 TiB\nclickhouse: [26.3]")
	same := mustLoad(t, loose, loose).Policy
	equal(t, same.WritersPaused, true)
	equal(t, same.HeavyBytes, 2<<40)
	first := mustLoad(t, files{"s.sql": createEvents}, loose)
	equal(t, first.Policy.WritersPaused, false)
	equal(t, first.Unchanged(), true)
	upgrade := mustLoad(t, loose, with("heavy-mutation-bytes: 5GB\nclickhouse: [26.3, 26.8]"))
	equal(t, upgrade.Policy.HeavyBytes, 5_000_000_000)
	equal(t, upgrade.NewVersions, []string{"26.8"})
	equal(t, upgrade.Unchanged(), false)
	_, err := tryLoad(t, nil, with("heavy-mutation-bytes: lots"))
	wantInputError(t, err, "chgate.yml:1: heavy-mutation-bytes")
}

func TestScriptsCarryTheirWayBack(t *testing.T) {
	base := files{"a/1_x.up.sql": createEvents + "\r\n", "a/01_y.down.sql": "DROP TABLE events"}
	scripts := mustLoad(t, base, base.with(files{
		"b/1_x.sql": "-- +goose Up\nSELECT 1;\n-- +goose Down\nSELECT 2;\nSELECT 'open",
	})).Scripts
	equal(t, len(scripts), 2)
	equal(t, []string{scripts[0].Tool.Name, scripts[0].Text, scripts[0].DownFile}, []string{"golang-migrate", createEvents + "\r\n", "a/01_y.down.sql"})
	equal(t, []bool{scripts[0].New, scripts[1].New}, []bool{false, true})
	equal(t, placedSQL(scripts[0].Down), []string{"a/01_y.down.sql:1 DROP TABLE events"})
	equal(t, placedSQL(scripts[1].Down), []string{"b/1_x.sql:4 SELECT 2"})
	equal(t, scripts[1].DownFault.Place, Place{"b/1_x.sql", 5})
}
