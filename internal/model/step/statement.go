package step

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// upkeep are the statements that change nothing a rehearsal could show, by their first words. The first match counts.
var upkeep = []Action{
	SyncReplica, FlushDistributed,
	"BACKUP", "KILL QUERY", "USE", "SET", "BEGIN", "COMMIT",
	"SYSTEM RELOAD", "SYSTEM SYNC", "SYSTEM FLUSH", "SYSTEM WAIT", "SYSTEM START", "SYSTEM CANCEL VIEW",
	"SYSTEM RESTART REPLICA", "SYSTEM RESTART REPLICAS",
	"SYSTEM STOP MERGES", "SYSTEM STOP TTL MERGES", "SYSTEM STOP MOVES", "SYSTEM STOP VIEW", "SYSTEM STOP VIEWS",
}

// withPartitions are the effects that may name a partition or a part.
var withPartitions = []Kind{DeletesRows, Overwrites, Rewrites, Merges, Copies}

// valueAfter is the SQL that follows PARTITION or PART, or empty.
func valueAfter(words lex.Tokens, keyword string) string {
	// A condition may have a column of that name.
	words = before(words, "WHERE")
	at := words.Find(keyword)
	if at < 0 || words.At(at+1).Is("BY", "=") {
		return ""
	}
	return before(words.From(at+1), "FROM", "TO", "FINAL", "DEDUPLICATE", "SETTINGS").String()
}

// effectsOf is the one place that decides what a statement does.
func effectsOf(s ddl.Statement, database string) []Effect {
	effects := statementEffects(s, database)
	for i, e := range effects {
		effects[i].Query.database = database
		if !e.Query.IsSet() && slices.Contains(withPartitions, e.Kind) {
			effects[i].Partition, effects[i].Part = valueAfter(e.words, "PARTITION"), valueAfter(e.words, "PART")
		}
		if e.Kind == Copies {
			effects[i].Sources = sourcesOf(e, s, database)
		}
	}
	return effects
}

func sourcesOf(copied Effect, s ddl.Statement, database string) []ddl.Name {
	if copied.Query.IsSet() {
		return candidates(copied.Query.tokens, database, copied.Object.Database)
	}
	// A partition or a clone comes from the other table that the statement names.
	names := candidates(s.Tokens, database, s.Name().Database)
	return slices.DeleteFunc(names, func(name ddl.Name) bool { return name == copied.Object })
}

// candidates lists, once each, the names that tokens might refer to. A bare name may be in any of the databases.
func candidates(tokens lex.Tokens, databases ...string) []ddl.Name {
	var names []ddl.Name
	seen := map[ddl.Name]bool{}
	ddl.Candidates(tokens, databases, func(name ddl.Name) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	})
	return names
}

func statementEffects(s ddl.Statement, database string) []Effect {
	effect := Effect{Object: s.Name(), Guarded: s.Guarded, words: s.Body}
	switch {
	case s.Verb == ddl.Read:
		return checkEffects(s.Tokens, database)
	case s.Verb == ddl.Create:
		return createEffects(s, effect)
	case s.Verb == ddl.Rename || s.Verb == ddl.Exchange:
		return renameEffects(s)
	case s.Verb == ddl.Drop || s.Verb == ddl.Detach || s.Verb == ddl.Attach:
		effect.Kind = map[ddl.Verb]Kind{ddl.Drop: Drops, ddl.Detach: Detaches, ddl.Attach: Attaches}[s.Verb]
		effect.Permanent = s.Body.Find("PERMANENTLY") >= 0
		effect.Sync = s.Body.Find("SYNC") >= 0 || s.Body.Find("NO", "DELAY") >= 0
		return onEach(effect, s.Names)
	case s.Kind == ddl.Access || s.Kind == ddl.NamedCollection:
		effect.Kind = Alters
	case s.Verb == ddl.Alter:
		return alterEffects(s, database)
	case s.Verb == ddl.Update:
		return assignments(effect, s.Body.From(1))
	case s.Verb == ddl.Truncate:
		effect.Kind, effect.Partial = DeletesRows, s.Body.Find("LIKE") >= 0 || s.Body.Find("ILIKE") >= 0
	case s.Verb == ddl.Delete:
		effect.Kind, effect.Partial, effect.Condition = DeletesRows, true, condition(s.Body)
	case s.Verb == ddl.Optimize && s.Body.Find("DEDUPLICATE") >= 0:
		effect.Kind, effect.Action, effect.Partial, effect.Final = DeletesRows, Deduplicate, true, s.Body.Find("FINAL") >= 0
	case s.Verb == ddl.Optimize:
		effect.Kind, effect.Final = Merges, s.Body.Find("FINAL") >= 0
	case s.Verb == ddl.Insert && len(s.Names) > 0:
		effect.Kind, effect.Query.tokens = insertKind(s.Body)
		effect.Condition = condition(effect.Query.tokens)
	case s.Tokens.HasAt(0, "SYSTEM", "REFRESH", "VIEW"):
		effect.Kind = Refreshes
		effect.Object, _ = ddl.NameAt(s.Tokens, 3, database)
	default:
		effect.Kind, effect.Action = upkeepKind(s.Tokens)
	}
	return []Effect{effect}
}

// upkeepKind is Maintains for a statement that is known to be harmless, and Unknown for any other.
func upkeepKind(tokens lex.Tokens) (Kind, Action) {
	for _, action := range upkeep {
		if tokens.HasAt(0, strings.Fields(string(action))...) {
			return Maintains, action
		}
	}
	if dropsCache := tokens.At(0).Is("SYSTEM") && tokens.At(1).Is("DROP", "CLEAR") && tokens.Find("CACHE") > 0; dropsCache {
		if tokens.HasAt(2, "FORMAT", "SCHEMA", "CACHE") && !tokens.HasAt(5, "FOR", "Files") {
			return Maintains, DropSchemaCache
		}
		return Maintains, ""
	}
	return Unknown, ""
}

func onEach(effect Effect, names []ddl.Name) []Effect {
	effects := make([]Effect, len(names))
	for i, name := range names {
		effects[i], effects[i].Object = effect, name
	}
	return effects
}

func createEffects(s ddl.Statement, effect Effect) []Effect {
	var effects []Effect
	add := func(kind Kind) {
		effect.Kind = kind
		effects = append(effects, effect)
	}
	if s.OrReplace {
		add(Drops)
	}
	add(Creates)
	selects := s.Kind == ddl.Table && s.Object.Query != "" && len(s.Clause("EMPTY").Tokens) == 0
	if selects || s.Object.Fill == "POPULATE" || len(s.Clause("CLONE").Tokens) > 0 {
		effect.Query.tokens = ddl.Unwrap(s.Clause(ddl.AsQuery).Body)
		effect.Condition = condition(effect.Query.tokens)
		add(Copies)
	}
	return effects
}

func renameEffects(s ddl.Statement) []Effect {
	var effects []Effect
	for pair := range slices.Chunk(s.Names, 2) {
		effects = append(effects, Effect{Kind: Renames, Object: pair[0], To: pair[1], Guarded: s.Guarded})
		if s.Verb == ddl.Exchange {
			effects = append(effects, Effect{Kind: Renames, Object: pair[1], To: pair[0]})
		}
	}
	return effects
}

// insertKind reads what follows an INSERT's table. Rows from a file on the client's machine are unknown.
func insertKind(body lex.Tokens) (Kind, lex.Tokens) {
	for i := 0; i < len(body); i = body.Close(i) + 1 {
		query := ddl.Unwrap(body.From(i))
		switch {
		case body.HasAt(i, "FROM", "INFILE"):
			return Unknown, nil
		case body[i].Is("VALUES", "FORMAT"):
			return Inserts, nil
		case query.At(0).Is("SELECT", "WITH") || body[i].Is("(") && body.At(i+1).Is("SELECT", "WITH"):
			if slices.ContainsFunc(query, func(t lex.Token) bool { return t.Is("FROM") }) {
				return Copies, query
			}
			return Inserts, query
		}
	}
	return Unknown, nil
}

// before is the tokens up to the first of these phrases outside brackets.
func before(tokens lex.Tokens, phrases ...string) lex.Tokens {
	for _, phrase := range phrases {
		if i := tokens.Find(strings.Fields(phrase)...); i >= 0 {
			tokens = tokens[:i]
		}
	}
	return tokens
}
