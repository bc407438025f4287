package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
)

func newSurvey() *cobra.Command {
	var opts live.SurveyOptions
	var dsn, out string
	cmd := &cobra.Command{
		Use:   "survey --dsn DSN --out FILE",
		Short: "Write a live server's sizes and usage, for checks to use",
		Long: `Survey reads the sizes of a server's tables and columns, and counts their reads and inserts
in the query log, on every node that it can reach. It only reads from the server, and the file
holds no query text and no stored value. Commit the file, and name it under production: in chgate.yml.

Exit codes: 0 written, with a warning for whatever is missing, 2 wrong usage, 3 could not read.`,
		Example: `  chgate survey --out production.yml --days 30 --ignore-user backup`,
		Args:    cobra.NoArgs,
		RunE: worded(func(cmd *cobra.Command, _ []string, _ *progress) error {
			switch {
			case out == "":
				return usagef("--out needs a file")
			case opts.Days < 1 || opts.Days > 3650:
				return usagef("--days is %d; it must be from 1 to 3650", opts.Days)
			case opts.Timeout < time.Second:
				return usagef("--timeout is %s; it must be at least 1s", opts.Timeout)
			}
			server, err := live.Connect(cmd.Context(), dsn)
			if err != nil {
				return err
			}
			survey, err := server.Survey(cmd.Context(), opts)
			if err := errors.Join(err, server.Close()); err != nil {
				return err
			}
			text, err := survey.Text()
			if err != nil {
				return err
			}
			if err := writeOut(out, text); err != nil {
				return err
			}
			for _, missing := range survey.Missing {
				say(cmd, "warning: "+missing)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), out)
			return err
		}),
	}
	addDSN(cmd.Flags(), &dsn)
	cmd.Flags().StringVar(&out, "out", "", "the `file` to write")
	cmd.Flags().StringSliceVar(&opts.Databases, "database", nil, "survey only these `databases` (default: all)")
	cmd.Flags().StringVar(&opts.Cluster, "cluster", "", "the `cluster` whose nodes are read (default: the one that most Distributed tables name)")
	cmd.Flags().IntVar(&opts.Days, "days", 14, "how far back to count reads and inserts")
	cmd.Flags().StringSliceVar(&opts.IgnoreUsers, "ignore-user", nil, "do not count the queries of these `users`, such as a backup's")
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", 2*time.Minute, "the limit on each query")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("dsn"), cmd.MarkFlagRequired("out")))
	return cmd
}

// writeOut writes the file that --out names.
func writeOut(path, text string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o666)
	}
	if err != nil {
		return usagef("--out: %w", err)
	}
	return nil
}
