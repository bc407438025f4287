package rules

import (
	"fmt"

	"chgate/internal/model/stream"
	"chgate/internal/project/config"
)

var offsetsUnavailable = &Rule{
	Name: "offsets-unavailable", Level: config.Warning,
	Summary: "--live-brokers was given, and production's offsets could not be read",
	find: func(c *Case) []Finding {
		if c.Production == nil || c.Production.failure == nil {
			return nil
		}
		f := c.at(c.Production.object.Name, stream.TopicsField)
		f.Consequence = fmt.Sprintf("production's offsets for %s could not be read, so its finding stands without them", f.Object)
		f.Cause = fmt.Sprintf("The cause: %v.", c.Production.failure)
		f.Fix = "Check the list in --live-brokers, the CHGATE_TLS and CHGATE_SASL variables, and that vars: gives the real topic and group."
		return []Finding{f}
	},
}
