package generate

import (
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/chtype"
)

// field is one place in a message: a column, a part of one, or a path in the JSON that one holds.
type field struct {
	name   string
	parent *field
	index  int // keeps the values of one row apart

	// typ is the type that carries the value. It is nil for a JSON path that any type would suit.
	typ *chtype.Type
	// parsed is the type that a view turns the value into, if that limits it.
	parsed *chtype.Type
	// wire is the type that a .proto or .capnp file gives the field.
	wire *chtype.Type
	// ticks is set for a number that stands for a time: how many of it make a second.
	ticks int64
	// layout is the Go layout of a time that a view parses with a pattern.
	layout string
	// generator replaces the ordinary values, where the server refused them.
	generator generator

	members    []*field // of a tuple or JSON object, and the keys of a map that views name
	positional bool     // the members have no names
	item       *field   // of an array, or the values of a map
	mapKey     *field
	length     int // of an array that must hold more than the usual two items
	// isGiven marks an array that must hold exactly that many, or text that a step parses. It has no boundary values.
	isGiven  bool
	variants []*field
	object   bool // must be a JSON object, whatever its members

	key     bool // feeds a sorting key
	expires bool // feeds a TTL
	shared  bool // picks the partition, and has one value in many rows
	daily   bool // is a time whose values must differ in their day
	filler  bool // is only there to make a payload unique
	// ofOtherSide marks a path that only the other side of the change reads. It is left
	// out of every message but those made for that side's filters.
	ofOtherSide bool
}

// valueType is the type whose values the field takes.
func (f *field) valueType() *chtype.Type {
	switch {
	case f.parsed != nil:
		return f.parsed
	case f.typ != nil:
		return f.typ
	}
	return stringType
}

// takesAnyJSON reports whether the field can hold any JSON.
func (f *field) takesAnyJSON() bool {
	return f.typ == nil || f.typ.IsFreeText() || f.typ.Is(chtype.JSON)
}

// inPayload reports whether views read the field as JSON text, so that no column's type parses it.
func (f *field) inPayload() bool {
	return f.parent != nil && (f.parent.typ.Is(chtype.String) || f.parent.inPayload())
}

func (f *field) parts() []*field {
	parts := slices.Clone(f.members)
	if f.item != nil {
		parts = append(parts, f.item)
	}
	return parts
}

// leaf reports whether the field holds one value in this side's messages.
func (f *field) leaf() bool {
	isOwn := func(part *field) bool { return !part.ofOtherSide }
	return !f.object && !f.typ.IsContainer() && !slices.ContainsFunc(f.parts(), isOwn)
}

func (f *field) depth() int {
	if f.parent == nil {
		return 0
	}
	return 1 + f.parent.depth()
}

// itemCount is the length of the array that f holds. Deep ones have one item, or a message would double with each level.
func (f *field) itemCount() int {
	switch {
	case f.typ.Is(chtype.Array) && f.typ.Size > 0:
		return f.typ.Size
	case f.isGiven && f.length > 0:
		return f.length
	case f.depth() > 3:
		return 1
	}
	return max(f.length, 2)
}

func (f *field) column() *field {
	if f.parent == nil {
		return f
	}
	return f.parent.column()
}

// shape is all the fields of a message.
type shape struct {
	columns []*field
	count   int
	// readingOtherSide is set while the other side's views are read, which may add paths and change nothing.
	readingOtherSide bool
	// isLookup is set where the rows are those of a table that views look up. It says which names lead to that table.
	isLookup func(name string) bool
	// mergeKey has the columns by which the table itself would merge rows.
	mergeKey []*field
	givens   []Given
}

func (s *shape) newField(parent *field, name string, t *chtype.Type) *field {
	f := &field{name: name, parent: parent, index: s.count, ofOtherSide: s.readingOtherSide}
	s.count++
	s.declare(f, t)
	return f
}

func (s *shape) mayChange(f *field) bool { return f.ofOtherSide || !s.readingOtherSide }

// declare says that f is read as type t. The first type stays; a later container only adds parts.
func (s *shape) declare(f *field, t *chtype.Type) {
	if t == nil {
		return
	}
	if t = writtenType(t); f.typ == nil && s.mayChange(f) {
		f.typ = t
	} else if !f.takesAnyJSON() || !t.IsContainer() {
		s.parseAs(f, t)
		return
	}
	switch {
	case t.Is(chtype.Array) && len(t.Elements) == 1:
		f.length = max(f.length, t.Size)
		s.declare(s.itemOf(f), t.Elements[0].Type)
	case t.Is(chtype.Map) && len(t.Elements) == 2 && f.item == nil && s.mayChange(f):
		f.mapKey, f.item = s.newField(f, "key", t.Elements[0].Type), s.newField(f, f.name, t.Elements[1].Type)
	case t.Is(chtype.Tuple):
		for i, e := range t.Elements {
			if f.positional = e.Name == ""; f.positional {
				e.Name = strconv.Itoa(i + 1)
			}
			s.declare(s.addMember(f, e.Name), e.Type)
		}
	case t.Is(chtype.JSON):
		f.object = f.object || s.mayChange(f)
		for _, e := range t.Elements {
			path := f
			for name := range strings.SplitSeq(e.Name, ".") {
				path = s.addMember(path, name)
			}
			s.declare(path, e.Type)
		}
	case t.Is(chtype.Variant) && f.typ == t:
		for _, e := range t.Elements {
			f.variants = append(f.variants, s.newField(f, f.name, e.Type))
		}
	}
}

// parseAs says that a view converts f's value to the scalar type t.
func (s *shape) parseAs(f *field, t *chtype.Type) {
	if !s.mayChange(f) || f.parsed != nil || t.IsFreeText() || t.IsContainer() || t.Is(chtype.Unknown) {
		return
	}
	if f.typ == nil || f.typ.IsFreeText() || f.typ.Is(chtype.Int) && t.Is(chtype.Enum) {
		f.parsed = t
	}
}

func (s *shape) addMember(f *field, name string) *field {
	for _, m := range f.members {
		if m.name == name {
			return m
		}
	}
	var t *chtype.Type
	if f.mapKey != nil {
		t = f.item.typ
	}
	m := s.newField(f, name, t)
	f.members = append(f.members, m)
	return m
}

// memberOf is the part of f with that name, or nil if f can have none.
func (s *shape) memberOf(f *field, name string) *field {
	takesAnyName := f.mapKey != nil || f.takesAnyJSON() && (f.item == nil || f.item.ofOtherSide)
	if takesAnyName || slices.ContainsFunc(f.members, func(m *field) bool { return m.name == name }) {
		return s.addMember(f, name)
	}
	return nil
}

// itemOf is what the array f holds. If f cannot be an array, it is a field that no message has.
func (s *shape) itemOf(f *field) *field {
	if f.item != nil {
		return f.item
	}
	item := s.newField(f, f.name, nil)
	if len(f.members) == 0 && (f.takesAnyJSON() || f.typ.Is(chtype.Array)) {
		f.item = item
	}
	return item
}

// fields lists this side's fields, each after its parent.
func (s *shape) fields() []*field {
	var all []*field
	var add func([]*field)
	add = func(fields []*field) {
		for _, f := range fields {
			if !f.ofOtherSide {
				all = append(all, f)
				add(f.parts())
			}
		}
	}
	add(s.columns)
	return all
}

// fillObjects gives content to the objects that no view looks into, and a serial
// number to each payload, since a view may store it whole.
func (s *shape) fillObjects() {
	for _, f := range s.fields() {
		named := slices.ContainsFunc(f.members, func(m *field) bool { return !m.ofOtherSide })
		switch {
		case f.item != nil && !f.item.ofOtherSide, f.positional, !f.takesAnyJSON():
		case f.object && !named:
			s.declare(s.addMember(f, "chgate_text"), stringType)
			s.declare(s.addMember(f, "chgate_number"), chtype.Parse("Int64"))
		case named && f.parent == nil:
			s.addMember(f, "chgate_serial").filler = true
		}
	}
}
