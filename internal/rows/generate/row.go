package generate

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/chtype"
)

// row is the recipe of one message. A field that it does not mention takes its ordinary value.
type row struct {
	serial    int
	needs     needs
	overrides []override
	// sparse says that a column which is NULL or absent is so in the message, and does not take its type's default.
	sparse bool
	// message is set once the server has accepted the row.
	message []byte
}

func (r *row) value(f *field, n int) value {
	for _, e := range r.overrides {
		if e.field == f {
			return e.value(f, n)
		}
	}
	v, _ := r.needs.pick(f, n)
	return v
}

// lacks gives null or absent for a column that a sparse row has no value for.
func (r *row) lacks(column *field) valueKind {
	if !r.sparse {
		return scalar
	}
	return r.value(column, r.serial).kind
}

// has reports whether the row holds a field: one of the other side only if a need is on it or on its parts.
func (r *row) has(f *field) bool {
	return !f.ofOtherSide || slices.ContainsFunc(r.needs, func(n need) bool {
		for inner := n.field; inner != nil; inner = inner.parent {
			if inner == f {
				return true
			}
		}
		return false
	})
}

// json writes the row as a line of JSONCompactEachRow, from which the server makes the message.
func (r *row) json(columns []*field) string {
	cells := make([]string, len(columns))
	for i, f := range columns {
		cells[i] = r.write(f, r.serial)
	}
	return "[" + strings.Join(cells, ",") + "]\n"
}

func (r *row) write(f *field, n int) string {
	v := r.value(f, n)
	if v.kind == scalar && slices.ContainsFunc(f.parts(), func(p *field) bool { return p.ofOtherSide && r.has(p) }) {
		v.kind = filled
	}
	switch {
	case v.kind == null || v.kind == absent:
		return "null"
	case v.kind == scalar:
		return f.scalarJSON(v.text)
	case len(f.variants) > 0:
		i, _ := strconv.Atoi(v.text)
		return r.write(f.variants[i], n)
	}
	container := r.writeContainer(f, n, v.kind == emptyContainer)
	if f.typ.Is(chtype.String) && !f.inPayload() {
		return quoteJSON(container)
	}
	return container
}

func (r *row) writeContainer(f *field, n int, empty bool) string {
	var cells []string
	array := f.item != nil && f.mapKey == nil && r.has(f.item)
	switch {
	case empty && !f.positional:
	case array:
		length := f.itemCount()
		for i := range length {
			cells = append(cells, r.write(f.item, length*n+i))
		}
	default:
		for _, m := range f.members {
			if f.positional {
				cells = append(cells, r.write(m, n))
			} else if r.has(m) && r.value(m, n).kind != absent {
				cells = append(cells, quoteJSON(m.name)+":"+r.write(m, n))
			}
		}
		if f.mapKey != nil {
			cells = append(cells, `"`+strings.Trim(r.write(f.mapKey, n), `"`)+`":`+r.write(f.item, n))
		}
	}
	if array || f.positional {
		return "[" + strings.Join(cells, ",") + "]"
	}
	return "{" + strings.Join(cells, ",") + "}"
}

func (f *field) scalarJSON(s string) string {
	switch {
	case f.typ.IsNumber(), f.typ.Is(chtype.Bool), f.typ == nil && json.Valid([]byte(s)):
		return s
	case f.typ.Is(chtype.DateTime) && !f.inPayload():
		s += "Z" // whatever the column's time zone
	}
	return quoteJSON(s)
}

func quoteJSON(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
