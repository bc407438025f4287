package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"chgate/internal/commands/adopt"
	"chgate/internal/project/source"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [PATH…]",
		Short: "Write chgate.yml and a workflow for this repository",
		Long: `Init finds the ClickHouse schema, its layout and its variables, and writes chgate.yml and
.github/workflows/chgate.yml. PATHs name the schema instead. A file that exists is left as it is.
For a framework that keeps its schema in code, it prints the line that records it.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			frameworks, err := source.FindFrameworks(cmd.Context(), "")
			if err != nil {
				return err
			}
			found, err := source.Discover(cmd.Context(), "", paths)
			if _, isInput := errors.AsType[*source.InputError](err); isInput && len(paths) == 0 && len(frameworks) > 0 {
				// There is no SQL to set up a check for, until the first recording.
				say(cmd, err.Error())
				fmt.Fprint(cmd.OutOrStdout(), adopt.HowToRecord(frameworks))
				return nil
			} else if isInput {
				return usagef("%w", err)
			} else if err != nil {
				return err
			}
			files, err := adopt.Write(found)
			fmt.Fprint(cmd.OutOrStdout(), adopt.Summary(found, files)+adopt.HowToRecord(frameworks))
			return err
		},
	}
}
