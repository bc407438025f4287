package stream

import (
	"fmt"
	"strings"
)

// files is what the engines that read files share.
type files struct{}

// stem is a path up to its first wildcard.
func stem(path string) string {
	if i := strings.IndexAny(Placeholder.ReplaceAllStringFunc(path, maskVariable), "*?{"); i >= 0 {
		return path[:i]
	}
	return path
}

// maskVariable keeps the braces of ${NAME} and {{ NAME }} from being taken for a wildcard.
func maskVariable(text string) string {
	if strings.HasPrefix(text, "$") || strings.HasPrefix(text, "{{") {
		return strings.Repeat("_", len(text))
	}
	return text
}

func (files) overlap(a, b Source) bool {
	within := func(outer, inner string) bool {
		rest, ok := strings.CutPrefix(stem(inner), stem(outer))
		// Only ** reaches into a folder below.
		reachesBelow := strings.Contains(outer, "**") || strings.Contains(outer[len(stem(outer)):], "/")
		return ok && (reachesBelow || !strings.Contains(rest, "/"))
	}
	return within(a.Name, b.Name) || within(b.Name, a.Name)
}

func fileSource(field, path string) []Source {
	// A URL's query may hold a signature.
	if i := strings.Index(path, "?"); i >= 0 && strings.Contains(path[i:], "=") {
		path = path[:i]
	}
	folder := stem(path)
	return []Source{{Noun: "path", Name: path, Field: field, Channel: folder[:strings.LastIndex(folder, "/")+1]}}
}

// Files outlive their reader, so a new path loses nothing that cannot be read later.
func (files) unread(m Move) *Risk {
	if m.Successor == nil || m.Covered {
		return nil
	}
	return &Risk{Outcome: AtRisk, Field: m.Source.Field, Consequence: fmt.Sprintf("stops reading %q", m.Source.Name),
		Cause: "Files there that are not yet processed stay unread, and any file already under the new path is read.",
		Fix:   "Move the producers first, and let the old table drain before it is replaced."}
}
