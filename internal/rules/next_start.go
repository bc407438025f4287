package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// unloadableTables finds the tables that the server refused to load again, or then to read, after the steps.
func unloadableTables(p *Pass) []Finding {
	var findings []Finding
	for _, table := range p.Evidence.Steps.Unloadable {
		cause := nearestChangeAmong(p, table.Needs, table.Raw)
		f := atCause(p, cause)
		f.Object, f.aliases = table.Table, append(f.aliases, table.Needs...)
		// Nothing else was tried in its pipeline.
		f.reach = schema.Names(p.ObjectsIn(p.Pipelines.Of(table.Table)))
		f.Consequence = fmt.Sprintf("the server cannot load %s at its next start", table.Table)
		f.Cause = fmt.Sprintf("Its definition looks up %s, which the change alters. Until then, inserts into it can fail.",
			fewOf(table.Needs))
		if table.Loads {
			f.Consequence = fmt.Sprintf("%s can no longer be read", table.Table)
			f.Cause = fmt.Sprintf("An ALIAS of it looks up %s, which the change alters.", fewOf(table.Needs))
		}
		f.quoteServer(table.Reason())
		f.Fix = fmt.Sprintf("Alter %s first, so that it no longer needs what is taken away.", table.Table)
		findings = append(findings, f)
	}
	return findings
}

// lostCollections finds the named collections, and the keys of them, that the change takes away from objects that stay.
// The sandbox holds no collection, so it cannot load those objects as they are declared.
func lostCollections(p *Pass) []Finding {
	var findings []Finding
	for _, before := range p.Base.Objects() {
		name := before.Name
		isInServerConfig := slices.ContainsFunc(p.Source.Head.Server.Collections, func(other source.Collection) bool {
			return other.Name == name.Object
		})
		if before.Kind != ddl.NamedCollection || isInServerConfig {
			continue
		}
		var users []ddl.Name
		after, lost := p.Head.Get(name), fmt.Sprintf("the named collection %s", name)
		for _, o := range p.Head.Objects() {
			if !o.IsLoadedAtStart() || !schema.LoadsCollection(&o.Object, name.Object) {
				continue
			}
			if after == nil {
				users = append(users, o.Name)
			} else if key := o.MissingKey(after.Settings); key != "" && o.MissingKey(before.Settings) == "" {
				users, lost = append(users, o.Name), fmt.Sprintf("the key %s of the named collection %s", key, name)
			}
		}
		if len(users) == 0 {
			continue
		}
		f := p.at(name, "")
		f.Object, f.aliases = users[0], append([]ddl.Name{name}, users...)
		for _, user := range users {
			f.reach = append(f.reach, p.andBelow(user)...)
		}
		f.Consequence = fmt.Sprintf("the server cannot load %s at its next start", fewOf(users))
		f.Cause = fmt.Sprintf("The change drops %s, which is looked up at each load.", lost)
		f.Fix = fmt.Sprintf("First make %s do without it, or drop what is no longer needed.", fewOf(users))
		findings = append(findings, f)
	}
	return findings
}
