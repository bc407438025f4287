package history

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// rowBalance compares what all the edits together take out and put in, so that a statement may move between files.
type rowBalance struct {
	// counts say how many more times the head has each of unseenKeys than the base.
	counts map[string]int
	// seeded are the tables that the head's history fills with rows of its own.
	seeded map[ddl.Name]bool
	exists func(ddl.Name) bool
}

func compareRows(edits []parsedEdit, head []source.Statement, exists func(ddl.Name) bool) rowBalance {
	b := rowBalance{counts: map[string]int{}, seeded: map[ddl.Name]bool{}, exists: exists}
	count := func(statements []statement, sign int) {
		for _, s := range statements {
			for _, key := range unseenKeys(s.parsed) {
				b.counts[key] += sign
			}
		}
	}
	for _, edit := range edits {
		count(edit.removed, -1)
		count(edit.added, +1)
	}
	for _, s := range head {
		if first, _ := lex.After(s.SQL, 0); first.Is("INSERT") {
			parsed := ddl.Parse(s.SQL, s.Database)
			b.seeded[parsed.Name()] = b.seeded[parsed.Name()] || source.IsSeed(parsed)
		}
	}
	return b
}

// unseenKeys identify the work of a statement that no schema shows: each row that it spells out, a copy,
// a mutation or a right. The same work has the same key, wherever it stands and whatever its settings.
func unseenKeys(s ddl.Statement) []string {
	prefix := string(s.Verb) + " " + s.Name().String() + " "
	switch values := s.Body.Find("VALUES"); {
	case s.Kind == ddl.Access:
		return []string{s.Tokens.Key()}
	case s.Verb == ddl.Insert && values >= 0:
		var rows []string
		for _, row := range s.Body.From(values + 1).List() {
			rows = append(rows, prefix+withoutSettings(s.Body[:values]).Key()+row.Key())
		}
		return rows
	case s.Verb == ddl.Insert && s.Body.Find("SELECT") < 0:
		return []string{prefix + s.Body.Key()}
	case s.Verb == ddl.Insert:
		query := s.Body.Find("SELECT")
		return []string{prefix + withoutSettings(s.Body[:query]).Key() + withoutSettings(s.Body.From(query)).Key()}
	case step.RewritesRows(s):
		return []string{prefix + withoutSettings(s.Body).Key()}
	}
	return nil
}

// withoutSettings cuts off a last SETTINGS clause, such as the one that makes a mutation wait.
func withoutSettings(tokens lex.Tokens) lex.Tokens {
	if at := tokens.Find("SETTINGS"); at >= 0 && tokens.At(at+2).Is("=") {
		return tokens[:at]
	}
	return tokens
}

// unseen says what an edit changes that a comparison of schemas on one node does not show.
func (e parsedEdit) unseen(b rowBalance) string {
	for _, s := range e.added {
		isNew := slices.ContainsFunc(unseenKeys(s.parsed), func(key string) bool { return b.counts[key] > 0 })
		switch {
		case isNew && s.parsed.Kind == ddl.Access:
			return fmt.Sprintf("Old servers never get the rights of line %d.", s.Line)
		case isNew:
			return fmt.Sprintf("Old servers never get what line %d does to the rows of %s.", s.Line, s.parsed.Name())
		case e.Kind == source.Changed && changesOnCluster(s, e.removed):
			return fmt.Sprintf("Line %d reaches other nodes of the cluster than it did on old servers.", s.Line)
		}
	}
	for _, s := range e.removed {
		isGone := slices.ContainsFunc(unseenKeys(s.parsed), func(key string) bool { return b.counts[key] < 0 })
		// A mutation or a backfill that is gone had nothing to act on in a new server, unless the history seeds its table.
		switch table := s.parsed.Name(); {
		case isGone && s.parsed.Kind == ddl.Access:
			return "A new server gets other users or rights than old ones have."
		case isGone && b.exists(table) && (source.IsSeed(s.parsed) || b.seeded[table]):
			return fmt.Sprintf("A new server gets other rows in %s than old ones have.", table)
		}
	}
	return ""
}

// changesOnCluster reports whether a statement gains or loses ON CLUSTER.
func changesOnCluster(s statement, removed []statement) bool {
	var same, other bool
	for _, old := range removed {
		if old.parsed.Verb == s.parsed.Verb && old.parsed.Name() == s.parsed.Name() {
			alike := (old.parsed.Cluster() == "") == (s.parsed.Cluster() == "")
			same, other = same || alike, other || !alike
		}
	}
	return other && !same
}
