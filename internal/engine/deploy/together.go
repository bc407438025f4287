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

// InOrder runs statements, as one ALTER where it can. It leaves each of the others to alone, until that says not to go on.
func (d *Deployment) InOrder(ctx context.Context, statements []source.Statement, alone func(i int) (goOn bool, err error)) error {
	for from := 0; from < len(statements); {
		to := from + max(1, joinable(statements[from:]))
		ran, err := d.execTogether(ctx, statements[from:to])
		if err != nil {
			return err
		}
		for i := from; i < to && !ran; i++ {
			if goOn, err := alone(i); !goOn || err != nil {
				return err
			}
		}
		from = to
	}
	return nil
}

// execTogether runs two or more statements as one ALTER, with the strict checks. Unless ran is set, nothing has changed.
func (d *Deployment) execTogether(ctx context.Context, statements []source.Statement) (ran bool, err error) {
	if len(statements) < 2 {
		return false, nil
	}
	var start string
	actions := make([]string, len(statements))
	for i, s := range statements {
		p := d.Prepare(s)
		if p.SyntaxOnly || p.Then != "" {
			return false, nil
		}
		if err := d.ready(ctx, p, Strict); err != nil {
			return false, refusal.Ignore(err)
		}
		body := ddl.Parse(p.Run, s.Database).Body
		start, actions[i] = p.Run[:body[0].Pos], body.String()
	}
	session, err := d.Session(ctx, statements[0], Strict)
	if err == nil {
		err = session.Exec(ctx, d.Server, start+strings.Join(actions, ", "))
	}
	if err != nil {
		return false, refusal.Ignore(err)
	}
	for _, s := range statements {
		d.Done(d.Prepare(s), "")
	}
	return true, nil
}

// joinable counts the statements at the start of a list that the server takes together only if it takes each in turn.
func joinable(statements []source.Statement) int {
	if len(statements) == 1 {
		return 1 // most rounds have one step, which need not be parsed again
	}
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
			guardMissesIt := e.Guarded && e.Action.Comments() && (added[name] || added[rootOf(name)])
			if !onlyAdds(e) || e.Action.Adds() && (used[rootOf(name)] || added[name]) || guardMissesIt {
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
	return isPlainColumn || e.Action == step.AddIndex || e.Action.Comments()
}

// rootOf is the Nested column that a name is a member of, or else the name.
func rootOf(name string) string {
	root, _, _ := strings.Cut(name, ".")
	return root
}
