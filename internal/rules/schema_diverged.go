package rules

import (
	"fmt"

	"chgate/internal/lists"
	"chgate/internal/project/config"
	"chgate/internal/scenario/history"
	"chgate/internal/words"
)

var schemaDiverged = &Rule{
	Name: "schema-diverged", Level: config.Warning,
	Summary:    "A change leaves the migrations and the declared schema beside them different",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, moved := range []history.Moved{history.Declaration, history.Migrations, history.Both} {
			all := lists.Where(p.History.Diverged, func(d history.Divergence) bool { return d.Moved == moved })
			if len(all) > 0 {
				findings = append(findings, divergedObjects(p, all))
			}
		}
		return findings
	},
}

// divergedObjects is one finding for the objects that have moved in the same way.
func divergedObjects(p *Pass, all []history.Divergence) Finding {
	first := all[0]
	f, subject := p.at(first.Name(), ""), first.Name().String()
	if first.Place.File != "" {
		f.Place, f.InBase = first.Place, false
	}
	for _, d := range all {
		f.aliases = append(f.aliases, d.Name())
	}
	if len(all) > 1 {
		subject += " and " + words.Plural(len(all)-1, "other object")
	}
	switch first.Moved {
	case history.Declaration:
		f.Consequence = fmt.Sprintf("the declared schema changes %s and no migration does, "+
			"so servers will not get the change", subject)
		f.Paste = "chgate plan --write NAME"
		f.Fix = "Add the migration: " + f.Paste + " writes it."
	case history.Migrations:
		f.Consequence = fmt.Sprintf("the migrations change %s and the declared schema does not, "+
			"so it no longer describes the servers", subject)
		f.Fix = "Make the same change in the declared schema."
	case history.Both:
		f.Consequence = fmt.Sprintf("the migrations and the declared schema change %s in different ways", subject)
		f.Fix = "Make the two agree. Servers get what the migrations do."
	}
	switch {
	case first.Before == nil:
		f.Measured = fmt.Sprintf("only the declared schema has %s.", first.Name())
	case first.After == nil:
		f.Measured = fmt.Sprintf("only the migrations build %s.", first.Name())
	default:
		f.Measured = fmt.Sprintf("the two differ in %s of %s.", history.Fields(first.Change), first.Name())
	}
	return f
}
