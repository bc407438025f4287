package messages

import (
	"encoding/json"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/generate"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// Feed is the messages that were built for one inlet.
type Feed struct {
	// Channel is the topic or folder, and is empty for clients.
	Channel  string
	Pipeline scope.Pipeline
	Views    Views
	// InBase and InHead are the tables that take the messages. Clients have at most one on each side.
	InBase, InHead []*schema.Object

	// Full and Ordinary are in the base's shape, or in the head's for a channel that the base does not read. Full has
	// boundary values and both sides of each filter. There is an ordinary batch for the opening, and one for each round.
	Full     [][]byte
	Ordinary [][][]byte
	// Last is in the head's shape.
	Last [][]byte
	// Sampled says that the messages are the project's own.
	Sampled bool
	// Broken counts the messages at the start of Full that do not parse.
	Broken int
	// Mixes says that a view may combine the messages of a block: any two of a channel, or two ordinary ones of clients.
	Mixes bool

	requests [2][]generate.Queue
	// separators are the columns by which every view keeps rows apart.
	separators []string
}

// FromClients reports whether the messages are inserts.
func (f Feed) FromClients() bool { return f.Channel == "" }

// Tables are those that take the messages on a side.
func (f Feed) Tables(on Side) []*schema.Object {
	if on == Head {
		return f.InHead
	}
	return f.InBase
}

// Requests say, for each table of a side that messages were built for, how it parses them.
func (f Feed) Requests(on Side) []generate.Queue { return f.requests[on] }

// Batch addresses messages to the feed's inlet, as a side's clients or producers send them.
func (f Feed) Batch(from Side, messages [][]byte, blocks stage.Blocks) stage.Batch {
	if !f.FromClients() {
		return stage.Batch{Inlet: stage.Channel(f.Channel), Messages: messages}
	}
	if len(f.Tables(from)) == 0 {
		return stage.Batch{Inlet: stage.Client{}}
	}
	table := f.Tables(from)[0]
	if from == Head && len(f.InBase) > 0 {
		messages = inHeadShape(messages, f.InBase[0], table)
	}
	client := stage.Client{Table: table.Name, Columns: table.InputColumns(), Blocks: blocks}
	return stage.Batch{Inlet: client, Messages: messages}
}

// Opening is the first ordinary batch, addressed to each table of the base that takes it. It needs no broker.
func (f Feed) Opening(blocks stage.Blocks) []stage.Batch {
	if len(f.Ordinary) == 0 {
		return nil
	}
	var batches []stage.Batch
	for _, request := range f.requests[Base] {
		if f.FromClients() {
			batches = append(batches, f.Batch(Base, f.Ordinary[0], blocks))
		} else {
			batches = append(batches, stage.Batch{Inlet: stage.Bypass{Queue: request}, Messages: f.Ordinary[0]})
		}
	}
	return batches
}

// IsAffectedBy reports whether a step of a change can alter what becomes of a client's rows.
func (f Feed) IsAffectedBy(c *change.Change, st step.Step) bool {
	var route []ddl.Name
	for _, on := range []Side{Base, Head} {
		side := on.Schema(c)
		for _, inlet := range f.Tables(on) {
			for _, o := range append(side.Downstream(inlet.Name), inlet) {
				route = append(route, o.Name)
				if o.Kind == ddl.MaterializedView || o == inlet {
					needs := lists.Where(side.Needs(o), func(need *schema.Object) bool { return need.Kind != ddl.Database })
					route = append(route, schema.Names(needs)...)
				}
			}
		}
	}
	inHead := c.Head.Get(st.Object) != nil
	// A table that neither side has is a scaffold, which may be part of any route for a while.
	movesScaffold := !inHead && c.Base.Get(st.Object) == nil && st.Does(step.Drops, step.Renames, step.Copies)
	isOnRoute := func(name ddl.Name) bool { return slices.Contains(route, name) }
	readsRoute := (st.Does(step.Copies) || !inHead) && slices.ContainsFunc(st.Mentions(), isOnRoute)
	return movesScaffold || readsRoute || slices.ContainsFunc(route, st.ActsOn)
}

// inHeadShape gives the base's rows the names that the head has for their columns. A new member of a Nested column
// with no default gets as many empty items as an older member has, since no client sends arrays of two lengths.
func inHeadShape(messages [][]byte, before, after *schema.Object) [][]byte {
	renames, siblings := map[string]string{}, map[string]string{}
	for _, name := range after.InputColumns() {
		former, isOld := (diff.Change{Before: before, After: after}).Former(name)
		nested, _, isMember := strings.Cut(name, ".")
		isSibling := func(other string) bool { return strings.HasPrefix(other, nested+".") }
		if i := slices.IndexFunc(before.InputColumns(), isSibling); !isOld && isMember && i >= 0 {
			siblings[name] = before.InputColumns()[i]
		} else if isOld && former.Name != name {
			renames[former.Name] = name
		}
	}
	if len(renames)+len(siblings) == 0 {
		return messages
	}
	renamed := slices.Clone(messages)
	for i, message := range messages {
		var fields map[string]json.RawMessage
		// A message that is no JSON object is for the server to refuse.
		if json.Unmarshal(message, &fields) != nil {
			continue
		}
		for member, sibling := range siblings {
			var items []json.RawMessage
			column, _ := after.Column(member)
			isUnfilled := fields[member] == nil && column.Default == "" && strings.HasPrefix(column.Type, "Array(")
			if isUnfilled && json.Unmarshal(fields[sibling], &items) == nil {
				fields[member], _ = json.Marshal(make([]json.RawMessage, len(items))) // each is null
			}
		}
		for from, to := range renames {
			if value, has := fields[from]; has {
				fields[to] = value
				delete(fields, from)
			}
		}
		renamed[i], _ = json.Marshal(fields) // what has just been parsed always encodes
	}
	return renamed
}
