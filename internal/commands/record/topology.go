package record

import (
	"fmt"
	"strings"

	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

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
	standIn := fmt.Sprintf("(SELECT * REPLACE (arrayJoin(arrayDistinct([%s])) AS cluster, toUInt16(%d) AS port) FROM system.clusters)",
		strings.Join(clusters, ", "), a.nativePort)
	var edits []lex.Edit
	for i, token := range tokens {
		if token.Is("FROM", "JOIN") && tokens.At(i+1).Value() == "system" && tokens.At(i+3).Value() == "clusters" {
			edits = append(edits, tokens[i+1:i+4].Replace(standIn))
		}
	}
	return lex.Apply(sql, edits)
}
