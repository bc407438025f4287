package readers

import (
	"regexp"
	"slices"

	"chgate/internal/rows/compare"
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
	Rows   compare.Table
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

// Since is how the answer's rows differ from those of an earlier one, apart from rounding.
func (a Answer) Since(earlier Answer) compare.Difference {
	return compare.Rows(earlier.Rows.Rounded(), a.Rows.Rounded())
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

// orderedFunction matches the functions whose result depends on the order of the rows.
var orderedFunction = regexp.MustCompile(`(?i)^(any(Last|Heavy|If)?$|any_value|first_value|last_value|` +
	`groupArray|groupUniqArray|groupConcat|topK|argM(in|ax)|row_?number|neighbor|running)`)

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
