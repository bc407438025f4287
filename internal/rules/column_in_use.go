package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/production"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

// Clients refer to tables and columns by name, so what counts is whether the head still has the name.
var columnInUse = &Rule{
	Name: "column-in-use", Level: config.Error,
	Summary: "A table or column goes, or is renamed, and production's survey shows that it is used",
	find: func(p *Pass) []Finding {
		if p.Survey == nil {
			return nil
		}
		var findings []Finding
		for _, before := range p.Base.Objects() {
			switch after := p.Head.Get(before.Name); {
			case before.Name.Database == "" || before.Name.Object == "":
			case after == nil:
				findings = append(findings, tableGoes(p, before)...)
			case len(after.Columns) > 0:
				for _, column := range before.Columns {
					if _, stays := after.Column(column.Name); !stays {
						findings = append(findings, columnGoes(p, before, after, column.Name)...)
					}
				}
			}
		}
		return findings
	},
}

// use is what the survey shows of one name.
type use struct {
	reads, inserts production.Count
	users          []string
}

func tableGoes(p *Pass, table *schema.Object) []Finding {
	surveyed := p.Survey.Table(table.Name)
	u := use{reads: surveyed.Reads, users: slices.Clone(surveyed.Users)}
	// The log also names a table in each insert that reaches it through a view, and those clients do not know it.
	if len(p.Base.Prev(table.Name)) == 0 && table.Kind == ddl.Table {
		u.inserts = surveyed.Inserts
	}
	unread := len(surveyed.Columns) > 0
	for _, name := range slices.Sorted(maps.Keys(surveyed.Columns)) {
		column := surveyed.Columns[name]
		u.users, unread = append(u.users, column.Users...), unread && column.Reads.None()
		if !surveyed.Reads.Known && column.Reads.N > u.reads.N {
			u.reads = column.Reads
		}
	}
	u.reads.Known = u.reads.Known || unread
	f, fate := p.at(table.Name, ""), "is dropped"
	f.Fix = "Move its clients off it first, and drop it once a new survey shows no use."
	if successor := diff.Successor(p.Base, p.Head, table); successor != nil {
		f, fate = p.atStep(successor.Name, p.lastStepOn(table.Name)), "becomes "+successor.Name.String()
		f.aliases = append(f.aliases, table.Name)
		f.Fix = "Keep the old name, as a view for readers, until its clients have moved."
	}
	return inUse(p, f, table, table.Name.String(), fate, u)
}

func columnGoes(p *Pass, before, after *schema.Object, column string) []Finding {
	surveyed := p.Survey.Table(before.Name).Columns[column]
	field, fate, fix := column, "is dropped", "Move its readers off it first, and drop it once a new survey shows no read."
	for _, renamed := range after.Columns {
		if after.FormerColumn(renamed.Name) == column {
			field, fate = renamed.Name, "becomes "+renamed.Name
			fix = fmt.Sprintf("Keep the old name until its readers have moved, as a column %s ALIAS %s.",
				column, renamed.Name)
		}
	}
	f := p.at(before.Name, field)
	for i, s := range p.Steps {
		for _, e := range s.With(step.DropsColumn, step.RenamesColumn) {
			if s.IsWritten() && e.Object == before.Name && e.Column == column {
				f = p.atStep(before.Name, i)
			}
		}
	}
	f.Fix = fix
	return inUse(p, f, before, before.Name.String()+"."+column, fate,
		use{reads: surveyed.Reads, users: slices.Clone(surveyed.Users)})
}

// inUse completes a finding on a name that goes, or gives none if the survey shows no use.
func inUse(p *Pass, f Finding, o *schema.Object, name, fate string, u use) []Finding {
	var counts []string
	if u.reads.N > 0 {
		counts = append(counts, production.Amount(u.reads.N, "read"))
	}
	if u.inserts.N > 0 {
		counts = append(counts, production.Amount(u.inserts.N, "insert"))
	}
	// Clients do not read a queue, or a view that only passes rows on.
	hasNoReaders := o.Stream != nil || o.Kind == ddl.MaterializedView && !o.OwnsStorage()
	switch {
	case len(counts) > 0:
		f.Consequence = fmt.Sprintf("%s %s, and production still uses it", name, fate)
		f.Cause = fmt.Sprintf("%s shows %s", p.Source.Production.Path, strings.Join(counts, " and "))
		if p.Survey.Days > 0 {
			f.Cause += " in " + words.Plural(p.Survey.Days, "day")
		}
		if slices.Sort(u.users); len(u.users) > 0 {
			f.Cause += ", by " + words.Cut(words.List(slices.Compact(u.users)), 200)
		}
		f.Cause += "."
	case u.reads.Known || hasNoReaders:
		return nil
	default:
		f.Consequence = fmt.Sprintf("%s %s, and %s does not show whether production reads it",
			name, fate, p.Source.Production.Path)
		f.Fix, f.Harmless = "Refresh the file with chgate survey, and see to what it says is missing.", true
	}
	return []Finding{f}
}
