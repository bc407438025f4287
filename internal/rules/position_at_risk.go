package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var positionAtRisk = &Rule{
	Name: "position-at-risk", Level: config.Warning,
	Summary:   "A position may be lost, depending on facts outside the repository",
	symptomOf: []*Rule{groupShared},
	find: func(p *Pass) []Finding {
		findings := append(positionFindings(p, stream.AtRisk), queuesUnderOldViews(p)...)
		for _, sink := range lists.Where(p.Head.Objects(), (*schema.Object).IsSink) {
			if f, ok := changesReader(p, sink); ok && !anyReaches(findings, sink.Name) {
				findings = append(findings, f)
			}
		}
		return findings
	},
}

// queuesUnderOldViews finds the new stream tables whose views the base already has. An interrupted replacement
// leaves such views.
func queuesUnderOldViews(p *Pass) []Finding {
	var findings []Finding
	for _, queue := range p.Head.Streams() {
		before := p.Base.Get(queue.Name)
		hadTable := before != nil && (before.Stream != nil || before.Stores())
		hadViews := slices.ContainsFunc(p.Base.Objects(), func(view *schema.Object) bool {
			return view.Trigger() == queue.Name
		})
		if hadTable || !hadViews {
			continue
		}
		f := p.at(queue.Name, stream.GroupField)
		f.Consequence = fmt.Sprintf("%s may not start where its predecessor stopped", queue.Name)
		f.Cause = "The base has its views and not the table, so there is no earlier position to compare with."
		f.Fix = "Check that the table reads the same source under the same group as the one that was dropped."
		f.reach = p.andBelow(queue.Name)
		findings = append(findings, f)
	}
	return findings
}

// changesReader finds a sink that goes from one reader of a source to another, which was already reading at a
// position of its own.
func changesReader(p *Pass, sink *schema.Object) (Finding, bool) {
	before, after := p.Base.Feeders(sink.Name), p.Head.Feeders(sink.Name)
	for _, from := range before {
		for _, to := range after {
			source, common := stream.CommonSource(from.Stream, to.Stream)
			wasReading := len(p.Base.Next(to.Name)) > 0
			takesOver := !slices.Contains(schema.Names(before), to.Name) && !slices.Contains(schema.Names(after), from.Name)
			if !common || !wasReading || !takesOver {
				continue
			}
			f := p.at(sink.Name, "")
			if change, ok := p.culprit(sink.Name, changesView); ok {
				f = p.at(change.Name(), "FROM")
			}
			f.Object, f.reach = sink.Name, p.andBelow(sink.Name)
			f.Consequence = fmt.Sprintf("%s may miss or repeat messages of %s %q", sink.Name, source.Noun, source.Name)
			f.Cause = fmt.Sprintf("It was fed by %s and is now fed by %s, which has a position of its own.",
				from.Name, to.Name)
			f.Fix = "Stop the producers, and let both tables drain before the change."
			return f, true
		}
	}
	return Finding{}, false
}
