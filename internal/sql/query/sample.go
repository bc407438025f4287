package query

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Sample is how a query picks rows by chance: by rand() and its kin, or by a hash.
// A few test rows cannot show that, since they may all pass a filter that drops one row in a hundred.
type Sample struct {
	// Conditions are those that depend on chance. There are none if the query takes no sample.
	Conditions []string
	// Share is the part of the rows that chance lets through, or NaN if the server could not work it out.
	Share float64
	// Random says that some of them use a random number, so that the same row may pass or not.
	Random bool
	// Exemptions are the conditions under which a row is kept whatever chance says, as in `level = 'error' OR …`.
	Exemptions []string
}

// draws is how many times the server tries a sample's conditions.
const draws = 1_000_000

var (
	randomFunction = regexp.MustCompile(`^(?i:rand)([A-Z0-9]\w*)?$`)
	hashFunction   = regexp.MustCompile(`Hash|^(halfMD5|CRC32|CRC64|farmFingerprint64|xxh3)$`)
)

// IsRandom reports whether the function of this name gives a random number.
func IsRandom(function string) bool { return randomFunction.MatchString(function) }

func (e *Expr) isRandom() bool { return e.Kind == Call && IsRandom(e.Name) }

// isChance reports whether a call's results are spread evenly, whatever the rows hold.
func (e *Expr) isChance() bool {
	return e.isRandom() || e.Kind == Call && e.Type.Is(chtype.Int) && hashFunction.MatchString(e.Name)
}

func (e *Expr) dependsOnChance() bool { return slices.ContainsFunc(Inputs(e), (*Expr).isChance) }

// MeasureSample has the server work out what share of the rows a query keeps by chance.
func MeasureSample(ctx context.Context, conn clickhouse.Conn, q *Query) (Sample, error) {
	s := Sample{Share: 1}
	kept := s.timesKept(q)
	if len(s.Conditions) == 0 {
		return Sample{Share: 1}, nil
	}
	// A condition that also needs a column's value is refused, since this table has none.
	sql := fmt.Sprintf("SELECT avg(%s) FROM (SELECT number AS chgate_draw FROM numbers(%d))", kept, draws)
	if err := conn.QueryRow(ctx, sql).Scan(&s.Share); err != nil {
		s.Share = math.NaN()
		return s, refusal.Ignore(err)
	}
	return s, nil
}

// timesKept notes a query's conditions, and writes SQL for how many of its SELECTs keep a row in one draw.
func (s *Sample) timesKept(q *Query) string {
	var terms []string
	for _, part := range q.Selects() {
		factors := []string{"1"}
		if inner := part.From[0].Query; inner != nil {
			factors = append(factors, s.timesKept(inner))
		}
		for _, condition := range part.Filter {
			if condition.dependsOnChance() {
				s.Conditions = append(s.Conditions, condition.String())
				factors = append(factors, "if("+s.drawn(condition).String()+", 1, 0)")
			}
		}
		terms = append(terms, strings.Join(factors, " * "))
	}
	return "(" + strings.Join(terms, " + ") + ")"
}

// drawn is an expression with a hash of the draw's number in the place of each random number and hash, so that
// every run measures the same share. What AND and OR join to it without chance is left out.
func (s *Sample) drawn(e *Expr) *Expr {
	if definitions := e.Definitions(); len(definitions) > 0 {
		return s.drawn(definitions[0])
	}
	if e.isChance() {
		s.Random = s.Random || e.isRandom()
		hash := "cityHash64(chgate_draw, " + lex.Quote(e.String()) + ")"
		switch {
		case e.Name == "randCanonical":
			return verbatim(hash + " / pow(2, 64)")
		case e.Type.Is(chtype.Int) && (len(e.Args) == 0 || !e.isRandom()):
			return verbatim("CAST(" + hash + ", " + lex.Quote(e.Type.SQL) + ")")
		}
		// A distribution such as randNormal is left to the server.
		return e
	}
	drawn := *e
	drawn.Args = nil
	for _, arg := range e.Args {
		switch {
		case e.Name == "and" && !arg.dependsOnChance():
			arg = verbatim("1")
		case e.Name == "or" && !arg.dependsOnChance():
			s.Exemptions, arg = append(s.Exemptions, arg.String()), verbatim("0")
		default:
			arg = s.drawn(arg)
		}
		drawn.Args = append(drawn.Args, arg)
	}
	return &drawn
}

// verbatim is an expression whose String is this SQL.
func verbatim(sql string) *Expr { return &Expr{Kind: Number, Name: sql, Type: &chtype.Type{}} }

// KeepsLessThan reports whether the sample may leave out more rows than an earlier one.
func (s Sample) KeepsLessThan(earlier Sample) bool {
	if len(s.Conditions) == 0 || slices.Equal(s.Conditions, earlier.Conditions) {
		return false
	}
	// A second view or SELECT that stores the same rows again keeps no more of them.
	share, earlierShare := min(s.Share, 1), min(earlier.Share, 1)
	// Two measurements of one share differ by less than six of their standard deviations.
	noise := 6 * math.Sqrt(2*earlierShare*(1-earlierShare)/draws)
	isWithdrawn := func(exemption string) bool { return !slices.Contains(s.Exemptions, exemption) }
	isUnknown := math.IsNaN(share + earlierShare)
	return isUnknown || share < earlierShare-noise || share < 1 && slices.ContainsFunc(earlier.Exemptions, isWithdrawn)
}

// With is the sample that has the conditions of both, and keeps this share.
func (s Sample) With(other Sample, share float64) Sample {
	return Sample{
		Conditions: slices.Concat(s.Conditions, other.Conditions), Exemptions: slices.Concat(s.Exemptions, other.Exemptions),
		Share: share, Random: s.Random || other.Random,
	}
}
