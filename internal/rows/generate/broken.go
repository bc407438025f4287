package generate

import (
	"context"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// broken gives a message that the table cannot parse, or none if its format takes anything.
func (c *codec) broken(ctx context.Context) ([][]byte, error) {
	for _, message := range []string{`{"chgate": "a broken message`, "chgate\t,a\t,broken\t,message\\"} {
		if refused, err := classify(c.parse(ctx, []byte(message))); refused != nil || err != nil {
			return [][]byte{[]byte(message)}, err
		}
	}
	return nil, nil
}

// InsertErrorRow gives the queue's views what a table in the error mode stream makes of a broken
// message: defaults, with _error set. It lists the tables that store a row for it.
func InsertErrorRow(ctx context.Context, sb *sandbox.Sandbox, q Queue) ([]ddl.Name, *refusal.Refusal, error) {
	first := inputColumns(q.Table)[0]
	names, values := []string{lex.Ident(first.Name)}, []string{"defaultValueOfTypeName(" + lex.Quote(first.Type) + ")"}
	// The Null table that holds the queue's name has only the virtual columns that views read.
	const virtual = "SELECT name FROM system.columns WHERE name IN ('_error', '_raw_message', '_raw_record')"
	out, err := fetch(ctx, sb, "TSVRaw", virtual+" AND database = "+
		lex.Quote(q.Table.Name.Database)+" AND table = "+lex.Quote(q.Table.Name.Object))
	if err != nil {
		return nil, nil, err
	}
	for name := range strings.FieldsSeq(string(out)) {
		names, values = append(names, name), append(values, "'broken'")
	}
	sql := "INSERT INTO " + q.Table.Name.SQL() + " (" + strings.Join(names, ", ") + ") SELECT " + strings.Join(values, ", ")
	sinks := lists.Where(q.downstream(), func(o *schema.Object) bool {
		return countable(&o.Object) && !o.Detached && o.Unrun == ""
	})
	return reached(ctx, sb, schema.Names(sinks), func() (*refusal.Refusal, error) {
		return classify(sb.Conn.Exec(withSettings(ctx, clickhouse.Settings{"insert_allow_materialized_columns": 1}), sql))
	})
}
