package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
	"chgate/internal/engine/front"
	"chgate/sandbox"
)

func newUp() *cobra.Command {
	var flags schemaFlags
	cmd := &cobra.Command{
		Use:   "up [PATH...]",
		Short: "Run the schema in a sandbox, to try things by hand",
		Long: `Up starts a throw-away ClickHouse and a broker, applies the schema and creates its topics.
It prints one line, {"clickhouse": DSN, "native": "host:port", "kafka": "host:port"}, and runs until
it is interrupted. The DSN is for HTTP, and its login holds for the native protocol too.

Kafka tables keep their topics and groups, and read from the sandbox's broker.

Exit codes: 0 interrupted, 1 the server refuses the schema, 2 wrong usage, 3 could not start, or the server died.`,
		Example: `  chgate up db/clickhouse --clickhouse 26.3`,
		RunE: worded(func(cmd *cobra.Command, paths []string, progress *progress) error {
			ctx := cmd.Context()
			declared, err := flags.load(ctx, paths, progress)
			if err != nil {
				return err
			}
			versions := declared.Policy.ClickHouse
			sb, notes, err := live.Up(ctx, declared.Side, sandbox.Options{
				Kind: flags.Sandbox, Images: flags.Images, Progress: progress.stage,
				Version: cmp.Or(flags.Version, versions[len(versions)-1]),
			}, os.LookupEnv)
			progress.done()
			if _, refused := errors.AsType[live.RefusedError](err); refused {
				say(cmd, err.Error())
				return errFindings
			} else if err != nil {
				return err
			}
			say(cmd, notes...)
			return errors.Join(serve(cmd, sb), sb.Close())
		}),
	}
	flags.add(cmd.Flags(), "the last one in chgate.yml, or 26.3")
	return cmd
}

// serve adds the native protocol to a sandbox, prints its addresses, and waits.
func serve(cmd *cobra.Command, sb *sandbox.Sandbox) error {
	dsn, err := url.Parse(sb.DSN)
	if err != nil {
		return err
	}
	server := &front.Server{Backend: front.Upstream(sb.DSN), Version: sb.Version}
	server.Password, _ = dsn.User.Password()
	port, stop, err := server.ListenNative(cmd.Context(), 0)
	if err != nil {
		return err
	}
	defer stop()
	say(cmd, "ClickHouse "+sb.Version+" runs until you interrupt it")
	err = json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
		ClickHouse string `json:"clickhouse"`
		Native     string `json:"native"`
		Kafka      string `json:"kafka"`
	}{sb.DSN, front.Address(port), sb.Broker.Host})
	if err != nil {
		return err
	}
	return live.Watch(cmd.Context(), sb)
}
