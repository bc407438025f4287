package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"chgate/internal/commands/kafka"
	"chgate/internal/commands/kafka/console"
)

func newKafka() *cobra.Command {
	var (
		options         kafka.Options
		brokers, format string
		readWrite       bool
	)
	cmd := &cobra.Command{
		Use:   `kafka --brokers LIST ["COMMAND"]`,
		Short: "Look at a Kafka cluster, take samples, and copy a renamed group's offsets",
		Long: "Runs one command against a Kafka cluster. Without one it opens a prompt, or reads\n" +
			"a command a line from standard input. It is read-only unless --read-write is given.\n\n" + console.Help,
		Example: `  chgate kafka --brokers kafka-1,kafka-2 "DESCRIBE GROUP ingest"` + "\n" +
			`  chgate kafka --brokers kafka-1 "CONSUME events 100 INTO samples/events.jsonl"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "table" && format != "json" {
				return usagef("--format is %q: want table or json", format)
			}
			var err error
			if options.Brokers, err = kafka.ParseBrokers(brokers); err != nil {
				return usagef("--brokers: %w", err)
			}
			options.Password = os.Getenv(kafka.PasswordVariable)
			cluster, err := kafka.NewCluster(options)
			if err != nil {
				return usagef("%w", err)
			}
			err = runConsole(cmd, args, console.Console{
				Cluster: cluster, ReadWrite: readWrite, JSON: format == "json", Out: cmd.OutOrStdout(), Log: cmd.ErrOrStderr(),
			})
			if _, usage := errors.AsType[console.UsageError](err); usage {
				return usagef("%w", err)
			}
			if _, refused := errors.AsType[*kafka.Refusal](err); refused {
				cmd.PrintErrln("chgate: nothing was copied:", err)
				return errFindings
			}
			return err
		},
	}
	// kafka.OptionsFromEnvironment reads the connection flags' variables for check: keep the names in step.
	flags := cmd.Flags()
	flags.StringVar(&brokers, "brokers", "", "comma-separated `list` of host[:port]; the port defaults to 9092")
	flags.BoolVar(&readWrite, "read-write", false, "allow PRODUCE and COPY OFFSETS")
	flags.StringVar(&format, "format", "table", "table, or json for one object a line")
	flags.DurationVar(&options.Timeout, "broker-timeout", kafka.DefaultTimeout, "how long to wait for a connection, or for one answer")
	flags.BoolVar(&options.TLS, "tls", false, "connect over TLS; implied by the other --tls flags")
	flags.StringVar(&options.CAFile, "tls-ca", "", "PEM `file` of the authorities to trust, in place of the system's")
	flags.StringVar(&options.CertFile, "tls-cert", "", "PEM `file` of the client certificate")
	flags.StringVar(&options.KeyFile, "tls-key", "", "PEM `file` of the client's key, if it is not with the certificate")
	flags.StringVar(&options.Mechanism, "sasl-mechanism", "", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	flags.StringVar(&options.User, "sasl-user", "", "the SASL user")
	flags.StringVar(&options.PasswordFile, "sasl-password-file", "", "`file` that holds the SASL password, in place of "+kafka.PasswordVariable)
	return cmd
}

func runConsole(cmd *cobra.Command, args []string, c console.Console) error {
	ctx := cmd.Context()
	if len(args) > 0 {
		return c.Run(ctx, console.Join(args))
	}
	if keys, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(keys.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		history := ""
		if dir, err := os.UserCacheDir(); err == nil {
			history = filepath.Join(dir, "chgate", "kafka-history")
		}
		return c.Prompt(ctx, keys, os.Stderr, history)
	}
	// Reading through a pipe lets Ctrl-C end the wait for input that never comes.
	reader, writer := io.Pipe()
	defer context.AfterFunc(ctx, func() { writer.CloseWithError(errors.New("interrupted")) })()
	go func() {
		_, err := io.Copy(writer, cmd.InOrStdin())
		writer.CloseWithError(err)
	}()
	script, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return c.RunScript(ctx, string(script))
}
