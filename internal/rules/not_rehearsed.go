package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

var notRehearsed = &Rule{
	Name: "not-rehearsed", Level: config.Warning,
	Summary:   "Something that applies to a changed object, or a step, could not be tried",
	symptomOf: []*Rule{readerBroken, groupShared, backlogUnreadable, ingestionStalled},
	find:      allOf(unreadMigrations, untriedChanges, untriedReads, unrunRights),
}

// untriedChanges finds the objects and steps that the scenarios on rows and traffic could not try.
func untriedChanges(p *Pass) []Finding {
	findings := slices.Concat(unappliedStatements(p), unrunObjects(p), unrunSteps(p))
	for _, gap := range p.Evidence.Coverage.Gaps {
		f := p.at(gap.Object, "")
		f.Consequence, f.Cause, f.Fix = gap.Consequence, gap.Cause, gap.Fix
		findings = append(findings, f)
	}
	for _, queue := range p.Head.Streams() {
		if f, ok := untriedStream(p, queue); ok {
			findings = append(findings, f)
		}
	}
	for _, u := range p.Evidence.Traffic.Unreached {
		above := slices.ContainsFunc(p.Evidence.Traffic.Unreached, func(other tally.Unreached) bool {
			return other != u && other.Queue == u.Queue && u.Sink != ddl.Name{} && (other.Sink == ddl.Name{} || slices.Contains(p.andBelow(other.Sink), u.Sink))
		})
		// A pipeline whose base does not apply has its finding at the statement.
		unapplied := u.Why != "" && slices.ContainsFunc(findings, func(f Finding) bool { return f.Object != u.Queue && slices.Contains(p.andBelow(u.Queue), f.Object) })
		if touchesPipelineOf(p, u.Queue) && !above && !unapplied {
			findings = append(findings, unreachedSink(p, u))
		}
	}
	return append(findings, uncoveredChanges(p, findings)...)
}

// unrunObjects finds the changed objects that have no stand-in in the sandbox.
func unrunObjects(p *Pass) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		if o := change.After; o != nil && o.Unrun != "" && !o.Refused {
			f := p.at(o.Name, "")
			f.Consequence, f.Cause = fmt.Sprintf("%s was compared as text, and not run", o.Name), "The sandbox cannot hold it: "+o.Unrun+"."
			f.Fix = "List the columns in the statement, or give the table function a structure, so that an empty table can stand in."
			findings = append(findings, f)
		}
	}
	return findings
}

// unrunSteps finds the statements whose effect is unknown, and those on rows that the server only parsed.
func unrunSteps(p *Pass) []Finding {
	var findings []Finding
	for i, s := range p.Steps {
		f := p.atStep(s.Object, i)
		f.Fix = "Check by hand what it does in production."
		switch skipped := slices.Contains(p.Evidence.Steps.Skipped, i); {
		case !s.IsWritten():
			continue
		case s.Does(step.Unknown):
			f.Consequence, f.Cause = fmt.Sprintf("what %s does was not tried", s), "chgate does not know the effect of such a statement."
		case s.Stmt.Tokens.HasAt(0, "SYSTEM", "STOP") && !slices.ContainsFunc(p.Steps[i:], s.IsResumedBy):
			f.Consequence, f.Cause = fmt.Sprintf("what %s leaves stopped was not tried", s), "No later statement starts it again."
			f.Fix = "End the change with the matching SYSTEM START."
		case skipped && s.Does(step.Inserts, step.Copies, step.Overwrites, step.DeletesRows) && len(republishedSinks(p, s)) == 0:
			f.Consequence = fmt.Sprintf("what %s does to rows was not tried", s)
			f.Cause = "It reads or writes another system, so the server only parsed it."
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// uncoveredChanges finds the changed objects that no scenario tried and that have no other word on why. It is the last guard against a silent pass.
func uncoveredChanges(p *Pass, known []Finding) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		name := change.Name()
		near := func(other ddl.Name) bool { return p.Pipelines.Of(other) == p.Pipelines.Of(name) }
		refused := slices.ContainsFunc(p.Evidence.Failures, func(f trace.Failure) bool { return near(p.Steps[f.Step].Object) })
		if change.Derived || refused || slices.ContainsFunc(slices.Concat(known, findings), func(f Finding) bool { return near(f.Object) }) {
			continue
		}
		if missing := missingTrial(p, change); missing != "" {
			f := p.at(name, "")
			f.Consequence = fmt.Sprintf("the change to %s was not tried %s", name, missing)
			f.Cause, f.Fix = "No row could be built for it, or the server could not read it back.", "Check it by hand, or give a few real rows under samples: in "+p.Source.ConfigFile+"."
			if missing == anyUse && !change.Object().IsSink() {
				f.Cause, f.Fix = "No scenario sends rows or reads through it.", "Check it by hand."
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// missingTrial words what should have been tried on a changed object and was not. It is empty if nothing is missing.
func missingTrial(p *Pass, change diff.Change) string {
	o, tried := change.Object(), p.TriedOn(change.Name())
	feeders := p.Head.Feeders(o.Name)
	consumes := o.Stream != nil && len(p.Head.Next(o.Name)) > 0 && len(o.Stream.Sources()) > 0
	switch {
	case change.After != nil && !o.Detached && (consumes || len(feeders) > 0) && !slices.Contains(tried, report.TriedTraffic):
		return "under traffic"
	case len(tried) == 0 && o.IsSink() && !o.Detached && !p.Survey.NeverInserted(o.Name) && len(p.Head.Writers(o.Name)) > 0:
		return "with rows"
	case !slices.ContainsFunc(tried, usesObject) && !needsNoTrial(change):
		return anyUse
	}
	return ""
}

// anyUse is the trial that is missing where no more exact one applies.
const anyUse = "in use"

// usesObject reports whether a trial sends rows or reads through an object. The others only run statements.
func usesObject(trial report.Trial) bool {
	return trial != report.TriedRollback && trial != report.TriedOtherNode
}

// needsNoTrial lists the changes that are proved once the server has applied them. Any other that no scenario tried is a gap.
func needsNoTrial(change diff.Change) bool {
	o := change.Object()
	switch o.Kind {
	case ddl.Database, ddl.Function:
		// They act only through the objects that are in them or call them, and those are tried.
		return true
	case ddl.Access:
		// unrunRights gives these their gap.
		return true
	case ddl.Table, ddl.View, ddl.MaterializedView, ddl.Dictionary, ddl.NamedCollection:
		// What read a dropped object is tried, and nothing relies on a new one yet.
		return change.Before == nil || change.After == nil || o.Detached
	}
	return false
}

// touchesPipelineOf reports whether the change alters a queue, or anything that it feeds.
func touchesPipelineOf(p *Pass, queue ddl.Name) bool {
	below := p.andBelow(queue)
	for _, sink := range p.Head.Sinks(queue) {
		below = append(below, p.Head.Route(sink)...)
	}
	return p.migrates(queue) || slices.ContainsFunc(p.Diff, func(change diff.Change) bool { return slices.Contains(below, change.Name()) })
}

// unappliedStatements finds what could not be compared, because a statement of either side was refused.
func unappliedStatements(p *Pass) []Finding {
	var findings []Finding
	for _, fault := range p.Source.Base.Faults {
		findings = append(findings, Finding{
			Place: fault.Place, InBase: true, Consequence: "part of the base could not be read, so what it declares counts as new",
			Cause: fault.Cause, Fix: "Compare that part with production by hand. Once this change is merged, the base is whole again.",
		})
	}
	for _, fault := range slices.Concat(p.BaseFaults, p.HeadFaults) {
		_, changed := p.diffOf(fault.Object)
		changed = changed || slices.ContainsFunc(p.HeadFaults, func(other deploy.Fault) bool {
			return other.Object == fault.Object && !slices.ContainsFunc(p.BaseFaults, func(old deploy.Fault) bool { return old.Statement.SQL == other.Statement.SQL })
		})
		if fault.Tolerated || !changed || slices.ContainsFunc(findings, func(f Finding) bool { return f.Object == fault.Object }) {
			continue
		}
		f := p.at(fault.Object, "")
		if f.File == "" {
			f.Place = fault.Place
		}
		f.Consequence = fmt.Sprintf("the change to %s was not rehearsed", fault.Object)
		f.Cause = fmt.Sprintf("The server refuses its statement at %s:%d: %s", fault.Place.File, fault.Place.Line, fault.Message)
		f.Fix = "Compare it with production by hand. If the statement needs a setting, put a SET before it in its file."
		findings = append(findings, f)
	}
	return findings
}

// untriedStream finds a changed pipeline whose stream table the sandbox could not run as it is.
func untriedStream(p *Pass, queue *schema.Object) (Finding, bool) {
	t, f := queue.Stream, p.at(queue.Name, "")
	f.Consequence = fmt.Sprintf("no message was sent through %s", queue.Name)
	edit, _ := p.diffOf(queue.Name)
	switch {
	case queue.Refused || !touchesPipelineOf(p, queue.Name) || len(p.Head.Next(queue.Name)) == 0:
		return f, false
	case t.Unresolved:
		f.Cause = fmt.Sprintf("Its named collection %s is not in the repository, so its topic and format are unknown.", t.Collection)
		f.Fix = "List the file that defines the collection under server-config: in chgate.yml."
	case slices.ContainsFunc(slices.Concat(change.SharedGroups(p.Base), change.SharedGroups(p.Head)), func(pair [2]*schema.Object) bool {
		return p.Pipelines.Of(pair[0].Name) == p.Pipelines.Of(queue.Name)
	}):
		f.Cause = "Two tables of its pipeline share a group and a topic, so what each gets is up to the broker."
		f.Fix = "Give each table a group of its own."
	case p.Target.Format(t) != t.Format() && (edit.Has(diff.FormatSchema, diff.ColumnAdded, diff.ColumnType, diff.ColumnRenamed) ||
		slices.ContainsFunc(edit.Of(diff.Argument), func(d diff.Difference) bool { return shapes(t, d.Name) })):
		f.Consequence = fmt.Sprintf("how %s parses its messages was not tried", queue.Name)
		f.Cause = fmt.Sprintf("This server has no format %s, so JSONEachRow stood in for it.", t.Format())
		f.Fix = "Run with --sandbox containers, or give the format's variable a value under vars: in chgate.yml."
	default:
		return f, false
	}
	return f, true
}

func unreachedSink(p *Pass, u tally.Unreached) Finding {
	f := p.at(u.Queue, "")
	queue := cmp.Or(p.Head.Get(u.Queue), p.Base.Get(u.Queue))
	noun := "message"
	if before := p.Base.Get(u.Queue); queue.Stream == nil && before != nil && before.Stream != nil {
		queue = before
	} else if queue.Stream == nil {
		noun = "inserted row"
	}
	f.Consequence = fmt.Sprintf("no %s got through %s, so the change was not tried under traffic", noun, u.Queue)
	if u.Sink != (ddl.Name{}) {
		f = p.at(u.Sink, "")
		if change, ok := p.culprit(u.Sink, func(diff.Change) bool { return true }); ok {
			f.Place = p.at(change.Name(), "").Place
		}
		f.Consequence = fmt.Sprintf("no %s reached %s, so the change was not tried for it", noun, u.Sink)
		f.Cause = "A filter or a join on the way let none pass."
	}
	if u.Why != "" {
		f.Cause = "The server said: " + u.Why
	}
	key := u.Queue.String()
	if f.aliases = append(f.aliases, p.andBelow(f.Object)...); queue.Stream == nil {
		f.Fix = fmt.Sprintf("Put a few real rows in a file, as JSONEachRow, and add to %s: samples: {%s: samples/rows.jsonl}", p.Source.ConfigFile, yamlText(key))
		return f
	}
	if sources := queue.Stream.Sources(); len(sources) > 0 && sources[0].Noun == "topic" {
		key = sources[0].Name
	}
	f.Fix = fmt.Sprintf("Put a few real messages in a file, and add to %s: samples: {%s: samples/messages.jsonl}", p.Source.ConfigFile, yamlText(key))
	switch t := queue.Stream; {
	case t.Get(t.SchemaField()) != "" && t.SchemaFile == "":
		f.Fix = fmt.Sprintf("Its format schema is not in the repository. Name the folder that has it under format-schemas: in %s.", p.Source.ConfigFile)
	case u.Sampled:
		f.Fix = "Add a message that should get there to the samples. If one is there already, the pipeline does not do what you expect."
	}
	return f
}

// untriedReads is the side of not-rehearsed for readers and queries.
func untriedReads(p *Pass) []Finding {
	var findings []Finding
	for _, r := range p.Evidence.Readers.Readers {
		f := p.at(r.After.Name, "")
		f.Consequence, f.Fix, f.aliases = fmt.Sprintf("%s could not be read after the change", r.After.Name), "Read it by hand on a copy of production.", changedAmong(p, r.Behind)
		switch wasReadable := r.Before != nil && r.Was.Works(); {
		case readsBroken(p, r.Behind) || slices.ContainsFunc(p.Evidence.Traffic.Unreached, func(u tally.Unreached) bool { return u.Queue == r.After.Name }):
			continue
		case r.Is.Gap != "":
			f.Cause = "It was not tried: " + r.Is.Gap + "."
		case readsElsewhere(p, r) && (r.Before == nil || wasReadable):
			f.Cause, f.Fix = "It reads a table that the schema does not have: "+refusedWith(r.Is), "Correct the name, or add the table to the schema."
		case r.Is.Refusal != nil && wasReadable:
			f.Cause, f.Fix = "It fails on the rows that chgate made up: "+refusedWith(r.Is), "Check that no stored row can make it fail."
		default:
			continue
		}
		findings = append(findings, f)
	}
	untried := listedQueries(p, func(u *reading.Use) bool { why, _ := whyUntried(p, u); return why != "" })
	for _, uses := range groupBy(untried, func(u *reading.Use) string { why, _ := whyUntried(p, u); return u.File + why }) {
		u := uses[0]
		f := atQuery(p, u, readCause{step: -1})
		f.Object, f.aliases = ddl.Name{}, changedAmong(p, u.Behind)
		if len(f.aliases) > 0 {
			f.Object = f.aliases[0]
		}
		why, help := whyUntried(p, u)
		f.Consequence, f.Cause, f.Fix = queryName(u)+" was not tried", sentences(capital(why), likewise(uses)), capital(help)
		findings = append(findings, f)
	}
	return findings
}

func whyUntried(p *Pass, u *reading.Use) (why, help string) {
	const byHand = "run it by hand on a copy of production."
	switch {
	case !u.InHead || queryBreaks(p, u):
		return "", ""
	case u.Gap != "":
		return u.Gap + ".", u.Help
	case u.Is.Gap != "":
		return u.Is.Gap + ".", byHand
	case maybeSandboxsFault(p, u):
		return "the sandbox lacks what it reads: " + refusedWith(u.Is), byHand
	case u.Is.Refusal == nil || u.Is.Unsound:
		return "", ""
	case u.Guessed && !u.InDashboard:
		return "it fails on the values that chgate chose: " + refusedWith(u.Is), "give its parameters values above the statement: SET param_NAME = 'VALUE';"
	}
	return "it fails on the rows or values that chgate made up: " + refusedWith(u.Is), byHand
}

func changedAmong(p *Pass, names []ddl.Name) []ddl.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name ddl.Name) bool {
		_, changed := p.diffOf(name)
		return !changed && p.lastStepOn(name) < 0
	})
}

// unreadMigrations finds the new migrations that are code, and the conditions under which others run.
func unreadMigrations(p *Pass) []Finding {
	var findings []Finding
	for _, gap := range p.Source.Gaps {
		f := Finding{
			Place:       source.Place{File: gap.File, Line: gap.Line},
			Consequence: gap.Consequence, Cause: gap.Cause, Fix: gap.Fix,
		}
		for _, script := range p.Source.Scripts {
			if script.File == gap.File && script.Line <= gap.Line {
				f.allowSites = script.Up
			}
		}
		findings = append(findings, f)
	}
	return findings
}
