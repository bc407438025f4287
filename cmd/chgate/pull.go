package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
)

func newPull() *cobra.Command {
	var opts live.PullOptions
	var dsn, out string
	var force bool
	cmd := &cobra.Command{
		Use:   "pull --dsn DSN --out DIR",
		Short: "Write a live server's schema as .sql files",
		Long: `Pull writes each database, table, queue, view, dictionary and function of a server to a
file of its own, as DIR/DATABASE/NAME.sql. Secrets become variables. It only reads from the server.

Exit codes: 0 written, 2 wrong usage, which includes a file that is in the way, 3 could not read.`,
		Example: `  chgate pull --out db/clickhouse --database shop`,
		Args:    cobra.NoArgs,
		RunE: worded(func(cmd *cobra.Command, _ []string, _ *progress) error {
			if out == "" {
				return usagef("--out needs a folder")
			}
			server, err := live.Connect(cmd.Context(), dsn)
			if err != nil {
				return err
			}
			pulled, err := server.Pull(cmd.Context(), opts)
			if err := errors.Join(err, server.Close()); err != nil {
				return err
			}
			if len(pulled.Files) == 0 {
				say(cmd, "warning: the server shows this user no object, so nothing was written")
				return nil
			}
			written, err := live.WriteFiles(out, pulled.Files, func(string) bool { return force })
			if inTheWay, ok := errors.AsType[live.ExistsError](err); ok {
				return usagef("%w; nothing was written, and --force would overwrite", inTheWay)
			} else if err != nil {
				return err
			}
			for _, warning := range pulled.Warnings {
				say(cmd, "warning: "+warning)
			}
			for _, file := range written {
				fmt.Fprintln(cmd.OutOrStdout(), file)
			}
			return nil
		}),
	}
	addDSN(cmd.Flags(), &dsn)
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to")
	cmd.Flags().StringSliceVar(&opts.Databases, "database", nil, "pull only these `databases` (default: all)")
	cmd.Flags().StringVar(&opts.Cluster, "cluster", "", "write ON CLUSTER with this `name`, which a server does not show")
	cmd.Flags().BoolVar(&force, "force", false, "overwrite files that differ")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("dsn"), cmd.MarkFlagRequired("out")))
	return cmd
}
