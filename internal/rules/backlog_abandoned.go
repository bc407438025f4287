package rules

import (
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var backlogAbandoned = &Rule{
	Name: "backlog-abandoned", Level: config.Error,
	Summary:   "Unread messages are left behind",
	symptomOf: []*Rule{groupShared},
	find:      func(p *Pass) []Finding { return positionFindings(p, stream.Abandoned) },
}
