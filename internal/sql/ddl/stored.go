package ddl

import "strings"

// Stored is an object's definition as system.tables has it.
type Stored struct{ UUID, SQL string }

// ParseStored reads definitions, and folds each view's inner table into the view.
// After MODIFY QUERY, only the inner table still lists the indexes and constraints.
func ParseStored(definitions []Stored) []*Object {
	var objects []*Object
	byUUID, inner := map[string]*Object{}, map[string]*Object{}
	for _, stored := range definitions {
		o := Parse(stored.SQL, "").Object
		if o == nil {
			continue
		}
		if uuid, isInner := strings.CutPrefix(o.Name.Object, ".inner_id."); isInner {
			inner[uuid] = o
		} else {
			objects, byUUID[stored.UUID] = append(objects, o), o
		}
	}
	for uuid, table := range inner {
		if view := byUUID[uuid]; view != nil {
			view.Indexes, view.Projections, view.Constraints = table.Indexes, table.Projections, table.Constraints
		}
	}
	return objects
}
