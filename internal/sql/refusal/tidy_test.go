package refusal

import (
	"strings"
	"testing"

	"chgate/sandbox"
)

func TestMessageRepeatsWhereTheServerDrawsAName(t *testing.T) {
	sb, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3"})
	if err != nil {
		t.Fatal(err)
	}
	defer sb.Close()
	for _, tc := range []struct{ sql, want string }{
		{"CREATE TABLE t (ip String, country String DEFAULT geo(ip)) ENGINE = Memory", "country_tmp_alter"},
		{"CREATE OR REPLACE TABLE t (id UInt8, CONSTRAINT small CHECK id < 1) ENGINE = Memory AS SELECT 1", "_tmp_replace"},
	} {
		var messages [2]string
		for i := range messages {
			refused, ok := Of(sb.Conn.Exec(t.Context(), tc.sql))
			if !ok {
				t.Fatalf("%s was not refused", tc.sql)
			}
			messages[i] = refused.Message
		}
		if messages[0] != messages[1] || !strings.Contains(messages[0], tc.want) {
			t.Errorf("want one message twice, with %s:\n%s\n%s", tc.want, messages[0], messages[1])
		}
	}
}
