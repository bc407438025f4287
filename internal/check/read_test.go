package check_test

import (
	"strings"
	"testing"

	"chgate/internal/check"
	"chgate/internal/project/source"
	"chgate/internal/testkit/scenariotest"
)

// The sandbox points these objects at its own ports and folders, which differ between two servers.
func TestSidesThatTwoServersBuildDifferOnlyInTheChange(t *testing.T) {
	const schema = `CREATE TABLE t (id UInt64, a String) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY id;
		CREATE TABLE everywhere AS t ENGINE = Distributed(main, default, t, id);
		CREATE TABLE queue (id UInt64) ENGINE = Kafka('kafka.invalid:9092', 'topic', 'group', 'AvroConfluent')
			SETTINGS format_avro_schema_registry_url = 'http://registry.invalid';
		CREATE TABLE twin AS queue;
		CREATE TABLE logs (line String) ENGINE = FileLog('logs/', 'LineAsString');
		CREATE TABLE cold (id UInt64) ENGINE = S3('https://bucket.invalid/cold.csv', 'CSV');
		CREATE DICTIONARY names (id UInt64, a String) PRIMARY KEY id
			SOURCE(CLICKHOUSE(HOST 'db.invalid' PORT 9000 TABLE 't')) LAYOUT(HASHED()) LIFETIME(0);
		CREATE VIEW recent AS SELECT id, now() AS at FROM cluster(main, default.t);
		CREATE TABLE changed (id UInt32) ENGINE = Memory`
	first, spare := scenariotest.Start(t).Host, scenariotest.Start(t).Host
	go spare.Assist(t.Context(), first)
	m, err := check.Read(t.Context(), first, &source.Change{Base: side(schema), Head: side(strings.Replace(schema, "UInt32", "UInt64", 1))})
	scenariotest.Must(t, err)
	if len(m.BaseFaults)+len(m.HeadFaults) > 0 {
		t.Fatalf("refused: %+v %+v", m.BaseFaults, m.HeadFaults)
	}
	if len(m.Changes) != 1 || m.Changes[0].Name() != named("changed") {
		t.Errorf("got %+v", m.Changes)
	}
}
