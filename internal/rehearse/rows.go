package rehearse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/lex"
	"chgate/internal/refusal"
	"chgate/internal/schema"
)

const (
	// null is how NULL reads.
	null = `\N`
	// noMember is how a number reads that its enum has no member for. A cast
	// between enums keeps such a number with no error, and every later SELECT throws.
	noMember = "(no member of its enum)"
)

// contents are a table's rows, as text that does not depend on the width of a type.
type contents struct {
	columns []string
	rows    [][]string
	// unread is the error of a table that the server would not read back.
	unread string
}

type snapshot map[ddl.Name]contents

// tablesPerQuery keeps a query of many wide tables within the server's limit on its size.
const tablesPerQuery = 25

func (r *rehearsal) read(ctx context.Context, tables []*schema.Object) (snapshot, error) {
	all := snapshot{}
	for chunk := range slices.Chunk(tables, tablesPerQuery) {
		if err := r.readInto(ctx, all, chunk); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readInto reads tables with one query, which costs much less than one each. Each row ends with its table's number.
func (r *rehearsal) readInto(ctx context.Context, all snapshot, tables []*schema.Object) error {
	read := make([]contents, len(tables))
	selects := make([]string, len(tables))
	for i, table := range tables {
		var texts []string
		for _, column := range table.Columns {
			if column.Stored() {
				read[i].columns, texts = append(read[i].columns, column.Name), append(texts, asText(column))
			}
		}
		selects[i] = fmt.Sprintf("SELECT CAST([%s, '%d'], 'Array(String)') FROM %s", strings.Join(texts, ", "), i, table.Name.SQL())
	}
	rows, err := deploy.Rows[[]string](ctx, r.server.Conn, "SELECT * FROM ("+strings.Join(selects, " UNION ALL ")+") SETTINGS max_threads = 1")
	verdict, refused := refusal.Of(err)
	switch half := len(tables) / 2; {
	case refused && half > 0:
		return errors.Join(r.readInto(ctx, all, tables[:half]), r.readInto(ctx, all, tables[half:]))
	case refused:
		read[0].unread, rows = verdict.Message, nil
	case err != nil:
		return err
	}
	for _, row := range rows {
		i, _ := strconv.Atoi(row[len(row)-1])
		row = row[:len(row)-1]
		for n, value := range row {
			row[n] = plain(value)
		}
		read[i].rows = append(read[i].rows, row)
	}
	for i, table := range tables {
		all[table.Name] = read[i]
	}
	return nil
}

var timeType = regexp.MustCompile(`^((Nullable|LowCardinality)\(|SimpleAggregateFunction\(\w+, )*DateTime`)

func asText(column ddl.Column) string {
	value := lex.Ident(column.Name)
	switch tokens := lex.Code(strings.TrimPrefix(column.Type, "Nullable(")); {
	case tokens.At(0).Is("Enum8", "Enum16"):
		var names, numbers []string
		for _, member := range tokens.Inside(1).List() {
			names, numbers = append(names, member[0].Text), append(numbers, member.From(2).String())
		}
		value = fmt.Sprintf("if(isNull(%s), NULL, transform(toInt16(assumeNotNull(%[1]s)), [%s]::Array(Int16), [%s], %s))",
			value, strings.Join(numbers, ", "), strings.Join(names, ", "), lex.Quote(noMember))
	case strings.HasPrefix(column.Type, "AggregateFunction("):
		value = "finalizeAggregation(" + value + ")"
	case timeType.MatchString(column.Type):
		value = "toTimeZone(" + value + ", 'UTC')"
	}
	return "ifNull(toString(" + value + "), " + lex.Quote(null) + ")"
}

var (
	trailingZeros = regexp.MustCompile(`(:\d\d(?:\.\d*[1-9])?)\.?0*\b`)
	midnight      = regexp.MustCompile(`(\d{4}-\d\d-\d\d) 00:00:00([^.]|$)`)
)

// plain spells a value the same in a narrow type and a wide one.
func plain(value string) string {
	switch value {
	case "true":
		return "1"
	case "false":
		return "0"
	}
	if !strings.Contains(value, ":") {
		return value
	}
	return midnight.ReplaceAllString(trailingZeros.ReplaceAllString(value, "$1"), "$1$2")
}

func (c contents) index(column string) int { return slices.Index(c.columns, column) }

// bag counts equal values, or equal rows.
type bag map[string]int

func (c contents) values(column int) bag { return c.keys([]int{column}) }

// keys counts the rows by what they hold in these columns.
func (c contents) keys(columns []int) bag {
	counts := bag{}
	for _, row := range c.rows {
		counts[rowKey(row, columns)]++
	}
	return counts
}

func rowKey(row []string, columns []int) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = row[column]
	}
	return strings.Join(parts, "\x00")
}

// firstOfEach keeps one row for each value of these columns.
func (c contents) firstOfEach(columns []int) contents {
	seen := bag{}
	c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(row []string) bool {
		seen[rowKey(row, columns)]++
		return seen[rowKey(row, columns)] > 1
	})
	return c
}

// since is the rows that an earlier reading of the same table does not have.
func (c contents) since(earlier contents) contents {
	all := make([]int, len(c.columns))
	for i := range all {
		all[i] = i
	}
	old := earlier.keys(all)
	c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(row []string) bool {
		key := strings.Join(row, "\x00")
		old[key]--
		return old[key] >= 0
	})
	return c
}

func (b bag) common(other bag) int {
	n := 0
	for value, count := range b {
		n += min(count, other[value])
	}
	return n
}

// beyond lists, in order, the values that the bag has more of than the other.
func (b bag) beyond(other bag) []string {
	var values []string
	for value, count := range b {
		if count > other[value] {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}
