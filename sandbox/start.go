package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"chgate/internal/engine/process"
)

// Start returns a sandbox that is ready for queries. The context bounds the start only:
// the sandbox runs until Close.
func Start(ctx context.Context, opts Options) (*Sandbox, error) {
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	opts.Kind = cmp.Or(opts.Kind, Auto)
	opts.StatementTimeout = cmp.Or(opts.StatementTimeout, 2*time.Minute)
	s := &Sandbox{Requested: opts.Version, options: opts, password: rand.Text(), interactive: opts.Interactive}
	started := make(chan struct{})
	defer close(started)
	done := process.AtExit(func() { <-started; _ = s.Close() })
	s.onClose(func() error { done(); return nil })
	if err := s.start(ctx, opts); err != nil {
		// After an interrupt, what it broke is of no interest.
		return nil, errors.Join(cmp.Or(ctx.Err(), err), s.Close())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, opts Options) error {
	requested, err := parseVersion(opts.Version)
	if err != nil {
		return err
	}
	cfg := serverConfig{
		Version: requested, KeepRows: opts.KeepRows, Interactive: opts.Interactive, OffsetReset: opts.OffsetReset,
		Users: opts.users,
	}
	switch opts.Kind {
	case Embedded:
		return s.startEmbedded(ctx, opts, cfg)
	case Auto, Containers:
	default:
		return fmt.Errorf("unknown sandbox %q: choose auto, containers or embedded", opts.Kind)
	}
	docker, err := findDocker(ctx)
	switch {
	case err != nil && opts.Kind == Auto:
		return s.startEmbedded(ctx, opts, cfg)
	case err != nil:
		return withWayOut(fmt.Errorf("no Docker daemon answers: %w", err))
	}
	if err := s.startContainers(ctx, docker, opts, cfg); err != nil {
		return withWayOut(err)
	}
	return nil
}

// Close stops everything that Start started and removes its files. Later calls do nothing.
func (s *Sandbox) Close() error {
	var errs []error
	s.closeOnce.Do(func() {
		for _, stop := range slices.Backward(s.closers) {
			errs = append(errs, stop())
		}
	})
	return errors.Join(errs...)
}

func (s *Sandbox) onClose(stop func() error) { s.closers = append(s.closers, stop) }
