package record

import (
	"fmt"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// emptyDDLQueue stands in for a table that needs Keeper. Nothing waits there, since ON CLUSTER is taken out of each statement.
const emptyDDLQueue = "(SELECT * FROM null('entry String, entry_version Nullable(UInt8), " +
	"initiator_host Nullable(String), initiator_port Nullable(UInt16), cluster String, query String, " +
	"settings Map(String, String), query_create_time DateTime, host Nullable(String), port Nullable(UInt16), " +
	"status Nullable(String), exception_code Nullable(UInt16), exception_text Nullable(String), " +
	"query_finish_time Nullable(DateTime), query_duration_ms Nullable(UInt64)'))"

// withTopology answers a question about clusters as if each one that it names were the sandbox, at the
// address that the command was given. Some tools connect to every node that they find there.
func (a address) withTopology(sql string) string {
	tokens := lex.Code(sql)
	clusters := []string{lex.Quote(sandbox.Cluster)}
	for i := range tokens {
		if tokens.HasAt(i, "cluster", "=") && tokens.At(i+2).Kind == lex.String && tokens[i+2].Value() != sandbox.Cluster {
			clusters = append(clusters, tokens[i+2].Text)
		}
	}
	standIns := map[string]string{
		"distributed_ddl_queue": emptyDDLQueue,
		"clusters": fmt.Sprintf(
			"(SELECT * REPLACE (arrayJoin(arrayDistinct([%s])) AS cluster, toUInt16(%d) AS port) FROM system.clusters)",
			strings.Join(clusters, ", "), a.nativePort),
	}
	var edits []lex.Edit
	for i, token := range tokens {
		name, size := ddl.NameAt(tokens, i+1, "")
		if standIn := standIns[name.Object]; standIn != "" && name.Database == "system" && token.Is("FROM", "JOIN") {
			edits = append(edits, tokens[i+1:i+1+size].Replace(standIn))
		}
	}
	return lex.Apply(sql, edits)
}
