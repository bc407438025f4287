package record

import (
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// sources lists the names that a SELECT may take rows from. The caller knows which exist.
func (st *sent) sources() []ddl.Name {
	tokens := st.Stmt.Tokens
	if !st.isRead || !tokens.At(0).Is("SELECT", "WITH", "FROM", "(") {
		return nil
	}
	var names []ddl.Name
	for i, token := range tokens {
		call := i
		if token.Is("FROM", "JOIN", "IN") {
			call++
			name, _ := ddl.NameAt(tokens, i+1, st.Source.Database)
			names = append(names, name)
		}
		// A table function and a look-up name their table in an argument.
		takesTable := token.Is("FROM", "JOIN") || isLookup(token)
		if takesTable && tokens.At(call).Kind == lex.Word && tokens.At(call+1).Is("(") {
			ddl.Candidates(tokens.Inside(call+1), []string{st.Source.Database}, func(name ddl.Name) {
				names = append(names, name)
			})
		}
	}
	return names
}

func isLookup(function lex.Token) bool {
	return strings.HasPrefix(function.Text, "dictGet") || strings.HasPrefix(function.Text, "joinGet")
}

func (st *sent) reads(table ddl.Name) bool { return slices.Contains(st.sources(), table) }

// sizeColumns tell of rows, in the system's lists of tables and of columns.
var sizeColumns = []string{
	"total_rows", "total_bytes", "total_bytes_uncompressed", "data_compressed_bytes", "data_uncompressed_bytes",
}

// readsSizes reports whether a query asks the system's tables what others hold.
func (st *sent) readsSizes() bool {
	namesSize := slices.ContainsFunc(sizeColumns, st.Stmt.Tokens.Mentions)
	return slices.ContainsFunc(st.sources(), func(name ddl.Name) bool {
		return name.Database == "system" && (strings.Contains(name.Object, "parts") || namesSize)
	})
}

// wantsOnlyColumns reports whether a query is written to give no row, as tools do to learn its columns.
func (st *sent) wantsOnlyColumns() bool {
	tokens := st.Stmt.Tokens
	where := tokens.From(max(tokens.Find("WHERE"), 0))
	isFalse := where.HasAt(0, "WHERE", "false") || where.At(1).Text == "0" && !where.At(2).Is("<", "=", "<=", "!=") ||
		where.At(1).Text == "1" && where.At(2).Is("=") && where.At(3).Text == "0"
	limit := tokens.Find("LIMIT")
	return isFalse || limit >= 0 && tokens.At(limit+1).Text == "0" && !tokens.At(limit+2).Is(",")
}

// askedAbout lists the tables whose rows the command read while it still had statements to choose.
// A migration that then sent nothing but the note in its ledger may have chosen that too.
func (t *take) askedAbout() []ddl.Name {
	news := t.news()
	end := 0
	if t.advanced {
		end = max(t.lastNote(), 0)
	}
	if len(news) > 0 {
		end = max(end, slices.Index(t.sent, news[len(news)-1]))
	}
	// A table that the command creates is as empty in production, until it takes rows from an older one.
	holdsOldRows := map[ddl.Name]bool{}
	for _, o := range t.before.Objects() {
		holdsOldRows[o.Name] = o.Name.Database != "" && o.Name.Object != "" && !slices.Contains(t.ledger, o.Name)
	}
	withOldRows := func(names []ddl.Name) []ddl.Name {
		return slices.DeleteFunc(names, func(name ddl.Name) bool { return !holdsOldRows[name] })
	}
	var asked []ddl.Name
	for _, st := range t.sent[:end] {
		switch {
		case !st.isRead:
			takesOldRows := st.Does(step.Copies, step.Renames) || st.Stmt.Kind != ddl.Table && st.Does(step.Creates)
			if takesOldRows && len(withOldRows(st.Mentions())) > 0 {
				for _, name := range st.Objects() {
					holdsOldRows[name] = true
				}
			}
		case st.refused || st.wantsOnlyColumns():
		case st.readsSizes():
			// One that names no table may be about any that the command goes on to change.
			named := withOldRows(st.Mentions())
			if len(named) == 0 {
				named = withOldRows(objectsOf(news))
			}
			asked = append(asked, named...)
		default:
			asked = append(asked, withOldRows(st.sources())...)
		}
	}
	return sortedNames(asked)
}
