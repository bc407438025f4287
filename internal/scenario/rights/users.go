package rights

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/access"
	"chgate/internal/model/change"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// everyonesGrants let a user go through the probes and the stand-ins for table functions, and refresh a view.
// Beside these a user gets only what access follows, so no declared grant reaches outside the sandbox.
var everyonesGrants = []string{
	"GRANT SELECT ON " + probeDatabase + ".*",
	"GRANT CREATE TEMPORARY TABLE, CREATE TABLE, DROP TABLE ON *.*",
}

// actor is a principal at one moment.
type actor struct {
	rights *access.Rights
	name   string
	// isDefiner tells a view's definer from a client.
	isDefiner bool
}

// users are the sandbox's. Actors with the same grants and filters share one.
type users struct {
	all   []sandbox.User
	names map[actor]string
	// adapter confines the conditions of policies, as it does any query.
	adapter *adapt.Adapter
}

func newUsers(host *deploy.Host, c *change.Change, m moments) *users {
	adapter := adapt.New(host.Target, &c.Source.Head, adapt.Options{Clock: generate.Now})
	u := &users{names: map[actor]string{}, adapter: adapter}
	var tables []ddl.Name
	for _, table := range c.Timeline.Tables() {
		tables = append(tables, table.Was, table.Declared.Name, table.Name)
	}
	tables = slices.DeleteFunc(tables, func(name ddl.Name) bool { return name.Object == "" })
	slices.SortFunc(tables, ddl.Name.Compare)
	tables = slices.Compact(tables)

	var principals []string
	for _, rights := range m.distinct() {
		for _, p := range rights.Principals() {
			if !slices.Contains(principals, p.Name) {
				principals = append(principals, p.Name)
			}
		}
	}
	byRights := map[string]string{}
	for _, rights := range m.distinct() {
		for _, name := range principals {
			for _, a := range []actor{{rights, name, false}, {rights, name, true}} {
				user := sandbox.User{Roles: a.roles(), Filters: u.filters(a, tables)}
				key := fmt.Sprintf("%q", user)
				if byRights[key] == "" {
					user.Name = fmt.Sprintf("chgate_user%d", len(u.all))
					byRights[key], u.all = user.Name, append(u.all, user)
				}
				u.names[a] = byRights[key]
			}
		}
	}
	return u
}

// roles keeps the grants of each role apart, since a REVOKE takes nothing from another role.
func (a actor) roles() [][]string {
	roles := [][]string{everyonesGrants}
	if !a.isDefiner && a.rights.HasOnlyPolicies(a.name) {
		roles = append(roles, []string{access.Grant{Privilege: access.Select, On: access.Everything}.String()})
	}
	for _, held := range a.rights.Held(a.name) {
		var statements []string
		for _, grant := range held.Grants {
			// A client's probe is a view, which needs INSERT on the whole table where the client needs only its columns.
			if !a.isDefiner && grant.Privilege == access.Insert && len(grant.Columns) > 0 {
				if grant.Columns = nil; grant.Revoke {
					continue
				}
			}
			statements = append(statements, grant.String())
		}
		if len(statements) > 0 {
			roles = append(roles, statements)
		}
	}
	return roles
}

func (u *users) filters(a actor, tables []ddl.Name) []sandbox.RowFilter {
	var filters []sandbox.RowFilter
	for _, table := range tables {
		if policies := a.rights.PoliciesOn(table, a.name); len(policies) > 0 {
			filter := sandbox.RowFilter{Database: table.Database, Table: table.Object, Condition: u.filter(policies)}
			filters = append(filters, filter)
		}
	}
	return filters
}

// mostConditions bounds the filters whose literals get rows of their own.
const mostConditions = 50

// conditions are those of the users' filters, each once.
func (u *users) conditions() []string {
	var conditions []string
	for _, user := range u.all {
		for _, filter := range user.Filters {
			if !slices.Contains(conditions, filter.Condition) && len(conditions) < mostConditions {
				conditions = append(conditions, filter.Condition)
			}
		}
	}
	return conditions
}

// sessionFunctions give what a client sets for its session, such as its tenant.
var sessionFunctions = []string{"getSetting", "getSettingOrDefault", "getClientHTTPHeader"}

// filter is the condition of some policies as the sandbox runs it. Whatever depends on a client's session or on another
// system lets no row through.
func (u *users) filter(policies []access.Policy) string {
	const prefix = "SELECT "
	sql := prefix + access.Filter(policies)
	tokens := lex.Code(sql)
	var edits []lex.Edit
	for i := 0; i < len(tokens); i++ {
		if tokens[i].Is(sessionFunctions...) && tokens.At(i+1).Is("(") {
			end := min(tokens.Close(i+1), len(tokens)-1)
			edits, i = append(edits, tokens[i:end+1].Replace("NULL")), end
		}
	}
	confined, unrun := u.adapter.Query(source.Statement{SQL: lex.Apply(sql, edits), Database: "default"})
	if unrun != "" {
		return "0"
	}
	return strings.TrimPrefix(confined, prefix)
}
