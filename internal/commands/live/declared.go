package live

import (
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// declarations is what a schema's text says of the names on a server.
type declarations struct {
	// created has the statement that created each object, under the name that the object ends with.
	created timeline.Names[source.Statement]
	// retired are the names that the schema drops or renames.
	retired map[ddl.Name]bool
	// databases are those that hold a declared object.
	databases map[string]bool
	// access are the statements on users, roles and grants.
	access []source.Statement
}

func declare(statements []source.Statement, server *catalog) declarations {
	d := declarations{
		created: timeline.Names[source.Statement]{}, retired: map[ddl.Name]bool{}, databases: map[string]bool{},
	}
	for _, s := range step.All(statements) {
		if s.Stmt.Kind == ddl.Access || s.Stmt.Verb == ddl.Grant {
			d.access = append(d.access, s.Source)
			continue
		}
		for _, event := range d.created.Follow(s, func() source.Statement { return s.Source }) {
			if event.From != (ddl.Name{}) {
				d.retired[event.From] = true
			}
		}
		// A schema may drop an object that only the server has.
		for _, dropped := range s.With(step.Drops) {
			d.retired[dropped.Object] = true
		}
		if s.Stmt.Verb != ddl.Create {
			continue
		}
		if !s.Stmt.Guarded {
			// Some projects declare again what their migrations have made, and that text is the later one.
			d.created[s.Object] = s.Source
		}
		d.retireFormerName(s, server)
	}
	for name := range d.created {
		d.databases[name.Database] = name.Database != ""
	}
	return d
}

// retireFormerName retires the name in a CREATE's renamed-from line, while that rename is still to do.
func (d declarations) retireFormerName(create step.Step, server *catalog) {
	if server.objects[create.Object] != nil {
		// Once the rename is done, a table with the old name is another table.
		return
	}
	columns := create.Stmt.Clause(ddl.ColumnList).Body
	for _, line := range create.Source.Directives {
		isOnColumn := len(columns) > 0 && line.Offset >= columns[0].Pos
		if line.Kind != source.RenamedFrom || isOnColumn {
			continue
		}
		old := ddl.ParseName(line.Argument, create.Object.Database)
		if server.objects[old] == nil {
			old = ddl.ParseName(line.Argument, create.Source.Database)
		}
		d.retired[old] = true
	}
}

// mentions reports whether the schema says what becomes of a name.
func (d declarations) mentions(name ddl.Name) bool {
	_, created := d.created[name]
	return created || d.retired[name]
}
