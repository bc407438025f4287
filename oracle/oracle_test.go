// Package oracle holds chgate's verdicts against what generated migrations really do to a stock server.
// It shares no code with the rehearsal, so that the two have different blind spots. See docs/contributing.md.
package oracle

import (
	"flag"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"chgate/report"
)

var (
	seed      = flag.Uint64("seed", 1, "of the generator")
	count     = flag.Int("changes", 36, "how many changes to generate")
	perFamily = flag.Int("slips", 1, "how many slips of each migration to take; 0 takes all")
	only      = flag.String("only", "", "a regular expression: try only the changes whose description it matches")
	keep      = flag.String("keep", "", "a folder in which to write each disagreement as a case")
)

// changesPerCheck spreads the start of a sandbox over many changes.
const changesPerCheck = 20

// An outcome is one change, as both see it.
type outcome struct {
	change  change
	verdict verdict
	// harms are those of the change, and harmsOfFix those of the fix that chgate offers for it.
	harms, harmsOfFix []harm
}

// falseAlarm leaves out rebuild-required, which claims no harm: it asks for consent to a copy of a whole table.
func (o outcome) falseAlarm() bool {
	claimsHarm := func(rule string) bool { return rule != "rebuild-required" }
	return len(o.harms) == 0 && slices.ContainsFunc(o.verdict.rules(report.Error), claimsHarm)
}

func (o outcome) String() string {
	return fmt.Sprintf("%v\n\tharm: %v\n\tchgate: %v%s", o.change, o.harms, o.verdict,
		when(o.harmsOfFix != nil, fmt.Sprintf("\n\tharm of the fix: %v", o.harmsOfFix)))
}

func TestChgateAgreesWithTheOracle(t *testing.T) {
	wanted := regexp.MustCompile(*only)
	changes := slices.DeleteFunc(generate(*seed, *count, *perFamily), func(c change) bool { return !wanted.MatchString(c.String()) })
	var batches [][]change
	for _, kind := range []change{{paused: true}, {}, {isDeclared: true}} {
		alike := slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
			return c.paused != kind.paused || c.isDeclared != kind.isDeclared
		})
		batches = slices.AppendSeq(batches, slices.Chunk(alike, changesPerCheck))
	}
	outcomes := make([][]outcome, len(batches))
	t.Run("batch", func(t *testing.T) {
		for i, batch := range batches {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				outcomes[i] = try(t, batch)
			})
		}
	})
	judge(t, slices.Concat(outcomes...))
}

func try(t *testing.T, batch []change) []outcome {
	e := startEngine(t)
	outcomes := make([]outcome, len(batch))
	for i := range batch {
		if batch[i].isDeclared {
			outcomes[i].harms = e.declare(&batch[i])
		}
	}
	controls := map[*family]control{}
	for i, v := range check(t, batch...) {
		c, o := batch[i], &outcomes[i]
		o.change, o.verdict = c, v
		if _, ok := controls[c.family]; !ok {
			controls[c.family] = e.control(c.family)
		}
		if c.isDeclared {
			c.steps, c.paused, c.isByChgate = v.plan, v.stopsWriters, true
		}
		if o.harms == nil {
			o.harms = e.harms(c, controls[c.family])
		}
		if v.fix != nil {
			c.steps, c.isByChgate = v.fix, true
			o.harmsOfFix = e.harms(c, controls[c.family])
		}
		t.Log(o)
	}
	return outcomes
}

// judge allows no harm without a finding on its object, no harm by a fix but what is still reported, no fix that is
// refused where the author's statements are not, and one false alarm in a hundred harmless changes.
func judge(t *testing.T, outcomes []outcome) {
	var toHistory, harmful, harmless tally
	var alarms, fixes, harmfulFixes int
	for _, o := range outcomes {
		switch {
		case slices.ContainsFunc(o.harms, func(h harm) bool { return h.history }):
			toHistory.add(o)
		case len(o.harms) > 0:
			harmful.add(o)
		default:
			harmless.add(o)
		}
		if missed := o.verdict.missed(o.harms); len(missed) > 0 {
			t.Errorf("false pass: %v\n\tmissed: %v\n%s", o, missed, o.verdict.messages())
			save(t, o)
		}
		if o.falseAlarm() {
			alarms++
			t.Logf("false alarm: %v\n%s", o, o.verdict.messages())
			save(t, o)
		}
		if o.verdict.fix != nil {
			fixes++
		}
		stops := func(h harm) bool { return h.stops }
		stopsAnew := slices.ContainsFunc(o.harmsOfFix, stops) && !slices.ContainsFunc(o.harms, stops)
		if stopsAnew || len(o.verdict.afterFix().missed(o.harmsOfFix)) > 0 {
			harmfulFixes++
			t.Errorf("harmful fix: %v\n%s", o, strings.Join(o.verdict.fix, ";\n"))
			save(t, o)
		}
	}
	t.Logf("seed %d, %d changes\nhistory lost or doubled: %v\nother harm: %v\nno harm: %v\nfalse alarms: %d\nfixes: %d, of which %d do harm",
		*seed, len(outcomes), toHistory, harmful, harmless, alarms, fixes, harmfulFixes)
	if alarms*100 > harmless.all {
		t.Errorf("%d of %d harmless changes fail", alarms, harmless.all)
	}
}

// A tally counts changes by the heaviest thing that chgate says of them.
type tally struct{ all, failed, warned, silent, missed int }

func (t *tally) add(o outcome) {
	t.all++
	switch {
	case len(o.verdict.missed(o.harms)) > 0:
		t.missed++
	case o.verdict.fails():
		t.failed++
	case len(o.verdict.findings) > 0:
		t.warned++
	default:
		t.silent++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d, of which %d fail, %d get a warning, %d pass, and %d have a harm that no finding catches",
		t.all, t.failed, t.warned, t.silent, t.missed)
}

func save(t *testing.T, o outcome) {
	if *keep == "" {
		return
	}
	archive := pullRequest(o.change)
	archive.Comment = []byte(o.String() + "\n\n")
	if err := os.WriteFile(filepath.Join(*keep, fmt.Sprintf("seed%d-%s.txtar", *seed, o.change.database)),
		txtar.Format(archive), 0o644); err != nil {
		t.Error(err)
	}
}

func TestItImportsNothingOfTheRehearsal(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.TestImports {
		if strings.HasPrefix(path, "chgate/") && !slices.Contains([]string{"chgate/lint", "chgate/report",
			"chgate/sandbox"}, path) {
			t.Errorf("imports %s", path)
		}
	}
}
