package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/words"
)

const (
	// mostEdges is about what can be read at a comment's width, and far below Mermaid's own limits.
	mostEdges  = 40
	labelLimit = 60
)

// drawable picks the edges to draw: the faulty ones, then those nearest to them.
func drawable(edges []Edge) []Edge {
	if len(edges) <= mostEdges {
		return edges
	}
	var picked []Edge
	near := map[Node]bool{}
	faulty := func(e Edge) bool { return e.Fault != "" }
	adjacent := func(e Edge) bool { return near[e.From] || near[e.To] }
	for rest := slices.Clone(edges); len(picked) < mostEdges; {
		i := slices.IndexFunc(rest, faulty)
		if i < 0 {
			i = max(slices.IndexFunc(rest, adjacent), 0)
		}
		picked = append(picked, rest[i])
		near[rest[i].From], near[rest[i].To] = true, true
		rest = slices.Delete(rest, i, i+1)
	}
	return picked
}

// mermaid draws edges from left to right. Names appear only as labels, never as identifiers.
func mermaid(edges []Edge) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	ids := map[Node]int{}
	for _, e := range edges {
		for _, n := range []Node{e.From, e.To} {
			if ids[n] == 0 {
				ids[n] = len(ids) + 1
				fmt.Fprintf(&b, "  n%d"+shape(n.Kind)+"\n", ids[n], label(n.Name))
			}
		}
	}
	for i, e := range edges {
		if e.Fault == "" {
			fmt.Fprintf(&b, "  n%d --> n%d\n", ids[e.From], ids[e.To])
			continue
		}
		fmt.Fprintf(&b, "  n%d ==>|\"%s\"| n%d\n", ids[e.From], label(e.Fault), ids[e.To])
		fmt.Fprintf(&b, "  linkStyle %d stroke:#d1242f,color:#d1242f\n", i)
	}
	return b.String()
}

func shape(kind NodeKind) string {
	switch kind {
	case TopicNode:
		return `(["topic<br>%s"])`
	case QueueNode:
		return `[["queue<br>%s"]]`
	case ViewNode:
		return `("view<br>%s")`
	}
	return `[("%s")]`
}

var plainLabel = regexp.MustCompile(`^[[:alnum:]]+(?:[._-][[:alnum:]]+)*$`)

// label writes an unusual name as Mermaid's character codes. Quotes are not enough: Mermaid
// reads Markdown, HTML, icons and even "direction TB" inside them.
func label(name string) string {
	name = cmp.Or(words.Cut(oneLine(name), labelLimit), " ")
	if plainLabel.MatchString(name) && !strings.Contains(strings.ToLower(name), "www.") {
		return name
	}
	var b strings.Builder
	for _, r := range name {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
