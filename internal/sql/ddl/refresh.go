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
