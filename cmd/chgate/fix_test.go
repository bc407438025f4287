package main

import (
	"maps"
	"strings"
	"testing"
)

func TestFix(t *testing.T) {
	t.Parallel()
	const (
		applied = `CREATE TABLE rides (id UInt64, city String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE ids (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW ids_mv TO ids AS SELECT id FROM rides;`
		password = "an-old-password"
		remark   = "\uFEFF-- SETTINGS kafka_sasl_password = '" + password + "'\r\n\r\n"
		faulty   = remark + "drop view ids_mv;\r\ncreate materialized view ids_mv to ids as\r\nselect id + 0 as id from rides"
		fixed    = remark + "-- MODIFY QUERY changes the view in one step, so that no insert misses it.\r\n" +
			"ALTER TABLE ids_mv MODIFY QUERY\r\nselect id + 0 as id from rides"
	)
	base, head := newProject(t, "1_a.up.sql", applied), newProject(t, "1_a.up.sql", applied, "2_b.up.sql", faulty)
	fix := func(code int, flags ...string) printed {
		t.Helper()
		args := []string{"fix", "--base", base.dir, "--head", head.dir, "--sandbox", "embedded", "--clickhouse", "26.3"}
		return wantExit(t, code, append(args, flags...)...)
	}

	before := head.files()
	diff := fix(exitPass, "--dry-run").stdout
	wantParts(t, diff, "-drop view ids_mv;", "+ALTER TABLE ids_mv MODIFY QUERY")
	if strings.Contains(diff, password) || !maps.Equal(before, head.files()) {
		t.Errorf("a dry run printed the secret, or wrote a file:\n%s", diff)
	}

	head.write("3_c.up.sql", "ALTER TABLE rides DROP COLUMN city;")
	got := fix(exitFindings)
	wantParts(t, got.stderr, "it removes messages-lost", "[destructive-change]", "only you can say that it is meant")
	if text := head.files()["2_b.up.sql"]; text != fixed || got.stdout != "2_b.up.sql\n" {
		t.Errorf("printed %q, and wrote %q", got.stdout, text)
	}

	head.write("3_c.up.sql", "SELECT 1;")
	wantParts(t, fix(exitPass).stderr, "Nothing to fix.")
}
