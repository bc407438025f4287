package stream

import (
	"path"
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
)

// SchemaField is the argument that names the table's format schema.
func (t *Table) SchemaField() string {
	if t.Own("schema") != "" {
		return t.Engine.prefix() + "schema"
	}
	return "format_schema"
}

// findSchema looks for the table's format schema among the side's files. A table may
// name it by its path on the server, so the longest shared ending decides.
func (t *Table) findSchema(files []source.FormatSchema) {
	file, ok := t.schemaAmong(files)
	if !ok {
		return
	}
	t.SchemaFile = file.File
	used := []source.FormatSchema{file}
	for i := 0; i < len(used); i++ {
		// Both languages have // comments and double-quoted imports, which the lexer reads alike.
		tokens := lex.Code(used[i].Text)
		t.SchemaKey += tokens.Key()
		for n, token := range tokens {
			if !tokens.At(n-1).Is("import", "public") {
				continue
			}
			for _, other := range files {
				if path.Base(other.Name) == path.Base(token.Value()) && !slices.Contains(used, other) {
					used = append(used, other)
				}
			}
		}
	}
	t.schemaFiles = used
}

// SchemaEdit is the first line at which the table's format schema, or a file that it imports, differs from before.
func (t *Table) SchemaEdit(before *Table) source.Place {
	for i, file := range t.schemaFiles[:min(len(t.schemaFiles), len(before.schemaFiles))] {
		old := lex.Code(before.schemaFiles[i].Text)
		for n, token := range lex.Code(file.Text) {
			if token.Text != old.At(n).Text {
				return source.Place{File: file.File, Line: lex.LineAt(file.Text, token.Pos)}
			}
		}
	}
	return source.Place{File: t.SchemaFile, Line: 1}
}

func (t *Table) schemaAmong(files []source.FormatSchema) (best source.FormatSchema, found bool) {
	wanted, _, _ := strings.Cut(t.Get(t.SchemaField()), ":")
	if wanted == "" {
		return best, false
	}
	wanted = path.Clean("/" + wanted)
	bestScore := 0
	for _, file := range files {
		name, score := "/"+file.Name, 0
		if path.Ext(wanted) == "" {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		switch {
		case strings.HasSuffix(wanted, name):
			score = 2 + len(name)
		case strings.HasSuffix(name, wanted):
			score = 2
		case path.Base(name) == path.Base(wanted):
			score = 1
		}
		if score > bestScore {
			best, bestScore = file, score
		}
	}
	return best, bestScore > 0
}

// LocalSchema is the table's format schema as a path inside the format-schemas folder,
// with its message, or empty. It never leaves that folder, whatever the table says.
func (t *Table) LocalSchema(files []source.FormatSchema) string {
	declared := t.Get(t.SchemaField())
	if declared == "" {
		return ""
	}
	name, message, _ := strings.Cut(declared, ":")
	if file, ok := t.schemaAmong(files); ok {
		return file.Name + ":" + message
	}
	return path.Base(path.Clean("/"+name)) + ":" + message
}
