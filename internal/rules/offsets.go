package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/words"
)

// Offsets is what production's brokers answered to OffsetsWanted.
type Offsets struct {
	// Positions has one for each source that was asked about, unless Err says why the brokers could not be read.
	Positions []stream.Position
	Err       error
}

// OffsetsWanted lists the topics and groups whose offsets in production would put numbers into the findings on positions.
func OffsetsWanted(p *Pass) []stream.Subscription {
	var sources []stream.Subscription
	for _, risk := range positionRisks(p) {
		if old, next, known := risk.sources(); risk.needsOffsets() && known {
			sources = append(sources, old, next)
		}
	}
	return sources
}

func (r positionRisk) needsOffsets() bool {
	return r.Outcome != stream.AtRisk && r.Before.Engine.Name() == stream.Kafka
}

// sources are the topic with its group before and after the change. They are not known if the repository leaves
// a name open, or if the head reads from another cluster, which has other offsets.
func (r positionRisk) sources() (old, next stream.Subscription, known bool) {
	old = stream.Subscription{Topic: r.Source.Name, Group: r.Before.Group()}
	next = old
	if r.After != nil {
		next.Group = r.After.Group()
	}
	movesCluster := r.After != nil && !stream.SameCluster(r.Before.Table, r.After.Table)
	return old, next, !movesCluster && !stream.Placeholder.MatchString(old.Topic+old.Group+next.Group)
}

func (o *Offsets) of(source stream.Subscription) stream.Position {
	i := slices.IndexFunc(o.Positions, func(position stream.Position) bool { return position.Subscription == source })
	if i < 0 {
		return stream.Position{Subscription: source, Missing: true}
	}
	return o.Positions[i]
}

// risksWithOffsets are the lost positions, each with production's numbers or with the reason why there are none.
func risksWithOffsets(p *Pass) []positionRisk {
	risks := positionRisks(p)
	for i := range risks {
		risk := &risks[i]
		if p.Offsets == nil || !risk.needsOffsets() {
			continue
		}
		switch old, next, known := risk.sources(); {
		case !known:
			risk.unavailable = errors.New("the repository does not say which topic, group and cluster to ask about")
		case p.Offsets.Err != nil:
			risk.unavailable = p.Offsets.Err
		case p.Offsets.of(old).Missing:
			risk.unavailable = fmt.Errorf("the brokers have no topic %q", old.Topic)
		case risk.Outcome == stream.Abandoned:
			informAbandoned(risk, p.Offsets.of(old))
		default:
			informReset(risk, p.Offsets.of(old), p.Offsets.of(next))
		}
	}
	return risks
}

func informAbandoned(risk *positionRisk, old stream.Position) {
	var lag int64
	for _, partition := range old.Partitions {
		lag += partition.Lag()
	}
	if lag > 0 {
		risk.production = fmt.Sprintf("In production, that leaves %s behind, on %s.",
			messages(lag), words.Plural(len(old.Partitions), "partition"))
		return
	}
	risk.Outcome, risk.Consequence = stream.AtRisk, fmt.Sprintf("stops reading topic %q", old.Topic)
	risk.production = fmt.Sprintf("In production, the group %q has no lag there now. That may no longer hold at deployment.",
		old.Group)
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
	partitions := words.Plural(len(old.Partitions), "partition")
	switch {
	case len(effects) > 0:
		risk.production = fmt.Sprintf("In production, this %s on %s.", strings.Join(effects, " and "), partitions)
	case slices.ContainsFunc(next.Partitions, func(o stream.Offsets) bool { return o.Committed != stream.NoOffset }):
		risk.Outcome, risk.Consequence = stream.AtRisk, "may "+risk.Restart
		risk.Cause = fmt.Sprintf("%s changes from %q to %q.", stream.GroupField, old.Group, next.Group)
		risk.production = fmt.Sprintf("In production, the new group has the old one's offsets on %s now. "+
			"That may no longer hold at deployment.", partitions)
	default:
		risk.production = "In production, nothing would be replayed or skipped at this moment, " +
			"but the new group has no offsets."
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
	return words.Plural(int(n), "message")
}
