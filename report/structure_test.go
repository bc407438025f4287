package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// filledWith puts s wherever a schema's text can stand.
func filledWith(s string) *Report {
	steps := []Step{{SQL: s, Why: s, File: s, Line: 1, Gap: s}, {SQL: s, Manual: true}}
	finding := Finding{Rule: "position-reset", Severity: Error, Object: s, File: s, Line: 1,
		Message: s + "\n" + s, Fix: s + " x " + s, Accept: s, Before: s, After: s, AlsoAt: []string{s}, NoFix: s, Evidence: Measured}
	accepted, notice := finding, finding
	accepted.Allowed, notice.Severity = s, Notice
	return &Report{
		Verdict: Fail, Error: s, NeedsPlan: s, Notes: []string{s, s}, Chgate: s, WritersToStop: []string{s, s},
		Coverage:   []Coverage{{s, []Trial{Trial(s)}, []string{s}}},
		Servers:    []Server{{s, "26.5.1.1", "embedded"}},
		Changes:    []Change{{Object: s, Class: Replace, File: s, Line: 1, UsedBy: []string{s}, Details: []Detail{{s, s, s + s, s, "https://docs.invalid/"}, {Field: "query", Before: s, After: s + s}, {Field: "columns", Before: s, After: s + s}}}},
		Plan:       steps,
		Fix:        &Fix{Edits: []string{s}, Files: []FixedFile{{Path: s, Text: s}}},
		Findings:   append(slices.Repeat([]Finding{finding}, mostPerRule+1), accepted, notice),
		RoundTrips: []RoundTrip{{Server: s, Source: s, Sink: s, Lost: 1}},
		Layouts:    []Layout{{s, "declarative", s}},
		Edges:      []Edge{{Node{s, TopicNode}, Node{s, QueueNode}, s}, {Node{s, ViewNode}, Node{s, TableNode}, ""}},
	}
}

var (
	parser = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser()
	// What GitHub acts on after parsing, anywhere but in code: mentions, references, maths and emoji.
	live         = regexp.MustCompile(`(?i)[@#$]|gh-[0-9]|:[a-z0-9_+-]+:`)
	mermaidLabel = regexp.MustCompile(`"(?:[a-z]+<br>)?(?:[[:alnum:]._-]|#[0-9]+;)+"`)
)

// outline is the parsed document without its words: every block, link, emphasis and tag.
func outline(t *testing.T, markdown string) []string {
	source := []byte(markdown)
	var nodes []string
	_ = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		about := ""
		switch n := node.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if live.Match(n.Value(source)) {
				t.Errorf("GitHub would act on %q", n.Value(source))
			}
			return ast.WalkContinue, nil
		case *ast.RawHTML:
			if about = string(n.Segments.Value(source)); about == "<br>" {
				return ast.WalkContinue, nil
			}
		case *ast.HTMLBlock:
			about = string(n.Lines().Value(source))
		case *ast.Link:
			about = strings.Join(strings.Split(string(n.Destination), "/")[:3], "/") + string(n.Title)
		case *ast.FencedCodeBlock:
			if string(n.Language(source)) == "mermaid" {
				about = mermaidLabel.ReplaceAllString(string(n.Lines().Value(source)), "LABEL")
			}
		}
		nodes = append(nodes, fmt.Sprint(entering, node.Kind(), " ", about))
		return ast.WalkContinue, nil
	})
	return nodes
}

func FuzzMarkdownStructure(f *testing.F) {
	for _, seed := range []string{
		"a | b", `a \| b \\| c`, `a\`, "`", "`` ` ``", " `a` ", "a\n```\n# b", "a\n~~~", "a\n\n    b", "a\r\n===", "a\n---\n|-|",
		"**a** _b_ ~~c~~", "# a", "> [!NOTE]", "- [ ] a", "+ a", "1. a", "1) a", "1.", "[a](https://x.invalid)", "![a](b)", "[^1]", "[a]: b",
		`) "title"`, "</details></sub><h1>", "<!-- a", "<img src=x>", "&lt;&#64;a", "@team @org/team", "#1 GH-2 org/repo#3",
		"www.x.invalid https://x.invalid a@x.invalid", ":smile: :+1:", "$a$ $$b$$", `"] --> x; click x "y`, "%%{init: {}}%%",
		"direction TB", "a: chgate b` | <i>", "\x00\x1b\u202e\u2028\xff", "é\u00a0名前。", "(((", `"a"`, "...", "!", strings.Repeat("`a|", 80),
	} {
		f.Add(seed)
	}
	write := func(t *testing.T, s string) string {
		return render(t, Markdown, filledWith(s), Options{Whole: true, Link: testLink, Subject: s, FullReport: "https://code.invalid/run"})
	}
	f.Fuzz(func(t *testing.T, s string) {
		if strings.TrimSpace(s) == "" {
			t.Skip("an empty value leaves its part out")
		}
		got := write(t, s)
		if diff := cmp.Diff(outline(t, write(t, "plain")), outline(t, got)); diff != "" {
			t.Errorf("%q alters the structure (-plain +got):\n%s\n%s", s, diff, got)
		}
		if shown, want := shownText(prose(s)), strings.Join(strings.Fields(Printable(s)), " "); shown != want {
			t.Errorf("%q is shown as %q", want, shown)
		}
	})
}

// shownText is what a reader sees of one line of Markdown.
func shownText(markdown string) string {
	source := []byte(markdown)
	var b strings.Builder
	_ = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if n, ok := node.(*ast.Text); ok && entering {
			if value := n.Value(source); n.IsRaw() {
				b.Write(value)
			} else {
				b.Write(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value))))
			}
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}
