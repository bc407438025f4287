package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/access"
	"chgate/internal/project/config"
	"chgate/internal/scenario/rights"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var accessWidened = &Rule{
	Name: "access-widened", Level: config.Error,
	Summary: "A role can read rows or columns that the base kept from it, and no new GRANT or policy says so",
	find: func(p *Pass) []Finding {
		type cause struct {
			closes    int
			from      ddl.Name
			ofColumns bool
		}
		var findings []Finding
		for _, group := range groupBy(p.Evidence.Rights.Leaks, func(leak rights.Leak) cause {
			return cause{leak.Closes, leak.From, len(leak.Columns) > 0}
		}) {
			// The table itself tells the cause better than a view of it.
			slices.SortStableFunc(group, func(a, b rights.Leak) int { return leakRank(a) - leakRank(b) })
			findings = append(findings, leakFinding(p, group))
		}
		return findings
	},
}

func leakRank(leak rights.Leak) int {
	switch {
	case isDoubtfulLeak(leak):
		return 2
	case leak.Continues:
		return 0
	}
	return 1
}

// isDoubtfulLeak reports whether a leak ends with the change, rests on a grant that is not declared, or is only a total.
func isDoubtfulLeak(leak rights.Leak) bool {
	return !leak.Stays() || leak.Assumed || leak.Allowed < 0 && !leak.Continues && !leak.WasFiltered
}

func leakFinding(p *Pass, group []rights.Leak) Finding {
	leak := group[0]
	var who []access.Principal
	var objects []ddl.Name
	var policies []access.Policy
	for _, other := range group {
		objects, policies = appendNew(objects, other.Object), append(policies, other.Policies...)
		if other.Object == leak.Object && other.Assumed == leak.Assumed {
			who = append(who, other.Who)
		}
	}
	f := atFault(p, leak.Fault)
	f.aliases, f.Doubtful = append(append(f.aliases, objects...), leak.From), isDoubtfulLeak(leak)
	if len(leak.Columns) > 0 {
		f.Consequence = fmt.Sprintf("%s can read %s of %s, which the base kept from them",
			fewOf(who), fewOf(leak.Columns), leak.Object)
		f.Cause = whyColumnsShow(leak)
		f.Fix = "Revoke them on the new name first. If they are to be read, say so with a GRANT."
		f.Measured = "a SELECT of them was let through."
	} else {
		f.Consequence = fmt.Sprintf("%s can read rows of %s that %s kept from them",
			fewOf(who), leak.Object, policyNames(policies))
		f.Cause, f.Fix = whyRowsShow(p, leak)
		switch {
		case leak.Seen <= max(leak.Allowed, 0):
			// No test row shows it: it follows from the policies alone.
		case leak.Allowed < 0:
			f.Measured = fmt.Sprintf("%s got the same answer as the administrator.", leak.Who)
		default:
			f.Measured = fmt.Sprintf("%s read %s, of which the base's condition lets %d through.",
				leak.Who, words.Plural(leak.Seen, "row"), leak.Allowed)
		}
	}
	if len(objects) > 1 {
		f.Cause = sentences(f.Cause, "They also show in "+fewOf(objects[1:])+".")
	}
	if leak.Assumed {
		f.Cause = sentences(f.Cause, "No file grants them SELECT, so that is taken to cover the whole database.")
	}
	if !leak.Stays() {
		f.Consequence += ", while the change runs"
		f.Cause = fmt.Sprintf("That lasts from %s until %s.", p.Steps[leak.Opens], p.Steps[leak.Closes])
		f.Fix = "Restrict it first: a policy or a REVOKE needs no table to exist yet. " +
			"Change a policy in place, with ALTER ROW POLICY."
		return f
	}
	for _, other := range group {
		for _, cure := range curesOfLeak(p, other) {
			f.Cures = appendCure(f.Cures, cure)
		}
	}
	return f
}

func whyColumnsShow(leak rights.Leak) string {
	if leak.Continues {
		return "A grant goes by name, and one on the whole table or database covers whatever gets a new name there."
	}
	return fmt.Sprintf("They come from %s, and a grant on the whole table or database covers them here.", leak.From)
}

func whyRowsShow(p *Pass, leak rights.Leak) (cause, fix string) {
	table := p.Head.Get(leak.Object)
	switch {
	case p.Steps[leak.Opens].Stmt.Kind == ddl.Access:
		return "A user to whom no policy of a table applies sees all its rows.",
			"Keep the policy. If they are to see every row, say so with a policy: USING 1."
	case table != nil && table.Kind == ddl.View:
		return fmt.Sprintf("The view reads %s with its definer's rights, so the reader's policy does not apply.", leak.From),
			"Give the view SQL SECURITY INVOKER, or put a policy on it."
	case leak.Continues:
		return fmt.Sprintf("A row policy goes by its table's name, and stays on %s.", leak.From),
			fmt.Sprintf("Create the policy on %s first.", leak.Object)
	}
	return fmt.Sprintf("They come from %s, whose policy does not apply here.", leak.From),
		fmt.Sprintf("Create a policy on %s first. If all of it is to be read, say so with a GRANT.", leak.Object)
}

// curesOfLeak repeats the base's restriction where the rows or columns now show. It undoes no statement on rights.
func curesOfLeak(p *Pass, leak rights.Leak) []Cure {
	table := p.Head.Get(leak.Object)
	if table == nil || p.Steps[leak.Opens].Stmt.Kind == ddl.Access || !table.Stores() && !leak.Continues {
		return nil
	}
	if leak.Continues && p.Head.Get(leak.From) == nil || leak.From == leak.Object {
		return carriedRights(p, leak.From, leak.Object, leak.Opens)
	}
	var cures []Cure
	if leak.Allowed >= 0 {
		for _, policy := range p.Evidence.Rights.Base.PoliciesOn(leak.From, leak.Who.Name) {
			cures = append(cures, carriedPolicy(p, policy, leak.Object, leak.Opens))
		}
	}
	if len(leak.Columns) == 0 {
		return cures
	}
	revoke := access.Grant{Revoke: true, Privilege: access.Select, Columns: leak.Columns, On: access.Only(leak.Object)}
	return []Cure{{
		SQL: revoke.Statement(leak.Who.Name, p.Evidence.Rights.Head.OnCluster), Why: "The base keeps these columns from it.",
		At: p.Steps[leak.Opens].Source, Where: Before,
	}}
}
