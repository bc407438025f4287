package deploy

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Deployment is what one run has put on the server.
type Deployment struct {
	*adapt.Adapter
	Server *Host
	// Run names this run's groups and folders.
	Run string
	// Filled says that Clone has inserted rows.
	Filled bool
	// BeforeConsumer, if set, is called before a table that will consume is created.
	BeforeConsumer func(context.Context, adapt.Consumer) error
	// AfterWipe, if set, is called once the run's objects are gone.
	AfterWipe func(context.Context) error

	// outside are the objects that something else creates.
	outside []ddl.Name

	mu sync.Mutex
	// logs are the server's log tables that have been stood in for.
	logs []ddl.Name
	// settings are the names that the server lists, once a statement has needed them.
	settings []string
	// dictionariesAtDetach has, for each detached table, the definitions of the dictionaries at that time.
	dictionariesAtDetach map[ddl.Name][]string

	// deduplicating is held while an INSERT runs with deduplication.
	deduplicating sync.Mutex
}

// Deploy takes away what the last run left, and starts another on a server that is configured as the side says.
func (s *Host) Deploy(ctx context.Context, side *source.Side, opts adapt.Options) (*Deployment, error) {
	if s.held != nil {
		if err := s.held.wipe(ctx); err != nil {
			return nil, fmt.Errorf("empty the sandbox: %w", err)
		}
	}
	opts.Run = fmt.Sprintf("run%d", s.runs.Add(1))
	d := &Deployment{Adapter: adapt.New(s.Target, side, opts), Server: s, Run: opts.Run, outside: side.Outside}
	d.dictionariesAtDetach = map[ddl.Name][]string{}
	s.held = d
	return d, d.writeFormatSchemas(ctx, side)
}

// Begin ends the base, and gives the server the head's configuration.
func (d *Deployment) Begin(ctx context.Context, head *source.Side) error {
	d.Adapter.Begin(head)
	return d.writeFormatSchemas(ctx, head)
}

func (d *Deployment) writeFormatSchemas(ctx context.Context, side *source.Side) error {
	for _, file := range side.FormatSchemas {
		if err := d.Server.WriteFormatSchema(ctx, file.Name, []byte(file.Text)); err != nil {
			return err
		}
	}
	if len(side.FormatSchemas) == 0 {
		return nil
	}
	return d.Server.Conn.Exec(ctx, "SYSTEM DROP FORMAT SCHEMA CACHE")
}

// Exec adapts and runs one statement. The error is a *refusal.Refusal if the server refuses it.
func (d *Deployment) Exec(ctx context.Context, s source.Statement, checks Checks) error {
	return d.run(ctx, s, manner{checks: checks})
}

// manner is how a statement is run.
type manner struct {
	checks Checks
	// settings are added to its session.
	settings ddl.Settings
	// existed marks the CREATE of an object that a server has held, and need not take again.
	existed bool
}

func (d *Deployment) run(ctx context.Context, s source.Statement, how manner) error {
	err := d.exec(ctx, s, how)
	if _, refused := refusal.Of(err); err == nil || refused || ctx.Err() != nil {
		return err
	}
	if s.File == "" {
		return fmt.Errorf("run the statement on %s: %w", ddl.Parse(s.SQL, s.Database).Name(), err)
	}
	return fmt.Errorf("run the statement at %s:%d: %w", s.File, s.Line, err)
}

func (d *Deployment) exec(ctx context.Context, s source.Statement, how manner) error {
	p, checks := d.Prepare(s), how.checks
	if err := d.ready(ctx, p, checks); err != nil {
		return err
	}
	var stored string
	if p.Verb == ddl.Detach {
		var err error
		stored, err = d.definition(ctx, p.Name())
		if err := errors.Join(err, d.noteDictionaries(ctx, p.Name())); err != nil {
			return err
		}
	}
	sql := p.Run
	if p.SyntaxOnly {
		sql = "SELECT formatQuery(" + lex.Quote(sql) + ")"
	}
	send := func(checks Checks) error {
		session, err := d.Session(ctx, s, checks)
		if err != nil {
			return err
		}
		session.Settings = append(session.Settings, how.settings...)
		return session.Exec(ctx, d.Server, sql)
	}
	// Turning the checks off costs as much as a CREATE, so it is done only for one that needs it.
	first := checks
	if p.Verb == ddl.Create || p.Verb == ddl.Drop {
		first = Strict
	}
	err := send(first)
	if _, refused := refusal.Of(err); refused && first != checks {
		err = send(Lenient)
	}
	if _, refused := refusal.Of(err); refused && checks == Lenient && d.Server.canOnlyAttach(p, how) {
		sql = asAttach(p.Run, s.Database)
		err = send(Lenient)
	}
	if verdict, ok := refusal.Of(err); ok && verdict.Code != refusal.Syntax {
		if lacked := d.lackedOutside(p.Statement, s.Database, verdict); len(lacked) > 0 && p.Verb == ddl.Create {
			d.GiveUp(p, "it needs "+lacked[0].String()+", which no file creates", lacked...)
			return nil
		}
		if missing := d.unrunMention(p); missing != "" {
			d.GiveUp(p, "it reads "+missing+", which the sandbox cannot hold")
			return nil
		}
	}
	if err != nil {
		return err
	}
	d.Done(p, stored)
	if p.Then != "" {
		return d.Server.Conn.Exec(ctx, p.Then)
	}
	return nil
}

// ready makes what a statement takes for granted, and refuses what only production would.
func (d *Deployment) ready(ctx context.Context, p *adapt.Prepared, checks Checks) error {
	if checks == Strict && d.Mode() == adapt.Idle {
		if err := d.vet(ctx, p); err != nil {
			return err
		}
	}
	if p.Refusal != "" {
		return &refusal.Refusal{Code: refusal.BadArguments, Message: p.Refusal, Inferred: true}
	}
	databases := []string{p.Source.Database}
	if (p.Verb == ddl.Create || p.Verb == ddl.Rename) && p.Kind != ddl.Database {
		databases = append(databases, p.Names[len(p.Names)-1].Database)
	}
	for _, database := range databases {
		name := ddl.Name{Database: database}
		if known, _ := d.Has(name); known || database == "" || p.Kind == ddl.Database {
			continue
		}
		if err := d.Server.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+name.SQL()); err != nil {
			return err
		}
		d.Imply(name)
	}
	if err := d.standInForLogs(ctx, p); err != nil || p.Consumer == nil {
		return err
	}
	if p.Consumer.Transport == adapt.Folder {
		if err := d.Server.MakeUserDir(ctx, path.Join(d.Run, p.Consumer.Channels[0])); err != nil {
			return err
		}
	}
	if d.BeforeConsumer != nil {
		return d.BeforeConsumer(ctx, *p.Consumer)
	}
	return nil
}

// unrunMention names an object that the statement refers to and the sandbox could not hold.
func (d *Deployment) unrunMention(p *adapt.Prepared) (missing string) {
	ddl.Candidates(p.Body, []string{p.Source.Database, p.Name().Database}, func(name ddl.Name) {
		if _, unrun := d.Has(name); unrun {
			missing = name.String()
		}
	})
	return missing
}

// Schema reads the model back.
func (d *Deployment) Schema(ctx context.Context) (*schema.Schema, error) {
	query := storedTables
	// Listing the functions is slow.
	if slices.ContainsFunc(d.Holdings(), func(held adapt.Held) bool { return held.Kind == ddl.Function }) {
		query += " UNION ALL SELECT ['', create_query] FROM system.functions WHERE origin = 'SQLUserDefined'"
	}
	held, err := d.stored(ctx, query)
	if err != nil {
		return nil, err
	}
	return d.Server.withViews(ctx, d.Restore(held), held)
}

// permanentDatabases are the server's own. They are emptied, and not dropped.
var permanentDatabases = []string{"default", "system", "information_schema", "INFORMATION_SCHEMA"}

// dropAtOnce lets a DROP go ahead whatever depends on the table, and not wait for its files to go.
var dropAtOnce = clickhouse.Settings{
	"check_table_dependencies": 0, "check_referential_table_dependencies": 0,
	"database_atomic_wait_for_drop_and_detach_synchronously": 0,
}

// wipe leaves the server empty.
func (d *Deployment) wipe(ctx context.Context) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(dropAtOnce))
	// A consumer takes a tenth of a second to stop, so they all stop at once.
	var consumers errgroup.Group
	for _, c := range d.Consumers() {
		consumers.Go(func() error { return d.Server.Conn.Exec(ctx, "DROP TABLE IF EXISTS "+c.Name.SQL()+" SYNC") })
	}
	err := consumers.Wait()
	run := func(verb string, name ddl.Name) {
		err = errors.Join(err, d.Server.Conn.Exec(ctx, verb+" "+name.SQL()))
	}
	for _, held := range d.Holdings() {
		switch permanent := slices.Contains(permanentDatabases, held.Name.Database); {
		case held.Kind == ddl.Function:
			run("DROP FUNCTION IF EXISTS", held.Name)
		case held.Kind == ddl.Database && !permanent:
			run("DROP DATABASE IF EXISTS", held.Name)
		case held.Kind == ddl.Dictionary && permanent && !held.Detached:
			run("DROP DICTIONARY IF EXISTS", held.Name)
		case held.Kind != ddl.Database && permanent && held.Detached:
			err = errors.Join(err, d.dropDetached(ctx, held.Name))
		case held.Kind != ddl.Database && permanent:
			run("DROP TABLE IF EXISTS", held.Name)
		}
	}
	for _, log := range d.logs {
		run("DROP TABLE IF EXISTS", log)
	}
	if err != nil || d.AfterWipe == nil {
		return err
	}
	return d.AfterWipe(ctx)
}
