package indexes

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/internal/words"
)

// mostValues bounds the values of one expression that are looked up.
const mostValues = 40

// compareAll tries a table's shortcuts, and reports whether it holds any row to try them on.
func compareAll(ctx context.Context, s *stage.Stage, table *schema.Object, shortcuts []Shortcut) ([]Disagreement, bool, error) {
	rows, err := s.Server.Strings(ctx, "SELECT '' FROM "+table.Name.SQL()+" LIMIT 1")
	if len(rows) == 0 {
		return nil, false, refusal.Ignore(err)
	}
	var found []Disagreement
	for _, shortcut := range shortcuts {
		// Whatever has the same expression as a key that misses rows would seem to miss them too.
		isKnown := func(d Disagreement) bool { return d.SQL == shortcut.SQL || d.String() == shortcut.String() }
		if slices.ContainsFunc(found, isKnown) {
			continue
		}
		ask := compareFilters
		if shortcut.Kind == Projection {
			ask = compareProjection
		}
		d := Disagreement{Table: table.Name, Shortcut: shortcut}
		// An expression that cannot be read at all is for the scenarios on rows and readers to report.
		if err := ask(ctx, s.Server, &d); refusal.Ignore(err) != nil {
			return nil, false, err
		}
		if d.With != d.Without {
			found = append(found, d)
		}
	}
	return found, true, nil
}

// compareFilters looks up each value of an expression twice: in a WHERE, by which the server skips parts and granules,
// and in a countIf, for which it reads them all.
func compareFilters(ctx context.Context, server *deploy.Host, d *Disagreement) error {
	conditions, err := conditionsOn(ctx, server, d)
	if err != nil || len(conditions) == 0 {
		return err
	}
	var filtered, scanned []string
	for i, condition := range conditions {
		const count = "SELECT %d AS place, count() AS found FROM %s WHERE %s"
		filtered = append(filtered, fmt.Sprintf(count, i, d.Table.SQL(), condition))
		scanned = append(scanned, "countIf("+condition+")")
	}
	settings := " SETTINGS optimize_use_projections = 0"
	if d.Kind != Index {
		settings += ", use_skip_indexes = 0"
	}
	with, err := deploy.Rows[uint64](ctx, server.Conn,
		"SELECT found FROM ("+strings.Join(filtered, " UNION ALL ")+") ORDER BY place"+settings)
	if err != nil {
		return err
	}
	without, err := deploy.Rows[uint64](ctx, server.Conn,
		"SELECT arrayJoin(counts) FROM (SELECT ["+strings.Join(scanned, ", ")+"] AS counts FROM "+d.Table.SQL()+")"+settings)
	for i := range min(len(with), len(without)) {
		if with[i] != without[i] {
			d.Query, d.With, d.Without = conditions[i], words.Plural(int(with[i]), "row"), words.Plural(int(without[i]), "row")
			break
		}
	}
	return err
}

// conditionsOn gives a condition for each value that an expression has, or that is in it if it is an array.
func conditionsOn(ctx context.Context, server *deploy.Host, d *Disagreement) ([]string, error) {
	types, err := server.Strings(ctx, fmt.Sprintf("SELECT toTypeName(%s) FROM %s LIMIT 1", d.SQL, d.Table.SQL()))
	if err != nil {
		return nil, err
	}
	value, condition := d.SQL, func(literal string) string { return d.SQL + " = " + literal }
	if chtype.Parse(types[0]).Is(chtype.Array) {
		value, condition = "arrayJoin("+d.SQL+")", func(literal string) string { return "has(" + d.SQL + ", " + literal + ")" }
	}
	// The server reads a string as a value of the type that it is compared with.
	values, err := server.Strings(ctx, fmt.Sprintf("SELECT DISTINCT CAST(ifNull(toString(%s), ''), 'String') FROM %s "+
		"WHERE isNotNull(%s) ORDER BY 1 LIMIT %d SETTINGS optimize_use_projections = 0, use_skip_indexes = 0",
		value, d.Table.SQL(), d.SQL, mostValues))
	holdsNumbers := chtype.Parse(types[0]).Innermost().Is(chtype.Int)
	for i, literal := range values {
		if !holdsNumbers {
			literal = lex.Quote(literal)
		}
		values[i] = condition(literal)
	}
	return values, err
}

// compareProjection runs a projection's own query on its table, once through the projection and once without any.
func compareProjection(ctx context.Context, server *deploy.Host, d *Disagreement) error {
	tokens := lex.Code(d.SQL)
	from := len(tokens)
	for _, clause := range []string{"ORDER", "GROUP"} {
		if i := tokens.Find(clause, "BY"); i >= 0 {
			from = min(from, i)
		}
	}
	d.Query = strings.TrimSpace(tokens[:from].String() + " FROM " + d.Table.SQL() + " " + tokens[from:].String())
	without, err := answer(ctx, server, d.Query+" SETTINGS optimize_use_projections = 0")
	if err != nil {
		return err
	}
	name := lex.Quote(d.Name)
	with, err := answer(ctx, server, d.Query+" SETTINGS force_optimize_projection = 1, "+
		"preferred_optimize_projection_name = "+name+", force_optimize_projection_name = "+name)
	const incorrectData, projectionNotUsed = 117, 584
	if refused, ok := refusal.Of(err); ok && refused.Code != incorrectData && refused.Code != projectionNotUsed {
		d.With, d.Without = "the error "+refused.Reason(), words.Plural(len(without.Rows), "row")
	}
	if err != nil {
		return err
	}
	if difference := compare.Rows(without.Rounded(), with.Rounded()); !difference.SameRows() {
		right, wrong := difference.Example()
		d.With, d.Without = inWords(wrong), inWords(right)
	}
	return nil
}

func inWords(row compare.Row) string {
	if row == nil {
		return "no such row"
	}
	return "(" + row.String() + ")"
}

func answer(ctx context.Context, server *deploy.Host, query string) (compare.Table, error) {
	result, err := server.Conn.QueryFormat(ctx, "TabSeparatedWithNames", query)
	if err != nil {
		return compare.Table{}, err
	}
	defer result.Close()
	text, err := io.ReadAll(result)
	return compare.ParseTSV(string(text)), err
}
