package live

import (
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// These are the forms that one embedded node cannot show.
func TestAlignment(t *testing.T) {
	const table, view, defaults = "CREATE TABLE shop.t (a UInt8) ENGINE = ", "CREATE MATERIALIZED VIEW shop.t TO shop.u ", "'/clickhouse/tables/{uuid}/{shard}', '{replica}'"
	for name, c := range map[string]struct {
		shown, declared string
		same            bool
		gaps            int
	}{
		"ON CLUSTER":           {table + "Log", "CREATE TABLE shop.t ON CLUSTER '{cluster}' (a UInt8) ENGINE = Log", true, 0},
		"the default path":     {table + "ReplicatedReplacingMergeTree(" + defaults + ", a)", table + "ReplicatedReplacingMergeTree(a)", true, 0},
		"unfolded macros":      {table + "ReplicatedMergeTree('/t/shop/t', '{replica}')", table + "ReplicatedMergeTree('/t/{database}/{table}', '{replica}')", true, 0},
		"another path":         {table + "ReplicatedMergeTree('/t/shop/u', '{replica}')", table + "ReplicatedMergeTree('/t/{database}/{table}', '{replica}')", false, 0},
		"not replicated":       {table + "ReplicatedMergeTree(" + defaults + ")", table + "MergeTree", false, 0},
		"Cloud":                {table + "SharedSummingMergeTree(" + defaults + ")", table + "SummingMergeTree", true, 0},
		"another Cloud engine": {table + "SharedSummingMergeTree(" + defaults + ")", table + "MergeTree", false, 0},
		"Cloud's database":     {"CREATE DATABASE shop ENGINE = Replicated('/d', '{shard}', '{replica}')", "CREATE DATABASE shop", true, 0},
		"its granularity":      {table + "MergeTree SETTINGS index_granularity = 4096", table + "MergeTree", true, 0},
		"another granularity":  {table + "MergeTree SETTINGS index_granularity = 8", table + "MergeTree", false, 0},
		"the default definer":  {view + "DEFINER = deploy SQL SECURITY DEFINER AS SELECT 1", view + "AS SELECT 1", true, 0},
		"the current user":     {view + "DEFINER = deploy SQL SECURITY DEFINER AS SELECT 1", view + "DEFINER = CURRENT_USER AS SELECT 1", true, 0},
		"another definer":      {view + "DEFINER = deploy SQL SECURITY DEFINER AS SELECT 1", view + "DEFINER = bob AS SELECT 1", false, 0},
		"no security":          {view + "SQL SECURITY NONE AS SELECT 1", view + "AS SELECT 1", false, 0},
		"a hidden key":         {table + "S3Queue('http://s3.invalid/*', 'id', '[HIDDEN]', 'CSV')", table + "S3Queue('http://s3.invalid/*', 'id', 'key', CSV)", true, 1},
		"a hidden password":    {table + "RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:[HIDDEN]@a.invalid'", table + "RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:p@a.invalid'", true, 1},
		"another host":         {table + "RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:[HIDDEN]@a.invalid'", table + "RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:p@b.invalid'", false, 0},
		"a secret too many":    {table + "NATS SETTINGS nats_token = '[HIDDEN]'", table + "NATS", false, 0},
		"a quoted name":        {view + "AS SELECT 'a' FROM shop.q", view + "AS SELECT a FROM q", false, 0},
		"another database":     {view + "AS SELECT a FROM other.q", view + "AS SELECT a FROM q", false, 0},
	} {
		declared := *ddl.Parse(c.declared, "shop").Object
		a := alignment{matcher: matcher{name: declared.Name, database: "shop"}, shown: *ddl.Parse(c.shown, "").Object, declared: declared, formatted: declared}
		a.catalog = &catalog{granularity: "4096"}
		if a.run(); (a.shown.SQL() == declared.SQL()) != c.same || len(a.gaps) != c.gaps {
			t.Errorf("%s: the server's object became\n%s\nwith the gaps %v", name, a.shown.SQL(), a.gaps)
		}
	}
}

func TestBindKeepsAValueInsideItsString(t *testing.T) {
	declared := []source.Statement{{SQL: "SELECT '${A}-${B}', '${C}'", Variables: []source.Substitution{
		{Name: "A", Template: "${A}", Pos: 8, End: 12, Unset: true},
		{Name: "B", Template: "${B}", Pos: 13, End: 17, Unset: true},
		{Name: "C", Template: "${C}", Pos: 21, End: 25, Unset: true},
	}}}
	bound := bind(declared, func(name string) (string, bool) { return `'; \`, name != "C" })[0]
	if want := `SELECT '\'; \\-\'; \\', '${C}'`; bound.SQL != want {
		t.Errorf("got %s, want %s", bound.SQL, want)
	}
	if open := openVariables(bound); len(open) != 1 || bound.SQL[open[0].Pos:open[0].End] != "${C}" || len(openVariables(declared[0])) != 3 {
		t.Errorf("open variables: %+v, and before: %+v", open, declared[0].Variables)
	}
}
