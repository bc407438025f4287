package rules

import (
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var positionReset = &Rule{
	Name: "position-reset", Level: config.Error,
	Summary:       "A source that both sides read starts again from another position, so it replays or skips",
	symptomOf:     []*Rule{groupShared},
	firstNodeOnly: true,
	onWayBack:     true,
	find:          func(p *Pass) []Finding { return positionFindings(p, stream.Reset) },
}
