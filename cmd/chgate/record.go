package main

import (
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"chgate/internal/commands/record"
	"chgate/internal/project/source"
	"chgate/internal/words"
	"chgate/sandbox"
)

func newRecord() *cobra.Command {
	var flags schemaFlags
	var opts record.Options
	var verify bool
	var password string
	cmd := &cobra.Command{
		Use:   "record --out DIR [flags] -- COMMAND...",
		Short: "Write down the SQL that a program sends, for a schema that lives in code",
		Long: `Record starts a sandbox, brings it to the state that DIR holds, and runs COMMAND against it. What COMMAND
newly did becomes the next numbered file in DIR, which check reads like any folder of migrations.

COMMAND gets CLICKHOUSE_URL, CLICKHOUSE_HOST, CLICKHOUSE_HTTP_PORT, CLICKHOUSE_NATIVE_PORT, CLICKHOUSE_USER,
CLICKHOUSE_PASSWORD and CLICKHOUSE_DATABASE. It is not confined, so in CI give its job no token. One that reads
rows before it acts, or that copies rows and keeps no ledger, is run a second time.

Exit codes: 0 recorded or up to date, 1 --verify found something new, 2 wrong usage, 3 COMMAND failed or never connected.`,
		Example: `  chgate record --out db/recorded -- python manage.py migrate
  chgate record --out db/recorded --verify --since origin/main -- npm run migrate
  chgate record --out db/recorded --queries db/queries.sql -- npm test`,
		Args: cobra.MinimumNArgs(1),
		RunE: worded(func(cmd *cobra.Command, command []string, progress *progress) error {
			if err := flags.prepare(nil, progress); err != nil {
				return err
			}
			if err := checkRecordFlags(opts); err != nil {
				return err
			}
			project, err := source.OpenProject(flags.Rules, opts.Dir, ".")
			if err != nil {
				return err
			}
			opts.Command, opts.Stdout, opts.Stderr, opts.Starting = command, cmd.OutOrStdout(), cmd.ErrOrStderr(), progress.done
			// In a process group of its own, the command would be stopped for reading the terminal.
			if !term.IsTerminal(int(os.Stdin.Fd())) {
				opts.Stdin = cmd.InOrStdin()
			}
			if cmd.Flags().Changed("password") {
				opts.Password = &password
			}
			opts.Sandbox = sandbox.Options{
				Kind: flags.Sandbox, Images: flags.Images, Version: flags.Version, Progress: progress.stage,
			}
			result, err := record.Run(cmd.Context(), project, opts)
			progress.done()
			if err != nil {
				return err
			}
			if verify {
				return verifyRecording(cmd, result, opts.Dir)
			}
			return writeRecording(cmd, result, opts.Dir)
		}),
	}
	f := cmd.Flags()
	f.SetInterspersed(false)
	f.StringVar(&opts.Dir, "out", "", "the `folder` of recordings")
	f.BoolVar(&verify, "verify", false, "write nothing, and exit 1 if a recording would")
	f.StringVar(&opts.Since, "since", "", "record anew the files that this git `ref` lacks, so that edits to their code count")
	f.StringVar(&opts.Queries, "queries", "", "write the command's distinct reads and inserts to this `file`")
	f.StringSliceVar(&opts.Ledger, "ledger", nil, "the `tables` of the tool's own bookkeeping (default: recognised)")
	f.BoolVar(&opts.Empty, "empty", false, "start with no rows in the tables, for tests that count their own")
	f.IntVar(&opts.HTTPPort, "http-port", 0, "the `port` for HTTP, for a program whose address is fixed (default: a free one)")
	f.IntVar(&opts.NativePort, "native-port", 0, "the same for the native protocol")
	f.StringVar(&password, "password", "", "the sandbox's password, for a program whose login is fixed (default: a random one)")
	f.DurationVar(&opts.Timeout, "timeout", 10*time.Minute, "how long the command may run")
	flags.addSandbox(f, "the last one in chgate.yml, or 26.3")
	_ = cmd.MarkFlagRequired("out") // it has just been defined
	return cmd
}

func checkRecordFlags(opts record.Options) error {
	switch {
	case opts.Dir == "":
		return usagef("--out: name a folder")
	case min(opts.HTTPPort, opts.NativePort) < 0 || max(opts.HTTPPort, opts.NativePort) > math.MaxUint16:
		return usagef("--http-port and --native-port take a number up to %d", math.MaxUint16)
	case opts.HTTPPort != 0 && opts.HTTPPort == opts.NativePort:
		return usagef("--http-port and --native-port must differ")
	case opts.Timeout <= 0:
		return usagef("--timeout: give a time such as 30m")
	}
	return nil
}

func verifyRecording(cmd *cobra.Command, result *record.Result, dir string) error {
	if len(result.Changes) == 0 {
		say(cmd, dir+" is up to date")
		return nil
	}
	for _, change := range result.Changes {
		switch {
		case change.IsNotes:
		case change.Text == "":
			say(cmd, change.Path+" is not what the command sends")
		default:
			say(cmd, "a recording would write "+change.Path+":", change.Text)
		}
	}
	say(cmd, "run the same command without --verify, and commit what it writes")
	return errFindings
}

func writeRecording(cmd *cobra.Command, result *record.Result, dir string) error {
	if err := result.Write(); err != nil {
		return err
	}
	if len(result.Changes) == 0 {
		say(cmd, "the command did nothing new, so "+dir+" stays as it is")
		return nil
	}
	for _, change := range result.Changes {
		switch {
		case change.IsNotes:
		case change.Text == "":
			say(cmd, "removed "+change.Path)
		default:
			say(cmd, "wrote "+change.Path)
		}
	}
	if len(result.Ledger) > 0 {
		say(cmd, "left out as the tool's ledger: "+words.List(result.Ledger))
	}
	if chosen := result.Marks.Chosen; len(chosen) > 0 {
		say(cmd, "the command chose its statements by stored rows, so a check will give a gap for "+words.List(chosen))
	}
	return nil
}
