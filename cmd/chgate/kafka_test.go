package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"chgate/internal/commands/kafka"
	"chgate/internal/testkit/kafkatest"
)

// kafkaCLI runs chgate kafka with some flags.
type kafkaCLI struct {
	t     *testing.T
	flags []string
	stdin string
}

func kafkaAt(t *testing.T, brokers []string, flags ...string) kafkaCLI {
	return kafkaCLI{t: t, flags: append([]string{"kafka", "--broker-timeout", "1m", "--brokers", strings.Join(brokers, ",")}, flags...)}
}

func (k kafkaCLI) run(ctx context.Context, out, log io.Writer, args ...string) int {
	root := newRoot()
	root.SetArgs(append(k.flags, args...))
	root.SetIn(strings.NewReader(k.stdin))
	root.SetOut(out)
	root.SetErr(log)
	return run(ctx, root)
}

// want checks the exit code, and looks for text in the results or, after a failure, in the log.
func (k kafkaCLI) want(code int, text string, args ...string) {
	k.t.Helper()
	var out, log strings.Builder
	got := k.run(k.t.Context(), &out, &log, args...)
	shown := out.String()
	if code != exitPass {
		shown = log.String()
	}
	if got != code || !strings.Contains(shown, text) || strings.Contains(out.String()+log.String(), "horse") {
		k.t.Errorf("%q: want exit %d with %q and no password, got exit %d:\n%s%s", args, code, text, got, &out, &log)
	}
}

func TestKafkaRunsEveryCommandOverTLSAndSASL(t *testing.T) {
	for _, mechanism := range kafkatest.Mechanisms {
		t.Run(mechanism, func(t *testing.T) {
			b, files := kafkatest.StartSecure(t, mechanism, kfake.SeedTopics(1, "events"))
			b.Commit("old", "events", 1)
			k := kafkaAt(t, b.ListenAddrs(), "--read-write", "--format", "json", "--tls-ca", files.CA, "--tls-cert", files.Cert,
				"--tls-key", files.Key, "--sasl-mechanism", mechanism, "--sasl-user", kafkatest.User)

			t.Setenv(kafka.PasswordVariable, "wrong horse")
			k.want(exitError, "login was refused", "LIST TOPICS")
			passwordFile := filepath.Join(t.TempDir(), "password")
			kafkatest.Must(t, os.WriteFile(passwordFile, []byte(kafkatest.Password+"\n"), 0o600))
			k.want(exitPass, `"topic":"events"`, "--sasl-password-file", passwordFile, "LIST TOPICS")

			t.Setenv(kafka.PasswordVariable, kafkatest.Password)
			k.want(exitPass, `"offset":0`, "PRODUCE events k 'one two';")
			k.want(exitPass, `"offset":1`, "produce", "events", "three four")
			k.want(exitPass, `"key":"k","value":"one two"`, "CONSUME events 1 from-beginning follow")
			k.want(exitPass, `"key":null,"value":"three four"`, "CONSUME events 1")
			k.want(exitPass, `"start":0,"end":2,"messages":2}],"cleanup_policy":"delete"`, "DESCRIBE events")
			k.want(exitPass, `"action":"copy"`, "COPY OFFSETS old new")
			k.want(exitPass, `"committed":1,"end":2,"lag":1`, "DESCRIBE GROUP new")
			k.want(exitPass, `{"group":"new","state":"Empty","members":0,"lag":1`, "LIST GROUPS")
			k.want(exitPass, `"groups":[{"group":"new"`, "TREE")
			k.want(exitError, `no topic "missing"`, "CONSUME missing")
			kafkatest.Eventually(t, "connections are closed", func() bool { return b.Open.Load() == 0 })
		})
	}
}

func TestKafkaRefusesBeforeItConnects(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	k := kafkaAt(t, b.ListenAddrs())
	k.want(exitUsage, "--read-write", "PRODUCE events v")
	k.want(exitUsage, "DRY-RUN", "COPY OFFSETS old new")
	k.want(exitUsage, "unknown command", "DROP TOPIC events")
	k.want(exitUsage, "from 1 to 10000", "CONSUME events 10001")
	k.want(exitUsage, "want table or json", "--format", "xml", "TREE")
	k.want(exitUsage, "needs a password", "--sasl-mechanism", "PLAIN", "--sasl-user", "ada", "TREE")
	k.want(exitUsage, "the broker list is empty", "--brokers", " , ", "TREE")
	k.want(exitUsage, "no command")
	k.want(exitPass, "LIST TOPICS", "help")
	k.stdin = "PRODUCE events v\n\nLIST TOPIX\n"
	k.want(exitUsage, "line 3: LIST takes", "--read-write")
	if n := b.Accepted.Load(); n != 0 {
		t.Errorf("%d connections were made", n)
	}
}

func TestKafkaRunsAScript(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	k := kafkaAt(t, b.ListenAddrs(), "--read-write", "--format", "json")
	k.stdin = "\ufeff-- seed\r\nproduce events v;\r\n\r\nConsume events\r\nexit\r\nconsume missing"
	k.want(exitPass, `"value":"v"`)
	k.stdin = "DESCRIBE missing\nPRODUCE events never"
	k.want(exitError, "line 1: there is no topic")
	if end := b.PartitionInfo("events", 0).HighWatermark; end != 1 {
		t.Errorf("%d messages were produced, want 1", end)
	}
}

func TestKafkaExitCodes(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	b.Commit("old", "events", 0)
	b.Join("old", "events")
	kafkaAt(t, b.ListenAddrs(), "--read-write").want(exitFindings, `nothing was copied: group "old" has members`, "COPY OFFSETS old new")
	kafkaAt(t, []string{kafkatest.Silent(t)}, "--broker-timeout", "200ms").want(exitError, "no answer within 200ms", "TREE")
}

// cancelOnWrite stands for Ctrl-C, pressed when the first message shows.
type cancelOnWrite context.CancelFunc

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestKafkaConsumeLeavesNoGroup(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(3, "events"))
	k := kafkaAt(t, b.ListenAddrs())
	k.want(exitPass, "OFFSET", "--read-write", "PRODUCE events hello")
	b.Requests()
	for _, command := range []string{"CONSUME events", "CONSUME events 5 from-beginning", "CONSUME events since 1h", "CONSUME events 1 offset 0 follow"} {
		k.want(exitPass, "hello", command)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if code := k.run(ctx, cancelOnWrite(stop), io.Discard, "CONSUME events follow"); code != exitPass {
		t.Errorf("an interrupted FOLLOW exits %d", code)
	}
	if got := strings.Join(b.Requests(), " "); got != "ApiVersions Fetch ListOffsets Metadata" {
		t.Errorf("CONSUME sent %s", got)
	}
	client := b.Client()
	defer client.Close()
	if groups, err := kadm.NewClient(client).ListGroups(t.Context()); err != nil || len(groups) > 0 {
		t.Errorf("groups: %v, %v", groups, err)
	}
}

// check --live-brokers has no connection flags, and must read the variables that stand for the console's.
func TestKafkaFlagsAndLiveBrokersShareTheirVariables(t *testing.T) {
	newKafka().Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "brokers" || flag.Name == "format" || flag.Name == "read-write" {
			return
		}
		t.Run(flag.Name, func(t *testing.T) {
			value := map[string]string{"string": "text", "bool": "true", "duration": time.Second.String()}[flag.Value.Type()]
			t.Setenv("CHGATE_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")), value)
			options, err := kafka.OptionsFromEnvironment(nil)
			if err != nil || reflect.ValueOf(options).IsZero() {
				t.Errorf("the variable is not read: %v", err)
			}
		})
	})
}
