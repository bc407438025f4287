package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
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
	symptomOf: []*Rule{readerBroken, groupShared, backlogUnreadable},
	find:      allOf(stoppedRoutes, strayMembers, rareValues, keylessTables, deniedInserts),
}

// stoppedRoutes finds the routes that no row gets through: a link is missing, a view throws, or a filter matches nothing.
func stoppedRoutes(p *Pass) []Finding {
	var findings []Finding
	for _, o := range p.Head.Objects() {
		if f, ok := brokenLink(p, o); ok {
			findings = append(findings, f)
		}
	}
	for _, stall := range p.Evidence.Traffic.Stalls {
		if !stall.IsUnparsable() && !stall.Passing && !anyReaches(findings, stall.Queue) {
			findings = append(findings, throwingView(p, stall))
		}
	}
	for _, filter := range firstFilters(p) {
		if filter.LeavesNone {
			f := atFilter(p, filter)
			f.Consequence = fmt.Sprintf("%s gets no rows any more, and nothing reports an error", filter.Sink)
			f.Fix = "Correct the view's condition or join."
			findings = append(findings, f)
		}
	}
	return findings
}

// linkFault says what keeps an object of a side from passing rows on, and names the object at fault.
func linkFault(p *Pass, side *schema.Schema, o *schema.Object) (fault string, about ddl.Name) {
	missing := func(name ddl.Name) bool {
		return name != ddl.Name{} && side.Get(name) == nil && name.Database != "system"
	}
	isOnARoute := o.IsMaterializedView() || o.Stream != nil || len(side.Prev(o.Name)) > 0
	switch {
	case o.Detached && isOnARoute:
		return "is left detached", o.Name
	case o.Unrun != "":
		// The object is known only by its text, and not-rehearsed says so.
	case missing(o.Trigger()):
		return "has lost its source, " + o.Trigger().String(), o.Trigger()
	case missing(o.Target):
		return "has lost its target, " + o.Target.String(), o.Target
	// The table behind a Distributed one may be on other nodes only, so it counts only if the change takes it away.
	case missing(o.Behind()) && p.Base.Get(o.Behind()) != nil:
		return "has lost the table behind it, " + o.Behind().String(), o.Behind()
	}
	return "", ddl.Name{}
}

func brokenLink(p *Pass, o *schema.Object) (Finding, bool) {
	fault, about := linkFault(p, p.Head, o)
	if fault == "" {
		return Finding{}, false
	}
	// A queue that no table replaces is reported by backlog-abandoned.
	queue := p.Base.Get(about)
	lostItsQueue := about == o.Trigger() && queue != nil && queue.Stream != nil
	if lostItsQueue && anyOn(positionFindings(p, stream.Abandoned), about) {
		return Finding{}, false
	}
	f := p.atStep(o.Name, p.lastStepOn(about))
	f.Consequence = fmt.Sprintf("%s %s, so rows no longer pass through it", o.Name, fault)
	f.Fix = fmt.Sprintf("Change %s to use the table that takes the place of %s. If none does, drop it too.", o.Name, about)
	if about == o.Name {
		f.Fix = "End the change with ATTACH TABLE " + o.Name.SQL() + "."
	}
	f.reach = append(p.andBelow(o.Name), about)
	for _, queue := range slices.Concat(p.sources(p.Base, o.Name), p.sources(p.Head, o.Name)) {
		if about != o.Name {
			f.reach = append(f.reach, p.andBelow(queue.Name)...)
		}
	}
	if before := p.Base.Get(o.Name); before != nil {
		earlier, _ := linkFault(p, p.Base, before)
		f.Preexisting = earlier == fault
	}
	for _, trip := range p.Evidence.Traffic.Trips {
		if trip.Lost > 0 && p.flowsInto(o.Name, trip.Sink) {
			f.Measured = neverReached(trip) + "."
			break
		}
	}
	return f, true
}

// throwingView is the finding on a stall. It is at the changed object that the server's error names, or else at the
// first changed one.
func throwingView(p *Pass, stall tally.Stall) Finding {
	const stopThrowing = "Correct what the error names, or use a function that cannot throw, such as toUInt32OrZero. " +
		"If real %s never hold such a value, give some under samples: in chgate.yml."
	f := p.at(stall.Queue, "")
	var changed []diff.Change
	for _, name := range append(schema.Names(p.Head.Downstream(stall.Queue)), stall.Queue) {
		if change, ok := p.diffOf(name); ok {
			changed = append(changed, change)
		}
	}
	if len(changed) > 0 {
		isNamed := func(change diff.Change) bool { return strings.Contains(stall.Message, change.Name().String()) }
		i := max(0, slices.IndexFunc(changed, isNamed))
		f = p.at(changed[i].Name(), "SELECT")
		for _, d := range changed[i].Differences {
			if d.Name != "" && ddl.Mentions(stall.Message, d.Name) {
				f = atDifference(p, changed[i], changed[i].Name(), d)
				break
			}
		}
		if changed[i].Name() == stall.Queue {
			f = atShape(p, stall.Queue, stall.Message)
		}
	}
	f.Consequence = fmt.Sprintf("%s stops consuming: it fails on the same messages for ever", stall.Queue)
	f.quoteServer(stall.Reason())
	f.reach = p.andBelow(stall.Queue)
	if stall.Clients {
		f.Consequence = fmt.Sprintf("inserts into %s fail after the change", stall.Queue)
		f.Cause = sentences(f.Cause, "A client gets the error, and any table that is written before the failure "+
			"keeps its rows.")
		f.Fix = fmt.Sprintf(stopThrowing, "rows")
		return f
	}
	if stall.IsFormat() {
		f.Consequence = fmt.Sprintf("%s stops consuming: the server rejects its format schema", stall.Queue)
		f.Fix = "Correct the schema's file, or the name of the message in the table's settings."
		return f
	}
	f.Cause = sentences(f.Cause, "The offset is never committed, "+
		"and any table that is written before the failure gets the batch again on every retry.")
	f.Fix = fmt.Sprintf(stopThrowing, "messages")
	return f
}

// keylessTables are the Distributed tables that rows will be written to, and that cannot choose a shard for them.
// The sandbox's cluster has one shard, where that needs no key.
func keylessTables(p *Pass) []Finding {
	node := p.otherNode()
	if node.Role != cluster.Shard || p.catalog().PicksAnyShard() {
		return nil
	}
	var findings []Finding
	for _, o := range p.Head.Objects() {
		if !isKeyless(o) || !newlyNeedsShardingKey(p, o) {
			continue
		}
		f := p.at(o.Name, "ENGINE")
		f.Consequence = fmt.Sprintf("%s will refuse every insert, because it has no sharding key", o.Name)
		f.Cause = fmt.Sprintf("With several shards, a Distributed table needs a key to choose one "+
			"(STORAGE_REQUIRES_PARAMETER). The cluster is taken to have several, because %s.", node.Why)
		f.Fix = "Give its engine a sharding key as the fourth argument. " +
			"If production has one shard, say so with chgate survey."
		f.reach = p.andBelow(o.Name)
		findings = append(findings, f)
	}
	return findings
}

func isKeyless(o *schema.Object) bool {
	front, ok := o.Distributed()
	return ok && front.ShardingKey == ""
}

// newlyNeedsShardingKey reports whether the change takes a table's sharding key away, or is the first to have a view
// write to a table without one.
func newlyNeedsShardingKey(p *Pass, o *schema.Object) bool {
	for _, old := range p.Base.Objects() {
		// Production takes such inserts already, so its cluster has one shard.
		if isKeyless(old) && len(p.Base.Prev(old.Name)) > 0 {
			return false
		}
	}
	hadKey := false
	if before := p.Base.Get(o.Name); before != nil {
		front, _ := before.Distributed()
		hadKey = front.ShardingKey != ""
	}
	return hadKey || len(p.Head.Prev(o.Name)) > 0
}

// strayMembers finds the enum members that producers may send by the format schema, and that the head refuses.
func strayMembers(p *Pass) []Finding {
	var findings []Finding
	for _, m := range p.Evidence.Messages.StrayMembers {
		if isStalled(p, m.Queue) || anyOn(findings, m.Queue) {
			continue
		}
		f := atShape(p, m.Queue, "")
		f.Consequence = fmt.Sprintf("%s cannot take a message whose %s is %s, which its format schema allows",
			m.Queue, m.Column, m.Name)
		f.quoteServer(m.Why)
		f.Fix = "Add the member to the enum of each table that the column passes, before any producer sends it."
		findings = append(findings, f)
	}
	return findings
}

// rareValues finds the views that throw only at the very edge of a type.
func rareValues(p *Pass) []Finding {
	var findings []Finding
	var reported []ddl.Name
	for _, v := range p.Evidence.Messages.RareValues {
		if isStalled(p, v.Queue) || slices.Contains(reported, v.Queue) {
			continue
		}
		f := throwingView(p, tally.Stall{Queue: v.Queue, Clients: v.Clients, Refusal: v.Refusal})
		f.Consequence = fmt.Sprintf("%s stops consuming at a message whose %s is %s", v.Queue, v.Column, show(v.Value))
		if v.Clients {
			f.Consequence = fmt.Sprintf("an insert into %s fails after the change if its %s is %s",
				v.Queue, v.Column, show(v.Value))
		}
		f.Cause = "That is the very edge of the column's type. Ordinary values get through."
		if v.Unproved {
			f.Cause = "One of the base's views does not apply, so nothing shows that the value was stored before. " +
				"Ordinary values get through."
		}
		// The other messages were followed without the value, so this finding explains none of theirs.
		f.Doubtful, f.Harmless, f.reach = true, v.Unproved, nil
		findings, reported = append(findings, f), append(reported, v.Queue)
	}
	return findings
}

func isStalled(p *Pass, queue ddl.Name) bool {
	return slices.ContainsFunc(p.Evidence.Traffic.Stalls, func(stall tally.Stall) bool {
		return stall.Queue == queue && !stall.Passing
	})
}
