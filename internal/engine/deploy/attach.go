package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// An ATTACH with a whole definition makes only the checks that a starting server makes, which are fewer than a CREATE's.

// canOnlyAttach reports whether an object that the server refuses may be one that production holds all the same.
// Before 24.9 no setting turns off the check of a view's query. A table outlives what its defaults look up.
func (s *Host) canOnlyAttach(p *adapt.Prepared, how manner) bool {
	if p.Verb != ddl.Create || p.SyntaxOnly || p.OrReplace || len(p.Object.Columns) == 0 {
		return false
	}
	if p.Kind == ddl.Table {
		return how.existed && p.Consumer == nil && p.Object.Source == ""
	}
	hasTarget := p.Kind == ddl.MaterializedView && p.Object.Target != ddl.Name{}
	return hasTarget && !slices.Contains(s.lenient, "allow_materialized_view_with_bad_select")
}

// asAttach turns a CREATE into an ATTACH.
func asAttach(create, database string) string {
	s := ddl.Parse(create, database)
	return "ATTACH " + string(s.Kind) + " " + s.Name().SQL() + " UUID " + lex.Quote(uuid.NewString()) + " " + s.Body.String()
}

// Load has the server load a table's definition as it does at a start, and then read its ALIAS columns. The error is a
// *refusal.Refusal if it refuses either. A copy is loaded under another name, since a table that fails to attach could
// not be dropped.
func (d *Deployment) Load(ctx context.Context, table *schema.Object) (loaded bool, err error) {
	twin := table.Object
	twin.Name.Object = "chgate_loaded"
	p := d.Prepare(source.Statement{SQL: twin.SQL(), Database: table.Origin.Database, Settings: table.Origin.Settings})
	session, err := d.Session(ctx, p.Source, Lenient)
	if err != nil || p.SyntaxOnly {
		return false, err
	}
	if err := session.Exec(ctx, d.Server, asAttach(p.Run, p.Source.Database)); err != nil {
		return false, err
	}
	var aliases []string
	for _, column := range table.Columns {
		if column.DefaultKind == "ALIAS" {
			aliases = append(aliases, lex.Ident(column.Name))
		}
	}
	if len(aliases) > 0 && table.IsMergeTree() {
		err = d.Server.Exec(ctx, "SELECT "+strings.Join(aliases, ", ")+" FROM "+twin.Name.SQL())
	}
	dropErr := d.Server.Conn.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(dropAtOnce)), "DROP TABLE "+twin.Name.SQL())
	if dropErr != nil {
		return true, fmt.Errorf("drop the copy of %s: %s", table.Name, dropErr.Error())
	}
	return true, err
}

// noteDictionaries keeps the dictionaries as they are when a table is detached.
func (d *Deployment) noteDictionaries(ctx context.Context, detached ddl.Name) error {
	if !slices.ContainsFunc(d.Holdings(), func(held adapt.Held) bool { return held.Kind == ddl.Dictionary }) {
		return nil
	}
	definitions, err := d.Server.Strings(ctx, "SELECT create_table_query FROM system.tables "+
		"WHERE database != 'system' AND startsWith(create_table_query, 'CREATE DICTIONARY')")
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dictionariesAtDetach[detached] = definitions
	return err
}

// dropDetached attaches a table, since it cannot be dropped otherwise. One that no longer loads gets back for that moment
// the dictionaries that it had.
func (d *Deployment) dropDetached(ctx context.Context, table ddl.Name) error {
	statements := []string{"DROP TABLE IF EXISTS " + table.SQL()}
	if attach := "ATTACH TABLE " + table.SQL(); d.Server.Conn.Exec(ctx, attach) != nil {
		statements = slices.Insert(statements, 0, attach)
		for _, definition := range d.dictionariesAtDetach[table] {
			dictionary := ddl.Parse(definition, "").Object
			database := lex.Ident(dictionary.Name.Database)
			drop := "DROP DATABASE IF EXISTS " + database
			if slices.Contains(permanentDatabases, dictionary.Name.Database) {
				drop = "DROP DICTIONARY IF EXISTS " + dictionary.Name.SQL()
			}
			statements = slices.Concat([]string{"CREATE DATABASE IF NOT EXISTS " + database, dictionary.ReplaceSQL()},
				statements, []string{drop})
		}
	}
	var err error
	for _, sql := range statements {
		err = errors.Join(err, d.Server.Conn.Exec(ctx, sql))
	}
	return err
}
