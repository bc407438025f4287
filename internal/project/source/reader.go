package source

import (
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
	"chgate/internal/sql/ddl"
)

// reader builds one side, in stages. It keeps its first error, after which it reads no more files.
type reader struct {
	tree, other *tree.Tree
	isBase      bool
	rules       map[string]config.Level
	rewrites    func(ddl.Statement) bool // as in Request
	configFile  string
	// configNamed is set if --config names the file.
	configNamed bool
	// pathsGiven is set if the command line names the schema.
	pathsGiven bool
	config     *config.File
	// borrowed marks a base that uses the head's configuration.
	borrowed bool
	// pinned is the layout that the base's configuration names. It holds for both sides.
	pinned config.Layout

	baseline, files   []sqlFile
	queries, fixtures []string // paths
	unlistedQueries   []string // paths in the head that only the base lists
	declared          []migration.File
	archives          []archive
	whyDeclared       map[string]string  // by path
	roles             map[string]role    // of the declared files, by path
	outlines          map[string]outline // by text
	layouts           []Layout
	scripts           map[string]script // of the baseline and the migrations, by key

	indexed struct {
		saved string
		lines lineIndex
	}

	size, expansion int // bytes read, and bytes that variables added
	side            Side
	err             error
}

// ok records any error. A fault in the base's input is only noted, so that a change can repair it.
func (r *reader) ok(err error) bool {
	if fault, isInput := errors.AsType[*InputError](err); isInput && r.isBase {
		r.side.Faults = append(r.side.Faults, *fault)
	} else if r.err == nil {
		r.err = err
	}
	return err == nil
}

func (r *reader) bytes(from *tree.Tree, name string) ([]byte, bool) {
	if r.err != nil {
		return nil, false
	}
	data, err := from.Read(name)
	if r.size += len(data); r.size > maxSideSize {
		r.err = inputf(Place{File: name}, "with this file the side is larger than the limit of %d MiB", maxSideSize>>20)
		return nil, false
	}
	return data, r.ok(placed(Place{File: name}, err))
}

func (r *reader) text(from *tree.Tree, name string) (string, bool) {
	data, ok := r.bytes(from, name)
	return decode(data), ok
}

func newFile(name string, data []byte) migration.File {
	file := migration.File{Path: name, Text: decode(data)}
	// Most files are saved as their text is, and then take their memory only once.
	if file.Saved = file.Text; file.Text != string(data) {
		file.Saved = string(data)
	}
	return file
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode follows a byte order mark, and otherwise keeps the bytes as a server would get them.
func decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // its decoders replace what is invalid
	return lineEnds.Replace(string(text))
}

// configure reads the side's chgate.yml. A base with none that can be read takes the head's.
func (r *reader) configure(head *config.File, paths []string) {
	r.side.Root = r.tree.Dir
	exists := r.tree.Has(r.configFile)
	if exists {
		if text, ok := r.text(r.tree, r.configFile); ok {
			var err error
			r.config, err = config.Parse(text, r.rules)
			r.ok(placed(Place{File: r.configFile}, err))
		}
	}
	switch {
	case r.config != nil:
	case head == nil:
		r.config = config.Default(r.rules)
	default:
		r.config, r.borrowed = new(*head), true
		if exists || !r.configNamed {
			// The change must not be the one to loosen the policy.
			r.config.Policy = config.Default(r.rules).Policy
			r.config.Policy.ClickHouse = head.Policy.ClickHouse
			r.config.Runner, r.config.Cloud = "", false
		}
	}
	r.side.Database = r.config.Database
	if len(paths) > 0 {
		r.config.Schema, r.pathsGiven = nil, true
	}
	for _, path := range paths {
		clean, err := config.CleanPath(path)
		if err != nil {
			r.err = inputf(Place{}, "%v", err)
		}
		r.config.Schema = append(r.config.Schema, config.Value{Text: clean})
	}
	if len(r.config.Schema) == 0 {
		r.config.Schema = []config.Value{{Text: "."}}
	}
}

// placeOf is the line of chgate.yml that gave a value, if one did.
func (r *reader) placeOf(value config.Value) Place {
	if value.Line == 0 {
		return Place{}
	}
	return Place{File: r.configFile, Line: value.Line}
}
