package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
	"chgate/sandbox"
)

func newUp() *cobra.Command {
	var flags schemaFlags
	cmd := &cobra.Command{
		Use:   "up [PATH...]",
		Short: "Run the schema in a sandbox, to try things by hand",
		Long: `Up starts a throw-away ClickHouse and a broker, applies the schema and creates its topics.
It prints one line, {"clickhouse": DSN, "kafka": "host:port"}, and runs until it is interrupted.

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
			say(cmd, "ClickHouse "+sb.Version+" runs until you interrupt it")
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
				ClickHouse string `json:"clickhouse"`
				Kafka      string `json:"kafka"`
			}{sb.DSN, sb.Broker.Host})
			if err == nil {
				err = live.Watch(ctx, sb)
			}
			return errors.Join(err, sb.Close())
		}),
	}
	flags.add(cmd.Flags(), "the last one in chgate.yml, or 26.3")
	return cmd
}
