package source

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

func isFormatSchema(file string) bool { return hasExtension(file, ".proto", ".capnp") }

func (r *reader) readFormatSchemas() {
	if len(r.config.FormatSchemas) == 0 {
		r.findFormatSchemas()
	}
	for _, value := range r.config.FormatSchemas {
		m := r.locateSupport(value)
		for _, file := range m.files {
			if !isFormatSchema(file) {
				continue
			}
			if text, ok := r.text(m.tree, file); ok {
				schema := FormatSchema{File: file, Name: relative(m.folder, file), Text: text}
				r.side.FormatSchemas = append(r.side.FormatSchemas, schema)
			}
		}
	}
	// Of two files with one name, the one from the earlier path counts.
	slices.SortStableFunc(r.side.FormatSchemas, func(a, b FormatSchema) int { return strings.Compare(a.Name, b.Name) })
	r.side.FormatSchemas = slices.CompactFunc(r.side.FormatSchemas, func(a, b FormatSchema) bool { return a.Name == b.Name })
}

var (
	// schemaReference matches a string such as 'event.proto:Event' or 'event:Event'.
	schemaReference = regexp.MustCompile(`'([^':\n]+):[A-Za-z_][\w.]*'`)
	schemaImport    = regexp.MustCompile(`\bimport\s+(?:public\s+|weak\s+)?["']([^"'\n]+)["']`)
)

// findFormatSchemas takes from under the schema's paths the files that tables name, and those that
// they import. The rest of a repository's .proto files are no part of the deployment.
func (r *reader) findFormatSchemas() {
	candidates := map[string][]string{} // by the last element of their paths
	searched := map[string]bool{}
	for _, value := range r.config.Schema {
		if m, _ := find(r.tree, value.Text); m.tree != nil && !searched[m.folder] {
			searched[m.folder] = true
			for _, file := range r.tree.Under(m.folder) {
				if isFormatSchema(file) {
					candidates[path.Base(file)] = append(candidates[path.Base(file)], file)
				}
			}
		}
	}
	if len(candidates) == 0 {
		return
	}
	taken := map[string]bool{}
	var take func(name, root string)
	take = func(name, root string) {
		file, name := bestMatch(candidates[path.Base(name)], name, root)
		if file == "" || taken[name] {
			return
		}
		taken[name] = true
		text, ok := r.text(r.tree, file)
		if !ok {
			return
		}
		r.side.FormatSchemas = append(r.side.FormatSchemas, FormatSchema{File: file, Name: name, Text: text})
		for _, imported := range schemaImport.FindAllStringSubmatch(text, -1) {
			next := imported[1]
			if hasExtension(file, ".capnp") && !path.IsAbs(next) {
				next = path.Join(path.Dir(name), next)
			}
			take(next, strings.TrimSuffix(file, name))
		}
	}
	for _, name := range r.schemaReferences() {
		for _, extension := range []string{"", ".proto", ".capnp"} {
			take(name+extension, "")
		}
	}
}

func (r *reader) schemaReferences() []string {
	var names []string
	scan := func(text string) {
		for _, match := range schemaReference.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	for _, st := range r.side.Statements {
		scan(st.SQL)
	}
	for _, collection := range r.side.Server.Collections {
		for _, entry := range collection.Entries {
			scan("'" + entry.Value + "'")
		}
	}
	return names
}

// bestMatch picks the file that a name stands for, and gives the name relative to the server's folder of
// format schemas. It prefers a file under root, then one in a folder named as the server's is, then the shortest path.
func bestMatch(files []string, name, root string) (file, relativeName string) {
	if _, inside, found := strings.Cut(name, "format_schemas/"); found && path.IsAbs(name) {
		name = inside
	} else if path.IsAbs(name) {
		name = path.Base(name)
	}
	name = path.Clean(name)
	rank := func(file string) int {
		switch {
		case file == root+name:
			return 0
		case strings.Contains(file, "format_schemas/"):
			return 1
		}
		return 2
	}
	for _, candidate := range files {
		isBetter := file == "" || cmp.Or(rank(candidate)-rank(file), len(candidate)-len(file)) < 0
		if isBetter && strings.HasSuffix("/"+candidate, "/"+name) {
			file = candidate
		}
	}
	return file, name
}
