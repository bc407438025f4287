package step

import (
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Kind is a kind of effect.
type Kind int

// The kinds. Whatever the tables in this package do not list is Unknown, and a gap in the rehearsal.
const (
	Unknown Kind = iota
	// Creates makes an object. With OR REPLACE, a Drops effect precedes it.
	Creates
	Drops
	// Renames moves an object to the name To. An EXCHANGE has two.
	Renames
	Detaches
	Attaches
	// Alters changes a definition and no stored row: a comment, a setting, an index, a view's query.
	Alters
	AddsColumn
	// ModifiesColumn may change a column's type, default, codec or TTL.
	ModifiesColumn
	RenamesColumn
	DropsColumn
	// Expires sets a table's TTL.
	Expires
	// DeletesRows takes rows out of a table, even if they can be attached again.
	DeletesRows
	// Overwrites gives a column of stored rows other values.
	Overwrites
	// Rewrites writes parts again with the same rows, as MATERIALIZE INDEX does.
	Rewrites
	// Merges brings a table's merges forward.
	Merges
	// Inserts adds rows that the statement spells out, and Copies rows that it reads from elsewhere.
	Inserts
	Copies
	// Refreshes runs a refreshable view.
	Refreshes
	// Maintains changes neither a definition nor a row, as SYSTEM SYNC REPLICA and FREEZE do.
	Maintains
)

// RowKinds are the effects that act on a table's stored rows, and leave its definition as it is.
var RowKinds = []Kind{DeletesRows, Overwrites, Rewrites, Merges, Inserts, Copies}

// Effect is one thing that a step does to one object.
type Effect struct {
	Kind   Kind
	Action Action
	// Object has no Object part where the effect is on a whole database, or on every table in it.
	Object ddl.Name
	// To is the new name of a renamed object.
	To ddl.Name
	// Guarded marks IF EXISTS or IF NOT EXISTS.
	Guarded bool
	// Permanent marks DETACH … PERMANENTLY, and Sync a DROP with SYNC or NO DELAY.
	Permanent, Sync bool

	// Column is the column acted on, and NewColumn its name after a rename.
	Column, NewColumn string
	// Definition is what ADD COLUMN or MODIFY COLUMN spells out. What a MODIFY leaves as it is, such as the type, is empty.
	Definition ddl.Column
	// Property is what MODIFY COLUMN … REMOVE takes away, such as DEFAULT or TTL.
	Property string
	// Element is the index, projection or constraint that is acted on. It has its definition only where it is added.
	Element ddl.Element
	// TTL is the SQL of the TTL that the table or the column gets.
	TTL string

	// Partial marks an effect on the rows that a condition or a partition picks.
	Partial bool
	// Partition and Part are the SQL after those words, such as 202401, ID 'all' or ALL.
	Partition, Part string
	// Condition is the WHERE of an UPDATE, of a DELETE, or of Query.
	Condition Expr
	// Assigned is the value that an UPDATE gives the column.
	Assigned Expr
	// Final marks OPTIMIZE … FINAL.
	Final bool

	// Query gives the rows that are inserted or copied. A copy of a partition or a clone has none.
	Query Query
	// Sources are the names that a copy may take its rows from. It errs on the side of too many: the caller knows which exist.
	Sources []ddl.Name

	// words are the ALTER action, or else the statement's body.
	words lex.Tokens
}

// ChangesRows reports whether the effect can leave other rows or values in a table that stays.
func (e Effect) ChangesRows() bool {
	switch e.Kind {
	case DropsColumn, Expires, DeletesRows, Overwrites, Inserts, Copies:
		return true
	case ModifiesColumn:
		// Parts that do not store the column read it by its default.
		removesDefault := e.Property == "DEFAULT" || e.Property == "MATERIALIZED"
		return removesDefault || e.Definition.Type != "" || e.Definition.DefaultKind != "" || e.TTL != ""
	}
	// Merges fold rows by the sorting key.
	return e.Action == ModifyOrderBy
}

// MovesParts reports whether the effect is a copy of whole parts, as they are, and not of what a query gives.
func (e Effect) MovesParts() bool { return e.Kind == Copies && !e.Query.IsSet() }

// Text is the ALTER action, or else what follows the object's name, as SQL on one line.
func (e Effect) Text() string { return e.words.String() }

// Mentions reports whether the ALTER action, or else the statement's body, has this identifier.
func (e Effect) Mentions(name string) bool { return e.words.Mentions(name) }
