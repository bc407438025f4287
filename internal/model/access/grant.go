package access

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Privilege is one that reads or writes rows. The others are not followed.
type Privilege string

// The privileges, as a GRANT spells them.
const (
	Select  Privilege = "SELECT"
	Insert  Privilege = "INSERT"
	DictGet Privilege = "dictGet"
)

// privilegesNamed are the followed privileges that a word stands for.
func privilegesNamed(word lex.Token) []Privilege {
	switch {
	case word.Is("ALL", "CURRENT"):
		return []Privilege{Select, Insert, DictGet}
	case word.Is("SELECT"):
		return []Privilege{Select}
	case word.Is("INSERT"):
		return []Privilege{Insert}
	case word.Is("dictGet", "dictHas", "dictGetHierarchy", "dictIsIn"):
		return []Privilege{DictGet}
	}
	return nil
}

// Grant gives one privilege, or with Revoke takes it away.
type Grant struct {
	Revoke    bool
	Privilege Privilege
	// Columns is empty for all of them.
	Columns []string
	On      Target
}

// String is the statement without its grantee, as in "GRANT SELECT(id) ON shop.orders".
func (g Grant) String() string {
	if g.Revoke {
		return "REVOKE " + g.Right()
	}
	return "GRANT " + g.Right()
}

// Right is the privilege and what it is on, as in "SELECT(id) ON shop.orders".
func (g Grant) Right() string {
	right := string(g.Privilege)
	if len(g.Columns) > 0 {
		names := make([]string, len(g.Columns))
		for i, column := range g.Columns {
			names[i] = lex.Ident(column)
		}
		right += "(" + strings.Join(names, ", ") + ")"
	}
	return right + " ON " + g.On.String()
}

// Statement is the whole GRANT or REVOKE. OnCluster is empty, or that clause after a space.
func (g Grant) Statement(grantee, onCluster string) string {
	if g.Revoke {
		return "REVOKE" + onCluster + " " + g.Right() + " FROM " + lex.Ident(grantee)
	}
	return "GRANT" + onCluster + " " + g.Right() + " TO " + lex.Ident(grantee)
}

// Equal reports whether two grants say the same.
func (g Grant) Equal(other Grant) bool { return g.String() == other.String() }

// Gives reports whether it grants a privilege on an object, or on some of its columns.
func (g Grant) Gives(privilege Privilege, object ddl.Name) bool {
	return !g.Revoke && g.Privilege == privilege && g.On.Covers(object)
}

// Takes reports whether it revokes a privilege on an object, or on some of its columns.
func (g Grant) Takes(privilege Privilege, object ddl.Name) bool {
	return g.Revoke && g.Privilege == privilege && g.On.Covers(object)
}

// ParseGrants reads a list such as "SELECT(a), INSERT ON t, dictGet ON db.*". Bare names belong to database.
func ParseGrants(tokens lex.Tokens, database string) []Grant {
	var grants []Grant
	untargeted := 0
	for _, item := range tokens.List() {
		var columns []string
		if item.At(1).Is("(") {
			for _, column := range item.Inside(1).List() {
				columns = append(columns, ddl.Literal(column.String()))
			}
		}
		for _, privilege := range privilegesNamed(item.At(0)) {
			grants = append(grants, Grant{Privilege: privilege, Columns: columns})
		}
		if on := item.Find("ON"); on >= 0 {
			target, _ := targetAt(item, on+1, database)
			for ; untargeted < len(grants); untargeted++ {
				grants[untargeted].On = target
			}
		}
	}
	return slices.Clip(grants[:untargeted])
}

// Target is what a grant or a policy is on: one object, or all whose names start in some way. It goes by name alone,
// so the object need not exist, and a renamed one leaves it behind.
type Target struct{ database, object pattern }

// pattern is a name, or with isPrefix the start of one.
type pattern struct {
	text     string
	isPrefix bool
}

// Everything is the target *.*.
var Everything = Target{pattern{isPrefix: true}, pattern{isPrefix: true}}

// Only is the target of one object.
func Only(name ddl.Name) Target {
	return Target{pattern{text: name.Database}, pattern{text: name.Object}}
}

// Object is the one object that the target names, if it is no pattern.
func (t Target) Object() (ddl.Name, bool) {
	return ddl.Name{Database: t.database.text, Object: t.object.text}, !t.database.isPrefix && !t.object.isPrefix
}

// Covers reports whether an object is among those that the target stands for.
func (t Target) Covers(name ddl.Name) bool {
	return t.database.matches(name.Database) && t.object.matches(name.Object)
}

func (t Target) String() string { return t.database.String() + "." + t.object.String() }

func (p pattern) matches(name string) bool {
	return name == p.text || p.isPrefix && strings.HasPrefix(name, p.text)
}

func (p pattern) String() string {
	switch {
	case !p.isPrefix:
		return lex.Ident(p.text)
	case p.text == "":
		return "*"
	}
	return lex.Ident(p.text) + "*"
}

// targetAt reads a target at i, and gives the index after it.
func targetAt(tokens lex.Tokens, i int, database string) (Target, int) {
	part := func() (p pattern) {
		if tokens.At(i).IsName() {
			p.text = tokens[i].Value()
			i++
		}
		if p.isPrefix = tokens.At(i).Is("*"); p.isPrefix {
			i++
		}
		return p
	}
	target := Target{pattern{text: database}, part()}
	if tokens.At(i).Is(".") {
		i++
		target.database, target.object = target.object, pattern{}
		target.object = part()
	}
	return target, i
}
