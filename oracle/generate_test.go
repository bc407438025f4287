package oracle

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A family is one schema, and a migration of it with all its slips.
type family struct {
	number  int
	recipe  string
	base    []string
	queries []string // listed for chgate, and so the application's own
	paused  bool     // clients are stopped while the statements run
	claims  []claim
}

// A change is one pull request. It has a database of its own, so that many can share a check.
type change struct {
	*family
	database string
	slip     string // how it differs from the recipe, or empty
	steps    []string
}

func (c change) String() string {
	return fmt.Sprintf("%s (%s%s%s)", c.database, c.recipe, when(c.slip != "", ", "+c.slip), when(c.paused, ", writers paused"))
}

// in puts a database in the place of "@".
func in(database, sql string) string { return strings.ReplaceAll(sql, "@", database) }

// generate returns the first count changes of a seed. Each family takes the next recipe.
// If perFamily is not zero, a family gives its recipe and only so many of its slips.
func generate(seed uint64, count, perFamily int) []change {
	var changes []change
	for number := 0; len(changes) < count; number++ {
		r := rand.New(rand.NewPCG(seed, uint64(number)))
		recipe := recipes[number%len(recipes)]
		s := randomShop(r)
		m := recipe.write(r, &s)
		f := &family{number: number, recipe: recipe.name, base: asWritten(s.statements()), claims: m.claims,
			paused: r.IntN(4) == 0}
		if m.needsPause {
			f.paused = r.IntN(6) > 0
		}
		if r.IntN(2) == 0 {
			f.queries = s.queries()
		}
		variants := slips(slices.DeleteFunc(m.steps, func(step string) bool { return step == "" }))
		if perFamily > 0 {
			r.Shuffle(len(variants)-1, func(i, j int) { variants[i+1], variants[j+1] = variants[j+1], variants[i+1] })
			variants = variants[:min(len(variants), perFamily+1)]
		}
		for _, c := range variants {
			c.family, c.database = f, fmt.Sprintf("c%04d", len(changes))
			changes = append(changes, c)
		}
	}
	return changes[:count]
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
