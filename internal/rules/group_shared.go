package rules

import (
	"fmt"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var groupShared = &Rule{
	Name: "group-shared", Level: config.Error,
	Summary: "Two different tables read one topic in one group",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, pair := range change.SharedGroups(p.Head) {
			old, culprit := pair[0], pair[1]
			onlyFirstJoins := joinsGroup(p, old) && !joinsGroup(p, culprit)
			if p.Base.Get(old.Name) == nil || onlyFirstJoins {
				old, culprit = culprit, old
			}
			topic, _ := stream.Shared(old.Stream, culprit.Stream)
			f := p.at(culprit.Name, stream.GroupField)
			f.Consequence = fmt.Sprintf("%s and %s each get only part of topic %q", culprit.Name, old.Name, topic.Name)
			f.Cause = fmt.Sprintf("Both are in the group %q, and the broker gives each partition to one member of a group.",
				old.Stream.Group())
			f.Fix = fmt.Sprintf("Give %s a group of its own, or attach its views to %s.", culprit.Name, old.Name)
			f.reach = append(p.andBelow(old.Name), p.andBelow(culprit.Name)...)
			for _, before := range change.SharedGroups(p.Base) {
				f.Preexisting = f.Preexisting || before[0].Name == pair[0].Name && before[1].Name == pair[1].Name
			}
			findings = append(findings, f)
		}
		return findings
	},
}

// joinsGroup reports whether the change gives a table its group, its topics or its first view.
func joinsGroup(p *Pass, o *schema.Object) bool {
	before := p.Base.Get(o.Name)
	wasConsuming := before != nil && before.Stream != nil && len(p.Base.Next(o.Name)) > 0
	return !wasConsuming || before.Stream.Group() != o.Stream.Group() ||
		before.Stream.Get(stream.TopicsField) != o.Stream.Get(stream.TopicsField)
}
