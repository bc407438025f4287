package sandbox

import "context"

// User is a user that a server has from its start, since the embedded engine refuses CREATE USER and GRANT.
// It cannot log in. It acts as the DEFINER of a view.
type User struct {
	// Name is a plain identifier.
	Name string
	// Roles has the statements of each of its roles, in order and with no grantee, such as "GRANT SELECT ON db.*".
	Roles   [][]string
	Filters []RowFilter
}

// RowFilter is the condition on the rows that a user sees of one table.
type RowFilter struct{ Database, Table, Condition string }

// StartWithUsers starts a second, empty sandbox like this one, whose server also has these users.
// Their grants and filters are not confined: the caller answers for what those can reach.
func (s *Sandbox) StartWithUsers(ctx context.Context, users []User) (*Sandbox, error) {
	opts := s.options
	opts.Kind, opts.ObjectStore, opts.users = s.Kind, false, users
	return Start(ctx, opts)
}
