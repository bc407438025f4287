package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/words"
)

var distributedOutOfStep = &Rule{
	Name: "distributed-out-of-step", Level: config.Warning,
	Summary:   "A Distributed table and the table behind it come to differ in their columns",
	symptomOf: []*Rule{readerBroken, ingestionStalled, valuesLost},
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, front := range p.Head.Objects() {
			engine, ok := front.Distributed()
			local := p.Head.Get(engine.Local)
			if !ok || local == nil || len(front.Columns) == 0 || len(local.Columns) == 0 || p.explained(local.Name) {
				continue
			}
			if mismatches := newMismatches(p, front, local); len(mismatches) > 0 {
				findings = append(findings, outOfStep(p, front, local, mismatches))
			}
		}
		return findings
	},
}

// newMismatches leaves out those that the base has too, and the columns that a Distributed table lacks on purpose.
func newMismatches(p *Pass, front, local *schema.Object) []cluster.Mismatch {
	var before []cluster.Mismatch
	oldFront := p.Base.Get(front.Name)
	if oldFront != nil && p.Base.Get(oldFront.Behind()) != nil {
		before = cluster.Mismatches(&oldFront.Object, &p.Base.Get(oldFront.Behind()).Object)
	}
	var lackedBefore []string
	for _, m := range before {
		if m.Front == "" {
			lackedBefore = append(lackedBefore, m.Column)
		}
	}
	// A table that lists some of the columns is a common way to write, where another one has them all for reading.
	listsSome := oldFront == nil || len(lackedBefore) > 0
	return slices.DeleteFunc(cluster.Mismatches(&front.Object, &local.Object), func(m cluster.Mismatch) bool {
		if m.Front != "" {
			return slices.Contains(before, m)
		}
		isOnPurpose := listsSome && anyHasColumn(cluster.Fronts(p.Head, local.Name), m.Column)
		return slices.Contains(lackedBefore, m.Column) || isOnPurpose
	})
}

func outOfStep(p *Pass, front, local *schema.Object, mismatches []cluster.Mismatch) Finding {
	edited := front.Name
	if _, changed := p.diffOf(front.Name); !changed {
		edited = local.Name
	}
	f := p.at(edited, mismatches[0].Column)
	f.Object = front.Name
	var causes, actions []string
	for _, m := range mismatches {
		column := ddl.Column{Name: m.Column, Type: m.Local}
		switch {
		case m.Front == "":
			causes = append(causes, fmt.Sprintf("Only %s has %s, so a query or an insert that names it through %s fails.",
				local.Name, m.Column, front.Name))
			actions = append(actions, "ADD COLUMN "+column.SQL())
		case m.Local == "":
			causes = append(causes, fmt.Sprintf("Only %s has %s, so no shard stores it, and a query that reads it fails.",
				front.Name, m.Column))
			actions = append(actions, "DROP COLUMN "+lex.Ident(m.Column))
		default:
			causes = append(causes, fmt.Sprintf("%s is %s in %s and %s behind it, so each value is converted on its way.",
				m.Column, m.Front, front.Name, m.Local))
			actions = append(actions, "MODIFY COLUMN "+column.SQL())
		}
	}
	const shown = 3
	if more := len(causes) - shown; more > 0 {
		causes = append(causes[:shown], fmt.Sprintf("They differ in %s too.", words.Plural(more, "other column")))
	}
	f.Consequence = fmt.Sprintf("the columns of %s will differ from those of %s behind it", front.Name, local.Name)
	f.Cause = strings.Join(causes, " ")
	f.Fix = fmt.Sprintf("Change both tables alike. To make the Distributed table follow: ALTER TABLE %s%s %s.",
		front.Name.SQL(), front.OnCluster(), strings.Join(actions, ", "))
	return f
}
