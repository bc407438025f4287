package deploy

import (
	"context"

	"chgate/internal/engine/adapt"
	"chgate/internal/project/source"
	"chgate/sandbox"
)

// DeployAsDeclared starts a run for other programs to connect to. Its Kafka tables keep their own topics,
// which are created for them.
func (s *Host) DeployAsDeclared(ctx context.Context, side *source.Side) (*Deployment, error) {
	// A server in a container refuses a table that names a broker outside it.
	d, err := s.Deploy(ctx, side, adapt.Options{Mode: adapt.AsDeclared, KeepBrokers: s.Kind == sandbox.Embedded})
	if err != nil {
		return nil, err
	}
	d.BeforeConsumer = func(ctx context.Context, c adapt.Consumer) error {
		if c.Transport != adapt.Broker {
			return nil
		}
		return s.CreateTopics(ctx, c.Channels...)
	}
	return d, nil
}
