package plan

import (
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
)

// Request is what a plan is to do.
type Request struct {
	Base, Head *schema.Schema
	// Changes lead from Base to Head. A table that a copy takes the place of has the same name on both sides.
	Changes []diff.Change
	// Oldest, if set, is the oldest version that has to run the plan.
	Oldest imitate.Version
	// Copies are those that a migration's author asks for. A rebuild without one copies the columns that stay.
	Copies []Copy
}

// Copy fills a table with rows that are stored already. It is one of three things:
//   - a rebuild, if it reads the table that it fills;
//   - a rebuild from the table's source, if it reads another table and has a Via;
//   - a backfill of the table as it stands, beside the views that lead to it from the table that it reads.
type Copy struct {
	// Into is the table that ends up with the rows, under its name in the head.
	Into ddl.Name
	// Columns are those that Select fills. Without them it fills all, by position.
	Columns []string
	// Select gives the rows. Its tables have the names that they have in the base, and a bare one is in Database.
	// If it is empty, the columns that stay are copied from Into.
	Select, Database string
	// Via is the name under which a rebuilt table is made. The plan chooses one if it is zero.
	Via ddl.Name
	// Keep is the name under which a rebuilt table's old rows stay. If it is zero, they are dropped.
	Keep ddl.Name
}
