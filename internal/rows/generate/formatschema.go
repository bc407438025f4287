package generate

import (
	"context"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// readFormatSchema narrows the fields to what their .proto or .capnp file can hold. A schema
// that the server cannot describe teaches nothing, and shows its fault when rows are written.
func (c *codec) readFormatSchema(ctx context.Context, s *shape) error {
	if c.queue.Settings.Get("format_schema") == "" {
		return nil
	}
	sql := "DESCRIBE format(" + lex.Quote(c.queue.Format) + ", '') SETTINGS print_pretty_type_names = 0"
	out, err := fetch(withSettings(ctx, c.reading()), c.sb, "TSVRaw", sql)
	if _, err := classify(err); err != nil {
		return err
	}
	types := map[string]*chtype.Type{}
	for line := range strings.Lines(string(out)) {
		if cells := strings.Split(line, "\t"); len(cells) > 1 {
			flatten(types, cells[0], chtype.Parse(cells[1]))
		}
	}
	for _, f := range s.columns {
		s.narrow(f, types[schemaName(f.name)])
	}
	return nil
}

// flatten lists a type under its name, and the fields of a nested message under the names of their columns.
func flatten(types map[string]*chtype.Type, name string, t *chtype.Type) {
	types[schemaName(name)] = t
	inner := t
	if t.Is(chtype.Array) {
		inner = t.Elements[0].Type
	}
	for _, e := range inner.Elements {
		if e.Name == "" {
			continue
		}
		if t.Is(chtype.Array) {
			e.Type = &chtype.Type{Family: chtype.Array, Elements: []chtype.Element{{Type: e.Type}}}
		}
		flatten(types, name+"."+e.Name, e.Type)
	}
}

// schemaName is equal for the names that the server matches with each other.
func schemaName(name string) string { return strings.ToLower(strings.ReplaceAll(name, ".", "_")) }

func (s *shape) narrow(f *field, t *chtype.Type) {
	switch f.wire = t; {
	case t == nil:
	case f.typ.Is(chtype.Array) && t.Is(chtype.Array):
		s.narrow(f.item, t.Elements[0].Type)
	case f.typ.Is(chtype.Tuple):
		for _, m := range f.members {
			for _, e := range t.Elements {
				if schemaName(e.Name) == schemaName(m.name) {
					s.narrow(m, e.Type)
				}
			}
		}
	default:
		s.parseAs(f, t)
	}
}
