package rules

import (
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
)

// lackedObjects is one finding for all that could not be tried for want of objects which something else creates.
func lackedObjects(p *Pass) []Finding {
	var untried, lacked []ddl.Name
	var findings []Finding
	for _, o := range p.Head.Objects() {
		if len(o.Lacks) > 0 && isChangedOrReadsChanged(p, o) {
			untried, lacked, findings = append(untried, o.Name), append(lacked, o.Lacks...), append(findings, p.at(o.Name, ""))
		}
	}
	for _, fault := range p.HeadFaults {
		isSame := func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL }
		if len(fault.Lacks) > 0 && (fault.Statement.Migration || !slices.ContainsFunc(p.BaseFaults, isSame)) {
			untried, lacked = append(untried, fault.Object), append(lacked, fault.Lacks...)
			findings = append(findings, Finding{Object: fault.Object, Place: fault.Place})
		}
	}
	if len(findings) == 0 {
		return nil
	}
	f := findings[0]
	f.Consequence = fmt.Sprintf("the change to %s was not rehearsed, since no file creates %s",
		fewOf(distinctNames(untried)), fewOf(distinctNames(lacked)))
	f.Cause = "Something else is taken to create that, such as a collector or the application."
	f.Fix = fmt.Sprintf("Put its SHOW CREATE statement in a file, and name the file under baseline: in %s.", p.Source.ConfigFile)
	for _, name := range untried {
		// Rows reach what lies below only through the object.
		f.aliases = append(f.aliases, p.andBelow(name)...)
		f.allowSites = append(f.allowSites, p.statementsAt(p.migrationSteps(name))...)
	}
	return []Finding{f}
}

func isChangedOrReadsChanged(p *Pass, o *schema.Object) bool {
	if _, changed := p.diffOf(o.Name); changed {
		return true
	}
	return slices.ContainsFunc(p.Base.Needs(o), func(read *schema.Object) bool {
		_, changed := p.diffOf(read.Name)
		return changed && read.Name != o.Target
	})
}

func distinctNames(names []ddl.Name) []ddl.Name {
	return slices.Compact(slices.SortedFunc(slices.Values(names), ddl.Name.Compare))
}
