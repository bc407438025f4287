package source

import (
	"slices"

	"chgate/internal/sql/lex"
)

// Unchanged reports whether the two sides describe the same deployment, so that no server is
// needed. Comments, spacing, samples, fixtures and the policy do not count, and neither does Unlisted.
func (c *Change) Unchanged() bool {
	return len(c.Added)+len(c.Edited)+len(c.Misordered)+len(c.Base.Faults)+len(c.NewVersions) == 0 &&
		slices.EqualFunc(c.Base.Queries, c.Head.Queries, sameStatement) &&
		slices.Equal(c.Base.Dashboards, c.Head.Dashboards) &&
		slices.EqualFunc(c.Base.Statements, c.Head.Statements, sameStatement) &&
		sameServer(c.Base.Server, c.Head.Server) &&
		slices.EqualFunc(c.Base.FormatSchemas, c.Head.FormatSchemas, func(a, b FormatSchema) bool {
			return a.Name == b.Name && a.Text == b.Text
		})
}

func sameStatement(base, head Statement) bool {
	// A new renamed-from line changes the plan, though it is only a comment.
	for _, d := range head.Directives {
		same := func(old Directive) bool { return old.Kind == RenamedFrom && old.Argument == d.Argument }
		if d.Kind == RenamedFrom && !slices.ContainsFunc(base.Directives, same) {
			return false
		}
	}
	return base.Database == head.Database && slices.Equal(base.Settings, head.Settings) && sameSQL(base.SQL, head.SQL)
}

// sameSQL compares by tokens, except in inline data, where every byte counts.
func sameSQL(a, b string) bool {
	if a == b {
		return true
	}
	code := lex.Code(a)
	if code.At(0).Is("INSERT") && code.Find("FORMAT") >= 0 {
		return false
	}
	return code.Key() == lex.Code(b).Key()
}

func sameEntry(a, b Entry) bool { return a.Key == b.Key && a.Value == b.Value }

func sameServer(a, b Server) bool {
	return a.OffsetReset.Value == b.OffsetReset.Value &&
		a.DefaultReplicaPath == b.DefaultReplicaPath && a.DefaultReplicaName == b.DefaultReplicaName &&
		slices.EqualFunc(a.TopicOffsetResets, b.TopicOffsetResets, sameEntry) &&
		slices.EqualFunc(a.Settings, b.Settings, sameEntry) &&
		slices.EqualFunc(a.Macros, b.Macros, sameEntry) &&
		slices.EqualFunc(a.Collections, b.Collections, func(a, b Collection) bool {
			return a.Name == b.Name && slices.EqualFunc(a.Entries, b.Entries, sameEntry)
		})
}
