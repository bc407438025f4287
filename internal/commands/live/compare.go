package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"chgate/internal/check"
	"chgate/internal/engine/deploy"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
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
	Hidden      HiddenValues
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
	// pruned are the undeclared objects that the plan drops.
	pruned map[ddl.Name]bool
	hidden []hiddenPart
	// policies are known only if seesPolicies is set.
	policies     []rowPolicy
	seesPolicies bool
	// missesTables says that the server may hold objects which this user cannot see.
	missesTables bool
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
		isAllow := func(d source.Directive) bool { return d.Kind == source.Allow }
		head.Statements[i].Directives = slices.DeleteFunc(statement.Directives, isAllow)
	}
	c := &Comparison{
		server: s, opts: opts, declared: declared, catalog: found, declarations: declare(head.Statements, found),
		carried: map[ddl.Name]bool{}, pruned: map[ddl.Name]bool{},
	}
	c.Mask = environmentMask(declared.Statements, opts.Environment, found)
	c.Change = &source.Change{
		Head: head, Policy: livePolicy(declared.Policy, s.Release(), opts.Version),
		ConfigFile: declared.ConfigFile, Layouts: declared.Layouts,
		Base: source.Side{Database: head.Database, Server: head.Server, FormatSchemas: head.FormatSchemas, Samples: head.Samples},
	}
	if c.policies, c.seesPolicies, err = s.rowPolicies(ctx); err != nil {
		return nil, err
	}
	granted, err := queryRows[uint8](ctx, s, "CHECK GRANT SHOW TABLES ON *.*")
	if err != nil && !isRefusal(err) {
		return nil, s.failure("check this user's grants", err)
	}
	c.missesTables = slices.Equal(granted, []uint8{0})
	if err := c.findUndeclared(ctx); err != nil {
		return nil, err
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

// findUndeclared lists what the schema's databases hold beside it, and chooses what --prune drops of that.
func (c *Comparison) findUndeclared(ctx context.Context) error {
	for _, d := range c.catalog.sorted() {
		inSchemaDatabase := d.Kind != ddl.Database && c.databases[d.Name.Database]
		if !inSchemaDatabase || c.mentions(d.Name) || d.isOwn() || d.isLedger() {
			continue
		}
		c.undeclared = append(c.undeclared, d)
		if c.opts.Prune {
			spared, err := c.mayBeLedger(ctx, d)
			if err != nil {
				return err
			}
			c.pruned[d.Name] = !spared
		}
	}
	return nil
}

// inBase reports whether the plan may change or drop an object of the server.
func (c *Comparison) inBase(d *definition) bool {
	return c.mentions(d.Name) || c.pruned[d.Name] || c.databases[d.Name.Database] && d.isOwn()
}

func statementOf(sql string) source.Statement {
	return source.Statement{Place: source.Place{File: serverFile}, SQL: sql, Database: "default"}
}

// detach is marked as a migration, so that it runs after every CREATE. Other statements may be tried in any order.
func detach(d *definition) source.Statement {
	s := statementOf("DETACH TABLE " + d.Name.SQL())
	s.Migration = true
	return s
}

// fillBase makes the server's objects the base of the change.
func (c *Comparison) fillBase(ctx context.Context) error {
	for _, d := range c.catalog.sorted() {
		if !c.inBase(d) {
			continue
		}
		declaration, isDeclared := c.created[d.Name]
		if !isDeclared {
			c.Change.Base.Statements = append(c.Change.Base.Statements, c.undeclaredStatement(d))
			continue
		}
		sql, err := c.align(ctx, d, declaration)
		if err != nil {
			return err
		}
		s := serverStatement(sql)
		s.Settings = declaration.Settings
		if c.catalog.objects[ddl.Name{Database: declaration.Database}] != nil {
			s.Database = declaration.Database
		}
		c.Change.Base.Statements = append(c.Change.Base.Statements, s)
	}
	return nil
}

// undeclaredStatement takes an object to be on the cluster on which the schema creates its database.
func (c *Comparison) undeclaredStatement(d *definition) source.Statement {
	database := c.created[ddl.Name{Database: d.Name.Database}]
	o := d.Object
	o.Cluster = c.catalog.clusterIn(d.Name.Database, ddl.Parse(database.SQL, "").Cluster())
	if o.Cluster == "" || d.isOwn() || d.Kind == ddl.Database {
		return serverStatement(d.shown)
	}
	return serverStatement(o.SQL())
}

// assumeUnreadable takes the declaration's word for what the server does not show, so that no plan touches it.
func (c *Comparison) assumeUnreadable() {
	assumed := slices.Clone(c.access)
	if len(assumed) > 0 {
		c.Gaps = append(c.Gaps, Gap{"users, roles and grants", "what the schema says of them",
			"chgate neither reads nor changes them on a server"})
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

// refused is an error that lists the declared statements which the server does not accept, or nil.
func refused(faults []deploy.Fault) error {
	var errs []error
	for _, fault := range faults {
		if !fault.Tolerated && fault.Statement.File != serverFile {
			errs = append(errs, fmt.Errorf("%s:%d: the server refuses the statement: %s",
				fault.Place.File, fault.Place.Line, secret.HideInText(fault.Message)))
		}
	}
	return errors.Join(errs...)
}
