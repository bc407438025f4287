package front

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// Described is a column, as DESCRIBE lists it.
type Described struct {
	Name, Type  string
	DefaultKind string `json:"default_type"`
}

// Describe asks a backend for the columns of a table or a table function, in a query's session.
func Describe(ctx context.Context, backend Backend, q Query, table string) ([]Described, error) {
	q.SQL, q.Format = "DESCRIBE TABLE "+table, "JSONEachRow"
	q.Settings = q.Settings.With("print_pretty_type_names", "0")
	result, err := backend(ctx, q)
	var columns []Described
	for line := range bytes.Lines(result) {
		var column Described
		if err := json.Unmarshal(line, &column); err != nil {
			return nil, fmt.Errorf("read a table's columns: %w", err)
		}
		columns = append(columns, column)
	}
	return columns, err
}

// Inserted picks the columns that an INSERT fills: those that it lists, or else all that take a value.
func Inserted(all []Described, listed []string) ([]Described, error) {
	if len(listed) == 0 {
		isComputed := func(c Described) bool { return c.DefaultKind != "" && c.DefaultKind != "DEFAULT" }
		return slices.DeleteFunc(slices.Clone(all), isComputed), nil
	}
	var columns []Described
	for _, name := range listed {
		i := slices.IndexFunc(all, func(c Described) bool { return c.Name == name })
		if i < 0 {
			return nil, Exception(codeNoSuchColumn, "NO_SUCH_COLUMN_IN_TABLE", "No such column "+name+" in the table")
		}
		columns = append(columns, all[i])
	}
	return columns, nil
}
