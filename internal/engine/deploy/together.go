package deploy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Each ALTER checks and writes its whole table again, so many in a row cost the square of their number. Those that only
// add to a table are therefore sent as one. It does all of them or none, and its refusal is never reported: they are
// then run one by one.

// ExecTogether looks at the first n statements, at least one. If they may be one ALTER, it runs that with the
// strict checks. Unless ran is set, nothing has changed, and the caller is to run each of the n.
func (d *Deployment) ExecTogether(ctx context.Context, statements []source.Statement) (n int, ran bool, err error) {
	if n = joinable(statements); n < 2 {
		return 1, false, nil
	}
	var start string
	actions := make([]string, n)
	for i, s := range statements[:n] {
		p := d.Prepare(s)
		if p.SyntaxOnly || p.Then != "" {
			return n, false, nil
		}
		if err := d.ready(ctx, p, Strict); err != nil {
			return n, false, refusal.Ignore(err)
		}
		body := ddl.Parse(p.Run, s.Database).Body
		start, actions[i] = p.Run[:body[0].Pos], body.String()
	}
	session, err := d.Session(ctx, statements[0], Strict)
	if err == nil {
		err = session.Exec(ctx, d.Server, start+strings.Join(actions, ", "))
	}
	if err != nil {
		return n, false, refusal.Ignore(err)
	}
	for _, s := range statements[:n] {
		d.Done(d.Prepare(s), "")
	}
	return n, true, nil
}

// joinable counts the statements at the start of a list that the server takes together only if it takes each in turn.
func joinable(statements []source.Statement) int {
	var table ddl.Name
	// used has the names that earlier statements read, and added those that they add.
	used, added := map[string]bool{}, map[string]bool{}
	for i, s := range statements {
		if first, _ := lex.After(s.SQL, 0); !first.Is("ALTER") {
			return i
		}
		st := step.Of(s)
		if i == 0 {
			table = st.Object
		}
		sameSession := s.Database == statements[0].Database && slices.Equal(s.Settings, statements[0].Settings)
		if !sameSession || st.Object != table || len(st.Effects) == 0 || st.Stmt.Body.Find("SETTINGS") >= 0 {
			return i
		}
		for _, e := range st.Effects {
			// In one ALTER an expression may read a column that comes after it, and a guard sees only the old columns.
			name := cmp.Or(e.Element.Name, e.Column)
			if !onlyAdds(e) || e.Action.Adds() && (used[rootOf(name)] || added[name]) {
				return i
			}
			added[name] = added[name] || e.Action.Adds()
			for _, token := range lex.Code(e.Definition.Default + " " + e.Element.Definition) {
				used[rootOf(token.Value())] = true
			}
		}
	}
	return len(statements)
}

// onlyAdds reports whether an effect adds a plain column, an index or a comment.
func onlyAdds(e step.Effect) bool {
	isPlainColumn := e.Action == step.AddColumn && e.Definition.Type != "" && e.TTL == ""
	return isPlainColumn || e.Action == step.AddIndex || e.Action.Comments() && !e.Guarded
}

// rootOf is the Nested column that a name is a member of, or else the name.
func rootOf(name string) string {
	root, _, _ := strings.Cut(name, ".")
	return root
}
