package console

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"chgate/internal/commands/kafka"
	"chgate/internal/testkit/kafkatest"
)

var must = kafkatest.Must

func equal(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

// fixture is a console on a cluster of its own.
type fixture struct {
	Console
	t *testing.T
}

func open(t *testing.T, brokers ...string) fixture {
	t.Helper()
	cluster, err := kafka.NewCluster(kafka.Options{Brokers: brokers, Timeout: time.Minute})
	must(t, err)
	return fixture{Console{Cluster: cluster}, t}
}

func (f fixture) try(line string) (results, notes string, err error) {
	var out, log strings.Builder
	f.Out, f.Log = &out, &log
	err = f.Run(f.t.Context(), line)
	return out.String(), log.String(), err
}

func (f fixture) run(line string) string {
	f.t.Helper()
	out, _, err := f.try(line)
	must(f.t, err)
	return out
}

// fail returns the results and the error's text.
func (f fixture) fail(line string) (results, reason string) {
	f.t.Helper()
	out, _, err := f.try(line)
	if err == nil {
		f.t.Fatalf("%s did not fail", line)
	}
	return out, err.Error()
}

func record(partition int32, second int, key, value []byte, headers ...kgo.RecordHeader) *kgo.Record {
	return &kgo.Record{
		Topic: "events", Partition: partition, Key: key, Value: value, Headers: headers,
		Timestamp: time.Date(2026, 3, 1, 10, 0, second, 0, time.UTC),
	}
}

func shopRecords() []*kgo.Record {
	return []*kgo.Record{
		record(0, 0, []byte("a"), []byte(`{"id":1,"tags":["<b>"]}`), kgo.RecordHeader{Key: "via", Value: []byte("x")}, kgo.RecordHeader{Key: "via", Value: []byte("y,z")}),
		record(1, 1, nil, []byte("\x1b[2J\u009b\u202e\x7f")),
		record(0, 2, []byte{0xff}, []byte{0, 0xfe}),
		record(0, 3, []byte("鍵"), nil, kgo.RecordHeader{Key: "null"}),
		record(1, 4, []byte{}, []byte("NULL")),
	}
}

// shop has one broker, so that leaders and replicas are known.
func shop(t *testing.T, opts ...kfake.Opt) (*kafkatest.Broker, fixture) {
	t.Helper()
	b := kafkatest.Start(t, append(opts, kfake.NumBrokers(1), kfake.ClusterID("shop"), kfake.SeedTopics(1, "_schemas"))...)
	must(t, b.CreateTopic("events", 2, map[string]string{"retention.ms": "172800000", "cleanup.policy": "compact,delete"}))
	must(t, b.CreateTopic("ledger", 1, map[string]string{"kfake.is_internal": "true"}))
	b.Send(shopRecords()...)
	b.Commit("ingest", "events", 1)
	return b, open(t, b.ListenAddrs()...)
}

func TestTables(t *testing.T) {
	b, f := shop(t)
	for line, want := range map[string]string{
		"LIST TOPICS": `
TOPIC   PARTITIONS  REPLICAS  MESSAGES
events  2           1         5
`,
		"LIST TOPICS ALL": `
TOPIC     PARTITIONS  REPLICAS  MESSAGES
_schemas  1           1         0
events    2           1         5
ledger    1           1         0
`,
		"LIST GROUPS": `
GROUP   STATE  MEMBERS  LAG  TOPICS
ingest  Empty  0        4    events
`,
		"TREE": `
cluster shop
├── brokers
│   └── 0 at ` + b.ListenAddrs()[0] + `
├── topics
│   └── events: messages 5
│       ├── partition 0: leader 0, start 0, end 3
│       └── partition 1: leader 0, start 0, end 2
└── groups
    └── ingest: Empty, 0 members, lag 4
        └── events
`,
		"DESCRIBE events": `
Topic:           events
Messages:        5
Cleanup policy:  compact,delete
Retention time:  2 days
Retention size:  unlimited

PARTITION  LEADER  REPLICAS  IN-SYNC  START  END  MESSAGES
0          0       0         0        0      3    3
1          0       0         0        0      2    2
`,
		"DESCRIBE GROUP ingest": `
Group:    ingest
State:    Empty
Members:  0
Lag:      4

TOPIC   PARTITION  START  COMMITTED  END  LAG
events  0          0      1          3    2
events  1          0      -          2    2
`,
		"CONSUME events": `
PARTITION  OFFSET  TIMESTAMP                 KEY     HEADERS          VALUE
0          0       2026-03-01T10:00:00.000Z  a       via=x,via="y,z"  {"id":1,"tags":["<b>"]}
1          0       2026-03-01T10:00:01.000Z  NULL    -                "\x1b[2J\u009b\u202e\x7f"
0          1       2026-03-01T10:00:02.000Z  "\xff"  -                "\x00\xfe"
0          2       2026-03-01T10:00:03.000Z  鍵      null=NULL        NULL
1          1       2026-03-01T10:00:04.000Z  ""      -                "NULL"
`,
		"CONSUME events 1 FROM-BEGINNING PARTITION 0 EXPAND FOLLOW": `
PARTITION  OFFSET  TIMESTAMP                 KEY  HEADERS          VALUE
0          0       2026-03-01T10:00:00.000Z  a    via=x,via="y,z"  {
  "id": 1,
  "tags": [
    "<b>"
  ]
}
`,
		"COPY OFFSETS ingest next DRY-RUN": `
TOPIC   PARTITION  OLD  NEW  END  ACTION
events  0          1    -    3    copy
events  1          -    -    2    none
`,
	} {
		equal(t, f.run(line), want)
	}
	if b.GroupInfo("next") != nil {
		t.Error("the dry run made the group")
	}
	_, reason := f.fail("DESCRIBE GROUP next")
	contains(t, reason, `there is no group "next"`)
}

func TestJSONLines(t *testing.T) {
	b, f := shop(t)
	f.JSON, f.ReadWrite = true, true
	const partitions = `"partitions":[{"partition":0,"leader":0,"replicas":[0],"in_sync":[0],"start":0,"end":3,"messages":3},` +
		`{"partition":1,"leader":0,"replicas":[0],"in_sync":[0],"start":0,"end":2,"messages":2}]`
	const group = `{"group":"ingest","state":"Empty","members":0,"lag":4,"topics":["events"]}`
	for _, step := range [][2]string{
		{"LIST TOPICS", `{"topic":"events","internal":false,"partitions":2,"replicas":1,"messages":5}`},
		{"LIST GROUPS", group},
		{"TREE", `{"cluster":"shop","brokers":[{"id":0,"address":"` + b.ListenAddrs()[0] + `"}],` +
			`"topics":[{"topic":"events","internal":false,"messages":5,` + partitions + `}],"groups":[` + group + `]}`},
		{"DESCRIBE events", `{"topic":"events","internal":false,"messages":5,` + partitions +
			`,"cleanup_policy":"compact,delete","retention_ms":172800000,"retention_bytes":-1}`},
		{"DESCRIBE GROUP ingest", `{"group":"ingest","state":"Empty","lag":4,"members":[],"offsets":[` +
			`{"topic":"events","partition":0,"start":0,"committed":1,"end":3,"lag":2},{"topic":"events","partition":1,"start":0,"committed":null,"end":2,"lag":2}]}`},
		{"CONSUME events", `
{"topic":"events","partition":0,"offset":0,"timestamp":"2026-03-01T10:00:00.000Z","key":"a","value":"{\"id\":1,\"tags\":[\"<b>\"]}","headers":[{"key":"via","value":"x"},{"key":"via","value":"y,z"}]}
{"topic":"events","partition":1,"offset":0,"timestamp":"2026-03-01T10:00:01.000Z","key":null,"value":"\u001b[2J\u009b\u202e\u007f","headers":[]}
{"topic":"events","partition":0,"offset":1,"timestamp":"2026-03-01T10:00:02.000Z","key":"/w==","key_encoding":"base64","value":"AP4=","value_encoding":"base64","headers":[]}
{"topic":"events","partition":0,"offset":2,"timestamp":"2026-03-01T10:00:03.000Z","key":"鍵","value":null,"headers":[{"key":"null","value":null}]}
{"topic":"events","partition":1,"offset":1,"timestamp":"2026-03-01T10:00:04.000Z","key":"","value":"NULL","headers":[]}`},
		{"CONSUME events 1 FROM-BEGINNING EXPAND", `{"topic":"events","partition":0,"offset":0,"timestamp":"2026-03-01T10:00:00.000Z","key":"a",` +
			`"value":{"id":1,"tags":["<b>"]},"value_encoding":"json","headers":[{"key":"via","value":"x"},{"key":"via","value":"y,z"}]}`},
		{"COPY OFFSETS ingest next", `
{"topic":"events","partition":0,"old":1,"new":null,"end":3,"action":"copy"}
{"topic":"events","partition":1,"old":null,"new":null,"end":2,"action":"none"}`},
		{"PRODUCE ledger v", `{"topic":"ledger","partition":0,"offset":0}`},
	} {
		equal(t, f.run(step[0]), step[1]+"\n")
	}
}

func TestOlderBrokers(t *testing.T) {
	_, current := shop(t)
	_, older := shop(t, kfake.MaxVersions(kversion.V2_4_0()))
	for _, line := range []string{"LIST TOPICS", "LIST GROUPS", "DESCRIBE events", "CONSUME events", "COPY OFFSETS ingest next DRY-RUN"} {
		equal(t, older.run(line), current.run(line))
	}
}

func TestWhatOthersWroteCannotSteerTheTerminal(t *testing.T) {
	b, f := shop(t)
	const name = "g\x1b]0;title\a\u009b"
	b.Join(name, "events")
	b.Send(record(0, 9, []byte(name), []byte("{\"a\":\r\"\u009b\u202e\U000e0001\"}"), kgo.RecordHeader{Key: name, Value: []byte(name)}))
	for _, f.JSON = range []bool{false, true} {
		for _, line := range []string{"LIST GROUPS", "TREE", "DESCRIBE GROUP " + Quote(name), "CONSUME events", "CONSUME events EXPAND"} {
			out := f.run(line)
			contains(t, out, `\u009b`)
			for printed := range strings.SplitSeq(strings.TrimSpace(out), "\n") {
				if !visible(printed) || f.JSON && !json.Valid([]byte(printed)) {
					t.Errorf("%s printed %q", line, printed)
				}
			}
		}
	}
}

func TestGroupsShowTheirMembers(t *testing.T) {
	b, f := shop(t)
	b.Join("live", "events")
	contains(t, f.run("DESCRIBE GROUP live"), "  reader  ")
	contains(t, f.run("DESCRIBE GROUP live"), "  events:0,1\n")
	contains(t, f.run("LIST GROUPS"), "live    Stable  1        5    events")

	// kfake names no topics in the assignments of Kafka 4's protocol, so only the member can be seen.
	b.Join("modern", "events", kgo.ServerSideBalancer())
	contains(t, f.run("DESCRIBE GROUP modern"), "  reader  ")
	contains(t, f.run("LIST GROUPS"), "modern  Stable  1  ")
}

func TestPartialAnswersAreShownAndFail(t *testing.T) {
	b, f := shop(t)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed})
	out, reason := f.fail("DESCRIBE events")
	contains(t, out, "Messages:        5\nCleanup policy:  -\n")
	contains(t, reason, "incomplete: reading the settings")

	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Partitions: []int32{1}, Count: -1})
	for line, want := range map[string]string{
		"LIST TOPICS":           "events  2           1         -\n",
		"LIST GROUPS":           "ingest  Empty  0        -    events\n",
		"TREE":                  "partition 1: leader 0, start -, end -\n",
		"DESCRIBE events":       "0      3    3\n1          0       0         0        -      -    -\n",
		"DESCRIBE GROUP ingest": "Lag:      -\n",
	} {
		out, reason := f.fail(line)
		contains(t, out, want)
		contains(t, reason, `incomplete: topic "events", partition 1`)
	}
}

func TestProduceCreatesNoTopic(t *testing.T) {
	b, f := shop(t, kfake.AllowAutoTopicCreation())
	f.ReadWrite = true
	_, reason := f.fail("PRODUCE event v")
	contains(t, reason, `did you mean "events"?`)
	if b.TopicInfo("event") != nil {
		t.Error("the topic was created")
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestAFailedWriteEndsTheCommand(t *testing.T) {
	_, f := shop(t)
	f.Out, f.Log = closedPipe{}, closedPipe{}
	for _, line := range []string{"LIST TOPICS", "CONSUME events FOLLOW"} {
		if err := f.Run(t.Context(), line); !errors.Is(err, os.ErrClosed) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
