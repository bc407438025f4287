package front

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
)

// columnCopy copies one column of a block. A column starts with a prefix for each type inside it
// that has one, outermost first. Its values follow, one inner column after another.
type columnCopy struct {
	*wire
	out bytes.Buffer
	// depth counts the Dynamic columns around the current one, whose types come from the data.
	depth int
}

// copier copies so many values.
type copier func(count uint64)

const (
	maxTypeLength = 1 << 20
	maxDepth      = 100
)

func (c *columnCopy) parse(typeName string) *chtype.Type {
	if len(typeName) > maxTypeLength || nesting(typeName) > maxDepth {
		c.fail(malformed("A column's type is too long, or nested too deep"))
		typeName = ""
	}
	return chtype.Parse(typeName)
}

func nesting(typeName string) (deepest int) {
	depth := 0
	for _, char := range typeName {
		switch char {
		case '(':
			depth++
		case ')':
			depth--
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func (c *columnCopy) fixed(count, size uint64) []byte { return c.copyTo(&c.out, count, size) }

func (c *columnCopy) word() uint64 { return littleEndian(c.fixed(1, 8)) }

func (c *columnCopy) length() uint64 {
	n := c.varint()
	c.out.Write(binary.AppendUvarint(nil, n))
	return n
}

func (c *columnCopy) strings(count uint64) {
	for ; count > 0 && c.err == nil; count-- {
		c.fixed(c.length(), 1)
	}
}

// names copies a list of strings that starts with its length.
func (c *columnCopy) names() []string {
	var names []string
	for count := c.length(); count > 0 && c.err == nil; count-- {
		names = append(names, string(c.fixed(c.length(), 1)))
	}
	return names
}

// layout copies a type's prefixes, and gives the copier of its values.
func (c *columnCopy) layout(t *chtype.Type) copier {
	inner := *t
	inner.Nullable, inner.LowCardinality = false, false
	switch {
	case t.LowCardinality:
		c.word() // the version of its keys
		return c.dictionary(c.layout(&inner))
	case t.Nullable:
		values := c.layout(&inner)
		return func(count uint64) {
			c.fixed(count, 1)
			values(count)
		}
	case t.IsFreeText():
		return c.strings
	case t.Is(chtype.Array, chtype.Map) && t.Name != "QBit":
		return c.list(inTurn(c.layouts(typesOf(t.Elements))))
	case t.Is(chtype.Tuple) && len(t.Elements) > 0:
		return inTurn(c.layouts(typesOf(t.Elements)))
	case t.Is(chtype.Variant):
		return c.variant(typesOf(t.Elements))
	case t.Is(chtype.Dynamic):
		return c.dynamic()
	case t.Name == "JSON":
		return c.json(t)
	}
	size := sizeOf(t)
	if size == 0 {
		c.fail(Unsupported("values of the type " + t.SQL + " in the native protocol"))
	}
	return func(count uint64) { c.fixed(count, size) }
}

func (c *columnCopy) layouts(types []*chtype.Type) []copier {
	copiers := make([]copier, len(types))
	for i, t := range types {
		copiers[i] = c.layout(t)
	}
	return copiers
}

func typesOf(elements []chtype.Element) []*chtype.Type {
	types := make([]*chtype.Type, len(elements))
	for i, element := range elements {
		types[i] = element.Type
	}
	return types
}

func inTurn(copiers []copier) copier {
	return func(count uint64) {
		for _, values := range copiers {
			values(count)
		}
	}
}

// list copies where each row's items end, and then the items.
func (c *columnCopy) list(items copier) copier {
	return func(count uint64) {
		if ends := c.fixed(count, 8); len(ends) > 0 {
			items(littleEndian(ends[len(ends)-8:]))
		}
	}
}

// dictionary copies the distinct values of a LowCardinality column, and then each row's index into them.
func (c *columnCopy) dictionary(keys copier) copier {
	return func(count uint64) {
		if count == 0 {
			return
		}
		indexSize := uint64(1) << (c.word() & 3)
		keys(c.word())
		c.fixed(c.word(), indexSize)
	}
}

// variant numbers its alternatives in the order of their names.
func (c *columnCopy) variant(alternatives []*chtype.Type) copier {
	if mode := c.word(); mode != 0 {
		c.fail(Unsupported("compact Variant columns"))
	}
	slices.SortFunc(alternatives, func(a, b *chtype.Type) int { return strings.Compare(a.SQL, b.SQL) })
	return c.choice(c.layouts(alternatives), 1)
}

// choice copies the number of each row's alternative, and then the values of each alternative. Any other number is NULL.
func (c *columnCopy) choice(alternatives []copier, numberSize uint64) copier {
	return func(count uint64) {
		counts := map[uint64]uint64{}
		for number := range slices.Chunk(c.fixed(count, numberSize), int(numberSize)) {
			counts[littleEndian(number)]++
		}
		for i, values := range alternatives {
			values(counts[uint64(i)])
		}
	}
}

// The versions of the prefixes of Dynamic and JSON.
const (
	dynamicFirst = 1
	jsonFirst    = 0
	jsonAsString = 1
	// flattened, of either, has no shared column for what is past its limit of types or paths.
	flattened = 3
)

func (c *columnCopy) dynamic() copier {
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > maxDepth {
		c.fail(malformed("Dynamic columns are nested too deep"))
	}
	version := c.word()
	if version == dynamicFirst {
		c.length() // the limit on its types
	}
	var types []*chtype.Type
	for _, name := range c.names() {
		types = append(types, c.parse(name))
	}
	switch {
	case version != flattened:
		return c.variant(append(types, &chtype.Type{SQL: "SharedVariant", Family: chtype.String}))
	case len(types) < 1<<8:
		return c.choice(c.layouts(types), 1)
	}
	return c.choice(c.layouts(types), 2)
}

func (c *columnCopy) json(t *chtype.Type) copier {
	version := c.word()
	switch version {
	case jsonAsString:
		return c.strings
	case jsonFirst:
		c.length() // the limit on its paths
	}
	dynamicPaths := c.names()
	typed := slices.SortedFunc(slices.Values(t.Elements), func(a, b chtype.Element) int {
		return strings.Compare(a.Name, b.Name)
	})
	paths := c.layouts(typesOf(typed))
	for range dynamicPaths {
		paths = append(paths, c.dynamic())
	}
	if version != flattened {
		paths = append(paths, c.list(inTurn([]copier{c.strings, c.strings})))
	}
	return inTurn(paths)
}

// sizes are in bytes, for the types whose name settles it. An empty Tuple and Nothing take a byte of filler.
var sizes = map[string]uint64{
	"Bool": 1, "Nothing": 1, "Tuple": 1, "Date": 2, "Date32": 4, "DateTime": 4, "DateTime32": 4, "DateTime64": 8,
	"Time": 4, "Time64": 8, "IPv4": 4, "IPv6": 16, "UUID": 16,
}

// sizeOf is the bytes of one value, or 0 where that is not fixed or not known.
func sizeOf(t *chtype.Type) uint64 {
	switch t.Family {
	case chtype.String:
		return uint64(t.Size)
	case chtype.Int, chtype.Float, chtype.Enum:
		return uint64(t.Size / 8)
	case chtype.Interval:
		return 8
	case chtype.Decimal:
		// The storage doubles past each of these numbers of digits.
		doublings, _ := slices.BinarySearch([]int{9, 18, 38}, t.Size)
		return 4 << doublings
	}
	return sizes[t.Name]
}
