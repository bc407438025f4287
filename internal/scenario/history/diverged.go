package history

import (
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Moved says which description of an object a change alters.
type Moved int

// The descriptions.
const (
	Migrations Moved = iota
	Declaration
	Both
)

// Divergence is an object that the migrations build in one way, and that a declared copy describes in another.
type Divergence struct {
	// Change leads from what the migrations build to what is declared.
	diff.Change
	Moved Moved
	// Place is in the head, unless it is empty.
	Place source.Place
	// Plannable is set if only the declaration moved, and the two agreed before. A plan then does what the migrations lack.
	Plannable bool
}

// Sides is one description of the schema, before and after a change.
type Sides struct{ Base, Head *schema.Schema }

// Diverge finds the objects that a change leaves different in the two descriptions.
// A difference that the base has too is not reported, unless the new migrations alter that object.
func Diverge(migrated, declared Sides, compare func(a, b *schema.Schema) []diff.Change) []Divergence {
	differing := func(a, b *schema.Schema) map[ddl.Name]bool {
		names := map[ddl.Name]bool{}
		for _, c := range compare(a, b) {
			if names[c.Name()] = !c.Derived; c.Before != nil {
				names[c.Before.Name] = !c.Derived
			}
		}
		return names
	}
	byMigrations, byDeclaration := differing(migrated.Base, migrated.Head), differing(declared.Base, declared.Head)
	differedBefore := map[ddl.Name]bool{}
	for _, c := range compare(migrated.Base, declared.Base) {
		differedBefore[c.Name()] = !c.Derived && !onlyReorders(c)
	}
	var found []Divergence
	for _, c := range compare(migrated.Head, declared.Head) {
		name := c.Name()
		d := Divergence{Change: c}
		neverDeclared := declared.Base.Get(name) == nil && migrated.Base.Get(name) != nil && c.After == nil
		// If the declared copy already differed from the migrations, an edit may only bring it closer: no finding.
		mayBeCatchingUp := differedBefore[name] && byDeclaration[name]
		if c.Derived || c.Object().Kind == ddl.Database || neverDeclared || mayBeCatchingUp {
			continue
		}
		switch {
		case byMigrations[name] && onlyReorders(c):
			continue
		case byMigrations[name] && byDeclaration[name]:
			d.Moved = Both
		case byDeclaration[name]:
			d.Moved, d.Plannable = Declaration, true
		case !byMigrations[name]:
			continue
		}
		if c.After != nil {
			d.Place = c.After.Place()
		}
		found = append(found, d)
	}
	return found
}

// onlyReorders reports whether two forms of a table differ only in the order of their columns,
// as they do when a migration adds at the end what a declaration has in the middle.
func onlyReorders(c diff.Change) bool {
	return len(c.Differences) > 0 && len(c.Of(diff.ColumnOrder)) == len(c.Differences)
}

// onlyCastsTTL reports whether two forms of a table differ only in a toDateTime() around a TTL's time, which
// older servers need for a DateTime64. Rows expire within the same second.
func onlyCastsTTL(c diff.Change) bool {
	differs := func(d diff.Difference) bool {
		return d.Part != diff.TTL && d.Part != diff.ColumnTTL || withoutCasts(d.Before, c) != withoutCasts(d.After, c)
	}
	return len(c.Differences) > 0 && !slices.ContainsFunc(c.Differences, differs)
}

func withoutCasts(ttl string, c diff.Change) string {
	tokens := lex.Code(ttl)
	for i := 0; i < len(tokens); i++ {
		if !tokens.HasAt(i, "toDateTime", "(") {
			continue
		}
		cast := tokens.Inside(i + 1)
		if column, _ := c.After.Column(cast.At(0).Value()); chtype.Parse(column.Type).IsDated() && len(cast.List()) == 1 {
			tokens = slices.Concat(tokens[:i], cast, tokens.From(i+len(cast)+3))
		}
	}
	return tokens.Key()
}

// Overlay is a schema with the result of some changes laid over it.
func Overlay(s *schema.Schema, changes []diff.Change) *schema.Schema {
	objects := slices.Clone(s.Objects())
	for _, c := range changes {
		objects = slices.DeleteFunc(objects, func(o *schema.Object) bool { return c.Before != nil && o.Name == c.Before.Name })
		if c.After != nil {
			objects = append(objects, c.After)
		}
	}
	return schema.New(objects)
}
