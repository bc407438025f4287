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
	equal(t, mustLoad(t, plain, surveyed).Production, File{"p.yml", "old"})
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
	equal(t, []string{scripts[0].Tool, scripts[0].Text, scripts[0].DownFile}, []string{"golang-migrate", createEvents + "\r\n", "a/01_y.down.sql"})
	equal(t, []bool{scripts[0].New, scripts[1].New}, []bool{false, true})
	equal(t, placedSQL(scripts[0].Down), []string{"a/01_y.down.sql:1 DROP TABLE events"})
	equal(t, placedSQL(scripts[1].Down), []string{"b/1_x.sql:4 SELECT 2"})
	equal(t, scripts[1].DownFault.Place, Place{"b/1_x.sql", 5})
}
