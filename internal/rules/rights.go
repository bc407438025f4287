package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/access"
	"chgate/internal/model/step"
	"chgate/internal/scenario/rights"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/internal/words"
)

// deniedInserts, deniedReads and deniedMeanwhile find what users and roles are refused: after the change, or only
// while it runs.
func deniedInserts(p *Pass) []Finding {
	return denied(p, func(d rights.Denial) bool { return d.Stays() && d.Inserts && !isRefresh(p, d) })
}

func deniedReads(p *Pass) []Finding {
	return denied(p, func(d rights.Denial) bool { return d.Stays() && (!d.Inserts || isRefresh(p, d)) })
}

func deniedMeanwhile(p *Pass) []Finding {
	return denied(p, func(d rights.Denial) bool {
		isInUse := d.Was != ddl.Name{} && d.Was == d.Object && !p.Source.Policy.WritersPaused
		// The plan narrows a grant by revoking it and granting the rest at once, as there is no other way.
		isInUse = isInUse && (p.Steps[d.Opens].IsWritten() || p.Steps[d.Opens].Stmt.Kind != ddl.Access)
		// No order of two statements renames a column and the policy that reads it at once.
		return !d.Stays() && isInUse && d.Lack != nil && !isRefresh(p, d)
	})
}

func isRefresh(p *Pass, d rights.Denial) bool {
	view := p.Head.Get(d.Object)
	return d.Inserts && view != nil && view.Refresh != ""
}

// denied gives one finding for each step and missing right.
func denied(p *Pass, keep func(rights.Denial) bool) []Finding {
	type cause struct {
		opens, closes int
		on            access.Target
	}
	all := p.Evidence.Rights.Denials
	denials := lists.Where(all, func(d rights.Denial) bool {
		// What a REVOKE was meant to do is of no interest beside what else it does.
		doesMore := func(other rights.Denial) bool { return other.Opens == d.Opens && !isDoubtfulDenial(p, other) }
		return keep(d) && !holdersManage(p, d) && (!isRevoked(p, d) || !slices.ContainsFunc(all, doesMore))
	})
	var findings []Finding
	for _, group := range groupBy(denials, func(d rights.Denial) cause {
		if d.Lack == nil {
			return cause{opens: d.Opens, closes: d.Closes}
		}
		return cause{d.Opens, d.Closes, d.Lack.Grant.On}
	}) {
		// The client that is refused outright tells the cause best. A role stands for its users.
		slices.SortStableFunc(group, func(a, b rights.Denial) int { return denialRank(p, a) - denialRank(p, b) })
		findings = append(findings, denialFinding(p, group))
	}
	return findings
}

func denialRank(p *Pass, d rights.Denial) int {
	switch {
	case isDoubtfulDenial(p, d):
		return 3
	case d.IsDirect():
		return 0
	case d.Who.Kind == access.User:
		return 2
	}
	return 1
}

// holdersManage reports whether declared users hold a role, and each gets by another role what that one lacks.
func holdersManage(p *Pass, d rights.Denial) bool {
	head := p.Evidence.Rights.Head
	holders := lists.Where(head.Principals(), func(user access.Principal) bool {
		return user.Kind == access.User && user.Name != d.Who.Name && head.Holds(user.Name, d.Who.Name)
	})
	return len(holders) > 0 && !slices.ContainsFunc(p.Evidence.Rights.Denials, func(other rights.Denial) bool {
		isHolder := func(user access.Principal) bool { return user.Name == other.Who.Name }
		return other.Object == d.Object && other.Inserts == d.Inserts && slices.ContainsFunc(holders, isHolder)
	})
}

// isDoubtfulDenial reports whether a denial is meant, never worked, or rests on rights that the repository may not hold.
func isDoubtfulDenial(p *Pass, d rights.Denial) bool {
	if d.Lack == nil {
		return d.Refusal.Code == refusal.UnknownTable && p.Steps[d.Opens].Stmt.Kind == ddl.Access
	}
	isNew := d.Was == ddl.Name{} && !d.Lack.IsDefiner
	return isNew || d.Lack.Who.Kind == access.Undeclared || isRevoked(p, d)
}

// isRevoked reports whether the change takes away, in so many words, the very right that a client used.
func isRevoked(p *Pass, d rights.Denial) bool {
	if !d.IsDirect() {
		return false
	}
	evidence, opener := p.Evidence.Rights, p.Steps[d.Opens].Stmt
	takesIt := func(g access.Grant) bool { return g.Takes(d.Lack.Grant.Privilege, d.Was) }
	return opener.Kind == ddl.Access && opener.Verb != ddl.Create && opener.Verb != ddl.Grant ||
		slices.ContainsFunc(evidence.Head.GrantsSince(evidence.Base, d.Who.Name), takesIt)
}

func denialFinding(p *Pass, group []rights.Denial) Finding {
	d := group[0]
	var who []access.Principal
	var objects []ddl.Name
	for _, other := range group {
		objects = appendNew(objects, other.Object)
		if other.Object == d.Object {
			who = append(who, other.Who)
		}
	}
	f := atFault(p, d.Fault)
	f.aliases = append(f.aliases, objects...)
	f.Doubtful = isDoubtfulDenial(p, d)
	f.Consequence = deniedAction(p, d, who)
	f.Cause, f.Fix = whyDenied(p, d)
	f.quoteServer(quotedQuery.ReplaceAllString(d.Refusal.Reason(), "$1$2$3"))
	if len(objects) > 1 {
		f.Cause = sentences(f.Cause, "The same holds for "+fewOf(objects[1:])+".")
	}
	switch {
	case !d.Stays():
		f.Cause = sentences(fmt.Sprintf("That lasts from %s until %s.", p.Steps[d.Opens], p.Steps[d.Closes]), f.Cause)
		f.Fix = "Grant it first: a grant needs no object to exist yet."
		f.Workaround = pauseHint(p)
	case !isRevoked(p, d):
		for _, other := range group {
			for _, cure := range curesOfDenial(p, other, group) {
				f.Cures = appendCure(f.Cures, cure)
			}
		}
	}
	return f
}

// atFault starts a finding at the step that brings a fault about.
func atFault(p *Pass, fault rights.Fault) Finding {
	opener := p.Steps[fault.Opens]
	if opener.IsWritten() {
		return p.atStep(fault.Object, fault.Opens)
	}
	f := p.at(opener.Object, "")
	if f.File == "" {
		return p.at(fault.Object, "")
	}
	f.Object = fault.Object
	return f
}

func deniedAction(p *Pass, d rights.Denial, who []access.Principal) string {
	cannot, when := "can no longer", ""
	switch {
	case !d.Stays():
		cannot, when = "cannot", " while the change runs"
	case d.Was == ddl.Name{}:
		cannot = "cannot"
	}
	table := p.Head.Get(d.Object)
	switch isEveryone := d.Who.Name == ""; {
	case isRefresh(p, d):
		return fmt.Sprintf("%s %s refresh", d.Object, cannot)
	case isEveryone && table != nil && table.Stream != nil:
		return fmt.Sprintf("%s %s pass on its messages%s", d.Object, cannot, when)
	case isEveryone && d.Inserts:
		return fmt.Sprintf("every insert into %s is refused%s", d.Object, when)
	case isEveryone:
		return fmt.Sprintf("%s %s be read%s", d.Object, cannot, when)
	case d.Inserts:
		return fmt.Sprintf("%s %s insert into %s%s", fewOf(who), cannot, d.Object, when)
	case len(d.Columns) > 0:
		return fmt.Sprintf("%s %s read %s of %s%s", fewOf(who), cannot, fewOf(d.Columns), d.Object, when)
	}
	return fmt.Sprintf("%s %s read %s%s", fewOf(who), cannot, d.Object, when)
}

func whyDenied(p *Pass, d rights.Denial) (cause, fix string) {
	if d.Lack == nil {
		names := policyNames(p.Evidence.Rights.Head.PoliciesOn(d.Object, d.Who.Name))
		return fmt.Sprintf("The condition of %s fails on the table. The server accepts such a policy.", names),
			"Give the policy a condition on the columns that the table has."
	}
	lack := d.Lack
	fix = "Add: " + lack.Grant.Statement(lack.Who.Name, p.Evidence.Rights.Head.OnCluster)
	switch {
	case lack.IsDefiner && lack.Who.Kind == "":
		return fmt.Sprintf("A view on the way runs as %s, who does not exist then.", lack.Who.Name),
			"Keep the user, or give the view another definer first."
	case lack.IsDefiner:
		cause = fmt.Sprintf("A view on the way runs as %s, who lacks %s.", lack.Who.Name, lack.Grant.Right())
	case isRevoked(p, d):
		return "The change revokes it.", "Check that no client still needs it."
	case d.IsDirect() && d.Was != d.Object:
		cause, fix = fmt.Sprintf("A grant goes by name, and stays on %s.", d.Was), "Grant it on the new name first."
	case d.IsDirect() && len(d.Columns) > 0:
		cause, fix = "A grant goes by name, and does not follow a renamed column.", "Grant it on the new name first."
	case d.IsDirect():
		cause = "It no longer has the grant."
	case d.Inserts && p.Steps[d.Opens].Does(step.AddsColumn, step.ModifiesColumn):
		cause = fmt.Sprintf("A column's default is computed as whoever inserts, and needs %s.", lack.Grant.Right())
	case d.Inserts:
		cause = fmt.Sprintf("A view with no definer runs as whoever inserts, and needs %s.", lack.Grant.Right())
		fix = "Give the view a DEFINER, or add: " + lack.Grant.Statement(lack.Who.Name, p.Evidence.Rights.Head.OnCluster)
	default:
		cause = fmt.Sprintf("A view runs as whoever reads it, and needs %s.", lack.Grant.Right())
	}
	if lack.Who.Kind == access.Undeclared {
		cause = sentences(cause, fmt.Sprintf("No file creates %s, so it may have that grant from elsewhere.", lack.Who.Name))
	}
	return cause, fix
}

func policyNames(policies []access.Policy) string {
	var names []string
	for _, policy := range policies {
		names = appendNew(names, policy.Name)
	}
	if len(names) == 1 {
		return "the row policy " + names[0]
	}
	return "the row policies " + words.List(names)
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
