package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/words"
)

var rollbackFailed = &Rule{
	Name: "rollback-failed", Level: config.Warning,
	Summary: "A new migration's way back is refused, misses the base, or loses a position",
	find: func(p *Pass) []Finding {
		findings := unsendableWaysBack(p)
		for _, way := range p.Evidence.Rollback {
			// A rollback that stops misses the base for that reason alone.
			refused := refusedOnTheWayBack(p, way)
			found := slices.Concat(refused, lostOnTheWayBack(p, way))
			missed := lists.Where(way.Missed, func(d diff.Change) bool {
				return !d.Derived && !anyAbout(found, d.Name()) && !isWithdrawnGrant(way, d)
			})
			if len(refused) == 0 && len(missed) > 0 {
				found = append(found, missesBase(way, missed))
			}
			findings = append(findings, found...)
		}
		return findings
	},
}

func unsendableWaysBack(p *Pass) []Finding {
	var findings []Finding
	for _, fault := range source.CheckScripts(p.Source.Scripts) {
		if fault.Down {
			findings = append(findings, unsendableFile(p, fault, fault.Migration+" cannot be rolled back"))
		}
	}
	for _, script := range p.Source.Scripts {
		if fault := script.DownFault; script.New && fault != nil {
			findings = append(findings, Finding{
				Place: fault.Place, Consequence: "the way back of " + script.File + " cannot be read: " + fault.Cause,
				Fix: "Correct it, so that it can be rehearsed.", allowSites: script.Up,
			})
		}
	}
	return findings
}

// refusedOnTheWayBack is at most one finding, since a tool stops at the first refusal.
func refusedOnTheWayBack(p *Pass, way scenario.WayBack) []Finding {
	// What the server refuses in the base too, it may refuse in a statement that brings the base back.
	isPreexisting := func(failure trace.Failure) bool {
		return slices.ContainsFunc(p.BaseFaults, func(old deploy.Fault) bool {
			return old.Object == way.Downs[failure.Step].Object && (old.Code == failure.Code || !old.Tolerated)
		})
	}
	failures := slices.DeleteFunc(slices.Concat(way.Refused, way.Relaxed), isPreexisting)
	if len(failures) == 0 {
		return nil
	}
	slices.SortStableFunc(failures, func(a, b trace.Failure) int { return a.Step - b.Step })
	first := way.Downs[failures[0].Step]
	f := onTheWayBack(way, first.Object, first)
	f.Consequence = "a rollback stops at a statement that the server refuses"
	if first.Object != (ddl.Name{}) {
		f.Consequence = fmt.Sprintf("a rollback stops at a statement on %s that the server refuses", first.Object)
	}
	f.Measured = "the server said: " + failures[0].Reason()
	var later []step.Step
	for _, failure := range failures[1:] {
		later = append(later, way.Downs[failure.Step])
	}
	if len(later) > 0 {
		f.Cause = "Further on, it also refuses " + fewOf(later) + "."
	}
	f.Fix = "Undo each statement of the migration, the last one first. If it cannot be undone, leave the way back empty."
	if failures[0].IsSyntax() {
		f.Fix = "Correct the statement."
	}
	if failures[0].IsMutation() {
		f.Fix = "Rows that the migrated table takes do not fit the old one. " +
			"Convert or delete them first, or leave the way back empty."
	}
	return []Finding{f}
}

// isWithdrawnGrant reports whether a grant only seems to stay. Grants are compared as text, which does not show that
// the way back revokes from the grantee, or drops it.
func isWithdrawnGrant(way scenario.WayBack, left diff.Change) bool {
	grant := lex.Code(left.Name().Object)
	if left.Before != nil || left.After.Kind != ddl.Access || !grant.At(0).Is("GRANT") {
		return false
	}
	grantee := grant.At(grant.Find("TO") + 1).Value()
	return slices.ContainsFunc(way.Downs, func(s step.Step) bool {
		withdraws := s.Stmt.Kind == ddl.Access && s.Stmt.Tokens.At(0).Is("DROP", "REVOKE")
		return withdraws && ddl.Mentions(s.Stmt.SQL, grantee)
	})
}

// lostOnTheWayBack judges a way back as a change of its own, by the rules that ask for it.
func lostOnTheWayBack(p *Pass, way scenario.WayBack) []Finding {
	if way.Streams == nil {
		return nil
	}
	back := p.derive(way.Streams)
	back.Evidence.Traffic.Trips = lists.Where(back.Evidence.Traffic.Trips, func(trip tally.Trip) bool { return !trip.Clients })
	var findings []Finding
	for _, rule := range p.progress.rules {
		if rule.onWayBack {
			findings = append(findings, back.forRule(rule, findings, nil).find()...)
		}
	}
	for i, f := range findings {
		at := slices.IndexFunc(way.Downs, func(s step.Step) bool { return f.isIn(s.Source) })
		found := onTheWayBack(way, f.Object, lastDownOn(way, f.Object))
		if at >= 0 {
			found.Place = f.Place
		}
		found.Consequence = "in a rollback, " + f.Consequence
		found.Cause = f.Cause
		found.Measured = f.Measured
		found.Fix = f.Fix
		found.Paste, found.aliases = f.Paste, f.aliases
		findings[i] = found
	}
	return findings
}

// missesBase is one finding for all that a way back leaves otherwise than it was.
func missesBase(way scenario.WayBack, missed []diff.Change) Finding {
	// No query that names its columns sees a comment, or the order of columns.
	harmful := lists.Where(missed, func(d diff.Change) bool {
		cosmetic := d.Of(diff.Comment, diff.ColumnComment, diff.ColumnOrder)
		return d.Before == nil || d.After == nil || len(cosmetic) < len(d.Differences)
	})
	if len(harmful) > 0 {
		missed = harmful
	}
	f := onTheWayBack(way, missed[0].Name(), lastDownOn(way, missed[0].Name()))
	f.Harmless = len(harmful) == 0
	var left, gone, changed []ddl.Name
	var facts []string
	for _, d := range missed {
		name := d.Name()
		f.aliases = append(f.aliases, name)
		f.allowSites = append(f.allowSites, onTheWayBack(way, name, lastDownOn(way, name)).allowSites...)
		switch {
		case d.Before == nil:
			left, facts = append(left, name), append(facts, fmt.Sprintf("%s is still there.", name))
		case d.After == nil:
			gone, facts = append(gone, name), append(facts, fmt.Sprintf("%s is gone.", name))
		default:
			changed = append(changed, name)
			for i := range d.Differences {
				facts = append(facts, differs(name, d, i))
			}
		}
	}
	var effects []string
	for _, kind := range []struct {
		effect string
		names  []ddl.Name
	}{{"does not bring %s back", gone}, {"does not restore %s", changed}, {"leaves %s behind", left}} {
		if len(kind.names) > 0 {
			effects = append(effects, fmt.Sprintf(kind.effect, fewOf(kind.names)))
		}
	}
	const shown = 5
	f.Consequence = "a rollback " + strings.Join(effects, ", and ")
	f.Measured = fmt.Sprintf("%s between the schema before the migration and the one after the way back.\n%s",
		words.Plural(len(facts), "difference"), strings.Join(facts[:min(len(facts), shown)], "\n"))
	f.Fix = "Make the way back undo all that the migration does, and nothing else."
	return f
}

// onTheWayBack starts a finding at a down statement. An allow line counts there, and on the statements that it should undo.
func onTheWayBack(way scenario.WayBack, object ddl.Name, at step.Step) Finding {
	f := Finding{Object: object, Place: at.Source.Place, allowSites: []source.Statement{at.Source}}
	for _, s := range slices.Concat(way.Ups, way.Downs) {
		if s.ActsOn(object) {
			f.allowSites = append(f.allowSites, s.Source)
		}
	}
	return f
}

// lastDownOn is the last down statement that acts on an object, or else the first of all.
func lastDownOn(way scenario.WayBack, object ddl.Name) step.Step {
	for _, s := range slices.Backward(way.Downs) {
		if s.ActsOn(object) {
			return s
		}
	}
	return way.Downs[0]
}
