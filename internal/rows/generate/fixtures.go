package generate

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
)

// askForFixtures makes the ordinary messages ask for a row that the project has put into a look-up table.
func askForFixtures(ctx context.Context, c *codec, p *plan) error {
	for _, l := range findLookups(c.queue.Schema, slices.Concat(c.queue.downstream(), c.queue.other())) {
		ways := p.own.rowsOf(l.from)
		if !slices.Contains(c.queue.Filled, l.table.Name) || l.excludes || len(l.columns) == 0 || len(ways) == 0 {
			continue
		}
		var cells []string
		for _, column := range l.columns {
			cells = append(cells, "toString("+lex.Ident(column)+")")
		}
		sql := "SELECT toJSONString([" + strings.Join(cells, ", ") + "]) AS chgate_key FROM " + l.table.Name.SQL()
		keys, err := readKeys(ctx, c.sb, sql)
		if err != nil {
			return err
		}
		var values []string
		if len(keys) == 0 || json.Unmarshal([]byte(keys[0]), &values) != nil {
			continue
		}
		r := newResolver(p.shape, func(_ *query.Source, name string) *expr { return ways[0].column(name) })
		var conditions []*expr
		for i, value := range l.values {
			conditions = append(conditions, call("equals", r.resolve(value), literal(constant{text: values[i]})))
		}
		for _, way := range solveAll(conditions) {
			for i := range p.routes {
				p.routes[i] = p.routes[i].plus(way)
			}
		}
	}
	return nil
}
