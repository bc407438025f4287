package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// WithServer starts a sandbox that suits a change, and stops it when use returns.
func WithServer(ctx context.Context, version string, files *source.Change, opts Options, use func(*deploy.Host) error) error {
	one, err := startServers(ctx, []string{version}, hasObjectQueue(files), opts)
	if err != nil {
		return err
	}
	return errors.Join(one.each(ctx, func(context.Context, int) error { return use(one[0].Host) }), one.close())
}

// server is a running sandbox, with the function that ends its spares.
type server struct {
	*deploy.Host
	dismiss func()
}

// servers has one for each version.
type servers []server

// startServers starts them side by side.
func startServers(ctx context.Context, versions []string, usesBuckets bool, opts Options) (servers, error) {
	started := make(servers, len(versions))
	var group errgroup.Group
	for i, version := range versions {
		group.Go(func() error {
			opts.progress("starting ClickHouse " + version)
			with := sandbox.Options{
				Kind: opts.Sandbox, Version: version, Images: opts.Images, KeepRows: true, ObjectStore: usesBuckets,
				Progress: opts.Progress,
			}
			sb, err := sandbox.Start(ctx, with)
			if err != nil {
				return err
			}
			host, err := deploy.Open(ctx, sb)
			if err != nil {
				return errors.Join(fmt.Errorf("on ClickHouse %s: %w", version, err), sb.Close())
			}
			started[i] = server{host, attend(ctx, host, with, opts)}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, started.close())
	}
	return started, nil
}

// each does some work for every server, side by side, and stops all at the first error.
func (s servers) each(ctx context.Context, work func(ctx context.Context, index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, host := range s {
		group.Go(func() error {
			if err := work(ctx, i); err != nil {
				return fmt.Errorf("on ClickHouse %s: %w", host.Requested, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s servers) close() error {
	var group errgroup.Group
	for _, host := range s {
		if host.Host != nil {
			group.Go(func() error { host.dismiss(); return nil })
			group.Go(host.Close)
		}
	}
	return group.Wait()
}

func hasObjectQueue(files *source.Change) bool {
	isEngine := func(t lex.Token) bool { return t.Is(stream.S3Queue, stream.AzureQueue) }
	return slices.ContainsFunc(slices.Concat(files.Base.Statements, files.Head.Statements), func(s source.Statement) bool {
		return strings.Contains(strings.ToLower(s.SQL), "queue") && slices.ContainsFunc(lex.Code(s.SQL), isEngine)
	})
}
