package ddl

import (
	"cmp"

	"chgate/internal/sql/lex"
)

// Replaces is the table whose rows a refreshable view replaces at each refresh: its target, or itself.
// It is empty for a view that appends, and for any other object.
func (o *Object) Replaces() Name {
	if o.Refresh == "" || lex.Code(o.Refresh).Find("APPEND") >= 0 {
		return Name{}
	}
	return cmp.Or(o.Target, o.Name)
}

// DependsOn lists the views that must refresh before a refreshable view does.
func (o *Object) DependsOn() []Name {
	var names []Name
	tokens := lex.Code(o.Refresh)
	at := tokens.Find("DEPENDS", "ON")
	for next := at + 2; at >= 0; next++ {
		name, size := NameAt(tokens, next, o.Name.Database)
		if names, next = append(names, name), next+size; !tokens.At(next).Is(",") {
			break
		}
	}
	return names
}
