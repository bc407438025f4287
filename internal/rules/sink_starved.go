package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/words"
)

var sinkStarved = &Rule{
	Name: "sink-starved", Level: config.Warning,
	Summary:   "A table that a view fed still exists, and no view feeds it any more",
	symptomOf: []*Rule{ingestionStalled},
	find: func(p *Pass) []Finding {
		starved := lists.Where(p.Head.Objects(), func(o *schema.Object) bool {
			before := diff.Predecessor(p.Base, p.Head, o)
			if !o.Stores() || before == nil {
				return false
			}
			lostStreams := len(p.Base.Feeders(before.Name)) > 0 && len(p.Head.Feeders(o.Name)) == 0
			lostViews := slices.ContainsFunc(p.Base.Prev(before.Name), (*schema.Object).IsMaterializedView) && p.Head.IsClientTable(o)
			return lostStreams || lostViews
		})
		var findings []Finding
		for _, sink := range starved {
			if slices.ContainsFunc(p.Head.Upstream(sink.Name),
				func(o *schema.Object) bool { return slices.Contains(starved, o) }) {
				continue
			}
			before := diff.Predecessor(p.Base, p.Head, sink)
			f := p.at(sink.Name, "")
			f.Consequence = fmt.Sprintf("%s stays, and gets no more rows", sink.Name)
			f.Cause = fmt.Sprintf("No view leads to it from %s any more.",
				words.List(schema.Names(p.sources(p.Base, before.Name))))
			if change, ok := p.culprit(before.Name, func(change diff.Change) bool { return change.After == nil }); ok &&
				p.migrates(sink.Name) {
				f.Place = p.at(change.Name(), "").Place
			}
			f.Fix = "If it should still grow, give it a view. Otherwise tell its readers that it has stopped."
			findings = append(findings, f)
		}
		return findings
	},
}
