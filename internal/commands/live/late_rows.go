package live

import (
	"encoding/json"
	"fmt"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/sql/ddl"
)

// lateRows is a table in which an apply of the first release held the rows that clients inserted during a rebuild.
// One that is still there was left by a run that did not end well. Only a person can tell what the rebuilt table
// lacks, so apply names it, and drops neither it nor the old table.
type lateRows struct {
	name ddl.Name
	// Table is the rebuilt table, in the same database, and OldUUID is that of the table which it took the place of.
	Table   string `json:"table"`
	OldUUID string `json:"old"`
}

func parseLateRows(name ddl.Name, comment string) (lateRows, bool) {
	late := lateRows{name: name}
	text, marked := strings.CutPrefix(comment, "chgate:late ")
	return late, marked && strings.HasPrefix(name.Object, "_chgate_late_") && json.Unmarshal([]byte(text), &late) == nil
}

// describe says what to do with the table.
func (l lateRows) describe(c *catalog) string {
	table := ddl.Name{Database: l.name.Database, Object: l.Table}
	text := fmt.Sprintf("%s is left from an earlier chgate's rebuild of %s. ", l.name, table)
	switch old := c.withUUID(l.OldUUID); {
	case old != nil && old.Name == table:
		text += "That stopped before its exchange, so no row is missing. " +
			fmt.Sprintf("It may have stopped merges: run SYSTEM START MERGES %s. ", table.SQL())
	case old != nil:
		text += fmt.Sprintf("Rows that were inserted meanwhile may be only there or in %s. Add any that are missing. %s. ",
			old.Name, plan.AddLateRows)
	default:
		text += "Rows that were inserted meanwhile may be only there. Add any that are missing. " + plan.AddLateRows + ". "
	}
	return text + fmt.Sprintf("Then end this message with DROP TABLE %s SYNC.", l.name.SQL())
}
