package adapt

import (
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Query adapts a statement that an application sends, which reads or writes rows. It is confined like
// any other, and leaves no mark in the ledger. If unrun is not empty, it says why there is no SQL to send.
func (a *Adapter) Query(s source.Statement) (sql, unrun string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	parsed := ddl.Parse(s.SQL, s.Database)
	if parsed.Tokens.Find("FROM", "INFILE") >= 0 || parsed.Tokens.Find("INTO", "OUTFILE") >= 0 {
		return "", "it names a file on the client's machine"
	}
	edits, function := a.confine(parsed)
	if function != "" {
		return "", "it uses " + function + "(), whose columns only that system knows"
	}
	ddl.Candidates(parsed.Tokens, []string{s.Database}, func(name ddl.Name) {
		if r := a.records[name]; r != nil && r.unrun != "" {
			unrun = "it reads " + name.String() + ", which the sandbox cannot hold"
		}
	})
	if unrun != "" {
		return "", unrun
	}
	if len(parsed.OnCluster) > 0 {
		edits = append(edits, parsed.OnCluster.Replace(""))
	}
	edits = append(edits, fillerForSecrets(parsed.Tokens)...)
	return lex.Apply(s.SQL, append(edits, freeze(parsed.Tokens, a.opts.Clock)...)), ""
}
