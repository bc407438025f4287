package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

var notRehearsed = &Rule{
	Name: "not-rehearsed", Level: config.Warning,
	Summary:   "Something that applies to a changed object, or a step, could not be tried",
	symptomOf: []*Rule{groupShared, backlogUnreadable, ingestionStalled},
	find: func(c *Case) []Finding {
		findings := slices.Concat(c.unapplied(), c.unrunObjects(), c.unrunSteps())
		for _, gap := range c.Gaps {
			f := c.at(gap.Object, "")
			f.Consequence, f.Cause, f.Fix = gap.Consequence, gap.Cause, gap.Fix
			findings = append(findings, f)
		}
		for _, queue := range c.Head.Streams() {
			if f, ok := c.untried(queue); ok {
				findings = append(findings, f)
			}
		}
		for _, u := range c.Unreached {
			above := slices.ContainsFunc(c.Unreached, func(other tally.Unreached) bool {
				return other != u && other.Queue == u.Queue && u.Sink != ddl.Name{} && (other.Sink == ddl.Name{} || slices.Contains(c.below(other.Sink), u.Sink))
			})
			// A pipeline whose base does not apply has its finding at the statement.
			unapplied := u.Why != "" && slices.ContainsFunc(findings, func(f Finding) bool { return f.Object != u.Queue && slices.Contains(c.below(u.Queue), f.Object) })
			if c.touches(u.Queue) && !above && !unapplied {
				findings = append(findings, c.unreached(u))
			}
		}
		return append(findings, c.uncovered(findings)...)
	},
}

// unrunObjects finds the changed objects that have no stand-in in the sandbox.
func (c *Case) unrunObjects() []Finding {
	var findings []Finding
	for _, change := range c.Changes {
		if o := change.After; o != nil && o.Unrun != "" && !o.Refused {
			f := c.at(o.Name, "")
			f.Consequence, f.Cause = fmt.Sprintf("%s was compared as text, and not run", o.Name), "The sandbox cannot hold it: "+o.Unrun+"."
			f.Fix = "List the columns in the statement, or give the table function a structure, so that an empty table can stand in."
			findings = append(findings, f)
		}
	}
	return findings
}

// unrunSteps finds the statements whose effect is unknown, and those on rows that the server only parsed.
func (c *Case) unrunSteps() []Finding {
	var findings []Finding
	for i, s := range c.Steps {
		f := c.atStep(s.Object, i)
		f.Fix = "Check by hand what it does in production."
		switch skipped := slices.Contains(c.Skipped, i); {
		case !s.IsWritten():
			continue
		case s.Does(step.Unknown):
			f.Consequence, f.Cause = fmt.Sprintf("what %s does was not tried", s), "chgate does not know the effect of such a statement."
		case s.Stmt.Tokens.HasAt(0, "SYSTEM", "STOP") && !slices.ContainsFunc(c.Steps[i:], s.IsResumedBy):
			f.Consequence, f.Cause = fmt.Sprintf("what %s leaves stopped was not tried", s), "No later statement starts it again."
			f.Fix = "End the change with the matching SYSTEM START."
		case skipped && s.Does(step.Inserts, step.Copies, step.Overwrites, step.DeletesRows) && len(c.republished(s)) == 0:
			f.Consequence = fmt.Sprintf("what %s does to rows was not tried", s)
			f.Cause = "It reads or writes another system, so the server only parsed it."
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// uncovered finds the changed objects that no scenario tried and that have no other word on why. It is the last guard against a silent pass.
func (c *Case) uncovered(known []Finding) []Finding {
	var findings []Finding
	for _, change := range c.Changes {
		name := change.Name()
		near := func(other ddl.Name) bool { return c.Pipelines.Of(other) == c.Pipelines.Of(name) }
		refused := slices.ContainsFunc(c.Failures, func(f trace.Failure) bool { return near(c.Steps[f.Step].Object) })
		if change.Derived || refused || slices.ContainsFunc(slices.Concat(known, findings), func(f Finding) bool { return near(f.Object) }) {
			continue
		}
		if missing := c.missingTrial(change); missing != "" {
			f := c.at(name, "")
			f.Consequence = fmt.Sprintf("the change to %s was not tried %s", name, missing)
			f.Cause, f.Fix = "No row could be built for it, or the server could not read it back.", "Check it by hand, or give a few real rows under samples: in "+c.Change.ConfigFile+"."
			findings = append(findings, f)
		}
	}
	return findings
}

// missingTrial words what should have been tried on a changed object and was not. It is empty if nothing is missing.
func (c *Case) missingTrial(change diff.Change) string {
	o, tried := change.Object(), c.TriedOn(change.Name())
	feeders := c.Head.Feeders(o.Name)
	consumes := o.Stream != nil && len(c.Head.Next(o.Name)) > 0 && len(o.Stream.Sources()) > 0
	switch {
	case change.After != nil && !o.Detached && (consumes || len(feeders) > 0) && !slices.Contains(tried, report.TriedTraffic):
		return "under traffic"
	case len(tried) == 0 && o.IsSink() && !o.Detached && !c.Survey.NeverInserted(o.Name) && len(c.Head.Writers(o.Name)) > 0:
		return "with rows"
	}
	return ""
}

// TriedOn lists the trials that ran on an object. A database has those of its objects,
// and a table that only the steps know has those of its pipeline.
func (c *Case) TriedOn(name ddl.Name) []report.Trial {
	scaffold := c.Base.Get(name) == nil && c.Head.Get(name) == nil
	var tried []report.Trial
	for other, trials := range c.Tried {
		if other == name || name == (ddl.Name{Database: other.Database}) || scaffold && c.Pipelines.Of(other) == c.Pipelines.Of(name) {
			tried = append(tried, trials...)
		}
	}
	return report.TrialsOf(tried...).List()
}

// touches reports whether the change alters a queue, or anything that it feeds.
func (c *Case) touches(queue ddl.Name) bool {
	below := c.below(queue)
	for _, sink := range c.Head.Sinks(queue) {
		below = append(below, c.Head.Route(sink)...)
	}
	return c.migrates(queue) || slices.ContainsFunc(c.Changes, func(change diff.Change) bool { return slices.Contains(below, change.Name()) })
}

// unapplied finds what could not be compared, because a statement of either side was refused.
func (c *Case) unapplied() []Finding {
	var findings []Finding
	for _, fault := range c.Change.Base.Faults {
		findings = append(findings, Finding{
			Place: fault.Place, InBase: true, Consequence: "part of the base could not be read, so what it declares counts as new",
			Cause: fault.Cause, Fix: "Compare that part with production by hand. Once this change is merged, the base is whole again.",
		})
	}
	for _, fault := range slices.Concat(c.BaseFaults, c.HeadFaults) {
		_, changed := c.change(fault.Object)
		changed = changed || slices.ContainsFunc(c.HeadFaults, func(other deploy.Fault) bool {
			return other.Object == fault.Object && !slices.ContainsFunc(c.BaseFaults, func(old deploy.Fault) bool { return old.Statement.SQL == other.Statement.SQL })
		})
		if fault.Tolerated || !changed || slices.ContainsFunc(findings, func(f Finding) bool { return f.Object == fault.Object }) {
			continue
		}
		f := c.at(fault.Object, "")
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

// untried finds a changed pipeline whose stream table the sandbox could not run as it is.
func (c *Case) untried(queue *schema.Object) (Finding, bool) {
	t, f := queue.Stream, c.at(queue.Name, "")
	f.Consequence = fmt.Sprintf("no message was sent through %s", queue.Name)
	change, _ := c.change(queue.Name)
	switch {
	case queue.Refused || !c.touches(queue.Name) || len(c.Head.Next(queue.Name)) == 0:
		return f, false
	case t.Unresolved:
		f.Cause = fmt.Sprintf("Its named collection %s is not in the repository, so its topic and format are unknown.", t.Collection)
		f.Fix = "List the file that defines the collection under server-config: in chgate.yml."
	case slices.ContainsFunc(slices.Concat(SharedGroups(c.Base), SharedGroups(c.Head)), func(pair [2]*schema.Object) bool {
		return c.Pipelines.Of(pair[0].Name) == c.Pipelines.Of(queue.Name)
	}):
		f.Cause = "Two tables of its pipeline share a group and a topic, so what each gets is up to the broker."
		f.Fix = "Give each table a group of its own."
	case c.Target.Format(t) != t.Format() && (change.Has(diff.FormatSchema, diff.ColumnAdded, diff.ColumnType, diff.ColumnRenamed) ||
		slices.ContainsFunc(change.Of(diff.Argument), func(d diff.Difference) bool { return shapes(t, d.Name) })):
		f.Consequence = fmt.Sprintf("how %s parses its messages was not tried", queue.Name)
		f.Cause = fmt.Sprintf("This server has no format %s, so JSONEachRow stood in for it.", t.Format())
		f.Fix = "Run with --sandbox containers, or give the format's variable a value under vars: in chgate.yml."
	default:
		return f, false
	}
	return f, true
}

func (c *Case) unreached(u tally.Unreached) Finding {
	f := c.at(u.Queue, "")
	queue := cmp.Or(c.Head.Get(u.Queue), c.Base.Get(u.Queue))
	noun := "message"
	if before := c.Base.Get(u.Queue); queue.Stream == nil && before != nil && before.Stream != nil {
		queue = before
	} else if queue.Stream == nil {
		noun = "inserted row"
	}
	f.Consequence = fmt.Sprintf("no %s got through %s, so the change was not tried under traffic", noun, u.Queue)
	if u.Sink != (ddl.Name{}) {
		f = c.at(u.Sink, "")
		if change, ok := c.culprit(u.Sink, func(diff.Change) bool { return true }); ok {
			f.Place = c.at(change.Name(), "").Place
		}
		f.Consequence = fmt.Sprintf("no %s reached %s, so the change was not tried for it", noun, u.Sink)
		f.Cause = "A filter or a join on the way let none pass."
	}
	if u.Why != "" {
		f.Cause = "The server said: " + u.Why
	}
	key := u.Queue.String()
	if f.aliases = append(f.aliases, c.below(f.Object)...); queue.Stream == nil {
		f.Fix = fmt.Sprintf("Put a few real rows in a file, as JSONEachRow, and add to %s: samples: {%s: samples/rows.jsonl}", c.Change.ConfigFile, yamlText(key))
		return f
	}
	if sources := queue.Stream.Sources(); len(sources) > 0 && sources[0].Noun == "topic" {
		key = sources[0].Name
	}
	f.Fix = fmt.Sprintf("Put a few real messages in a file, and add to %s: samples: {%s: samples/messages.jsonl}", c.Change.ConfigFile, yamlText(key))
	switch t := queue.Stream; {
	case t.Get(t.SchemaField()) != "" && t.SchemaFile == "":
		f.Fix = fmt.Sprintf("Its format schema is not in the repository. Name the folder that has it under format-schemas: in %s.", c.Change.ConfigFile)
	case u.Sampled:
		f.Fix = "Add a message that should get there to the samples. If one is there already, the pipeline does not do what you expect."
	}
	return f
}
