package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

var ingestionStalled = &Rule{
	Name: "ingestion-stalled", Level: config.Error,
	Summary:   "After the change messages do not arrive",
	symptomOf: []*Rule{groupShared, backlogUnreadable},
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, o := range c.Head.Objects() {
			if f, ok := c.brokenLink(o); ok {
				findings = append(findings, f)
			}
		}
		for _, stall := range c.Stalls {
			explained := slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(f.reach, stall.Queue) })
			if !stall.IsUnparsable() && !stall.Passing && !explained {
				findings = append(findings, c.throwing(stall))
			}
		}
		for _, filter := range c.firstFilters() {
			if filter.After == 0 {
				f := c.atFilter(filter)
				f.Consequence, f.Fix = fmt.Sprintf("%s gets no rows any more, and nothing reports an error", filter.Sink), "Correct the view's condition or join."
				findings = append(findings, f)
			}
		}
		return findings
	},
}

// linkFault says what keeps an object of a side from passing rows on, and names the object at fault.
func (c *Case) linkFault(side *schema.Schema, o *schema.Object) (fault string, about ddl.Name) {
	missing := func(name ddl.Name) bool {
		return name != ddl.Name{} && side.Get(name) == nil && name.Database != "system"
	}
	switch {
	case o.Detached && (o.Kind == ddl.MaterializedView || o.Stream != nil || len(side.Prev(o.Name)) > 0):
		return "is left detached", o.Name
	case o.Unrun != "":
	case missing(o.Trigger()):
		return "has lost its source, " + o.Trigger().String(), o.Trigger()
	case missing(o.Target):
		return "has lost its target, " + o.Target.String(), o.Target
	// The table behind a Distributed one may be on other nodes only, so it counts only if the change takes it away.
	case missing(o.Behind()) && c.Base.Get(o.Behind()) != nil:
		return "has lost the table behind it, " + o.Behind().String(), o.Behind()
	}
	return "", ddl.Name{}
}

func (c *Case) brokenLink(o *schema.Object) (Finding, bool) {
	fault, about := c.linkFault(c.Head, o)
	if fault == "" {
		return Finding{}, false
	}
	// A queue that no table replaces is the finding of the rule on backlogs.
	if queue := c.Base.Get(about); about == o.Trigger() && queue != nil && queue.Stream != nil &&
		slices.ContainsFunc(c.positionFindings(stream.Abandoned), func(f Finding) bool { return f.Object == about }) {
		return Finding{}, false
	}
	f := c.atStep(o.Name, c.lastStepOn(about))
	f.Consequence = fmt.Sprintf("%s %s, so rows no longer pass through it", o.Name, fault)
	f.Fix = fmt.Sprintf("Keep %s, or change %s to use the table that takes its place.", about, o.Name)
	if about == o.Name {
		f.Fix = "End the change with ATTACH TABLE " + o.Name.SQL() + "."
	}
	f.reach = append(c.below(o.Name), about)
	for _, queue := range slices.Concat(c.sources(c.Base, o.Name), c.sources(c.Head, o.Name)) {
		if about != o.Name {
			f.reach = append(f.reach, c.below(queue.Name)...)
		}
	}
	if before := c.Base.Get(o.Name); before != nil {
		earlier, _ := c.linkFault(c.Base, before)
		f.Inherited = earlier == fault
	}
	for _, trip := range c.Trips {
		if trip.Lost > 0 && slices.Contains(c.below(o.Name), trip.Sink) {
			f.Measured = neverReached(trip) + "."
			break
		}
	}
	return f, true
}

// throwing points at the changed object that the exception names, or else at the first changed one.
func (c *Case) throwing(stall tally.Stall) Finding {
	f := c.at(stall.Queue, "")
	var changed []diff.Change
	for _, name := range append(schema.Names(c.Head.Downstream(stall.Queue)), stall.Queue) {
		if change, ok := c.change(name); ok {
			changed = append(changed, change)
		}
	}
	if i := max(0, slices.IndexFunc(changed, func(change diff.Change) bool { return strings.Contains(stall.Message, change.Name().String()) })); i < len(changed) {
		f = c.at(changed[i].Name(), "SELECT")
		for _, d := range changed[i].Differences {
			if d.Name != "" && ddl.Mentions(stall.Message, d.Name) {
				f = c.atDifference(changed[i], changed[i].Name(), d)
				break
			}
		}
		if changed[i].Name() == stall.Queue {
			f = c.atShape(stall.Queue, stall.Message)
		}
	}
	f.Consequence = fmt.Sprintf("%s stops consuming: it fails on the same messages for ever", stall.Queue)
	f.Measured, f.reach = stall.Reason(), c.below(stall.Queue)
	if stall.Clients {
		f.Consequence = fmt.Sprintf("inserts into %s fail after the change", stall.Queue)
		f.Cause = strings.TrimSpace(f.Cause + " A client gets the error, and any table that is written before the failure keeps its rows.")
		f.Fix = "Correct what the error names, or use a function that cannot throw, such as toUInt32OrZero. " +
			"If real rows never hold such a value, give some under samples: in chgate.yml."
		return f
	}
	if stall.IsFormat() {
		f.Consequence = fmt.Sprintf("%s stops consuming: the server rejects its format schema", stall.Queue)
		f.Fix = "Correct the schema's file, or the name of the message in the table's settings."
		return f
	}
	f.Cause = strings.TrimSpace(f.Cause + " The offset is never committed, and any table that is written before the failure gets the batch again on every retry.")
	f.Fix = "Correct what the error names, or use a function that cannot throw, such as toUInt32OrZero. " +
		"If real messages never hold such a value, give some under samples: in chgate.yml."
	return f
}
