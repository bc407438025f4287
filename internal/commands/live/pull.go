package live

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/commands/live/script"
	"chgate/internal/model/plan"
	"chgate/internal/model/stream"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// PullOptions says what to pull.
type PullOptions struct {
	// Databases is empty for all of them.
	Databases []string
	// Cluster, if set, is written as each object's ON CLUSTER, which a server does not show.
	Cluster string
}

// Pulled is a server's schema as files.
type Pulled struct {
	Files    []migration.File
	Warnings []string

	taken     map[string]bool
	variables script.Names
}

// Pull writes each object of the server as the text of a file.
func (s *Server) Pull(ctx context.Context, opts PullOptions) (*Pulled, error) {
	c, err := s.catalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, database := range opts.Databases {
		if c.objects[ddl.Name{Database: database}] == nil {
			return nil, usagef("--database: the server shows no database %q", database)
		}
	}
	p := &Pulled{taken: map[string]bool{}}
	replicated := false
	for _, d := range c.selected(opts.Databases) {
		if isQueueStandIn := d.Comment == plan.Temporary && d.Engine.Name == "Null"; isQueueStandIn || d.isOwn() {
			p.warnf("%s is left out: a plan made it", d.Name)
			continue
		}
		o, err := s.asDeclared(ctx, c, d)
		if err != nil {
			return nil, err
		}
		if opts.Cluster != "" {
			o.Cluster = lex.Quote(opts.Cluster)
		}
		replicated = replicated || strings.HasPrefix(o.Engine.Name, "Replicated")
		p.add(d, o)
	}
	if replicated && opts.Cluster == "" {
		p.warnf("some tables are replicated, and a server does not show ON CLUSTER; pass --cluster NAME to write it")
	}
	return p, nil
}

// selected are the objects of some databases, with the functions that they call.
func (c *catalog) selected(databases []string) []*definition {
	chosen := map[ddl.Name]bool{}
	var choose func(d *definition)
	choose = func(d *definition) {
		chosen[d.Name] = true
		for _, token := range lex.Code(d.shown) {
			if f := c.objects[ddl.Name{Object: token.Value()}]; f != nil && f.Kind == ddl.Function && !chosen[f.Name] {
				choose(f)
			}
		}
	}
	for _, d := range c.objects {
		wanted := len(databases) == 0 || slices.Contains(databases, d.Name.Database)
		if wanted && d.Kind != ddl.NamedCollection && !d.isLedger() && d.Name != (ddl.Name{Database: "default"}) {
			choose(d)
		}
	}
	return slices.DeleteFunc(c.sorted(), func(d *definition) bool { return !chosen[d.Name] })
}

// asDeclared leaves out what the server adds by itself, and lays a query out.
func (s *Server) asDeclared(ctx context.Context, c *catalog, d *definition) (*ddl.Object, error) {
	o := d.Object
	o.Settings = c.withoutDefaultGranularity(o.Settings)
	if o.Kind == ddl.Database && o.Engine.Name == "Atomic" && len(o.Settings) == 0 {
		o.Engine = ddl.Engine{}
	}
	if o.Kind != ddl.View && o.Kind != ddl.MaterializedView {
		return &o, nil
	}
	has, usual := o.RunsAs(), (&ddl.Object{Kind: o.Kind}).RunsAs()
	if has.Mode == usual.Mode && (has.Definer == "" || has.Definer == "default") {
		o.Security = ""
	}
	derived, err := s.hasDerivedColumns(ctx, c, &o)
	if err != nil {
		return nil, err
	}
	if derived {
		o.Columns = nil
	}
	query, err := s.text(ctx, "SELECT formatQuery("+lex.Quote(o.Query)+")")
	if query != "" {
		o.Query = query
	}
	return &o, err
}

// hasDerivedColumns reports whether a view would get the same columns without its list.
// The file is then better without the list, which every edit of the query would have to follow.
func (s *Server) hasDerivedColumns(ctx context.Context, c *catalog, view *ddl.Object) (bool, error) {
	if slices.ContainsFunc(view.Columns, func(column ddl.Column) bool { return column.Definition() != column.Type }) {
		return false, nil
	}
	if view.Kind == ddl.MaterializedView {
		return view.Target != ddl.Name{} && (view.Refresh != "" || c.objects[view.Trigger()] != nil), nil
	}
	// To describe a table function, the server would ask the system that it reads.
	tokens := lex.Code(view.Query)
	for i, token := range tokens {
		if token.Is("FROM", "JOIN") && tokens.At(i+1).IsName() && tokens.At(i+2).Is("(") {
			return false, nil
		}
	}
	rows, err := s.conn.Query(ctx, "DESCRIBE ("+view.Query+")")
	if isRefusal(err) {
		return false, nil
	} else if err != nil {
		return false, s.failure("describe "+view.Name.String(), err)
	}
	defer rows.Close()
	var described []ddl.Column
	for rows.Next() {
		var column ddl.Column
		into := []any{&column.Name, &column.Type}
		for range rows.Columns()[2:] {
			into = append(into, new(string))
		}
		if err := rows.Scan(into...); err != nil {
			return false, s.failure("describe "+view.Name.String(), err)
		}
		described = append(described, column)
	}
	return rows.Err() == nil && slices.EqualFunc(described, view.Columns, func(a, b ddl.Column) bool {
		return a.Name == b.Name && lex.Code(a.Type).Key() == lex.Code(b.Type).Key()
	}), nil
}

func (p *Pulled) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// likeVariables escapes what would be read as a variable in a string. The server reads the same value.
var likeVariables = strings.NewReplacer("${", `$\x7B`, "{{", `{\x7B`)

func (p *Pulled) add(d *definition, o *ddl.Object) {
	if o.Comment == plan.Temporary {
		o.Comment = ""
	}
	sql := o.SQL()
	if o.Kind == ddl.Database {
		sql = strings.Replace(sql, "CREATE DATABASE", "CREATE DATABASE IF NOT EXISTS", 1)
	}
	sql, variables := p.variables.ForSecrets(likeVariables.Replace(sql), o.Name, nil)
	file := p.path(o)
	for _, name := range variables {
		p.warnf("%s: a secret of %s is written as ${%s}; set that in the environment of apply", file, o.Name, name)
	}
	if serverStatement(d.shown).SQL != d.shown || slices.ContainsFunc(lex.Code(o.Query), isHidden) {
		p.warnf("%s: the server may have hidden several arguments of a function as one; compare with the original", file)
	}
	if t := stream.Resolve(o, &source.Side{}, nil); t != nil {
		if t.Collection != "" {
			p.warnf("%s: %s takes the named collection %s, which is not pulled; "+
				"declare it, or list its file under server-config: in chgate.yml", file, o.Name, t.Collection)
		}
		if schema := t.Get(t.SchemaField()); schema != "" {
			p.warnf("%s: %s reads the format schema %s; "+
				"copy its file, and name the folder under format-schemas: in chgate.yml", file, o.Name, schema)
		}
	}
	if d.detached {
		p.warnf("%s: %s is detached on the server, and apply would attach it", file, o.Name)
	}
	p.Files = append(p.Files, migration.File{Path: file, Text: sql + ";\n"})
}

var notInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

// path is a file of the object's own, also where the file system ignores letter case.
func (p *Pulled) path(o *ddl.Object) string {
	safe := func(name string) string {
		runes := []rune(notInFileName.ReplaceAllString(name, "_"))
		return string(runes[:min(len(runes), 60)])
	}
	stem := path.Join(safe(o.Name.Database), safe(o.Name.Object))
	switch o.Kind {
	case ddl.Database:
		stem = path.Join(stem, "_database")
	case ddl.Function:
		stem = path.Join("_functions", stem)
	}
	file := stem + ".sql"
	for n := 2; p.taken[strings.ToLower(file)]; n++ {
		file = fmt.Sprintf("%s-%d.sql", stem, n)
	}
	p.taken[strings.ToLower(file)] = true
	return file
}
