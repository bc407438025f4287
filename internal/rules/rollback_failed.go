package rules

import (
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var rollbackFailed = &Rule{
	Name: "rollback-failed", Level: config.Warning,
	Summary: "A new migration's way back is refused, misses the base, or loses a position",
	find: func(p *Pass) []Finding {
		findings := unsendableWaysBack(p)
		for _, way := range p.Evidence.Rollback {
			found := slices.Concat(refusedOnTheWayBack(p, way), lostOnTheWayBack(p, way))
			for _, missed := range way.Missed {
				if !anyAbout(found, missed.Name()) && !missed.Derived {
					found = append(found, missesBase(way, missed))
				}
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

func refusedOnTheWayBack(p *Pass, way scenario.WayBack) []Finding {
	// What the server refuses in the base too, it may refuse in a statement that brings the base back.
	isPreexisting := func(failure trace.Failure) bool {
		return slices.ContainsFunc(p.BaseFaults, func(old deploy.Fault) bool {
			return old.Object == way.Downs[failure.Step].Object && (old.Code == failure.Code || !old.Tolerated)
		})
	}
	var findings []Finding
	for _, failure := range slices.DeleteFunc(slices.Concat(way.Refused, way.Relaxed), isPreexisting) {
		s := way.Downs[failure.Step]
		f := onTheWayBack(way, s.Object, s)
		f.Consequence = fmt.Sprintf("a rollback stops at %s, which the server refuses", s)
		f.Measured = "the server said: " + failure.Reason()
		f.Fix = "Undo each statement of the migration, the last one first. If it cannot be undone, leave the way back empty."
		if failure.IsMutation() {
			f.Fix = "Rows that the migrated table takes do not fit the old one. " +
				"Convert or delete them first, or leave the way back empty."
		}
		findings = append(findings, f)
	}
	return findings
}

// lostOnTheWayBack judges a way back as a change of its own, by the rules that ask for it.
func lostOnTheWayBack(p *Pass, way scenario.WayBack) []Finding {
	if way.Streams == nil {
		return nil
	}
	back := p.derive(way.Streams)
	back.Evidence.Traffic.Trips = where(back.Evidence.Traffic.Trips, func(trip tally.Trip) bool { return !trip.Clients })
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

func missesBase(way scenario.WayBack, missed diff.Change) Finding {
	name := missed.Name()
	f := onTheWayBack(way, name, lastDownOn(way, name))
	f.Consequence = fmt.Sprintf("a rollback does not leave %s as it was", name)
	f.Fix = "Make the way back undo all that the migration does, and nothing else."
	switch {
	case missed.Before == nil:
		f.Consequence = fmt.Sprintf("a rollback leaves %s behind", name)
		f.Measured = "it exists after the way back, and did not before the migration."
	case missed.After == nil:
		f.Consequence = fmt.Sprintf("%s is gone after a rollback", name)
		f.Measured = "it existed before the migration, and does not after the way back."
	default:
		const shown = 5
		count := len(missed.Differences)
		f.Measured = words.Plural(count, "difference") +
			" between the schema before the migration and the one after the way back."
		for i := range min(count, shown) {
			f.Measured += "\n" + differs(name, missed, i)
		}
		// No query that names its columns sees a comment, or the order of columns.
		f.Harmless = len(missed.Of(diff.Comment, diff.ColumnComment, diff.ColumnOrder)) == len(missed.Differences)
	}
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
