package lint_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"chgate/internal/project/config"
	"chgate/internal/rules"
	"chgate/internal/testkit/kafkatest"
	"chgate/report"
)

var update = flag.Bool("update", false, "rewrite the examples in docs/rules")

var exampleBlock = regexp.MustCompile(`(?s)<!-- example: (\S+), clean: (\S+) -->\n(.*?)<!-- end -->`)

// page is a rule's page. It names a case that shows the rule, and a similar one that must not.
type page struct {
	rule, file, text        string
	failing, clean, example string
}

func loadPages(t *testing.T) []page {
	t.Helper()
	var pages []page
	for _, rule := range rules.All {
		p := page{rule: rule.Name, file: "../docs/rules/" + rule.Name + ".md"}
		text, err := os.ReadFile(p.file)
		if err != nil {
			t.Fatal(err)
		}
		p.text = string(text)
		if match := exampleBlock.FindStringSubmatch(p.text); match != nil {
			p.failing, p.clean, p.example = match[1], match[2], match[3]
		}
		pages = append(pages, p)
	}
	return pages
}

func TestEveryRuleHasAFailingAndACleanCase(t *testing.T) {
	cases := loadCases(t)
	for _, p := range loadPages(t) {
		// A case that showed this rule would be a fault of the planner. The tests of package rules cover it.
		if p.rule == "plan-incomplete" {
			continue
		}
		for _, name := range []string{p.failing, p.clean} {
			if !slices.ContainsFunc(cases, func(c testCase) bool { return c.name == name }) {
				t.Errorf("%s: there is no case %q", p.file, name)
			}
		}
	}
}

var ruleRows = regexp.MustCompile("(?m)(^\\| \\[`.*\\]\\(rules/.*\n)+")

func TestTheListHasEveryRule(t *testing.T) {
	const file = "../docs/findings.md"
	list, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var rows strings.Builder
	for _, level := range []config.Level{config.Error, config.Warning, config.Notice} {
		for _, rule := range rules.All {
			if rule.Level == level {
				fmt.Fprintf(&rows, "| [`%s`](rules/%[1]s.md) | %s | %s |\n", rule.Name, rule.Level, rule.Summary)
			}
		}
	}
	switch want := ruleRows.ReplaceAllLiteral(list, []byte(rows.String())); {
	case bytes.Equal(list, want):
	case *update:
		kafkatest.Must(t, os.WriteFile(file, want, 0o644))
	default:
		t.Errorf("%s is stale; run go test ./lint -update\n%s", file, diff.Diff("page", list, "rules", want))
	}
}

// verify holds the page against a case's report, if the page names that case.
func (p page) verify(t *testing.T, c testCase, r *report.Report) {
	t.Helper()
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return f.Rule != p.rule })
	if c.name == p.clean && len(findings) > 0 || c.name == p.failing && len(findings) == 0 {
		t.Fatalf("%s names this case, which has %d such findings", p.file, len(findings))
	}
	if c.name != p.failing {
		return
	}
	// The report of the findings alone, up to the verdict that ends it.
	output := render(t, &report.Report{Verdict: r.Verdict, Findings: findings}, report.Text)
	output = loopback.ReplaceAllString(output[:strings.LastIndex(output, "\n\n")], "kafka.invalid:9092")
	example := fmt.Sprintf("```diff\n%s```\n\n```text\n%s\n```\n", c.diff(), output)
	switch {
	case example == p.example:
	case *update:
		if err := os.WriteFile(p.file, []byte(strings.Replace(p.text, p.example+"<!-- end -->", example+"<!-- end -->", 1)), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is stale; run go test ./lint -update\n%s", p.file, diff.Diff("page", []byte(p.example), "report", []byte(example)))
	}
}

// loopback matches the addresses of a case's brokers, whose ports differ in every run.
var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// diff is the lines that the case's head changes, under the name of each file.
func (c testCase) diff() string {
	var out strings.Builder
	for _, f := range c.archive.Files {
		name, inHead := strings.CutPrefix(f.Name, "head/")
		if !inHead {
			continue
		}
		for line := range strings.Lines(string(diff.Diff(name, c.file("base/"+name), name, f.Data))) {
			if !strings.HasPrefix(line, "diff ") && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "@@") && strings.TrimSpace(line) != "" {
				out.WriteString(line)
			}
		}
	}
	return out.String()
}
