package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"chgate/internal/check"
	"chgate/internal/commands/adopt"
	"chgate/internal/project/source"
	"chgate/internal/words"
	"chgate/lint"
)

func newInit() *cobra.Command {
	var flags schemaFlags
	cmd := &cobra.Command{
		Use:   "init [PATH…]",
		Short: "Write chgate.yml and a workflow for this repository",
		Long: `Init finds the ClickHouse schema, its layout and its variables, and writes chgate.yml and
.github/workflows/chgate.yml. PATHs name the schema instead. A file that exists is left as it is.
It applies the schema to a sandbox, and leaves out a default version of ClickHouse that is too old for it.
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
			if err != nil || files[0].Kept {
				return err
			}
			return chooseVersions(cmd, &flags, found)
		},
	}
	flags.addKind(cmd.Flags())
	return cmd
}

// chooseVersions applies the schema to a sandbox, and names the versions in chgate.yml if a default one is too old for it.
// The files are of use without that, so a sandbox that does not start is only a remark.
func chooseVersions(cmd *cobra.Command, flags *schemaFlags, found *source.Discovery) error {
	progress := newProgress(cmd.ErrOrStderr())
	var versions []string
	var tooNew source.Place
	declared, err := flags.load(cmd.Context(), nil, progress)
	if err == nil {
		opts := check.Options{Sandbox: flags.Sandbox, Images: flags.Images, Progress: progress.stage}
		versions, tooNew, err = check.FittingVersions(cmd.Context(), declared.Side, opts)
	}
	progress.done()
	switch _, isUsage := errors.AsType[*lint.UsageError](err); {
	case isUsage || cmd.Context().Err() != nil:
		return err
	case err != nil:
		say(cmd, "could not try which versions of ClickHouse take the schema: "+err.Error())
		return nil //nolint:nilerr // the files are written all the same
	case tooNew.File == "":
		return nil
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Chose ClickHouse %s, since %s:%d is too new for the defaults.\n",
		words.List(versions), tooNew.File, tooNew.Line)
	return adopt.SetVersions(found, versions, tooNew)
}
