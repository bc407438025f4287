package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/project/production"
	"chgate/internal/sql/lex"
)

// maxUsers is how many users of a table or a column the file names: those who sent most queries.
const maxUsers = 10

// usage counts the queries on one table or column.
type usage struct {
	reads, inserts uint64
	byUser         map[string]uint64
}

// usageKey names a table, or one of its columns.
type usageKey struct{ table, column string }

// readUsage counts reads and inserts from the query log. It writes a zero only where the log would have shown a use.
func (v *surveyor) readUsage(ctx context.Context) error {
	log, err := v.findLog(ctx)
	if err != nil || log.days == 0 {
		return err
	}
	// A query that one node passes to another keeps its client's name in initial_user.
	const user = "if(initial_user = '', user, initial_user)"
	// An INSERT … SELECT is both a read and an insert, since the log does not say which of its tables is the target.
	const reads = `(query_kind = 'Select' OR match(query, '(?i)\\bselect\\b'))`
	from := fmt.Sprintf("%s ARRAY JOIN arrayConcat(tables, if(%s, columns, [])) AS used WHERE event_date >= today() - %d"+
		" AND type IN ('QueryFinish', 'ExceptionWhileProcessing') AND query_kind IN ('Select', 'Insert') AND NOT startsWith(used, 'system.')"+
		// The copy of a rebuild reads every column, and is no client.
		" AND NOT arrayExists(t -> match(t, '_chgate_(new|old|late)'), tables)", log.from, reads, v.opts.Days)
	if len(v.opts.IgnoreUsers) > 0 {
		from += " AND " + user + " NOT IN " + quotedList(v.opts.IgnoreUsers)
	}
	answer, err := v.ask(ctx, "Reads and inserts", "used, "+user+", countIf("+reads+"), countIf(query_kind = 'Insert')", from+" GROUP BY used, "+user)
	if err != nil || answer.refused != nil {
		return err
	}
	v.survey.Days = log.days
	used := map[usageKey]usage{}
	for _, r := range answer.rows {
		key, reads, inserts := v.resolve(r.values[0]), number(r.values[2]), number(r.values[3])
		u := used[key]
		if u.byUser == nil {
			u.byUser = map[string]uint64{}
		}
		u.byUser[r.values[1]] += max(reads, inserts)
		u.reads, u.inserts = u.reads+reads, u.inserts+inserts
		used[key] = u
	}
	for name, engine := range v.engines {
		// dictGet and joinGet name no table in the log, and the columns of a view are logged as those of its source.
		hasUnloggedUses := slices.Contains([]string{"Dictionary", "Join", "Set", "View", "MaterializedView"}, engine)
		provesNone := log.showsAll && answer.complete && !hasUnloggedUses
		count := func(n uint64) production.Count { return production.Count{N: rounded(n), Known: n > 0 || provesNone} }
		v.edit(name, func(t *production.Table) {
			u := used[usageKey{table: name}]
			t.Reads, t.Inserts, t.Users = count(u.reads), count(u.inserts), u.users()
			for column, c := range t.Columns {
				u := used[usageKey{name, column}]
				c.Reads, c.Users = count(u.reads), u.users()
				t.Columns[column] = c
			}
		})
	}
	return nil
}

// resolve reads a name of the log: database.table or database.table.column, with each part quoted where it has to be.
// A subcolumn, such as `tags.keys`, counts for its column.
func (v *surveyor) resolve(logged string) usageKey {
	var parts []string
	for _, token := range lex.Code(logged) {
		if !token.Is(".") {
			parts = append(parts, token.Value())
		}
	}
	if len(parts) < 2 {
		return usageKey{}
	}
	key := usageKey{table: tableKey(parts[0], parts[1]), column: strings.Join(parts[2:], ".")}
	for {
		_, known := v.survey.Tables[key.table].Columns[key.column]
		dot := strings.LastIndex(key.column, ".")
		if known || dot <= 0 {
			return key
		}
		key.column = key.column[:dot]
	}
}

// users are in the order of their names, which changes less often than that of their counts.
func (u usage) users() []string {
	users := slices.SortedFunc(maps.Keys(u.byUser), func(a, b string) int { return cmp.Or(cmp.Compare(u.byUser[b], u.byUser[a]), cmp.Compare(a, b)) })
	users = users[:min(len(users), maxUsers)]
	slices.Sort(users)
	return users
}
