package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/deploy"
	"chgate/internal/engine/front"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/appquery"
	"chgate/internal/project/source"
	"chgate/internal/project/tree"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// recorder is the server that the command talks to. It runs each statement in the sandbox, adapted, and notes it.
type recorder struct {
	address
	deployment *deploy.Deployment
	// server takes SQL as it is.
	server   front.Backend
	hasSeeds bool

	// mu is held for one statement at a time, so that the list has the order in which they ran.
	mu   sync.Mutex
	sent []*sent
	// temporary are the tables that stand in for temporary ones.
	temporary []ddl.Name
	// fault is the first write that failed for the sandbox's sake. A command that carries on has not been recorded whole.
	fault error
}

// answer is a front.Backend.
func (r *recorder) answer(ctx context.Context, q front.Query) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(q.SQL) > tree.MaxFileSize {
		r.fault = cmp.Or(r.fault,
			fmt.Errorf("the command sent a statement larger than the limit of %d MiB", tree.MaxFileSize>>20))
		return nil, front.TooLarge(tree.MaxFileSize)
	}
	sql := q.SQL
	insert, hasData := q.Insert(q.Code())
	if hasData = hasData && !strings.EqualFold(insert.Format(), "Values"); hasData {
		sql = sql[:insert.Head[len(insert.Head)-1].End()]
	}
	if _, err := lex.Scan(sql); err != nil {
		return nil, front.Exception(refusal.Syntax, "SYNTAX_ERROR", "Syntax error: "+err.Error())
	}
	st, hasCode := newSent(sql, q)
	if !hasCode {
		return nil, front.Exception(refusal.Syntax, "SYNTAX_ERROR", "Empty query")
	}
	st.asQuery = r.conceal(appquery.Bind(st.Source.SQL, q.Settings, appquery.OnlyNames), st.Object)
	switch {
	case st.isRead:
		return r.read(ctx, st, q)
	case st.Stmt.Tokens.At(0).Is("SET", "USE", "BEGIN", "COMMIT", "ROLLBACK") || st.Stmt.Tokens.HasAt(0, "KILL", "QUERY"):
		return nil, worded(r.checkSession(ctx, st))
	}
	st.rewrite(appquery.Bind(st.Source.SQL, q.Settings, appquery.Readable))
	st.rewrite(r.conceal(st.Source.SQL, st.Object))
	var err error
	if hasData {
		err = r.insert(ctx, st, insert)
	} else {
		err = r.write(ctx, st)
	}
	if _, refused := refusal.Of(err); err != nil && !refused {
		if ctx.Err() != nil {
			err = fmt.Errorf("the command left while its statement on %s was running", st.Object)
		}
		r.fault = cmp.Or(r.fault, err)
	}
	return nil, worded(err)
}

// worded is an error as the server would give it.
func worded(err error) error {
	exceptionOf := func(code int32, message string) error {
		return fmt.Errorf("Code: %d. DB::Exception: %s", code, message) //nolint:staticcheck // clients parse this spelling
	}
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok {
		return exceptionOf(refused.Code, refused.Raw)
	}
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return exceptionOf(exception.Code, exception.Message)
	}
	return err
}

// checkSession refuses a SET or a USE that the server would. The front keeps what they set.
func (r *recorder) checkSession(ctx context.Context, st *sent) error {
	tokens := st.Stmt.Tokens
	switch {
	case tokens.At(0).Is("USE"):
		return r.deployment.Server.Exec(ctx, "USE "+lex.Ident(tokens[len(tokens)-1].Value()))
	case tokens.At(0).Is("SET") && tokens.At(2).Is("="):
		_, err := r.deployment.Session(ctx, source.Statement{Settings: []string{tokens.From(1).String()}}, deploy.Strict)
		return err
	}
	return nil
}

func (r *recorder) read(ctx context.Context, st *sent, q front.Query) ([]byte, error) {
	// The server could fill the parameters itself, but then the adapter would not see their values.
	st.rewrite(appquery.Bind(st.Source.SQL, q.Settings, appquery.Typed))
	r.sent, st.refused = append(r.sent, st), true
	// Unlike the file, the answer does depend on the settings for its format.
	statement := st.Source
	statement.Settings = []string{q.Settings.String()}
	session, err := r.deployment.Session(ctx, statement, deploy.Strict)
	if err != nil {
		return nil, worded(err)
	}
	sql, unrun := r.deployment.Query(statement)
	if unrun != "" {
		return nil, front.Unsupported("this query: " + unrun)
	}
	result, err := r.server(ctx, front.Query{
		SQL: r.withTopology(sql), Database: q.Database, Settings: session.Settings, Format: q.Format, Revision: q.Revision,
	})
	st.refused = err != nil
	return result, err
}

// write runs any statement that is no read and has no data after a FORMAT.
func (r *recorder) write(ctx context.Context, st *sent) error {
	tokens := st.Stmt.Tokens
	if format := len(tokens) - 2; st.Stmt.Verb != ddl.Insert && tokens.At(format).Is("FORMAT") && isFormat(tokens[format+1]) {
		// Some clients ask for a format whatever the statement.
		st.rewrite(st.Source.SQL[:tokens.At(format-1).End()])
	}
	isTemporary := withoutTemporary(st)
	before, err := r.definitions(ctx, st)
	if err != nil {
		return err
	}
	if err := r.execDespiteSeeds(ctx, st); err != nil {
		return err
	}
	after, err := r.definitions(ctx, st)
	r.sent, st.redefines = append(r.sent, st), !slices.Equal(before, after)
	if isTemporary {
		r.temporary = append(r.temporary, st.Object)
	}
	return err
}

func isFormat(name lex.Token) bool { return name.Kind == lex.Word && ddl.IsFormat(name.Text) }

// withoutTemporary makes an ordinary table of a temporary one, since a check has no session that lasts.
// It reports whether the statement creates one.
func withoutTemporary(st *sent) (creates bool) {
	tokens := st.Stmt.Tokens
	at := tokens.Find("TEMPORARY", "TABLE")
	if at < 0 || at > 3 {
		return false
	}
	edits := []lex.Edit{tokens[at : at+2].Replace("TABLE")}
	if creates = st.Stmt.Verb == ddl.Create; creates && tokens.Find("ENGINE") < 0 {
		end := len(st.Source.SQL)
		if as := tokens.Find("AS"); as > 0 && st.Stmt.Like == (ddl.Name{}) {
			end = tokens[as-1].End()
		}
		edits = append(edits, lex.Edit{Pos: end, End: end, Text: " ENGINE = Memory"})
	}
	st.rewrite(lex.Apply(st.Source.SQL, edits))
	return creates
}

// finish ends the command's sessions, and gives the recorder's fault.
func (r *recorder) finish(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, table := range sortedNames(r.temporary) {
		if known, _ := r.deployment.Has(table); known {
			drop, _ := newSent("DROP TABLE "+table.SQL(), front.Query{Database: r.database})
			r.fault = cmp.Or(r.fault, r.write(ctx, drop))
		}
	}
	return r.fault
}

// definitions are those of the objects that a statement could redefine.
func (r *recorder) definitions(ctx context.Context, st *sent) ([]string, error) {
	if !mayRedefine(st) {
		return nil, nil
	}
	var model *schema.Schema
	var err error
	if st.Stmt.Kind == ddl.Function {
		model, err = r.deployment.Schema(ctx)
	} else {
		model, err = r.deployment.Tables(ctx, st.Objects()...)
	}
	if err != nil {
		return nil, err
	}
	return definitionsIn(model, st.Objects()), nil
}

// isOnHeldObject leaves out rights and named collections. The sandbox only parses those, and so cannot tell what they do.
func (st *sent) isOnHeldObject() bool {
	return len(st.Objects()) > 0 && st.Stmt.Kind != ddl.Access && st.Stmt.Kind != ddl.NamedCollection
}

func mayRedefine(st *sent) bool {
	return st.isOnHeldObject() && slices.ContainsFunc(st.Effects, func(e step.Effect) bool {
		return e.Kind != step.Maintains && !slices.Contains(step.RowKinds, e.Kind)
	})
}

// definitionsIn has an empty text for a name that the model lacks.
func definitionsIn(model *schema.Schema, names []ddl.Name) []string {
	definitions := make([]string, len(names))
	for i, name := range names {
		if o := model.Get(name); o != nil && o.Kind != ddl.Access && o.Kind != ddl.NamedCollection {
			definitions[i] = fmt.Sprint(o.SQL(), o.Detached)
		}
	}
	return definitions
}

// aboutTheStatement are the codes of refusals that no stored row can cause.
var aboutTheStatement = []int32{
	refusal.Syntax, refusal.UnknownTable, refusal.TableExists, refusal.NoSuchColumn, refusal.UnknownSetting, unknownIdentifier,
}

const unknownIdentifier = 47

// execDespiteSeeds lets no made-up row stop the command. Whether real ones could is for the check to say.
func (r *recorder) execDespiteSeeds(ctx context.Context, st *sent) error {
	d := r.deployment
	err := d.Exec(ctx, st.Source, deploy.Strict)
	refused, isRefusal := refusal.Of(err)
	if !isRefusal || !r.hasSeeds {
		return err
	}
	switch copies := st.With(step.Copies); {
	case refused.IsMutation():
		// The statement has taken effect, and only its rewrite of the rows is stuck.
		return cmp.Or(d.Server.Exec(ctx, "KILL MUTATION WHERE 1"), r.empty(ctx, st.Objects()))
	case len(copies) > 0 && !slices.Contains(aboutTheStatement, refused.Code):
		return cmp.Or(r.empty(ctx, copies[0].Sources), d.Exec(ctx, st.Source, deploy.Strict))
	}
	return err
}

// empty passes over the names that are no tables.
func (r *recorder) empty(ctx context.Context, names []ddl.Name) error {
	for _, name := range names {
		if known, _ := r.deployment.Has(name); known {
			if err := refusal.Ignore(r.deployment.Server.Exec(ctx, "TRUNCATE TABLE "+name.SQL())); err != nil {
				return err
			}
		}
	}
	return nil
}
