package rules

import (
	"fmt"

	"chgate/internal/lists"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var offsetsUnavailable = &Rule{
	Name: "offsets-unavailable", Level: config.Warning,
	Summary: "--live-brokers was given, and production's offsets could not be read",
	find: func(p *Pass) []Finding {
		unanswered := lists.Where(risksWithOffsets(p), func(risk positionRisk) bool { return risk.unavailable != nil })
		if len(unanswered) == 0 {
			return nil
		}
		f := p.at(unanswered[0].Before.Name, stream.TopicsField)
		f.Consequence = fmt.Sprintf("production's offsets for %s could not be read, so its finding stands without them",
			f.Object)
		f.Cause = fmt.Sprintf("The cause: %v.", unanswered[0].unavailable)
		f.Fix = "Check the list in --live-brokers, the CHGATE_TLS and CHGATE_SASL variables, " +
			"and that vars: gives the real topic and group."
		return []Finding{f}
	},
}
