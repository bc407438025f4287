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
	catalog      *catalog
	hiddenValues HiddenValues
	shown        ddl.Object
	// declared is as the files write it, and formatted is the same in the server's spelling.
	declared, formatted ddl.Object

	gaps   []Gap
	hidden []hiddenPart
}

// align gives the statement that stands for a declared object of the server.
func (c *Comparison) align(ctx context.Context, d *definition, declaration source.Statement) (string, error) {
	a := &alignment{
		matcher: matcher{name: d.Name, database: declaration.Database, open: openVariables(declaration)},
		catalog: c.catalog, hiddenValues: c.opts.Hidden,
		shown: d.Object, declared: *ddl.Parse(declaration.SQL, declaration.Database).Object,
	}
	if a.shown.Kind != a.declared.Kind {
		return d.shown, nil
	}
	a.formatted = a.declared
	// Most objects are plain tables, and those have no part that needs the server's spelling.
	isPlainTable := a.declared.IsMergeTree() && a.declared.Query == "" && !strings.Contains(d.shown, secret.Hidden)
	if !isPlainTable {
		formatted, err := c.server.format(ctx, declaration.SQL)
		if err != nil {
			return "", err
		}
		if o := ddl.Parse(formatted, declaration.Database).Object; o != nil {
			a.formatted = *o
		}
	}
	a.run()
	c.Gaps, c.hidden = append(c.Gaps, a.gaps...), append(c.hidden, a.hidden...)
	switch {
	case a.shown.Kind == ddl.Database:
		return "CREATE DATABASE IF NOT EXISTS" + strings.TrimPrefix(a.shown.SQL(), "CREATE DATABASE"), nil
	case a.shown.SQL() == d.SQL():
		return d.shown, nil
	}
	return a.shown.SQL(), nil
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

func (a *alignment) run() {
	o := &a.shown
	// No system table says whether an object was created ON CLUSTER.
	o.Cluster = a.declared.Cluster
	for _, side := range []*ddl.Object{o, &a.declared, &a.formatted} {
		nameArguments(side)
	}
	a.engine()
	if a.declared.Settings.Get("index_granularity") == "" {
		o.Settings = a.catalog.withoutDefaultGranularity(o.Settings)
	}
	o.Settings = slices.Clone(o.Settings)
	for i, setting := range o.Settings {
		declared, formatted := settingSQL(a.declared, setting.Name), settingSQL(a.formatted, setting.Name)
		o.Settings[i].SQL = a.choose(setting.Name, setting.SQL, declared, formatted, true)
	}
	a.tableExpressions()
	o.Source = a.choose("the source", o.Source, a.declared.Source, a.formatted.Source, true)
	o.Rest = a.choose("the definition", o.Rest, a.declared.Rest, a.formatted.Rest, true)
	o.Query = a.choose("the query", o.Query, a.declared.Query, a.formatted.Query, false)
	has, wants := o.RunsAs(), a.declared.RunsAs()
	definerFits := wants.Definer == "" || has.Definer == wants.Definer
	if has.Mode == wants.Mode && definerFits {
		o.Security = a.declared.Security
	}
}

// tableExpressions aligns those of a table's expressions in which the server hides a key, as it does in encrypt.
func (a *alignment) tableExpressions() {
	align := func(field string, shown *string, declared, formatted string) {
		if strings.Contains(*shown, secret.Hidden) {
			*shown = a.choose(field, *shown, declared, formatted, false)
		}
	}
	o := &a.shown
	o.Columns = slices.Clone(o.Columns)
	for i, column := range o.Columns {
		declared, _ := a.declared.Column(column.Name)
		formatted, _ := a.formatted.Column(column.Name)
		align("the default of "+column.Name, &o.Columns[i].Default, declared.Default, formatted.Default)
	}
	o.Indexes, o.Projections, o.Constraints = slices.Clone(o.Indexes), slices.Clone(o.Projections), slices.Clone(o.Constraints)
	for g, group := range o.Elements() {
		for i, e := range group.List {
			declared := definitionOf(a.declared.Elements()[g].List, e.Name)
			formatted := definitionOf(a.formatted.Elements()[g].List, e.Name)
			align(strings.ToLower(group.Keyword)+" "+e.Name, &group.List[i].Definition, declared, formatted)
		}
	}
	align("the partition key", &o.PartitionBy, a.declared.PartitionBy, a.formatted.PartitionBy)
	align("the primary key", &o.PrimaryKey, a.declared.PrimaryKey, a.formatted.PrimaryKey)
	align("the sorting key", &o.OrderBy, a.declared.OrderBy, a.formatted.OrderBy)
	align("the TTL", &o.TTL, a.declared.TTL, a.formatted.TTL)
}

func definitionOf(elements []ddl.Element, name string) string {
	for _, e := range elements {
		if e.Name == name {
			return e.Definition
		}
	}
	return ""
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
		family, shared := strings.CutPrefix(has.Name, "Shared")
		if shared && family == strings.TrimPrefix(wants.Name, "Replicated") {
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
		field := fmt.Sprintf("argument %d of %s", i+1, has.Name)
		has.Args[i] = a.choose(field, arg, wants.Args[i], a.formatted.Engine.Args[i], true)
	}
}

// hasPath reports whether an engine lists a Keeper path and a replica.
func hasPath(e ddl.Engine) bool {
	_, listed := e.Keeper()
	return listed
}

// choose gives the declared text if the server's is what that becomes, and otherwise the server's.
// argument says that the text is an engine's argument or a setting, and no expression.
func (a *alignment) choose(field, shown, declared, formatted string, argument bool) string {
	for _, candidate := range []string{formatted, declared} {
		m := a.compare(shown, candidate, argument)
		if !m.equal {
			continue
		}
		if len(m.hidden) > 0 {
			if !argument || len(lex.Code(shown)) > 1 {
				field = "a secret in " + field
			}
			if a.hasOtherValue(field, m.hidden) {
				return shown
			}
		} else if len(m.variables) > 0 {
			a.gaps = append(a.gaps, Gap{a.name.String(), field, "the environment has no " + strings.Join(m.variables, " or ")})
		}
		return declared
	}
	return shown
}

// hasOtherValue reports whether the base is to have another value than the declared one in a hidden part.
func (a *alignment) hasOtherValue(field string, values []string) bool {
	gap := Gap{a.name.String(), field, "the server hides it"}
	for _, v := range a.open {
		if strings.Contains(strings.Join(values, " "), v.Template) {
			gap.Why += ", and the environment has no " + v.Name
			a.gaps = append(a.gaps, gap)
			return false
		}
	}
	part := hiddenPart{object: a.name, field: field, values: values}
	switch part.state = a.catalog.stateOf(part); {
	case part.state == asRecorded || a.hiddenValues == AssumeUnchanged:
	case part.state == notAsRecorded || a.hiddenValues == SetUnrecorded:
		part.needsSetting = true
	default:
		a.gaps = append(a.gaps, gap)
	}
	a.hidden = append(a.hidden, part)
	// A collection hides its topics and formats too. No rehearsal can start from unknown ones, so no plan sets those.
	return part.needsSetting && (a.shown.Kind != ddl.NamedCollection || secret.IsName(field))
}
