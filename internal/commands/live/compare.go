package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"chgate/internal/check"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// serverFile is the file of every statement that comes from the server.
const serverFile = "server"

// Options says how to compare a schema with a server.
type Options struct {
	check.Options
	// Version is the one to rehearse on. Empty means the server's own.
	Version string
	// Prune makes a drop of each object that the schema's databases hold and the schema does not mention.
	Prune       bool
	Environment Environment
}

// Comparison is a server and a schema, as the two sides of a change.
type Comparison struct {
	Change *source.Change
	Gaps   []Gap
	// Mask turns the values that the schema takes from the environment back into variables.
	Mask *secret.Mask

	server   *Server
	opts     Options
	declared *source.Deployment
	catalog  *catalog
	declarations
	// undeclared are in the schema's databases, and the schema does not mention them.
	undeclared []*definition
	// carried are on both sides as the server has them, since declared objects work with them.
	carried map[ddl.Name]bool
}

// Compare reads the server, and makes its schema the base of a change whose head is the declared one.
func (s *Server) Compare(ctx context.Context, declared *source.Deployment, opts Options) (*Comparison, error) {
	if err := RefuseHidden(declared.Statements); err != nil {
		return nil, err
	}
	opts.Progress("reading the server's schema")
	found, err := s.catalog(ctx)
	if err != nil {
		return nil, err
	}
	head := declared.Side
	head.Statements = bind(head.Statements, opts.Environment)
	for i, statement := range head.Statements {
		// An allow line counts only in the change that adds it, and a server cannot say which that is.
		head.Statements[i].Directives = slices.DeleteFunc(statement.Directives, func(d source.Directive) bool { return d.Kind == source.Allow })
	}
	c := &Comparison{server: s, opts: opts, declared: declared, catalog: found, declarations: declare(head.Statements, found), carried: map[ddl.Name]bool{}}
	c.Mask = environmentMask(declared.Statements, opts.Environment, found)
	c.Change = &source.Change{
		Head: head, Policy: livePolicy(declared.Policy, s.Release(), opts.Version), ConfigFile: declared.ConfigFile, Layouts: declared.Layouts,
		Base: source.Side{Database: head.Database, Server: head.Server, FormatSchemas: head.FormatSchemas, Samples: head.Samples},
	}
	for _, d := range found.sorted() {
		if d.Kind != ddl.Database && c.databases[d.Name.Database] && !c.mentions(d.Name) && !d.isOwn() && !d.isLedger() {
			c.undeclared = append(c.undeclared, d)
		}
	}
	if err := c.fillBase(ctx); err != nil {
		return nil, err
	}
	c.carry()
	c.assumeUnreadable()
	return c, nil
}

// Server is the server that was compared.
func (c *Comparison) Server() *Server { return c.server }

func livePolicy(declared config.Policy, release, version string) config.Policy {
	if version != "" {
		release = version
	}
	policy := config.Policy{ClickHouse: []string{release}, FailOn: config.Error, Rules: maps.Clone(declared.Rules)}
	// A secret here may have come from the environment.
	policy.Rules["credential-in-schema"] = config.Off
	// No configuration lets rows be deleted unasked, or a plan run that the sandbox refused.
	for _, rule := range []string{destructiveChange, "rows-collapsed", "apply-failed", "plan-incomplete"} {
		policy.Rules[rule] = config.Error
	}
	return policy
}

// inBase reports whether the plan may change or drop an object of the server.
func (c *Comparison) inBase(d *definition) bool {
	return c.mentions(d.Name) || c.databases[d.Name.Database] && d.Kind != ddl.Database && !d.isLedger() && (c.opts.Prune || d.isOwn())
}

func statementOf(sql string) source.Statement {
	return source.Statement{Place: source.Place{File: serverFile}, SQL: sql, Database: "default"}
}

// detach follows every CREATE: as a migration, it is not tried out of order.
func detach(d *definition) source.Statement {
	s := statementOf("DETACH TABLE " + d.Name.SQL())
	s.Migration = true
	return s
}

func (c *Comparison) fillBase(ctx context.Context) error {
	for _, d := range c.catalog.sorted() {
		if !c.inBase(d) {
			continue
		}
		s := statementOf(d.shown)
		if declaration, declared := c.created[d.Name]; declared {
			sql, gaps, err := c.server.align(ctx, c.catalog, d, declaration)
			if err != nil {
				return err
			}
			s.SQL, s.Settings, c.Gaps = sql, declaration.Settings, append(c.Gaps, gaps...)
			if c.catalog.objects[ddl.Name{Database: declaration.Database}] != nil {
				s.Database = declaration.Database
			}
		} else if cluster := c.clusterOf(d.Name.Database); cluster != "" && !d.isOwn() && d.Kind != ddl.Database {
			o := d.Object
			o.Cluster = cluster
			s.SQL = o.SQL()
		}
		c.Change.Base.Statements = append(c.Change.Base.Statements, s)
	}
	return nil
}

// clusterOf is the cluster on which the schema creates a database, or empty.
func (c *Comparison) clusterOf(database string) string {
	return ddl.Parse(c.created[ddl.Name{Database: database}].SQL, "").Cluster()
}

// carry adds to both sides what the declared objects need, and what passes rows to or from them. The
// planner then pauses a queue that is not declared, and the rehearsal counts what a view that is not gets.
func (c *Comparison) carry() {
	needed := c.need(c.Change.Head.Statements)
	c.need(c.Change.Base.Statements)
	included := func(name ddl.Name) bool {
		d := c.catalog.objects[name]
		return c.carried[name] || c.mentions(name) || d != nil && c.inBase(d)
	}
	all := c.catalog.sorted()
	for grew := true; grew; {
		grew = false
		for _, d := range all {
			// Two queues may share a group, and nothing else.
			_, isQueue := stream.Lookup(d.Engine.Name)
			linked := included(d.Trigger()) || included(d.Target) || included(d.Behind()) || isQueue && c.databases[d.Name.Database]
			if linked && !included(d.Name) && !d.isOwn() {
				c.carried[d.Name], grew = true, true
				c.need([]source.Statement{statementOf(d.shown)})
			}
		}
	}
	var first, last, detached []source.Statement
	for _, d := range all {
		switch {
		case d.Kind == ddl.Database && !c.mentions(d.Name):
			first = slices.Insert(first, 0, statementOf("CREATE DATABASE IF NOT EXISTS "+d.Name.SQL()))
		case needed[d.Name]:
			first = append(first, statementOf(d.shown))
		case c.carried[d.Name]:
			last = append(last, statementOf(d.shown))
		}
		if d.detached && included(d.Name) {
			detached = append(detached, detach(d))
		}
	}
	base, head := &c.Change.Base, &c.Change.Head
	base.Statements = slices.Concat(first, base.Statements, last, detached)
	head.Statements = slices.Concat(first, head.Statements, last, slices.DeleteFunc(detached, func(s source.Statement) bool {
		return !c.carried[ddl.Parse(s.SQL, "").Name()]
	}))
}

// need carries every object that the statements may refer to, and those that they refer to in turn. It returns the new ones.
func (c *Comparison) need(statements []source.Statement) map[ddl.Name]bool {
	added := map[ddl.Name]bool{}
	statements = slices.Clone(statements)
	for i := 0; i < len(statements); i++ {
		parsed := ddl.Parse(statements[i].SQL, statements[i].Database)
		tokens := parsed.Tokens
		if parsed.Verb == ddl.Create && parsed.Kind == ddl.Table {
			// A column is often called as a table is.
			list := parsed.Clause(ddl.ColumnList).Body.Inside(0).List()
			tokens = slices.DeleteFunc(slices.Clone(tokens), func(t lex.Token) bool {
				return slices.ContainsFunc(list, func(column lex.Tokens) bool { return column[0] == t })
			})
		}
		ddl.Candidates(tokens, []string{statements[i].Database, parsed.Name().Database}, func(name ddl.Name) {
			if d := c.catalog.objects[name]; d != nil && d.Kind != ddl.NamedCollection && d.Kind != ddl.Database && !c.inBase(d) && !c.carried[name] {
				c.carried[name], added[name] = true, true
				statements = append(statements, statementOf(d.shown))
			}
		})
	}
	return added
}

// assumeUnreadable takes the declaration's word for what the server does not show, so that no plan touches it.
func (c *Comparison) assumeUnreadable() {
	assumed := slices.Clone(c.access)
	if len(assumed) > 0 {
		c.Gaps = append(c.Gaps, Gap{"users, roles and grants", "what the schema says of them", "chgate neither reads nor changes them on a server"})
	}
	for _, s := range c.Change.Head.Statements {
		parsed := ddl.Parse(s.SQL, s.Database)
		if parsed.Kind != ddl.NamedCollection || c.catalog.seesCollections || c.catalog.objects[parsed.Name()] != nil {
			continue
		}
		if assumed = append(assumed, s); parsed.Verb == ddl.Create {
			c.Gaps = append(c.Gaps, Gap{parsed.Name().String(), "the named collection", "this user lacks SHOW NAMED COLLECTIONS"})
		}
	}
	c.Change.Base.Statements = append(assumed, c.Change.Base.Statements...)
}

// modelled fails if an object of the server is missing from the model, where a plan would take it for absent.
func (c *Comparison) modelled(m *check.Model) error {
	for _, fault := range m.BaseFaults {
		d := c.catalog.objects[fault.Object]
		if fault.Tolerated || d == nil || c.carried[d.Name] && !touches(m, d) {
			continue
		}
		return fmt.Errorf("the sandbox cannot create %s as the server has it: %s", fault.Object, fault.Message)
	}
	return nil
}

// touches reports whether a change can reach the table that a view reads or the one that it writes.
func touches(m *check.Model, view *definition) bool {
	for _, change := range m.Changes {
		near := slices.Concat(schema.Names(m.Base.Downstream(change.Name())), schema.Names(m.Base.Upstream(change.Name())), []ddl.Name{change.Name()})
		if slices.Contains(near, view.Trigger()) || slices.Contains(near, view.Target) {
			return true
		}
	}
	return false
}

// refused words the declared statements that the server does not accept, or is nil.
func refused(faults []deploy.Fault) error {
	var errs []error
	for _, fault := range faults {
		if !fault.Tolerated && fault.Statement.File != serverFile {
			errs = append(errs, fmt.Errorf("%s:%d: the server refuses the statement: %s", fault.Place.File, fault.Place.Line, secret.HideInText(fault.Message)))
		}
	}
	return errors.Join(errs...)
}
