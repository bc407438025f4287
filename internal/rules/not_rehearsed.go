package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/access"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

var notRehearsed = &Rule{
	Name: "not-rehearsed", Level: config.Warning,
	Summary:   "Something that applies to a changed object, or a step, could not be tried",
	symptomOf: []*Rule{readerBroken, groupShared, backlogUnreadable, ingestionStalled},
	find: sayingAgeOnce(
		allOf(unreadMigrations, untriedChanges, untriedReads, unrunRights, newClusterNames, untriedSubqueries)),
}

// untriedChanges finds the objects and steps that the scenarios on rows and traffic could not try.
func untriedChanges(p *Pass) []Finding {
	findings := allOf(lackedObjects, unappliedStatements, unrunObjects, unrunSteps, scenarioGaps, untriedStreams)(p)
	for _, u := range p.Evidence.Traffic.Unreached {
		// A pipeline whose base does not apply has its finding at the statement.
		isReportedBelow := u.Why != "" && slices.ContainsFunc(findings, func(f Finding) bool {
			return p.isAbove(u.Queue, f.Object)
		})
		if touchesPipelineOf(p, u.Queue) && !stopsFurtherUp(p, u) && !isReportedBelow {
			findings = append(findings, unreachedSink(p, u))
		}
	}
	return append(findings, uncoveredChanges(p, findings)...)
}

// scenarioGaps are what the scenarios themselves say that they could not try.
func scenarioGaps(p *Pass) []Finding {
	var findings []Finding
	for _, gap := range p.Evidence.Coverage.Gaps {
		f := p.at(gap.Object, "")
		f.Consequence, f.Cause, f.Fix = gap.Consequence, gap.Cause, gap.Fix
		findings = append(findings, f)
	}
	return findings
}

// stopsFurtherUp reports whether no row reached a sink because none got through its source, or to a sink above it.
func stopsFurtherUp(p *Pass, u tally.Unreached) bool {
	if u.Sink == (ddl.Name{}) {
		return false
	}
	return slices.ContainsFunc(p.Evidence.Traffic.Unreached, func(other tally.Unreached) bool {
		isAtSource := other.Sink == ddl.Name{}
		return other != u && other.Queue == u.Queue && (isAtSource || p.flowsInto(other.Sink, u.Sink))
	})
}

// unrunObjects finds the changed objects that have no stand-in in the sandbox.
func unrunObjects(p *Pass) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		if o := change.After; o != nil && o.Unrun != "" && !o.Refused && len(o.Lacks) == 0 {
			f := p.at(o.Name, "")
			f.Consequence = fmt.Sprintf("%s was compared as text, and not run", o.Name)
			f.Cause = "The sandbox cannot hold it: " + o.Unrun + "."
			f.Fix = "List the columns in the statement, or give the table function a structure, " +
				"so that an empty table can stand in."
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
		actsOnRows := s.Does(step.Inserts, step.Copies, step.Overwrites, step.DeletesRows)
		switch isOnlyParsed := slices.Contains(p.Evidence.Steps.Skipped, i); {
		case !s.IsWritten():
			continue
		case s.Does(step.Unknown):
			f.Consequence = fmt.Sprintf("what %s does was not tried", s)
			f.Cause = "chgate does not know the effect of such a statement."
		case s.Stmt.Kind == ddl.NamedCollection && !s.Does(step.Creates) && p.Timeline.At(s.Object, i) == nil:
			f.Consequence = fmt.Sprintf("what %s does was not tried", s)
			f.Cause = "No statement in the repository creates that collection, so the server only parsed this one."
		case s.LeavesStopped(p.Steps[i:]):
			f.Consequence = fmt.Sprintf("what %s leaves stopped was not tried", s)
			f.Cause = "No later statement starts it again."
			f.Fix = "End the change with the matching SYSTEM START."
		case isOnlyParsed && actsOnRows && len(republishedSinks(p, s)) == 0:
			f.Consequence = fmt.Sprintf("what %s does to rows was not tried", s)
			f.Cause = "It reads or writes another system, so the server only parsed it."
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// uncoveredChanges finds the changed objects that no scenario tried, in pipelines where nothing else says why.
// It is the last guard against a silent pass.
func uncoveredChanges(p *Pass, known []Finding) []Finding {
	hasReason := map[scope.Pipeline]bool{}
	for _, failure := range p.Evidence.Failures {
		hasReason[p.Pipelines.Of(p.Steps[failure.Step].Object)] = true
	}
	for _, f := range known {
		for _, name := range append(slices.Clone(f.aliases), f.Object) {
			hasReason[p.Pipelines.Of(name)] = true
		}
	}
	var findings []Finding
	for _, change := range p.Diff {
		name := change.Name()
		if change.Derived || hasReason[p.Pipelines.Of(name)] {
			continue
		}
		if missing := missingTrial(p, change); missing != "" {
			f := p.at(name, "")
			f.Consequence = fmt.Sprintf("the change to %s was not tried %s", name, missing)
			f.Cause = "No row could be built for it, or the server could not read it back."
			f.Fix = "Check it by hand, or give a few real rows under samples: in " + p.Source.ConfigFile + "."
			if missing == anyUse && !change.Object().IsSink() {
				f.Cause, f.Fix = "No scenario sends rows or reads through it.", "Check it by hand."
			}
			findings, hasReason[p.Pipelines.Of(name)] = append(findings, f), true
		}
	}
	return findings
}

// missingTrial says how a changed object should have been tried and was not. It is empty if nothing is missing.
func missingTrial(p *Pass, change diff.Change) string {
	o, tried := change.Object(), p.TriedOn(change.Name())
	consumes := o.Stream != nil && len(p.Head.Next(o.Name)) > 0 && len(o.Stream.Sources()) > 0
	getsMessages := change.After != nil && (consumes || len(p.Head.Feeders(o.Name)) > 0)
	getsInserts := o.IsSink() && !p.Survey.NeverInserted(o.Name) && len(p.Head.Writers(o.Name)) > 0
	switch {
	case !o.Detached && getsMessages && !slices.Contains(tried, report.TriedTraffic):
		return "under traffic"
	case !o.Detached && getsInserts && len(tried) == 0:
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
		// The scenario on rights tries these, and unrunRights names what it cannot.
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
	return p.migrates(queue) || slices.ContainsFunc(p.Diff, func(change diff.Change) bool {
		return slices.Contains(below, change.Name())
	})
}

// unappliedStatements finds what could not be compared, because a statement of either side was refused.
func unappliedStatements(p *Pass) []Finding {
	var findings []Finding
	for _, fault := range p.Source.Base.Faults {
		findings = append(findings, Finding{
			Place: fault.Place, InBase: true,
			Consequence: "part of the base could not be read, so what it declares counts as new",
			Cause:       fault.Cause,
			Fix:         "Compare that part with production by hand. Once this change is merged, the base is whole again.",
		})
	}
	for _, fault := range slices.Concat(p.BaseFaults, p.HeadFaults) {
		_, changed := p.diffOf(fault.Object)
		changed = changed || hasNewRefusedStatement(p, fault.Object)
		if fault.Tolerated || len(fault.Lacks) > 0 || !changed || anyOn(findings, fault.Object) {
			continue
		}
		f := p.at(fault.Object, "")
		if f.File == "" {
			f.Place = fault.Place
		}
		f.Consequence = fmt.Sprintf("the change to %s was not rehearsed", fault.Object)
		f.Cause = fmt.Sprintf("The server refuses its statement at %s:%d: %s",
			fault.Place.File, fault.Place.Line, fault.Message)
		f.Fix = "Compare it with production by hand. If the statement needs a setting, put a SET before it in its file."
		findings = append(findings, f)
	}
	return findings
}

// hasNewRefusedStatement reports whether the server refuses a statement on an object that the base does not have refused.
func hasNewRefusedStatement(p *Pass, object ddl.Name) bool {
	for _, fault := range p.HeadFaults {
		isSameStatement := func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL }
		if fault.Object == object && !slices.ContainsFunc(p.BaseFaults, isSameStatement) {
			return true
		}
	}
	return false
}

// untriedStreams finds the stream tables of changed pipelines that the sandbox could not run as they are.
func untriedStreams(p *Pass) []Finding {
	sharesGroup := map[scope.Pipeline]bool{}
	for _, pair := range slices.Concat(change.SharedGroups(p.Base), change.SharedGroups(p.Head)) {
		sharesGroup[p.Pipelines.Of(pair[0].Name)] = true
	}
	var findings []Finding
	for _, queue := range p.Head.Streams() {
		if queue.Refused || !touchesPipelineOf(p, queue.Name) || len(p.Head.Next(queue.Name)) == 0 {
			continue
		}
		t, f := queue.Stream, p.at(queue.Name, "")
		f.Consequence = fmt.Sprintf("no message was sent through %s", queue.Name)
		switch {
		case t.Unresolved:
			f.Cause = fmt.Sprintf("Its named collection %s is not in the repository, so its topic and format are unknown.",
				t.Collection)
			f.Fix = "List the file that defines the collection under server-config: in chgate.yml."
		case sharesGroup[p.Pipelines.Of(queue.Name)]:
			f.Cause = "Two tables of its pipeline share a group and a topic, so what each gets is up to the broker."
			f.Fix = "Give each table a group of its own."
		case p.Target.Format(t) != t.Format() && parsesDifferently(p, queue):
			f.Consequence = fmt.Sprintf("how %s parses its messages was not tried", queue.Name)
			f.Cause = fmt.Sprintf("This server has no format %s, so JSONEachRow stood in for it.", t.Format())
			f.Fix = "Run with --sandbox containers, or give the format's variable a value under vars: in chgate.yml."
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// parsesDifferently reports whether the change bears on how a stream table parses its messages.
func parsesDifferently(p *Pass, queue *schema.Object) bool {
	change, _ := p.diffOf(queue.Name)
	isFormatSetting := func(d diff.Difference) bool { return decidesFormat(queue.Stream, d.Name) }
	return change.Has(diff.FormatSchema, diff.ColumnAdded, diff.ColumnType, diff.ColumnRenamed) ||
		slices.ContainsFunc(change.Of(diff.Argument), isFormatSetting)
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
		if change, ok := p.culprit(u.Sink, anyChange); ok {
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
		f.Fix = fmt.Sprintf("Put a few real rows in a file, as JSONEachRow, "+
			"and add to %s: samples: {%s: samples/rows.jsonl}", p.Source.ConfigFile, yamlText(key))
		return f
	}
	if sources := queue.Stream.Sources(); len(sources) > 0 && sources[0].Noun == "topic" {
		key = sources[0].Name
	}
	f.Fix = fmt.Sprintf("Put a few real messages in a file, and add to %s: samples: {%s: samples/messages.jsonl}",
		p.Source.ConfigFile, yamlText(key))
	switch t := queue.Stream; {
	case t.Get(t.SchemaField()) != "" && t.SchemaFile == "":
		f.Fix = fmt.Sprintf("Its format schema is not in the repository. "+
			"Name the folder that has it under format-schemas: in %s.", p.Source.ConfigFile)
	case u.Sampled:
		f.Fix = "Add a message that should get there to the samples. " +
			"If one is there already, the pipeline does not do what you expect."
	}
	return f
}

// untriedReads finds the views, dictionaries and listed queries that could not be read after the change.
func untriedReads(p *Pass) []Finding {
	var findings []Finding
	for _, r := range p.Evidence.Readers.Readers {
		f := p.at(r.After.Name, "")
		f.Consequence = fmt.Sprintf("%s could not be read after the change", r.After.Name)
		f.Fix = "Read it by hand on a copy of production."
		f.aliases = changedAmong(p, r.Behind)
		isItsSource := func(u tally.Unreached) bool { return u.Queue == r.After.Name }
		switch wasReadable := r.Before != nil && r.Was.Works(); {
		case readsBroken(p, r.Behind) || slices.ContainsFunc(p.Evidence.Traffic.Unreached, isItsSource):
			continue
		case r.Is.Gap != "":
			f.Cause = "It was not tried: " + r.Is.Gap + "."
		case readsElsewhere(p, r) && (r.Before == nil || wasReadable):
			f.Cause = "It reads a table that the schema does not have: " + refusedWith(r.Is)
			f.Fix = "Correct the name. If something else creates the table, declare it under baseline: in " + p.Source.ConfigFile + "."
		case r.Is.Refusal != nil && wasReadable:
			f.Cause = "It fails on the rows that chgate made up: " + refusedWith(r.Is)
			f.Fix = "Check that no stored row can make it fail."
		default:
			continue
		}
		findings = append(findings, f)
	}
	untried := listedQueries(p, func(u *readers.Use) bool { why, _ := whyUntried(p, u); return why != "" })
	for _, uses := range groupBy(untried, func(u *readers.Use) string { why, _ := whyUntried(p, u); return u.File + why }) {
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

func whyUntried(p *Pass, u *readers.Use) (why, help string) {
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
		return "it fails on the values that chgate chose: " + refusedWith(u.Is),
			"give its parameters values above the statement: SET param_NAME = 'VALUE';"
	}
	return "it fails on the rows or values that chgate made up: " + refusedWith(u.Is), byHand
}

func changedAmong(p *Pass, names []ddl.Name) []ddl.Name {
	return lists.Where(names, func(name ddl.Name) bool {
		_, changed := p.diffOf(name)
		return changed || p.lastStepOn(name) >= 0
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

// unrunRights is one finding for all the statements on rights whose effect no read or insert would show.
func unrunRights(p *Pass) []Finding {
	var indexes []int
	for i, s := range p.Steps {
		if s.Stmt.Kind == ddl.Access && !access.IsFollowed(s.Source) || s.Stmt.Tokens.HasAt(0, "SET", "DEFAULT", "ROLE") {
			indexes = append(indexes, i)
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	f := p.atStep(p.Steps[indexes[0]].Object, indexes[0])
	for _, s := range p.StepsAt(indexes) {
		f.aliases = append(f.aliases, s.Object)
		if s.IsWritten() {
			f.allowSites = append(f.allowSites, s.Source)
		}
	}
	f.Consequence = "what users can do after the change was tried only in part"
	f.Cause = "The server only parses statements on logins, default roles, quotas, profiles, " +
		"and privileges other than SELECT, INSERT and dictGet."
	f.Fix = "Try each user that they concern on a test server."
	return []Finding{f}
}
