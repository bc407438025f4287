package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// WithServer starts a sandbox that suits a change, and stops it when use returns.
func WithServer(ctx context.Context, version string, files *source.Change, opts Options, use func(*deploy.Host) error) (err error) {
	opts.progress("starting ClickHouse " + version)
	usesBuckets := slices.ContainsFunc(slices.Concat(files.Base.Statements, files.Head.Statements), namesObjectQueue)
	with := sandbox.Options{
		Kind: opts.Sandbox, Version: version, Images: opts.Images, KeepRows: true, ObjectStore: usesBuckets, Progress: opts.Progress,
	}
	sb, err := sandbox.Start(ctx, with)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sb.Close()) }()
	host, err := deploy.Open(ctx, sb)
	if err == nil {
		defer attend(ctx, host, with, opts)()
		err = use(host)
	}
	if err != nil {
		return fmt.Errorf("on ClickHouse %s: %w", version, err)
	}
	return nil
}

func namesObjectQueue(s source.Statement) bool {
	return slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Is(stream.S3Queue, stream.AzureQueue) })
}
