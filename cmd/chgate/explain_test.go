package main

import (
	"regexp"
	"strings"
	"testing"

	"chgate/internal/rules"
)

func explain(t *testing.T, args ...string) printed {
	t.Helper()
	root := newRoot()
	var stdout, stderr strings.Builder
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append([]string{"explain"}, args...))
	code := run(t.Context(), root)
	return printed{code, stdout.String(), stderr.String()}
}

func TestExplainKnowsEveryRule(t *testing.T) {
	list := explain(t).stdout
	for _, rule := range rules.All {
		if !regexp.MustCompile(`(?m)^` + rule.Name + ` +` + string(rule.Level) + ` +\S`).MatchString(list) {
			t.Errorf("the list lacks %s:\n%s", rule.Name, list)
		}
		page := explain(t, rule.Name)
		if page.code != exitPass || !strings.HasPrefix(page.stdout, "# "+rule.Name) || !strings.Contains(page.stdout, "## How to fix it") ||
			strings.Contains(page.stdout, "<!--") {
			t.Errorf("explain %s: %+v", rule.Name, page)
		}
	}
}

func TestExplainSaysOnceHowToAccept(t *testing.T) {
	for _, rule := range rules.All {
		if n := strings.Count(explain(t, rule.Name).stdout, "## How to accept it"); n != 1 {
			t.Errorf("%s has the section %d times: it is generated, so the page must not have it", rule.Name, n)
		}
	}
	for rule, want := range map[string]string{
		"sink-starved":     "-- chgate:allow sink-starved REASON",
		"migration-edited": "allow: [{rule: migration-edited, file: PATH, reason: REASON}]",
		"ingestion-paused": `rules: {ingestion-paused: "off"}`,
	} {
		if _, section, _ := strings.Cut(explain(t, rule).stdout, "## How to accept it"); !strings.Contains(section, want) {
			t.Errorf("%s lacks %q:%s", rule, want, section)
		}
	}
}

func TestExplainTakesARuleAsAFindingShowsIt(t *testing.T) {
	if got, want := explain(t, "[Position-Reset]"), explain(t, "position-reset"); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestExplainSuggestsTheNearestRule(t *testing.T) {
	if got := explain(t, "position-rest"); got.code != exitUsage || got.stdout != "" || !strings.Contains(got.stderr, `did you mean "position-reset"`) {
		t.Errorf("got %+v", got)
	}
}
