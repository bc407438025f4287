package imitate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// fineTTLLackedThrough is the newest version known to want a Date or a DateTime from every TTL (#80710).
const fineTTLLackedThrough Version = 2505

// CheckTTLs returns a *refusal.Refusal if a statement would leave a TTL whose result is a DateTime64 or
// a Date32, and the version refuses that. The server analyses the statement's expressions, so it must be an adapted one.
func (m *Imitation) CheckTTLs(ctx context.Context, s ddl.Statement) error {
	if m.Version > fineTTLLackedThrough {
		return nil
	}
	var ttls scope
	switch s.Verb {
	case ddl.Create:
		ttls = created(s)
	case ddl.Alter:
		var err error
		if ttls, err = m.altered(ctx, s); err != nil {
			return err
		}
	}
	for _, expression := range ttls.expressions {
		var name, result, unused string
		err := m.conn.QueryRow(ctx, ttls.describe(expression)).Scan(&name, &result, &unused, &unused, &unused, &unused, &unused)
		if _, refused := refusal.Of(err); refused {
			continue // the statement itself will be refused, in better words
		}
		if err != nil {
			return err
		}
		if strings.HasPrefix(result, "DateTime64") || result == "Date32" {
			return m.Version.refuse(fmt.Sprintf("wants a Date or a DateTime from a TTL, and %s is a %s: wrap it in toDateTime()", expression, result))
		}
	}
	return nil
}

// scope is some TTL expressions, and the columns that they may read: the listed ones, and those of a table or a query.
type scope struct {
	expressions []string
	columns     []ddl.Column
	from        string
}

func (c *scope) add(ttl string) {
	for _, rule := range lex.Code(ttl).List() {
		if rule.Find("=") == 1 {
			continue // one of the assignments after GROUP BY … SET
		}
		groups := rule.Find("GROUP", "BY") >= 0
		for _, keyword := range []string{"DELETE", "TO", "RECOMPRESS", "WHERE", "GROUP", "SETTINGS"} {
			if end := rule.Find(keyword); end > 0 {
				rule = rule[:end]
			}
		}
		c.expressions = append(c.expressions, rule.String())
		if groups {
			return // the keys that follow cannot be told from further rules
		}
	}
}

func (c *scope) addColumns(columns []ddl.Column) {
	for _, column := range columns {
		c.add(column.TTL)
	}
	c.columns = append(c.columns, columns...)
}

func (c *scope) describe(expression string) string {
	with := []string{"0 AS chgate_unused"}
	for _, column := range c.columns {
		switch {
		case column.Type != "":
			with = append(with, fmt.Sprintf("defaultValueOfTypeName(%s) AS %s", lex.Quote(column.Type), lex.Ident(column.Name)))
		case column.Default != "":
			with = append(with, fmt.Sprintf("(%s) AS %s", column.Default, lex.Ident(column.Name)))
		}
	}
	return fmt.Sprintf("DESCRIBE (WITH %s SELECT %s%s)", strings.Join(with, ", "), expression, c.from)
}

func created(s ddl.Statement) (c scope) {
	c.add(s.Object.TTL)
	c.addColumns(s.Object.Columns)
	switch {
	case len(c.columns) > 0:
	case s.Like != ddl.Name{}:
		c.from = " FROM " + s.Like.SQL()
	case s.Object.Query != "":
		c.from = " FROM (" + s.Object.Query + ")"
	}
	return c
}

func (m *Imitation) altered(ctx context.Context, s ddl.Statement) (scope, error) {
	c := scope{from: " FROM " + s.Name().SQL()}
	keepsTTL := true
	for _, action := range s.Actions() {
		switch {
		case action.HasAt(0, "MODIFY", "TTL"):
			c.add(action.From(2).String())
			keepsTTL = false
		case action.HasAt(0, "REMOVE", "TTL"):
			keepsTTL = false
		case action.At(0).Is("ADD", "MODIFY") && action.At(1).Is("COLUMN") && action.Find("REMOVE") < 0:
			c.addColumns(columnOf(action))
		}
	}
	refined := slices.DeleteFunc(slices.Clone(c.columns), func(column ddl.Column) bool {
		return !strings.Contains(column.Type, "DateTime64") && !strings.Contains(column.Type, "Date32")
	})
	if len(refined) == 0 {
		return c, nil
	}
	// A finer type for a column changes the result of the TTLs that read it.
	var definition string
	err := m.conn.QueryRow(ctx, "SELECT any(create_table_query) FROM system.tables WHERE database = ? AND name = ?", s.Name().Database, s.Name().Object).Scan(&definition)
	if err != nil || definition == "" {
		return c, err
	}
	stored := ddl.Parse(definition, "")
	if !keepsTTL {
		stored.Object.TTL = ""
	}
	for _, expression := range created(stored).expressions {
		if slices.ContainsFunc(refined, func(column ddl.Column) bool { return ddl.Mentions(expression, column.Name) }) {
			c.expressions = append(c.expressions, expression)
		}
	}
	return c, nil
}

// columnOf reads the definition in an ADD COLUMN or a MODIFY COLUMN.
func columnOf(action lex.Tokens) []ddl.Column {
	definition := action.From(2)
	if definition.At(0).Is("IF") {
		definition = definition.From(definition.Find("EXISTS") + 1)
	}
	for _, keyword := range []string{"AFTER", "FIRST", "SETTINGS"} {
		if end := definition.Find(keyword); end > 0 {
			definition = definition[:end]
		}
	}
	return ddl.Parse("CREATE TABLE t ("+definition.String()+")", "").Object.Columns
}
