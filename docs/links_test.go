package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link      = regexp.MustCompile(`\]\(([^):]+)\)`) // No colon, so no other site.
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	notInSlug = regexp.MustCompile(`[^a-z0-9 _-]`)
)

// anchors are the names that GitHub gives to a page's headings.
func anchors(page []byte) []string {
	var names []string
	for _, match := range heading.FindAllSubmatch(page, -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(string(match[1])), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, pattern := range []string{"../*.md", "*.md", "rules/*.md"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, file := range files {
			page, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range link.FindAllSubmatch(codeBlock.ReplaceAll(page, nil), -1) {
				verifyLink(t, file, string(match[1]))
			}
		}
	}
}

func verifyLink(t *testing.T, from, address string) {
	t.Helper()
	path, anchor, hasAnchor := strings.Cut(address, "#")
	file := from
	if path != "" {
		file = filepath.Join(filepath.Dir(from), path)
	}
	target, err := os.ReadFile(file)
	if err != nil || hasAnchor && !slices.Contains(anchors(target), anchor) {
		t.Errorf("%s links to %s, which does not exist", from, address)
	}
}
