package generate

import (
	"context"
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

var (
	// namedFormats can leave a field out, and nullFormats can write NULL in a field of any type.
	namedFormats = set("jsoneachrow jsonlines ndjson jsonstringseachrow tskv bsoneachrow protobuf protobufsingle")
	nullFormats  = set("jsoneachrow jsonlines ndjson jsoncompacteachrow tskv bsoneachrow csv tsv tabseparated msgpack")
)

// odd gives accepted messages with nulls and with missing fields, as producers send them. The fields
// that identify a row keep their values in the first message of each kind, and lose them in the second.
func (b *builder) odd(ctx context.Context, c *codec) ([][]byte, error) {
	identifying := b.plan.identifying()
	var recipes []row
	for _, kind := range []valueKind{null, absent} {
		var others, identifiers []override
		for _, f := range b.shape.fields() {
			e := override{field: f, value: always(value{kind: kind})}
			isOnField := func(n need) bool { return n.field == f }
			isOnFieldOrPart := func(n need) bool { return n.field == f || n.field.column() == f }
			switch {
			case !f.canBe(kind, c.format):
			case f.filler || f.expires || slices.ContainsFunc(b.plan.rules, isOnField):
				// The row would not be stored, or not be told apart.
			case identifying[f] || slices.ContainsFunc(b.plan.routes[0], isOnFieldOrPart):
				identifiers = append(identifiers, e)
			default:
				others = append(others, e)
			}
		}
		for _, overrides := range [][]override{others, identifiers} {
			if len(overrides) > 0 {
				recipes = append(recipes, row{needs: b.plan.routes[0], overrides: overrides, sparse: true})
			}
		}
	}
	rows := b.number(recipes)
	err := b.sendAccepted(ctx, rows)
	return messagesOf(rows), err
}

// canBe reports whether a message of this format can have the field null, or absent.
func (f *field) canBe(kind valueKind, format string) bool {
	if f.parent != nil {
		return f.inPayload() && f.leaf() && f.fits(value{kind: kind})
	}
	formatCan := kind == null && nullFormats[format] || kind == absent && namedFormats[format]
	isPayload := !f.leaf() && f.takesAnyJSON()
	// The server stores a null for an Enum as the number 0, which may be no member. No producer can go on sending that.
	isNoMember := kind == null && f.typ.Is(chtype.Enum) && !f.typ.TakesNull()
	return formatCan && !isPayload && !isNoMember && f.typ.Name != "AggregateFunction"
}

// Member is a member of a format schema's enum that this side refuses.
type Member struct {
	Column, Name string
	// Why is the server's error.
	Why string
}

// members tries each member of the enums in the format schema, which producers may send whatever the table lists.
func (b *builder) members(ctx context.Context, c *codec) ([]Member, error) {
	var members []Member
	for _, f := range b.shape.fields() {
		if !f.wire.Is(chtype.Enum) || !f.leaf() {
			continue
		}
		all := f.wire.Members[:min(len(f.wire.Members), maxEnumMembers)]
		var recipes []row
		for _, m := range all {
			recipes = append(recipes, row{serial: b.template.serial, needs: b.template.needs, overrides: []override{pin(f, f.member(m))}})
		}
		writer := *c
		writer.queue.Table = withWireType(c.queue.Table, f)
		messages, err := writer.encode(ctx, b.shape, pointers(recipes))
		if err := refusal.Ignore(err); err != nil {
			return nil, err
		}
		refused, err := c.refusedAmong(ctx, messages)
		if err != nil {
			return nil, err
		}
		if len(refused) == len(messages) {
			continue // something else is at fault
		}
		for _, r := range refused {
			members = append(members, Member{Column: f.column().name, Name: all[r.index].Name, Why: reason(r.Refusal)})
		}
	}
	return members, nil
}

// withWireType is the table with the format schema's enum in the place of the field's own.
func withWireType(table *ddl.Object, f *field) *ddl.Object {
	wide := *table
	wide.Columns = slices.Clone(table.Columns)
	for i, c := range wide.Columns {
		if c.Name == f.column().name && f.typ.Is(chtype.Enum) {
			wide.Columns[i].Type = strings.ReplaceAll(c.Type, f.typ.SQL, f.wire.SQL)
		}
	}
	return &wide
}
