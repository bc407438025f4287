package reading

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/rows/trace"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Answer is what the server made of one reader or query.
type Answer struct {
	// Gap, if not empty, says why it could not be tried.
	Gap     string
	Refusal *refusal.Refusal
	// Unsound marks a refusal that no other rows or parameters would avoid, as for a missing column.
	Unsound bool
	// Rows and Served are kept for a listed SELECT.
	Rows   trace.Table
	Served []Shortcut
	// Skipped is the refusal that an INSERT would get, if the server did not skip fields that have no column.
	Skipped *refusal.Refusal
}

// Works reports whether the statement was tried and the server took it.
func (a Answer) Works() bool { return a.Gap == "" && a.Refusal == nil }

// Said is the server's error as it wrote it, or "".
func (a Answer) Said() string {
	if a.Refusal == nil {
		return ""
	}
	return a.Refusal.Raw
}

// WorseThan reports whether the answer is a refusal that an earlier one was not.
func (a Answer) WorseThan(earlier Answer) bool {
	return a.Refusal != nil && earlier.Gap == "" && (earlier.Refusal == nil || a.Unsound && !earlier.Unsound)
}

// unsoundCodes are the server's errors on names, types and syntax.
var unsoundCodes = []int32{
	8, 10, 16, 47, // a missing column
	60, 81, 46, 63, // a missing table, database or function
	62, 20, 42, 258, // syntax, and the wrong number of columns or arguments
	43, 44, 386, 215, 184, 352, 179, // types, grouping and ambiguous names
	141, 181, 182, 344, 48, // SAMPLE, FINAL, PREWHERE or a DELETE that the engine lacks
}

// missingInDictionary are the errors on names that have the general code BAD_ARGUMENTS.
var missingInDictionary = regexp.MustCompile(`(?i)Dictionary \(.*\) not found|No such attribute`)

func isUnsound(r *refusal.Refusal) bool {
	return slices.Contains(unsoundCodes, r.Code) || missingInDictionary.MatchString(r.Raw)
}

// parseRows reads TabSeparatedWithNames. Values keep that format's escapes.
func parseRows(text string) trace.Table {
	var t trace.Table
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		switch {
		case t.Columns == nil:
			for _, name := range fields {
				t.Columns = append(t.Columns, trace.Column{Name: name})
			}
		case len(fields) == len(t.Columns): // a blank line stands before the totals
			t.Rows = append(t.Rows, fields)
		}
	}
	return t
}

// Difference is how two answers to one query differ.
type Difference struct {
	// Missing are the columns that only the earlier answer has.
	Missing []string
	// Before and After are a row that only that answer has, in the columns that differ. Either may be empty.
	Before, After         string
	RowsBefore, RowsAfter int
}

// Compare tells two answers apart, whatever the order of their rows. A column that only the later one has,
// as after SELECT *, is no difference. With countOnly, rows are only counted.
func Compare(before, after trace.Table, countOnly bool) (Difference, bool) {
	d := Difference{RowsBefore: len(before.Rows), RowsAfter: len(after.Rows)}
	var names []string
	var old, now []int
	for i, c := range before.Columns {
		at := after.Index(c.Name)
		if i < len(after.Columns) && after.Columns[i].Name == c.Name {
			at = i // a name may repeat
		}
		if at < 0 {
			d.Missing = append(d.Missing, c.Name)
		} else {
			names, old, now = append(names, c.Name), append(old, i), append(now, at)
		}
	}
	before, after = rounded(before), rounded(after)
	gone, come := before.Keys(old).Beyond(after.Keys(now)), after.Keys(now).Beyond(before.Keys(old))
	if countOnly || len(gone)+len(come) == 0 {
		return d, len(d.Missing) > 0 || d.RowsBefore != d.RowsAfter
	}
	d.Before, d.After = example(names, gone, come)
	return d, true
}

// SameRows reports whether two readings of a table agree in the columns that both have.
func SameRows(before, after trace.Table) bool {
	d, _ := Compare(before, after, false)
	return d.Before+d.After == "" && d.RowsBefore == d.RowsAfter
}

// example shows the first row that went, and the row that came which is most like it.
func example(names []string, gone, come []string) (before, after string) {
	const mostColumns = 4
	var old, now []string
	if len(gone) > 0 {
		old = strings.Split(gone[0], "\x00")
	}
	best := -1
	for _, key := range come {
		row, same := strings.Split(key, "\x00"), 0
		for i := range min(len(row), len(old)) {
			if row[i] == old[i] {
				same++
			}
		}
		if same > best {
			now, best = row, same
		}
	}
	show := func(row, other []string) string {
		var parts []string
		for i := range min(len(row), len(names)) {
			if (i >= len(other) || row[i] != other[i]) && len(parts) < mostColumns {
				parts = append(parts, names[i]+" = "+shorten(row[i]))
			}
		}
		return strings.Join(parts, ", ")
	}
	return show(old, now), show(now, old)
}

func shorten(value string) string {
	const limit = 40
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit]) + "…"
	}
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		return value
	}
	if value == trace.Null {
		return "NULL"
	}
	return strconv.Quote(value)
}

var (
	fraction     = regexp.MustCompile(`^-?\d+\.\d{6,}$`)
	zeroFraction = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|-?\d+)\.0+$`)
)

// rounded drops what a wider type or another order of summing changes: trailing zeros, and a float's last digits.
func rounded(t trace.Table) trace.Table {
	rows := make([][]string, len(t.Rows))
	for i, row := range t.Rows {
		for _, value := range row {
			if number, err := strconv.ParseFloat(value, 64); err == nil && fraction.MatchString(value) {
				value = strconv.FormatFloat(number, 'g', 12, 64)
			}
			rows[i] = append(rows[i], zeroFraction.ReplaceAllString(value, "$1"))
		}
	}
	return trace.Table{Columns: t.Columns, Rows: rows}
}

var orderedFunction = regexp.MustCompile(`(?i)^(any(Last|Heavy|If)?$|any_value|first_value|last_value|groupArray|groupUniqArray|groupConcat|topK|argM(in|ax)|row_?number|neighbor|running)`)

func dependsOnOrder(sql string) bool {
	tokens := lex.Code(sql)
	has := func(word string) bool {
		return slices.ContainsFunc(tokens, func(t lex.Token) bool { return t.Is(word) })
	}
	for i, t := range tokens {
		if t.Kind == lex.Word && tokens.At(i+1).Is("(") && orderedFunction.MatchString(t.Text) {
			return true
		}
	}
	return has("LIMIT") && !has("ORDER") || has("SAMPLE")
}
