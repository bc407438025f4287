package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chgate/internal/check"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/report"
	"chgate/sandbox"
)

// Check rehearses the change and judges it. An error means that it could not,
// and is a *UsageError if the options or the configuration are at fault.
func Check(ctx context.Context, opts Options) (*report.Report, error) {
	if !slices.Contains([]sandbox.Kind{"", sandbox.Auto, sandbox.Containers, sandbox.Embedded}, opts.Sandbox) {
		return nil, &UsageError{Err: fmt.Errorf("--sandbox: %q is not auto, containers or embedded", opts.Sandbox)}
	}
	positions, err := opts.LiveBrokers.positions(ctx)
	if err != nil {
		return nil, &UsageError{Err: fmt.Errorf("--live-brokers: %w", err)}
	}
	change, err := source.Load(ctx, source.Request{
		Dir: opts.Dir, Base: opts.Base, Head: opts.Head, Paths: opts.Paths, Config: opts.Config,
		Rules: rules.Levels(), RewritesRows: step.RewritesRows,
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	if err := opts.override(&change.Policy); err != nil {
		return nil, &UsageError{Err: err}
	}
	result, err := check.Run(ctx, change, check.Options{
		Sandbox: opts.Sandbox, Images: opts.Images, Positions: positions, Progress: opts.Progress,
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	return result.Report, nil
}

// explain marks an error that the input causes, and adds to any other why the context has ended, if it has.
func explain(ctx context.Context, err error) error {
	if _, isInput := errors.AsType[*source.InputError](err); isInput {
		return &UsageError{Err: err}
	}
	// A query that is cut short fails with the context's error or with its cause, by how far it had come.
	for _, reason := range []error{ctx.Err(), context.Cause(ctx)} {
		if reason != nil && !errors.Is(err, reason) {
			err = errors.Join(err, reason)
		}
	}
	return err
}

// override puts the options in the place of the configuration's values.
func (o Options) override(policy *config.Policy) (err error) {
	if len(o.ClickHouse) > 0 {
		if policy.ClickHouse, err = config.ParseVersions(o.ClickHouse); err != nil {
			return fmt.Errorf("--clickhouse: %w", err)
		}
	}
	if o.FailOn != "" {
		if policy.FailOn, err = config.ParseFailOn(o.FailOn); err != nil {
			return fmt.Errorf("--fail-on: %w", err)
		}
	}
	return nil
}
