package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chgate/internal/commands/live"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/sql/secret"
	"chgate/report"
	"chgate/sandbox"
)

// schemaFlags are the flags of the commands that take a schema to a server: up, plan, apply and drift.
type schemaFlags struct {
	source.Request
	live.Options
	dsn string
}

func (f *schemaFlags) add(flags *pflag.FlagSet, defaultVersion string) {
	flags.StringVar(&f.Head, "head", "", "git ref or directory of the schema (default: the working tree)")
	flags.StringVar(&f.Config, "config", "", "configuration `file`, relative to the schema's root (default: chgate.yml)")
	f.addSandbox(flags, defaultVersion)
}

func (f *schemaFlags) addSandbox(flags *pflag.FlagSet, defaultVersion string) {
	flags.StringVar(&f.Version, "clickhouse", "", "the sandbox's `version` (default: "+defaultVersion+")")
	f.addKind(flags)
}

func (f *schemaFlags) addKind(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&f.Sandbox), "sandbox", string(sandbox.Auto), "auto, containers or embedded")
	flags.StringVar(&f.Images.ClickHouse, "clickhouse-image", "", "ClickHouse `image` without a tag, for a private mirror")
	flags.StringVar(&f.Images.Redpanda, "redpanda-image", "", "Redpanda `image` with its tag, for a private mirror")
}

func addDSN(flags *pflag.FlagSet, dsn *string) {
	flags.StringVar(dsn, "dsn", "",
		"the server, as clickhouse://USER:PASSWORD@HOST:9000 or https://…; CHGATE_DSN keeps it out of the process list")
}

// prepare checks the flags, and completes the request and the options.
func (f *schemaFlags) prepare(paths []string, progress *progress) error {
	f.Paths, f.Rules, f.Progress, f.Environment = paths, rules.Levels(), progress.stage, os.LookupEnv
	f.RewritesRows = step.RewritesRows
	f.Sandbox = sandbox.Kind(strings.ToLower(string(f.Sandbox)))
	if !slices.Contains([]sandbox.Kind{sandbox.Auto, sandbox.Containers, sandbox.Embedded}, f.Sandbox) {
		return usagef("--sandbox: unknown sandbox %q: use one of auto, containers, embedded", f.Sandbox)
	}
	if f.Version == "" {
		return nil
	}
	// CHGATE_CLICKHOUSE may hold the list that check takes. These commands use its newest.
	versions, err := config.ParseVersions(strings.Fields(strings.ReplaceAll(f.Version, ",", " ")))
	if err != nil || len(versions) == 0 {
		return usagef("--clickhouse: %q is not a version such as 26.3", f.Version)
	}
	f.Version = versions[len(versions)-1]
	return nil
}

func (f *schemaFlags) load(ctx context.Context, paths []string, progress *progress) (*source.Deployment, error) {
	if err := f.prepare(paths, progress); err != nil {
		return nil, err
	}
	return source.LoadSide(ctx, f.Request)
}

// compare reads the schema and the server, and stays connected until use returns.
func (f *schemaFlags) compare(ctx context.Context, paths []string, progress *progress, use func(*live.Comparison) error) error {
	declared, err := f.load(ctx, paths, progress)
	if err != nil {
		return err
	}
	if err := live.RefuseHidden(declared.Statements); err != nil {
		return err
	}
	server, err := live.Connect(ctx, f.dsn)
	if err != nil {
		return err
	}
	defer server.Close()
	comparison, err := server.Compare(ctx, declared, f.Options)
	if err != nil {
		return err
	}
	return comparison.Mask.Error(use(comparison))
}

// allowances turns the rules that a flag accepts into entries of a policy.
func allowances(names []string, flag string) ([]config.Allow, error) {
	var entries []config.Allow
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if _, known := rules.Levels()[name]; !known {
			return nil, usagef("%s: there is no rule %q; chgate explain lists them", flag, name)
		}
		entries = append(entries, config.Allow{Rule: name, Reason: "by " + flag + " on the command line"})
	}
	return entries, nil
}

// worded gives a command its progress line, and its error the right exit code and a text that is safe to print.
func worded(run func(cmd *cobra.Command, args []string, progress *progress) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		progress := newProgress(cmd.ErrOrStderr())
		err := run(cmd, args, progress)
		progress.done()
		_, input := errors.AsType[*source.InputError](err)
		switch {
		case err == nil || errors.Is(err, errFindings):
			return err
		case input:
			return usagef("%s", report.Printable(err.Error()))
		case cmd.Context().Err() != nil:
			return fmt.Errorf("interrupted: %s", report.Printable(err.Error()))
		}
		return reworded(err, report.Printable(err.Error()))
	}
}

// say writes to the log.
func say(cmd *cobra.Command, texts ...string) {
	for _, text := range texts {
		for line := range strings.Lines(report.Printable(text)) {
			cmd.PrintErrln("chgate:", strings.TrimSuffix(line, "\n"))
		}
	}
}

// maskLog lays a mask over all that the command logs from here on.
func maskLog(cmd *cobra.Command, mask *secret.Mask) {
	cmd.SetErr(maskedWriter{cmd.ErrOrStderr(), mask})
}

// maskedWriter must be given whole lines.
type maskedWriter struct {
	out  io.Writer
	mask *secret.Mask
}

func (w maskedWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.out, w.mask.Text(string(line)))
	return len(line), err
}

// refuse gives the reasons, and says what has therefore not happened.
func refuse(cmd *cobra.Command, reasons []string, outcome string) error {
	for _, reason := range reasons {
		say(cmd, "refused: "+reason)
	}
	say(cmd, outcome)
	return errFindings
}
