package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/stream"
)

// Production puts the real cluster's numbers into position findings.
type Production struct {
	// Positions looks offsets up. Each call with the same sources must give the same answer.
	Positions func([]stream.Subscription) ([]stream.Position, error)
	// failure is why there are no numbers for the table called object.
	failure error
	object  *stream.Table
}

func (p *Production) inform(risks []positionRisk) {
	var sources []stream.Subscription
	var asked []*positionRisk
	for i := range risks {
		risk := &risks[i]
		if p == nil || risk.Outcome == stream.AtRisk || risk.Before.Engine.Name() != stream.Kafka {
			continue
		}
		from, to := risk.Before.Group(), risk.Before.Group()
		if risk.After != nil {
			to = risk.After.Group()
		}
		// Production has other names for what the repository leaves open, and another cluster has other offsets.
		if stream.Placeholder.MatchString(risk.Source.Name+from+to) || risk.After != nil && !stream.SameCluster(risk.Before.Table, risk.After.Table) {
			p.failure, p.object = fmt.Errorf("the repository does not say which topic, group and cluster to ask about"), risk.Before.Table
			continue
		}
		asked = append(asked, risk)
		sources = append(sources, stream.Subscription{Topic: risk.Source.Name, Group: from}, stream.Subscription{Topic: risk.Source.Name, Group: to})
	}
	if len(asked) == 0 {
		return
	}
	positions, err := p.Positions(sources)
	if err != nil {
		p.failure, p.object = err, asked[0].Before.Table
		return
	}
	for i, risk := range asked {
		old, next := positions[2*i], positions[2*i+1]
		switch {
		case old.Missing:
			p.failure, p.object = fmt.Errorf("the brokers have no topic %q", old.Topic), risk.Before.Table
		case risk.Outcome == stream.Abandoned:
			informAbandoned(risk, old)
		default:
			informReset(risk, old, next)
		}
	}
}

func informAbandoned(risk *positionRisk, old stream.Position) {
	var lag int64
	for _, partition := range old.Partitions {
		lag += partition.Lag()
	}
	if lag > 0 {
		risk.production = fmt.Sprintf("In production, that leaves %s behind, on %s.", messages(lag), plural(len(old.Partitions), "partition"))
		return
	}
	risk.Outcome, risk.Consequence = stream.AtRisk, fmt.Sprintf("stops reading topic %q", old.Topic)
	risk.production = fmt.Sprintf("In production, the group %q has no lag there now. That may no longer hold at deployment.", old.Group)
}

func informReset(risk *positionRisk, old, next stream.Position) {
	var replayed, skipped int64
	for i, partition := range old.Partitions {
		// A group with no offset, or one that retention has passed, starts where auto_offset_reset says.
		from, to := max(partition.Committed, partition.Start), next.Partitions[i].Committed
		switch {
		case to >= partition.Start:
		case risk.After.SkipsBacklog(risk.Source):
			to = partition.End
		default:
			to = partition.Start
		}
		replayed, skipped = replayed+max(0, from-to), skipped+max(0, to-from)
	}
	var effects []string
	if replayed > 0 {
		effects = append(effects, "replays "+messages(replayed))
	}
	if skipped > 0 {
		effects = append(effects, "skips "+messages(skipped))
	}
	partitions := plural(len(old.Partitions), "partition")
	switch {
	case len(effects) > 0:
		risk.production = fmt.Sprintf("In production, this %s on %s.", strings.Join(effects, " and "), partitions)
	case slices.ContainsFunc(next.Partitions, func(o stream.Offsets) bool { return o.Committed != stream.NoOffset }):
		risk.Outcome, risk.Consequence = stream.AtRisk, strings.Replace(risk.Consequence, "will ", "may ", 1)
		risk.Cause = fmt.Sprintf("%s changes from %q to %q.", stream.GroupField, old.Group, next.Group)
		risk.production = fmt.Sprintf("In production, the new group has the old one's offsets on %s now. That may no longer hold at deployment.", partitions)
	default:
		risk.production = "In production, nothing would be replayed or skipped at this moment, but the new group has no offsets."
	}
}

// messages writes a count as people say it.
func messages(n int64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.1f billion messages", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1f million messages", float64(n)/1e6)
	}
	return plural(int(n), "message")
}
