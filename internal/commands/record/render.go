package record

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/commands/live/script"
	"chgate/internal/model/step"
	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// render is the text of a recorded file, whose bare names start out in a database.
func render(marks migration.Recording, statements []*sent, database string) (string, error) {
	var out strings.Builder
	out.WriteString(marks.Header())
	session := step.Session{Database: database}
	for _, st := range statements {
		out.WriteString("\n" + enter(&session, st))
		if st.above != "" {
			out.WriteString(st.above + "\n")
		}
		sql := st.Source.SQL
		if st.rows != nil {
			if st.rows.unwritable != nil {
				return "", fmt.Errorf("the rows that the command inserted into %s cannot be written as text: %w",
					st.Object, st.rows.unwritable)
			}
			sql = st.rows.statement
		}
		out.WriteString(sql + ";" + strings.TrimSuffix(st.below, "\n") + "\n")
	}
	return out.String(), nil
}

// enter gives the lines that take a file's session to a statement's.
// In a file a SET lasts, so one that no longer holds is undone.
func enter(session *step.Session, st *sent) string {
	isOver := func(name string) bool {
		return !slices.ContainsFunc(st.Session.Settings, func(s ddl.Setting) bool { return s.Name == name })
	}
	var lines strings.Builder
	for _, setting := range session.Settings {
		if isOver(setting.Name) {
			fmt.Fprintf(&lines, "SET %s;\n", ddl.Settings{{Name: setting.Name, SQL: "DEFAULT"}})
		}
	}
	session.Settings = session.Settings.Without(isOver)
	for _, line := range session.Enter(st.Session) {
		concealed, _ := new(script.Names).ForSecrets(line, ddl.Name{Object: "setting"}, nil)
		lines.WriteString(concealed + ";\n")
	}
	return lines.String()
}

// maxTitle bounds the part of a file's name that comes from a table's.
const maxTitle = 40

// title names a file after the first object that it acts on.
func title(statements []*sent, isFirst bool) string {
	if isFirst {
		return "initial"
	}
	scratch := scratchTables(statements)
	for _, st := range statements {
		for _, name := range objectsOf([]*sent{st}) {
			if words := []rune(name.Object); !scratch[name.Object] {
				return strings.ToLower(string(st.Stmt.Verb) + "_" + string(words[:min(len(words), maxTitle)]))
			}
		}
	}
	return "change"
}
