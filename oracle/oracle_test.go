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
	harm    error
	verdict verdict
}

func (o outcome) falsePass() bool { return o.harm != nil && o.verdict.silent() }

func (o outcome) falseAlarm() bool { return o.harm == nil && o.verdict.fails() }

func (o outcome) String() string {
	return fmt.Sprintf("%v\n\tharm: %v\n\tchgate: %v", o.change, o.harm, o.verdict)
}

func TestChgateAgreesWithTheOracle(t *testing.T) {
	wanted := regexp.MustCompile(*only)
	changes := slices.DeleteFunc(generate(*seed, *count, *perFamily), func(c change) bool { return !wanted.MatchString(c.String()) })
	var batches [][]change
	for _, paused := range []bool{true, false} {
		alike := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.paused != paused })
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
	controls := map[*family]control{}
	var outcomes []outcome
	for i, v := range check(t, batch...) {
		c := batch[i]
		if _, ok := controls[c.family]; !ok {
			controls[c.family] = e.control(c.family)
		}
		o := outcome{c, e.harm(c, controls[c.family]), v}
		t.Log(o)
		if o.harm == nil && !v.silent() {
			t.Log(strings.Join(v.messages, "\n"))
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// judge allows no false pass, and one false alarm in a hundred harmless changes.
func judge(t *testing.T, outcomes []outcome) {
	var harmful, harmless tally
	var alarms []outcome
	for _, o := range outcomes {
		if o.harm != nil {
			harmful.add(o.verdict)
		} else {
			harmless.add(o.verdict)
		}
		if o.falsePass() {
			t.Errorf("false pass: %v", o)
			save(t, o)
		}
		if o.falseAlarm() {
			alarms = append(alarms, o)
			t.Logf("false alarm: %v", o)
			save(t, o)
		}
	}
	t.Logf("seed %d, %d changes\nharmful:  %v\nharmless: %v", *seed, len(outcomes), harmful, harmless)
	if len(alarms)*100 > harmless.all {
		t.Errorf("%d of %d harmless changes fail", len(alarms), harmless.all)
	}
}

// A tally counts changes by the heaviest thing that chgate says of them.
type tally struct{ all, failed, warned, gapOnly, silent int }

func (t *tally) add(v verdict) {
	t.all++
	switch {
	case v.fails():
		t.failed++
	case slices.ContainsFunc(v.warnings, func(rule string) bool { return rule != "not-rehearsed" }):
		t.warned++
	case v.silent():
		t.silent++
	default:
		t.gapOnly++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d, of which %d fail, %d get a warning, %d only a gap, and %d pass in silence", t.all, t.failed,
		t.warned, t.gapOnly, t.silent)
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
