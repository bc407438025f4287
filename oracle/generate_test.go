package oracle

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// A family is one schema, and a migration of it with all its slips.
type family struct {
	number  int
	recipe  string
	base    []string
	later   []string // the rest of the base, which came when half of its rows were stored
	queries []string // listed for chgate, and so the application's own
	claims  []claim
	// isCombined marks a migration of two recipes, of which the first may take away what the second needs.
	isCombined bool
}

// A change is one pull request. It has a database of its own, so that many can share a check.
type change struct {
	*family
	database string
	slip     string // how it differs from the recipe, or empty
	steps    []string
	paused   bool // clients are stopped while the statements run
	// isDeclared says that the pull request has only the schemas before and after the steps.
	isDeclared                 bool
	declaredBase, declaredHead []string
	// isByChgate says that the steps are chgate's plan or its fix.
	isByChgate bool
}

func (c change) String() string {
	return fmt.Sprintf("%s (%s%s%s%s)", c.database, c.recipe, when(c.slip != "", ", "+c.slip),
		when(c.paused, ", writers paused"), when(c.isDeclared, ", declared"))
}

// in puts a database in the place of "@".
func in(database, sql string) string { return strings.ReplaceAll(sql, "@", database) }

// generate returns the first count changes of a seed. Each family takes the next recipe. One in four adds a second,
// and one in six is declared. If perFamily is not zero, a family gives its migration and only so many of its slips.
func generate(seed uint64, count, perFamily int) []change {
	var changes []change
	for number := 0; len(changes) < count; number++ {
		r := rand.New(rand.NewPCG(seed, uint64(number)))
		s, first := randomShop(r), recipes[number%len(recipes)]
		f := &family{number: number, recipe: first.name}
		var m migration
		if second := pick(r, recipes...); r.IntN(4) == 0 && second.name != first.name {
			if m, f.isCombined = combine(r.Uint64(), &s, first, second); f.isCombined {
				f.recipe += " + " + second.name
			}
		}
		if !f.isCombined {
			m = first.write(r, &s)
		}
		f.base, f.later, f.claims = asWritten(s.statements()), s.later(), m.claims
		paused := r.IntN(4) == 0
		if m.needsPause {
			paused = r.IntN(6) > 0
		}
		if r.IntN(2) == 0 {
			f.queries = s.queries()
		}
		variants := slips(slices.DeleteFunc(m.steps, func(step string) bool { return step == "" }))
		isDeclared := r.IntN(6) == 0 && definitionsIn(variants[0].steps) != ""
		if isDeclared {
			variants, paused = differentlyDeclared(variants), false
		}
		most := perFamily
		if most == 0 && f.isCombined {
			most = slipsOfTwo
		}
		if most > 0 {
			r.Shuffle(len(variants)-1, func(i, j int) { variants[i+1], variants[j+1] = variants[j+1], variants[i+1] })
			variants = variants[:min(len(variants), most+1)]
		}
		for _, c := range variants {
			c.family, c.database, c.paused, c.isDeclared = f, fmt.Sprintf("c%04d", len(changes)), paused, isDeclared
			changes = append(changes, c)
		}
	}
	return changes[:count]
}

// slipsOfTwo keeps the combined migrations, which have the most slips, from crowding out the others.
const slipsOfTwo = 8

// combine writes two recipes for one shop. It reports false, and leaves the shop as it is, if they need different ones.
func combine(seed uint64, s *shop, first, second recipe) (migration, bool) {
	shared := *s
	var both migration
	// The first round adds to the shop what each needs. In the second, neither may change it again.
	for round := range 2 {
		both = migration{}
		for i, recipe := range []recipe{first, second} {
			before := shared
			m := recipe.write(rand.New(rand.NewPCG(seed, uint64(i))), &shared)
			if round > 0 && !reflect.DeepEqual(before, shared) {
				return migration{}, false
			}
			both = migration{slices.Concat(both.steps, m.steps), both.needsPause || m.needsPause, slices.Concat(both.claims, m.claims)}
		}
	}
	*s = shared
	return both, true
}

var defines = regexp.MustCompile(`^(CREATE|RENAME|ALTER TABLE \S+ (ADD|MODIFY|RENAME|DROP))`)

// definitionsIn is the statements that shape the schema, in an order of their own.
func definitionsIn(steps []string) string {
	shaping := slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return !defines.MatchString(step) })
	return strings.Join(slices.Sorted(slices.Values(shaping)), ";")
}

// differentlyDeclared leaves out the slips that only differ from an earlier one in their order, or in what they do to rows.
func differentlyDeclared(variants []change) []change {
	seen := map[string]bool{}
	return slices.DeleteFunc(variants, func(c change) bool {
		defer func() { seen[definitionsIn(c.steps)] = true }()
		return seen[definitionsIn(c.steps)]
	})
}

// choice marks a place in a recipe where one can slip: {right|wrong|also wrong}.
var choice = regexp.MustCompile(`\{([^{}|]*)\|([^{}]*)\}`)

func asWritten(statements []string) []string {
	var written []string
	for _, statement := range statements {
		written = append(written, choice.ReplaceAllString(statement, "$1"))
	}
	return written
}

// slips returns the migration as it is meant, and then with each single mistake.
func slips(template []string) []change {
	right := asWritten(template)
	changes := []change{{steps: right}}
	for i, statement := range template {
		if len(right) > 1 {
			changes = append(changes, change{slip: fmt.Sprintf("statement %d left out", i+1),
				steps: slices.Delete(slices.Clone(right), i, i+1)})
		}
		if i > 0 {
			steps := slices.Clone(right)
			steps[i-1], steps[i] = steps[i], steps[i-1]
			changes = append(changes, change{slip: fmt.Sprintf("statement %d before %d", i+1, i), steps: steps})
		}
		for _, at := range choice.FindAllStringSubmatchIndex(statement, -1) {
			for wrong := range strings.SplitSeq(statement[at[4]:at[5]], "|") {
				steps := slices.Clone(right)
				steps[i] = choice.ReplaceAllString(statement[:at[0]]+wrong+statement[at[1]:], "$1")
				changes = append(changes, change{slip: fmt.Sprintf("%q for %q in statement %d", wrong,
					statement[at[2]:at[3]], i+1), steps: steps})
			}
		}
	}
	return changes
}
