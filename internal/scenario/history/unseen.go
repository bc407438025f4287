package history

import (
	"fmt"
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// rowBalance compares what all the edits together take out and put in, so that a statement may move between files.
type rowBalance struct {
	// counts are by effect: the head's less the base's.
	counts map[string]int
	// seeded are the tables that the head's history fills with rows of its own.
	seeded map[ddl.Name]bool
	exists func(ddl.Name) bool
}

func compareRows(edits []parsedEdit, head []source.Statement, exists func(ddl.Name) bool) rowBalance {
	b := rowBalance{counts: map[string]int{}, seeded: map[ddl.Name]bool{}, exists: exists}
	count := func(statements []statement, sign int) {
		for _, s := range statements {
			for _, effect := range effects(s.parsed) {
				b.counts[effect] += sign
			}
		}
	}
	for _, edit := range edits {
		count(edit.departed, -1)
		count(edit.arrived, +1)
	}
	for _, s := range head {
		if first, _ := lex.After(s.SQL, 0); first.Is("INSERT") {
			parsed := ddl.Parse(s.SQL, s.Database)
			b.seeded[parsed.Name()] = b.seeded[parsed.Name()] || source.IsSeed(parsed)
		}
	}
	return b
}

// effects are keys for what a statement does that no schema shows: rows that it adds or changes, and rights.
func effects(s ddl.Statement) []string {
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
	case source.ChangesRows(s):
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
	for _, s := range e.arrived {
		isNew := slices.ContainsFunc(effects(s.parsed), func(effect string) bool { return b.counts[effect] > 0 })
		switch {
		case isNew && s.parsed.Kind == ddl.Access:
			return fmt.Sprintf("Old servers never get the rights of line %d.", s.Line)
		case isNew:
			return fmt.Sprintf("Old servers never get what line %d does to the rows of %s.", s.Line, s.parsed.Name())
		case e.Kind == source.Changed && changesReach(s, e.departed):
			return fmt.Sprintf("Line %d reaches other nodes of the cluster than it did on old servers.", s.Line)
		}
	}
	for _, s := range e.departed {
		isGone := slices.ContainsFunc(effects(s.parsed), func(effect string) bool { return b.counts[effect] < 0 })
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

// changesReach reports whether a statement gains or loses ON CLUSTER.
func changesReach(s statement, departed []statement) bool {
	var same, other bool
	for _, old := range departed {
		if old.parsed.Verb == s.parsed.Verb && old.parsed.Name() == s.parsed.Name() {
			alike := (old.parsed.Cluster() == "") == (s.parsed.Cluster() == "")
			same, other = same || alike, other || !alike
		}
	}
	return other && !same
}
