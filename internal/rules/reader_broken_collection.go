package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// lostCollections finds the named collections that the change takes away from objects that stay.
func lostCollections(p *Pass) []Finding {
	var findings []Finding
	for _, collection := range p.Base.Objects() {
		name := collection.Name
		isInServerConfig := slices.ContainsFunc(p.Source.Head.Server.Collections, func(other source.Collection) bool {
			return other.Name == name.Object
		})
		if collection.Kind != ddl.NamedCollection || p.Head.Get(name) != nil || isInServerConfig {
			continue
		}
		users := schema.Names(schema.Filter(p.Head.Objects(), func(o *schema.Object) bool {
			return o.IsLoadedAtStart() && schema.LoadsCollection(&o.Object, name.Object)
		}))
		if len(users) == 0 {
			continue
		}
		f := p.at(name, "")
		f.Object, f.aliases = users[0], append(users, name)
		for _, user := range users {
			f.reach = append(f.reach, p.andBelow(user)...)
		}
		f.Consequence = fmt.Sprintf("the server cannot load %s at its next start", fewOf(users))
		f.Cause = fmt.Sprintf("The change drops the named collection %s, which is looked up at each load.", name)
		f.Fix = fmt.Sprintf("Keep the collection, or drop %s first.", fewOf(users))
		findings = append(findings, f)
	}
	return findings
}
