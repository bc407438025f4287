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
	change, err := opts.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	result, err := opts.run(ctx, change, false)
	if err != nil {
		return nil, err
	}
	return result.Report, nil
}

// load reads the change, with some texts in the place of the head's files.
func (o Options) load(ctx context.Context, headFiles map[string]string) (*source.Change, error) {
	if !slices.Contains([]sandbox.Kind{"", sandbox.Auto, sandbox.Containers, sandbox.Embedded}, o.Sandbox) {
		return nil, &UsageError{Err: fmt.Errorf("--sandbox: %q is not auto, containers or embedded", o.Sandbox)}
	}
	change, err := source.Load(ctx, source.Request{
		Dir: o.Dir, Base: o.Base, Head: o.Head, Paths: o.Paths, Config: o.Config, HeadFiles: headFiles,
		Rules: rules.Levels(), RewritesRows: step.RewritesRows,
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	if err := o.override(&change.Policy); err != nil {
		return nil, &UsageError{Err: err}
	}
	return change, nil
}

func (o Options) run(ctx context.Context, change *source.Change, patient bool) (*check.Result, error) {
	positions, err := o.LiveBrokers.positions(ctx)
	if err != nil {
		return nil, &UsageError{Err: fmt.Errorf("--live-brokers: %w", err)}
	}
	result, err := check.Run(ctx, change, check.Options{
		Sandbox: o.Sandbox, Images: o.Images, Positions: positions, Progress: o.Progress,
		Reload: o.load, Patient: patient,
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	return result, nil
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
