package source

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/tree"
)

// Discovery is what a working tree shows of its schema, without the help of a chgate.yml.
type Discovery struct {
	// Root is the side's folder, and Top that of the checkout which holds it.
	Root, Top string
	Schema    []string
	// Exclude are the files under Schema that are another database's.
	Exclude []string
	Layouts []Layout
	// Unusable are folders of migrations that are left out of Schema: their first tables are
	// created nowhere but in a declared schema, which has moved on since.
	Unusable []string
	// Runner and Cloud are the values of those keys, where the repository shows them.
	Runner string
	Cloud  bool
	// Database is that of bare names, if the SQL shows it.
	Database      string
	Variables     []Variable
	ServerConfig  []string
	FormatSchemas []string
	// Queries are paths that seem to hold the applications' queries.
	Queries []string
}

// Discover looks through the working tree for a ClickHouse schema, unless paths say where it is.
func Discover(ctx context.Context, dir string, paths []string) (*Discovery, error) {
	o, err := newOpener(ctx, Request{Dir: dir})
	if err != nil {
		return nil, err
	}
	t, err := o.open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer t.Close()
	s := &Discovery{Root: t.Dir, Top: t.Dir, Schema: paths}
	if top, err := tree.FindCheckout(ctx, t.Dir, ".git"); err == nil {
		s.Top = top.Dir
	}
	// It reads as it would a base, so that one unreadable file does not end the search.
	scout := func(paths []string) *reader {
		r := &reader{tree: t, other: tree.Empty(), isBase: true}
		r.configure(nil, paths)
		r.selectFiles()
		return r
	}
	if len(paths) == 0 {
		all := scout(nil)
		if all.err != nil {
			return nil, all.err
		}
		s.Schema, s.Unusable = findSchema(all)
	}
	r := scout(s.Schema)
	for _, value := range r.config.Schema {
		if m, err := find(t, value.Text); r.err == nil && len(paths) > 0 && len(m.files) == 0 {
			return nil, cmp.Or(placed(Place{}, err), inputf(Place{}, "the path %s matches no file; paths are relative to %s", value.Text, t.Dir))
		}
	}
	if len(s.Schema) == 0 || len(r.files) == 0 {
		return nil, cmp.Or(r.err, inputf(Place{}, "found no ClickHouse schema in %s; name its files or folders as arguments", r.pathList()))
	}
	s.Exclude = findForeignFiles(r)
	for _, file := range s.Exclude {
		r.leaveOut(file)
	}
	s.Variables = r.guessVariables()
	r.arrange(decisions{})
	assignRoles(r, r.emptied())
	s.Layouts, s.Database, s.Queries = r.allLayouts(), findDatabase(r), findQueryFolders(r)
	s.ServerConfig, s.Runner, s.Cloud = findServerConfig(r), findRunner(r), findCloud(r)
	s.FormatSchemas = findSchemaFolders(r)
	return s, r.err
}

// guessVariables finds the variables, and reads on with a guess for each one's value.
func (r *reader) guessVariables() []Variable {
	variables := findVariables(r.files)
	for _, v := range variables {
		if v.Needed {
			r.config.Vars[v.Name] = config.Value{Text: v.Guess}
		}
	}
	r.outlines = nil
	return variables
}

// emptied is a reader of a side with no files.
func (r *reader) emptied() *reader { return &reader{tree: tree.Empty(), config: r.config} }

var (
	serverFile     = regexp.MustCompile(`(?i)(clickhouse|config\.d/|collection|kafka).*\.(xml|ya?ml)$`)
	serverSettings = regexp.MustCompile(`(?m)^named_collections:|^(clickhouse|kafka):(?s:.*)(named_collections|auto_offset_reset):|<(clickhouse|yandex)\b(?s:.*)<(named_collections|auto_offset_reset)\b`)
)

// findServerConfig passes over files with only macros, which differ from node to node.
func findServerConfig(r *reader) []string {
	var files []string
	for _, file := range r.tree.Under(".") {
		if serverFile.MatchString(file) && !asideFolder.MatchString(file) {
			if text, ok := r.text(r.tree, file); ok && serverSettings.MatchString(text) {
				files = append(files, file)
			}
		}
	}
	return files
}

// findSchemaFolders searches the whole tree for the format schemas that the tables name.
func findSchemaFolders(r *reader) []string {
	for _, file := range r.files {
		r.side.Statements = append(r.side.Statements, Statement{SQL: file.Text})
	}
	r.config.Schema = []config.Value{{Text: "."}}
	r.findFormatSchemas()
	var folders []string
	for _, schema := range r.side.FormatSchemas {
		if folder := path.Clean(strings.TrimSuffix(schema.File, schema.Name)); !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}
