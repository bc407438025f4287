package rights

import (
	"chgate/internal/model/access"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Evidence is what users and roles lose or gain by a change. It is empty for a project that declares no rights.
type Evidence struct {
	// Base and Head are the rights before the first step and after the last.
	Base, Head *access.Rights
	Denials    []Denial
	Leaks      []Leak
}

// Fault is what a denial and a leak have in common.
type Fault struct {
	// Who has no name where it is the administrator, and so holds for every client and for a stream table.
	Who    access.Principal
	Object ddl.Name
	// Opens is the step after which it first showed. Closes is the step that ended it, or -1 if it stays.
	Opens, Closes int
}

// Stays reports whether it still holds after the last step.
func (f Fault) Stays() bool { return f.Closes < 0 }

// Denial is a read or an insert that the server refuses.
type Denial struct {
	Fault
	Inserts bool
	// Was is the object's name in the base. It is empty if the principal could not use the object there.
	Was ddl.Name
	// Columns are set if it loses only these, under their names in the head.
	Columns []string
	// Lack is the missing grant. Without one, a row policy fails.
	Lack    *Lack
	Refusal refusal.Refusal
}

// Lack is a grant that the server asked for.
type Lack struct {
	// Who is the client, or the definer of a view on the way. A definer that has been dropped has no Kind.
	Who       access.Principal
	IsDefiner bool
	Grant     access.Grant
}

// IsDirect reports whether the client lacks the very privilege that it used, and no view is to blame.
func (d Denial) IsDirect() bool {
	if d.Lack == nil || d.Lack.IsDefiner {
		return false
	}
	return d.Lack.Grant.On == access.Only(d.Object) && d.Inserts == (d.Lack.Grant.Privilege == access.Insert)
}

// Leak is rows or columns that a principal reads, and that the base kept from it.
type Leak struct {
	Fault
	// From is the base's object in which they were hidden.
	From ddl.Name
	// Continues says that Object is From, a copy in its place or its successor by name. Otherwise it derives from it.
	Continues bool
	// Columns are those of Object that were hidden. There are none in a leak of rows.
	Columns []string
	// Policies hid the rows in the base. Their conditions have the names of Object's columns.
	Policies []access.Policy
	// Seen is the number of rows that it reads, and Allowed the number that the policies let through.
	// Allowed is -1 if Object lacks their columns.
	Seen, Allowed int
	// WasFiltered says that it could read Object in the base too, and got none of those rows.
	WasFiltered bool
	// Assumed says that no declared grant lets it read: its SELECT is taken for granted, since it has a policy.
	Assumed bool
}
