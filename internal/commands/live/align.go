package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Gap is something declared that could not be compared with the server.
type Gap struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	Why    string `json:"why"`
}

func (g Gap) String() string {
	return fmt.Sprintf("%s: %s was not compared: %s.", g.Object, g.Field, g.Why)
}

// alignment rewrites one object of the server in the declaration's words, wherever the two mean the same
// or the server does not show what it has. The sandbox evens out all other spelling.
type alignment struct {
	matcher
	shown ddl.Object
	// declared is as the files write it, and formatted is the same in the server's spelling.
	declared, formatted ddl.Object
	gaps                []Gap
}

// align gives the statement that stands for a declared object of the server.
func (s *Server) align(ctx context.Context, c *catalog, d *definition, declaration source.Statement) (string, []Gap, error) {
	a := &alignment{
		matcher: matcher{name: d.Name, database: declaration.Database, open: openVariables(declaration)},
		shown:   d.Object, declared: *ddl.Parse(declaration.SQL, declaration.Database).Object,
	}
	if a.shown.Kind != a.declared.Kind {
		return d.shown, nil, nil
	}
	a.formatted = a.declared
	if !a.declared.IsMergeTree() || a.declared.Query != "" {
		formatted, err := s.format(ctx, declaration.SQL)
		if err != nil {
			return "", nil, err
		}
		if o := ddl.Parse(formatted, declaration.Database).Object; o != nil {
			a.formatted = *o
		}
	}
	a.run(c.granularity)
	switch {
	case a.shown.Kind == ddl.Database:
		return "CREATE DATABASE IF NOT EXISTS" + strings.TrimPrefix(a.shown.SQL(), "CREATE DATABASE"), a.gaps, nil
	case a.shown.SQL() == d.SQL():
		return d.shown, a.gaps, nil
	}
	return a.shown.SQL(), a.gaps, nil
}

// format is a statement as the server would store it, or empty. Its secrets stay out of the server's query log.
func (s *Server) format(ctx context.Context, sql string) (string, error) {
	var edits []lex.Edit
	var back []string
	for i, found := range secret.Find(lex.Code(sql)) {
		mark := fmt.Sprintf("'chgate:secret:%d'", i)
		edits, back = append(edits, lex.Tokens{found.Token}.Replace(mark)), append(back, mark, found.Token.Text)
	}
	formatted, err := s.text(ctx, "SELECT ifNull(formatQuerySingleLineOrNull("+lex.Quote(lex.Apply(sql, edits))+"), '')")
	return strings.NewReplacer(back...).Replace(formatted), err
}

func (a *alignment) run(granularity string) {
	o := &a.shown
	// No system table says whether an object was created ON CLUSTER.
	o.Cluster = a.declared.Cluster
	for _, side := range []*ddl.Object{o, &a.declared, &a.formatted} {
		nameArguments(side)
	}
	a.engine()
	if a.declared.Settings.Get("index_granularity") == "" {
		o.Settings = o.Settings.Without(func(name string) bool { return name == "index_granularity" && o.Settings.Get(name) == granularity })
	}
	o.Settings = slices.Clone(o.Settings)
	for i, setting := range o.Settings {
		o.Settings[i].SQL = a.choose(setting.Name, setting.SQL, settingSQL(a.declared, setting.Name), settingSQL(a.formatted, setting.Name), true)
	}
	o.Source = a.choose("the source", o.Source, a.declared.Source, a.formatted.Source, true)
	o.Rest = a.choose("the definition", o.Rest, a.declared.Rest, a.formatted.Rest, true)
	o.Query = a.choose("the query", o.Query, a.declared.Query, a.formatted.Query, false)
	if has, wants := parseSecurity(o), parseSecurity(&a.declared); has.kind == wants.kind && (wants.definer == "" || has.definer == wants.definer) {
		o.Security = a.declared.Security
	}
}

// nameArguments moves a Kafka table's arguments to its settings, so that either form lines up with the other.
func nameArguments(o *ddl.Object) {
	if t := stream.Resolve(o, &source.Side{}, nil); t != nil && o.Engine.Name == stream.Kafka && t.Collection == "" {
		o.Engine.Args, o.Settings = nil, t.Args
	}
}

func settingSQL(o ddl.Object, name string) string {
	for _, setting := range slices.Backward(o.Settings) {
		if strings.TrimPrefix(setting.Name, "s3queue_") == strings.TrimPrefix(name, "s3queue_") {
			return setting.SQL
		}
	}
	return ""
}

func (a *alignment) engine() {
	has, wants := &a.shown.Engine, a.declared.Engine
	if a.shown.Kind == ddl.Database && wants.Name == "" {
		// The server chose the engine.
		*has, a.shown.Settings = wants, nil
		return
	}
	if a.shown.IsMergeTree() && a.declared.IsMergeTree() && hasPath(*has) {
		// ClickHouse Cloud makes a Shared table of any MergeTree.
		if family, shared := strings.CutPrefix(has.Name, "Shared"); shared && family == strings.TrimPrefix(wants.Name, "Replicated") {
			has.Name = wants.Name
		}
		// The server fills in its default path and replica.
		if has.Name == wants.Name && !hasPath(wants) {
			has.Args = has.Args[2:]
		}
	}
	if has.Name != wants.Name || len(has.Args) != len(wants.Args) || len(wants.Args) != len(a.formatted.Engine.Args) {
		return
	}
	has.Args = slices.Clone(has.Args)
	for i, arg := range has.Args {
		has.Args[i] = a.choose(fmt.Sprintf("argument %d of %s", i+1, has.Name), arg, wants.Args[i], a.formatted.Engine.Args[i], true)
	}
}

// hasPath reports whether an engine lists a Keeper path and a replica.
func hasPath(e ddl.Engine) bool {
	_, listed := e.Keeper()
	return listed
}

// choose gives the declared text if the server's is what that becomes, and otherwise the server's.
func (a *alignment) choose(field, shown, declared, formatted string, argument bool) string {
	for _, candidate := range []string{formatted, declared} {
		m := a.compare(shown, candidate, argument)
		if !m.equal {
			continue
		}
		if m.hidden {
			if !argument || len(lex.Code(shown)) > 1 {
				field = "a secret in " + field
			}
			a.gaps = append(a.gaps, Gap{a.name.String(), field, "the server hides it"})
		} else if len(m.variables) > 0 {
			a.gaps = append(a.gaps, Gap{a.name.String(), field, "the environment has no " + strings.Join(m.variables, " or ")})
		}
		return declared
	}
	return shown
}
