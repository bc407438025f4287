package kafka

import (
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/model/stream"
	"chgate/internal/testkit/kafkatest"
)

var epoch = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// numbered makes the messages "0", "1" and so on, a second apart, dealt in turn to the partitions of "events".
func numbered(count, partitions int) []*kgo.Record {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{
			Topic: "events", Partition: int32(i % partitions), Value: []byte(strconv.Itoa(i)),
			Timestamp: epoch.Add(time.Duration(i) * time.Second),
		}
	}
	return records
}

func TestPositions(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(3, "events"), kfake.AllowAutoTopicCreation())
	b.Send(numbered(20, 2)...)
	b.Commit("old", "events", 7, 2)
	must(t, b.DeleteRecords("events", 1, 4))
	b.Requests()

	sources := []stream.Subscription{{Topic: "events", Group: "old"}, {Topic: "gone", Group: "old"}, {Topic: "events", Group: "new"}, {Topic: "", Group: ""}}
	got, err := cluster(t, Options{Brokers: b.ListenAddrs()}).Positions(t.Context(), sources)
	must(t, err)
	equal(t, got, []stream.Position{
		{Subscription: sources[0], Partitions: []stream.Offsets{at(0, 0, 10, 7), at(1, 4, 10, 2), at(2, 0, 0, stream.NoOffset)}},
		{Subscription: sources[1], Missing: true},
		{Subscription: sources[2], Partitions: []stream.Offsets{at(0, 0, 10, stream.NoOffset), at(1, 4, 10, stream.NoOffset), at(2, 0, 0, stream.NoOffset)}},
		{Subscription: sources[3], Missing: true},
	})
	equal(t, []int64{got[0].Partitions[0].Lag(), got[0].Partitions[1].Lag(), got[2].Partitions[0].Lag()}, []int64{3, 6, 10})

	equal(t, b.Requests(), []string{"ApiVersions", "FindCoordinator", "ListOffsets", "Metadata", "OffsetFetch"})
	if b.TopicInfo("gone") != nil || b.GroupInfo("new") != nil {
		t.Error("the look-up created a topic or a group")
	}
	kafkatest.Eventually(t, "connections are closed", func() bool { return b.Open.Load() == 0 })
}

func TestPositionsWithSettingsFromTheEnvironment(t *testing.T) {
	b, files := kafkatest.StartSecure(t, "SCRAM-SHA-512", kfake.SeedTopics(1, "events"))
	b.Send(numbered(3, 1)...)
	for name, value := range map[string]string{
		"TLS": "true", "TLS_CA": files.CA, "TLS_CERT": files.Cert, "TLS_KEY": files.Key, "BROKER_TIMEOUT": "1m",
		"SASL_MECHANISM": "SCRAM-SHA-512", "SASL_USER": kafkatest.User, "SASL_PASSWORD": kafkatest.Password,
	} {
		t.Setenv("CHGATE_"+name, value)
	}
	o, err := OptionsFromEnvironment(b.ListenAddrs())
	must(t, err)
	got, err := cluster(t, o).Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "g"}})
	must(t, err)
	equal(t, got[0].Partitions, []stream.Offsets{at(0, 0, 3, stream.NoOffset)})

	t.Setenv("CHGATE_TLS", "on")
	_, err = OptionsFromEnvironment(b.ListenAddrs())
	wantError(t, err, "CHGATE_TLS")
}

// A count that leaves out a partition, or takes a refusal for "no offsets", would mislead a finding.
func TestPositionsAreCompleteOrFail(t *testing.T) {
	for _, fault := range []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.ListOffsets}, Partitions: []int32{1}, Err: kerr.UnknownServerError},
		{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.GroupAuthorizationFailed},
		{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "events", Err: kerr.TopicAuthorizationFailed},
	} {
		b := kafkatest.Start(t, kfake.SeedTopics(2, "events"))
		fault.Count = -1
		b.Fault(fault)
		_, err := cluster(t, Options{Brokers: b.ListenAddrs()}).Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "g"}})
		wantError(t, err, fault.Err.Message)
	}
}

func TestPositionsOfAStoppedCluster(t *testing.T) {
	b := kafkatest.Start(t)
	c := cluster(t, Options{Brokers: b.ListenAddrs()})
	b.Close()
	_, err := c.Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "g"}})
	wantError(t, err, "connection refused")
}

// misadvertised is a listener that claims to be somewhere else, as a broker in a container often does.
type misadvertised struct {
	net.Listener
	claimed net.Addr
}

func (m misadvertised) Addr() net.Addr { return m.claimed }

func TestPositionsNameAnAdvertisedAddressThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	claimed, err := net.ResolveTCPAddr("tcp", kafkatest.Silent(t))
	must(t, err)
	actual, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	kafkatest.Start(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "events"),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return misadvertised{actual, claimed}, nil }))

	c := cluster(t, Options{Brokers: []string{actual.Addr().String()}, Timeout: DefaultTimeout})
	_, err = c.Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "g"}})
	wantError(t, err, "no answer within 5s (the brokers advertise "+claimed.String())
}

func TestPositionsNeedOnlyTheDescribePermission(t *testing.T) {
	describe := func(resource kmsg.ACLResourceType, name string) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationDescribe, Allow: true}
	}
	b, files := kafkatest.StartSecure(t, "PLAIN", kfake.SeedTopics(1, "events"), kfake.EnableACLs(),
		kfake.User("PLAIN", "viewer", kafkatest.Password, describe(kmsg.ACLResourceTypeTopic, "events"), describe(kmsg.ACLResourceTypeGroup, "g")))
	b.Send(numbered(3, 1)...)
	b.Commit("g", "events", 2)
	o := secureOptions(b, files, "PLAIN")
	o.User = "viewer"
	got, err := cluster(t, o).Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "g"}})
	must(t, err)
	equal(t, got[0].Partitions, []stream.Offsets{at(0, 0, 3, 2)})

	_, err = cluster(t, o).Positions(t.Context(), []stream.Subscription{{Topic: "events", Group: "other"}})
	wantError(t, err, `group "other": GROUP_AUTHORIZATION_FAILED`)
}

func at(partition int32, start, end, committed int64) stream.Offsets {
	return stream.Offsets{Partition: partition, Start: start, End: end, Committed: committed}
}
