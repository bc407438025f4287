package schema

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// enginesWithoutCollections take a bare name as their first argument, and mean something else by it.
var enginesWithoutCollections = []string{"Distributed", "Buffer", "Merge", "Join", "Dictionary", "File", "Alias"}

// LoadsCollection reports whether the server looks up a named collection when it loads a table, a dictionary or a
// database: as the first argument of its engine or table function, or as the NAME of a dictionary's source.
func LoadsCollection(o *ddl.Object, collection string) bool {
	isIt := func(t lex.Token) bool { return t.IsName() && t.Value() == collection }
	if len(o.Engine.Args) > 0 && !o.IsMergeTree() && !slices.Contains(enginesWithoutCollections, o.Engine.Name) {
		first := lex.Code(o.Engine.Args[0])
		return len(first) == 1 && isIt(first[0])
	}
	args := lex.Code(o.Source).Inside(1)
	if o.Kind == ddl.Dictionary {
		at := args.Find("NAME")
		return at >= 0 && args.At(at+1).Value() == collection
	}
	return isIt(args.At(0)) && !args.At(1).Is(".", "(")
}

// IsLoadedAtStart reports whether a server that starts loads the object. It does so after a DETACH without PERMANENTLY.
func (o *Object) IsLoadedAtStart() bool {
	return !o.Detached || step.Of(o.Statements()[len(o.Edits)]).DetachesUntilRestart()
}

// serverKeys are what an engine on a database server needs. Each may go by any of its names.
var serverKeys = [][]string{{"host", "hostname", "addresses_expr"}, {"user", "username"}, {"database", "db"}, {"table"}}

// requiredKeys are the keys of a named collection without which a table of an engine does not load.
var requiredKeys = map[string][][]string{"URL": {{"url"}}, "S3": {{"url"}}, "MySQL": serverKeys, "PostgreSQL": serverKeys}

// MissingKey is a key that a table needs to load, and that neither its collection nor its own arguments have.
func (o *Object) MissingKey(collection ddl.Settings) string {
	given := slices.Clone(collection)
	for _, arg := range o.Engine.Args {
		given = append(given, ddl.Setting{Name: lex.Code(arg).At(0).Value()})
	}
	for _, names := range requiredKeys[o.Engine.Name] {
		if !slices.ContainsFunc(given, func(s ddl.Setting) bool { return slices.Contains(names, s.Name) }) {
			return names[0]
		}
	}
	return ""
}
