// Package adapt is the one place where declared statements are changed to suit the sandbox.
// It keeps a ledger of what it changed in each object, so that the model can show what was declared.
package adapt

import (
	"slices"
	"sync"
	"time"

	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Mode says what becomes of stream tables.
type Mode int

// The modes.
const (
	// Idle tables are checked by the server, and then left asleep.
	Idle Mode = iota
	// AsNull tables are Null tables, so that rows can be pushed through their views with INSERT.
	AsNull
	// Flowing tables consume from the sandbox's broker, bucket or folders.
	Flowing
	// AsDeclared tables consume too. A Kafka table keeps its topics, its group and its pace.
	AsDeclared
)

// Target is what the adapter needs to know of the sandbox.
type Target struct {
	// Engines, DatabaseEngines and TableFunctions are the ones that the server has.
	Engines, DatabaseEngines, TableFunctions []string
	// Alterable collects what the server says of the object queues' settings.
	Alterable *stream.Alterable
	// CanReschedule says that the server knows kafka_consumer_reschedule_ms.
	CanReschedule bool
	// HasDeadLetters says that it knows the error mode dead_letter_queue.
	HasDeadLetters bool
	HasCapnProto   bool
	// ChecksCollections says that the requested version refuses to drop a named collection that a table uses.
	ChecksCollections bool
	// The addresses are as the server sees them. Bucket is empty where S3Queue cannot run.
	Cluster, Broker, Registry, Bucket, UserFiles string
	// Password lets a dictionary read a table of the sandbox.
	Password string
}

// Options says how to adapt one run's statements.
type Options struct {
	Mode Mode
	// Run keeps this run's groups, folders and Keeper paths apart from those of others.
	Run string
	// Clock, if set, is what now() and today() give.
	Clock time.Time
	// Mentioned says whether any view reads a virtual column. If nil, stand-ins get them all.
	Mentioned func(column string) bool
	// Lane, if set, separates tables that share a group's name and no position.
	Lane func(*stream.Table) string
	// Consumers is how many tables will consume at once. Each idle cycle costs processor time, so more take longer cycles.
	Consumers int
	// Stock leaves consumers at ClickHouse's own pace. The benchmark compares with it.
	Stock bool
	// AsItself, if set, picks the FileLog and S3Queue tables that flow from real files, and not from a topic.
	AsItself func(*stream.Table) bool
	// KeepBrokers leaves an AsDeclared table's brokers in its definition. The server's configuration overrides them.
	KeepBrokers bool
	// OneByOne, if set, picks the tables that must take one message in each block.
	OneByOne func(*stream.Table) bool
}

// Adapter adapts the statements of one run. It is safe for concurrent use.
type Adapter struct {
	target Target
	opts   Options

	mu       sync.Mutex
	side     *source.Side
	records  timeline.Names[*record]
	made     int
	released []Release
}

// New starts with an empty server, whose configuration is the side's.
func New(target Target, side *source.Side, opts Options) *Adapter {
	return &Adapter{target: target, opts: opts, side: side, records: timeline.Names[*record]{}}
}

// Prepared is a statement made ready for the sandbox.
type Prepared struct {
	ddl.Statement
	Source source.Statement
	// Run is the SQL to send. With SyntaxOnly, the server is to parse it and no more.
	Run        string
	SyntaxOnly bool
	// Refusal is the error that a real server would give, where the sandbox's stand-in would give none.
	Refusal string
	// Then is run after the statement.
	Then string
	// Consumer is set when the statement creates a table that will consume.
	Consumer *Consumer

	edits  []lex.Edit
	record *record
}

// Sentinel is a setting that no server knows.
const Sentinel = "chgate_end_of_settings"

// Prepare adapts a statement. Call Done once the server has accepted it.
func (a *Adapter) Prepare(s source.Statement) *Prepared {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := &Prepared{Statement: ddl.Parse(s.SQL, s.Database), Source: s}
	switch {
	case p.Verb == ddl.Create:
		a.create(p)
	case p.Verb == ddl.Drop && p.Kind == ddl.NamedCollection:
		p.SyntaxOnly = true
		a.dropCollection(p)
	case !a.runs(p):
		p.SyntaxOnly = true
	case p.Verb == ddl.Alter:
		a.alter(p)
	}
	p.remove(p.OnCluster)
	// A misspelled clause is not adapted, and the server's error would quote it.
	for _, c := range p.Clauses {
		if c.Keyword != ddl.ColumnList && c.Keyword != "COMMENT" && c.Keyword != ddl.AsQuery {
			p.edits = append(p.edits, secret.Edits(secret.Find(c.Tokens), "x")...)
		}
	}
	if !p.SyntaxOnly {
		a.seal(p)
	}
	if p.SyntaxOnly {
		p.Then, p.Consumer = "", nil
		p.Run = p.withoutSecrets()
	}
	return p
}

// withoutSecrets is the statement as declared, for the server to parse. Its error could quote any part, cut anywhere.
// A value without quotes stays, since it may be the syntax error.
func (p *Prepared) withoutSecrets() string {
	isBare := func(found secret.Private) bool { return found.Token.Kind != lex.String && found.Credential == nil }
	return secret.HideFound(p.SQL, slices.DeleteFunc(secret.FindPrivate(p.Tokens), isBare))
}

// seal makes the SQL to send. It checks the adapted text anew, so that a clause which was
// misread, or copied from the declaration, cannot take anything past the sandbox's lists.
func (a *Adapter) seal(p *Prepared) {
	adapted := ddl.Parse(lex.Apply(p.SQL, p.edits), p.Source.Database)
	edits, unrun := a.confine(adapted)
	if p.record != nil && slices.ContainsFunc(edits, func(e lex.Edit) bool { return inQuery(adapted, e) }) {
		p.record.keepQuery(p.Statement)
	}
	p.Run = lex.Apply(adapted.SQL, append(edits, freeze(adapted.Tokens, a.opts.Clock)...))
	if unrun != "" {
		unrun = "it reads " + unrun + "(), whose columns only that system knows"
	} else if unrun = a.outsideClause(adapted, p); unrun == "" {
		return
	}
	p.SyntaxOnly = true
	if query := queryOf(p.Statement); p.record != nil && (p.Verb == ddl.Create || len(query) > 0) {
		p.record.unrun, p.record.declared.Query = unrun, query.String()
	}
}

// runs reports whether a statement other than CREATE has any bearing on the schema or its rows.
func (a *Adapter) runs(p *Prepared) bool {
	changesTables := slices.Contains([]ddl.Verb{
		ddl.Alter, ddl.Drop, ddl.Detach, ddl.Attach, ddl.Rename, ddl.Exchange,
		ddl.Insert, ddl.Truncate, ddl.Delete, ddl.Update, ddl.Optimize,
	}, p.Verb)
	if p.Verb == ddl.Read {
		return step.Of(p.Source).Is(step.Check)
	}
	if !changesTables || p.Kind == ddl.Access || p.Kind == ddl.NamedCollection {
		return false
	}
	r := a.records[p.Name()]
	if p.Verb == ddl.Optimize && !a.opts.Clock.IsZero() && p.Body.Find("DEDUPLICATE") < 0 {
		// It only brings forward the merges that the rehearsal has stopped.
		return false
	}
	if p.Verb == ddl.Insert {
		// An insert into a stream table publishes, and one from a file reads the machine.
		takesRows := r == nil || r.unrun == "" && !r.isStream()
		return len(p.Names) > 0 && takesRows && p.Body.Find("FROM", "INFILE") < 0
	}
	return r == nil || r.unrun == ""
}

func inQuery(s ddl.Statement, e lex.Edit) bool {
	query := queryOf(s)
	return len(query) > 0 && e.Pos >= query[0].Pos
}

// queryOf is the query of a CREATE VIEW or of a MODIFY QUERY.
func queryOf(s ddl.Statement) lex.Tokens {
	if i := s.Body.Find("MODIFY", "QUERY"); s.Verb == ddl.Alter && i >= 0 {
		return s.Body.From(i + 2)
	}
	if s.Kind == ddl.Function {
		return s.Body.From(1)
	}
	return ddl.Unwrap(s.Clause(ddl.AsQuery).Body)
}

func (p *Prepared) replace(tokens lex.Tokens, text string) {
	if len(tokens) > 0 {
		p.edits = append(p.edits, tokens.Replace(text))
	}
}

func (p *Prepared) remove(tokens lex.Tokens) { p.replace(tokens, "") }

func (p *Prepared) insertBefore(token lex.Token, text string) {
	p.edits = append(p.edits, lex.Edit{Pos: token.Pos, End: token.Pos, Text: text})
}

// removeClauses removes every clause with one of these keywords.
func (p *Prepared) removeClauses(keywords ...string) {
	for _, c := range p.Clauses {
		if slices.Contains(keywords, c.Keyword) {
			p.remove(c.Tokens)
		}
	}
}

// setEngine replaces the engine and its arguments. What follows them by mistake stays, for the server to refuse.
func (p *Prepared) setEngine(text string) {
	tokens := p.Clause("ENGINE").Tokens
	end := 2
	if tokens.At(1).Is("=") {
		end++
	}
	if tokens.At(end).Is("(") {
		end = tokens.Close(end) + 1
	}
	// With a bracket left open, the clause is the rest of the statement, and the server is to see that.
	if end > len(tokens) {
		text += "("
	}
	p.replace(tokens[:min(end, len(tokens))], "ENGINE = "+text)
}
