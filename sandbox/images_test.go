package sandbox

import (
	"cmp"
	"os"
	"strings"
	"testing"
)

// TestRealImages covers what the stand-ins cannot: Keeper, the cluster and the list of allowed hosts.
func TestRealImages(t *testing.T) {
	if os.Getenv("CHGATE_SANDBOX") != string(Containers) {
		t.Skip("pulls the real images: set CHGATE_SANDBOX=containers")
	}
	for version := range strings.FieldsSeq(cmp.Or(os.Getenv("CHGATE_TEST_VERSION"), "25.3 26.3")) {
		t.Run(version, func(t *testing.T) {
			b := start(t, Options{Kind: Containers, Version: version, KeepRows: true, ObjectStore: true})
			b.everyStream(b.Broker.Server)
			b.exec("CREATE TABLE r ON CLUSTER '{cluster}' (id UInt8) ENGINE = ReplicatedMergeTree('/r/{shard}', '{replica}') ORDER BY id",
				"INSERT INTO r VALUES (1)", "INSERT INTO r VALUES (1)")
			b.want("SELECT count() FROM r", "2")
			const unacceptableURL = 491
			if err := b.Conn.Exec(t.Context(), "SELECT * FROM s3('http://redpanda:9644/bucket/key', NOSIGN, CSV, 's String')"); code(err) != unacceptableURL {
				t.Errorf("got %v, want the host refused", err)
			}
		})
	}
}
