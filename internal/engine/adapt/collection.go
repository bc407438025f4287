package adapt

import (
	"fmt"
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// dropCollection refuses a change's DROP NAMED COLLECTION as a real server does while an attached table uses it.
// The sandbox holds no collection, so it cannot refuse by itself.
func (a *Adapter) dropCollection(p *Prepared) {
	collection := a.records[p.Name()]
	isDeployed := collection != nil && collection.was != ddl.Name{}
	isTurnedOff := ddl.SameValue(step.Of(p.Source).Setting("check_named_collection_dependencies", a.side.Server), "0")
	if !a.target.ChecksCollections || !isDeployed || isTurnedOff {
		return
	}
	for _, name := range slices.SortedFunc(maps.Keys(a.records), ddl.Name.Compare) {
		user := a.records[name]
		if user.declared.Kind == ddl.Table && user.detached == "" && schema.LoadsCollection(&user.declared, p.Name().Object) {
			p.Refusal = fmt.Sprintf("The named collection %s is used by %s, and cannot be dropped.", p.Name(), name)
			return
		}
	}
}
