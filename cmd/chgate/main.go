// Command chgate rehearses ClickHouse schema changes and reports what they lose.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chgate/internal/check/version"
	"chgate/lint"
)

// The exit codes.
const (
	exitPass     = 0
	exitFindings = 1
	exitUsage    = 2
	exitError    = 3
)

// errFindings ends a command with exitFindings once it has printed its result.
var errFindings = errors.New("findings")

func usagef(format string, args ...any) error {
	return &lint.UsageError{Err: fmt.Errorf(format, args...)}
}

func main() {
	os.Exit(supervised(func() int {
		return interruptible(func(ctx context.Context) int { return run(ctx, newRoot()) })
	}))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "chgate",
		Short:         "Rehearse ClickHouse schema changes under traffic, and report what they lose",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("chgate {{.Version}}\n")
	root.AddCommand(
		newCheck(lint.Check),
		newFix(),
		newInit(),
		newExplain(),
		newAction(lint.Check),
		newRecord(),
		newUp(),
		newPlan(),
		newApply(),
		newPull(),
		newDrift(),
		newSurvey(),
		newKafka(),
	)
	return root
}

func run(ctx context.Context, root *cobra.Command) int {
	// Whatever fails before a command starts is a fault in the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(flagsFromEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitPass
	case errors.Is(err, errFindings):
		return exitFindings
	}
	root.PrintErrln("chgate:", err)
	if _, usage := errors.AsType[*lint.UsageError](err); usage || !started {
		return exitUsage
	}
	return exitError
}

// flagsFromEnvironment fills each flag that the command line left out from CHGATE_<FLAG>.
func flagsFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "CHGATE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}
