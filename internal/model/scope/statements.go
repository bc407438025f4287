package scope

import (
	"hash/maphash"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Narrow returns the change with only the statements that it can reach: those connected to a changed
// one by any mention of a name, in identifiers or in strings, or by reading the same topic.
// It also tells both sides which objects something else creates, since that takes all the statements.
func Narrow(change *source.Change) *source.Change {
	r := reach{change: change, seed: maphash.MakeSeed(), known: map[ddl.Name]bool{}, seen: map[identity]*summary{}}
	sides := []*source.Side{&change.Base, &change.Head}
	for i, side := range sides {
		for _, s := range side.Statements {
			r.summarise(s).count[i]++
		}
	}
	for _, side := range sides {
		for _, s := range side.Statements {
			r.connect(s, side)
		}
	}
	for _, s := range change.WaysBack() {
		r.connect(s, &change.Head)
	}
	narrowed := *change
	// What needs such an object is compared as text, which would never equal a live server's spelling of it.
	if change.IsBetweenTrees() {
		outside := r.outside()
		narrowed.Base.Outside, narrowed.Head.Outside = outside, outside
	}
	changed := r.changedGroups()
	if r.everything {
		return &narrowed
	}
	r.keepRestricted(changed)
	r.keepQueried(changed)
	narrow := func(statements []source.Statement) []source.Statement {
		return slices.DeleteFunc(slices.Clone(statements), func(s source.Statement) bool {
			sum := r.summarise(s)
			// A grant or a policy may cover a table without naming it.
			return !changed[r.groups.Of(sum.key)] && sum.kind != ddl.Database && sum.kind != ddl.Access
		})
	}
	narrowed.Base.Statements, narrowed.Head.Statements = narrow(change.Base.Statements), narrow(change.Head.Statements)
	return &narrowed
}

// reach groups the statements of both sides by the names that they share.
type reach struct {
	change      *source.Change
	seed        maphash.Seed
	known       map[ddl.Name]bool
	seen        map[identity]*summary
	collections []stream.Collection
	groups      Groups[ddl.Name]
	// everything is set when the change's reach cannot be told.
	everything bool
}

type identity struct{ sql, database, settings string }

// summary is all that is kept of a statement, since a schema may have very many.
type summary struct {
	key  ddl.Name // the object that it acts on
	kind ddl.Kind
	// words is equal for statements that differ only in spacing and comments.
	words uint64
	count [2]int // in the base and in the head
	// makes are the objects that it brings into being, and needs those that it cannot do without.
	makes, needs []ddl.Name
	drops        bool
	connected    bool
	stream       bool
	changed      bool
}

// anyTopic joins the tables that read topics by a pattern. Like every key that is no object, it starts with a zero byte.
var anyTopic = ddl.Name{Object: "\x00any topic"}

func (r *reach) summarise(s source.Statement) *summary {
	id := identity{s.SQL, s.Database, strings.Join(s.Settings, ",")}
	if sum := r.seen[id]; sum != nil {
		return sum
	}
	parsed := ddl.Parse(s.SQL, s.Database)
	words := maphash.String(r.seed, parsed.Tokens.Key()+id.database+id.settings)
	sum := &summary{key: parsed.Name(), kind: parsed.Kind, words: words, drops: parsed.Verb == ddl.Drop}
	r.seen[id] = sum
	if sum.needs = parsed.Needs(s.Database); parsed.Kind != ddl.Database {
		sum.makes = parsed.Makes()
	}
	if len(parsed.Names) == 0 {
		sum.key = ddl.Name{Object: "\x00" + s.SQL}
	}
	for _, name := range parsed.Names {
		r.known[name] = true
	}
	if parsed.Verb == ddl.Create && parsed.Kind == ddl.NamedCollection {
		c := stream.Collection{Name: parsed.Name().Object}
		for _, entry := range parsed.Object.Settings {
			c.Entries = append(c.Entries, source.Entry{Key: entry.Name, Value: entry.Value()})
		}
		r.collections = append(r.collections, c)
	}
	return sum
}

func (r *reach) connect(s source.Statement, side *source.Side) {
	sum := r.summarise(s)
	for _, directive := range s.Directives {
		if directive.Kind == source.RenamedFrom {
			for _, database := range []string{s.Database, sum.key.Database} {
				r.groups.Join(sum.key, ddl.ParseName(directive.Argument, database))
			}
		}
	}
	// What a stream table reads depends on its side's configuration.
	if sum.connected && !sum.stream {
		return
	}
	sum.connected = true
	parsed := ddl.Parse(s.SQL, s.Database)
	if parsed.Kind == ddl.Database {
		r.everything = r.everything || parsed.Verb == ddl.Rename
		return
	}
	for _, name := range parsed.Names {
		r.groups.Join(sum.key, name)
	}
	ddl.Candidates(parsed.Tokens, []string{s.Database, sum.key.Database}, func(name ddl.Name) {
		if r.known[name] {
			r.groups.Join(sum.key, name)
		}
	})
	// Merge and merge() pick their tables by a pattern.
	for _, name := range r.matching(parsed.Tokens) {
		r.groups.Join(sum.key, name)
	}
	if parsed.Object != nil {
		r.joinSources(sum, parsed.Object, side)
	}
}

func (r *reach) matching(tokens lex.Tokens) []ddl.Name {
	var names []ddl.Name
	for _, pattern := range MergePatterns(tokens) {
		for name := range r.known {
			if name.Object != "" && Matches(pattern, name.Object) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (r *reach) joinSources(sum *summary, o *ddl.Object, side *source.Side) {
	// Each side may define the collection, so the table is resolved against each definition.
	for i := range len(r.collections) + 1 {
		table := stream.Resolve(o, side, r.collections[i:])
		if table == nil {
			return
		}
		sum.stream = true
		for _, key := range sourceKeys(table) {
			r.groups.Join(sum.key, key)
		}
		if table.Collection == "" {
			return
		}
	}
}

// changedGroups are the groups with a statement that the sides do not have equally often, or that the change runs.
func (r *reach) changedGroups() map[ddl.Name]bool {
	balance := map[uint64]int{}
	for _, sum := range r.seen {
		balance[sum.words] += sum.count[1] - sum.count[0]
	}
	changed, databases := map[ddl.Name]bool{}, map[string]bool{}
	mark := func(sum *summary) {
		changed[r.groups.Of(sum.key)], sum.changed = true, true
		if sum.kind == ddl.Database {
			databases[sum.key.Database] = true
		}
	}
	for _, sum := range r.seen {
		if balance[sum.words] != 0 {
			mark(sum)
		}
	}
	for _, s := range slices.Concat(r.change.Migrations, r.change.WaysBack()) {
		mark(r.summarise(s))
	}
	// An edit may only reorder statements.
	for _, edit := range r.change.Edited {
		for _, s := range slices.Concat(edit.RemovedStatements(), edit.AddedStatements()) {
			mark(r.summarise(s))
		}
	}
	r.markReconfigured(mark)
	for name := range r.known {
		if databases[name.Database] {
			changed[r.groups.Of(name)] = true
		}
	}
	// A pattern of topics may match those of any other table.
	if r.topicPatternMeetsChange(changed) {
		for _, sum := range r.seen {
			if sum.stream {
				mark(sum)
			}
		}
	}
	return changed
}

// topicPatternMeetsChange reports whether any table reads topics by a pattern, and that table or any other stream table has changed.
func (r *reach) topicPatternMeetsChange(changed map[ddl.Name]bool) bool {
	isChangedStream := func(s source.Statement) bool {
		sum := r.summarise(s)
		return sum.stream && changed[r.groups.Of(sum.key)]
	}
	patterned := r.groups.Of(anyTopic)
	return changed[patterned] || patterned != anyTopic && slices.ContainsFunc(r.change.Head.Statements, isChangedStream)
}

// markReconfigured marks the stream tables whose text is the same, and whose collection, macros or format schema are not.
func (r *reach) markReconfigured(mark func(*summary)) {
	for _, s := range r.change.Head.Statements {
		if sum := r.summarise(s); sum.stream {
			o := ddl.Parse(s.SQL, s.Database).Object
			before, after := stream.Resolve(o, &r.change.Base, nil), stream.Resolve(o, &r.change.Head, nil)
			// A collection from SQL may name a format schema too.
			mayUseEditedSchema := after.Unresolved && !slices.Equal(r.change.Base.FormatSchemas, r.change.Head.FormatSchemas)
			if len(stream.Differing(before, after)) > 0 || before.SchemaKey != after.SchemaKey || mayUseEditedSchema {
				mark(sum)
			}
		}
	}
}
