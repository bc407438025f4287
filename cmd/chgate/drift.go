package main

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
	"chgate/internal/project/source"
	"chgate/report"
)

func newDrift() *cobra.Command {
	var flags schemaFlags
	var format string
	var ignore []string
	cmd := &cobra.Command{
		Use:   "drift [PATH...] --dsn DSN",
		Short: "Compare the declared schema with a live server",
		Long: `Drift lists what a server has that differs from the schema, in the databases that the
schema declares. It only reads from the server, and says what it could not compare.

Exit codes: 0 no difference, 1 a difference, 2 wrong usage or configuration, 3 could not compare.`,
		Example: `  CHGATE_DSN=https://reader:PASSWORD@clickhouse.example.com:8443 chgate drift
  chgate drift db/clickhouse --format json --ignore 'shop.tmp_*'`,
		RunE: worded(func(cmd *cobra.Command, paths []string, progress *progress) error {
			if format = strings.ToLower(format); format != "text" && format != "json" {
				return usagef("--format: unknown format %q: use text or json", format)
			}
			for _, pattern := range ignore {
				if _, err := path.Match(pattern, ""); err != nil {
					return usagef("--ignore: %q: %w", pattern, err)
				}
			}
			var drift *live.Drift
			err := flags.compare(cmd.Context(), paths, progress, func(c *live.Comparison) (err error) {
				drift, err = c.Drift(cmd.Context(), ignore)
				return err
			})
			progress.done()
			// Only a failure to compare has a JSON form.
			_, isBadInput := errors.AsType[*source.InputError](err)
			switch {
			case err != nil && (isBadInput || isUsage(err) || format == "text"):
				return err
			case err != nil:
				drift = live.NewDrift(report.Errored)
				drift.Error = err.Error()
			case drift.Verdict == report.Fail:
				err = errFindings
			}
			if err := writeDrift(cmd.OutOrStdout(), drift, format); err != nil {
				return err
			}
			return err
		}),
	}
	flags.add(cmd.Flags(), "the server's")
	addDSN(cmd.Flags(), &flags.dsn)
	cmd.Flags().StringVar(&format, "format", "text", "text or json")
	cmd.Flags().StringSliceVar(&ignore, "ignore", nil, "`patterns` of objects to pass over, as shop.tmp_*")
	cobra.CheckErr(cmd.MarkFlagRequired("dsn"))
	return cmd
}

func writeDrift(w io.Writer, drift *live.Drift, format string) error {
	if format == "text" {
		_, err := io.WriteString(w, drift.Text())
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(drift)
}
