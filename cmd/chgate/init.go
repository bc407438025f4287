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
.github/workflows/chgate.yml. PATHs name the schema instead. A file that exists is left as it is.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			found, err := source.Discover(cmd.Context(), "", paths)
			if _, isInput := errors.AsType[*source.InputError](err); isInput {
				return usagef("%w", err)
			} else if err != nil {
				return err
			}
			files, err := adopt.Write(found)
			fmt.Fprint(cmd.OutOrStdout(), adopt.Summary(found, files))
			return err
		},
	}
}
