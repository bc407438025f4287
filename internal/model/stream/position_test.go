package stream

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func summary(risks []Risk) string {
	var parts []string
	for _, r := range risks {
		parts = append(parts, strings.TrimSpace([]string{Reset: "reset", AtRisk: "at risk", Abandoned: "abandoned"}[r.Outcome]+" "+r.Field))
	}
	return strings.Join(parts, "; ")
}

func kafkaTable(topics, group string) string {
	return fmt.Sprintf("Kafka('k1.invalid,k2.invalid', '%s', '%s', 'CSV')", topics, group)
}

func TestRisksOfOneTable(t *testing.T) {
	const (
		s3        = "S3Queue('https://s.invalid/b/e/*.csv', 'CSV') SETTINGS mode = 'ordered', keeper_path = '/q'"
		azure     = "AzureQueue('https://lake.invalid', 'in', 'e/*', 'CSV') SETTINGS keeper_path = '/q'"
		log       = "FileLog('/logs/a/', 'CSV')"
		rabbit    = "RabbitMQ SETTINGS rabbitmq_host_port = 'mq.invalid:5672', rabbitmq_queue_base = 'q'"
		borrowed  = rabbit + ", rabbitmq_queue_consume = 1"
		core      = "NATS SETTINGS nats_url = 'n1.invalid:4222', nats_subjects = 'a'"
		jetStream = core + ", nats_stream = 'S', nats_consumer_name = 'c'"
	)
	keeper := kafkaTable("a", "g") + " SETTINGS kafka_keeper_path = '/k'"
	dropped, held, paused := Reader{Dropped: true}, Reader{Dropped: true, HandedOver: true}, Reader{Paused: true}
	for _, c := range []struct {
		engine string
		// The head has to in the place of from.
		from, to string
		steps    Reader
		want     string
	}{
		{kafkaTable("a", "g"), "", "", dropped, ""},
		{kafkaTable("a", "g"), "'g'", "'h'", dropped, "reset kafka_group_name"},
		{kafkaTable("a", "g"), "'g'", "'g-{replica}'", dropped, "reset kafka_group_name"},
		{kafkaTable("a", "g"), "'g'", "'${GROUP}'", dropped, "at risk kafka_group_name"},
		{kafkaTable("a", "{uuid}"), "", "", dropped, "reset kafka_group_name"},
		{kafkaTable("a", "{uuid}"), "", "", paused, ""},
		{kafkaTable("a", "g"), "k1.invalid", "k3.invalid", dropped, ""},
		{kafkaTable("a", "g"), "k1.invalid,k2", "k3", dropped, "at risk kafka_broker_list"},
		{kafkaTable("a,b", "g"), "a,b", "b, c", dropped, "abandoned kafka_topic_list"},
		{kafkaTable("a", "g"), "'a'", "'^a.*'", dropped, ""},
		{kafkaTable("a", "g"), "'a'", "'${TOPIC}'", dropped, "at risk kafka_topic_list"},
		{keeper, "", "", dropped, "at risk kafka_keeper_path"},
		{keeper, "", "", held, ""},

		{s3, "", "", dropped, "reset"},
		{s3, "", "", held, ""},
		{s3, "", "", paused, ""},
		{s3, "'/q'", "'/q/'", held, ""},
		{s3, "'/q'", "'/r'", dropped, "reset keeper_path"},
		{s3, "e/*.csv", "**.csv", dropped, "reset"},
		{s3, "/e/", "/e2/", dropped, "at risk url"},
		{s3, "'/q'", "'/q', last_processed_path = 'e/9.csv'", dropped, "at risk last_processed_path"},
		{s3, "'/q'", "'/q', after_processing = 'delete'", dropped, "reset"},
		{s3 + ", s3queue_after_processing = 'delete'", "", "", dropped, ""},
		{azure, "", "", dropped, "reset"},
		{log, "", "", dropped, "reset"},
		{log, "", "", paused, ""},
		{log, "/a/", "/b/", dropped, "at risk path"},

		{rabbit, "", "", dropped, "abandoned"},
		{rabbit, "", "", held, ""},
		{rabbit, "", "", paused, ""},
		{borrowed, "", "", dropped, ""},
		{borrowed, "'q'", "'r'", dropped, "abandoned rabbitmq_queue_base"},
		{borrowed, "'q'", "'q', rabbitmq_vhost = 'eu'", dropped, "at risk rabbitmq_vhost"},
		{borrowed, "host_port = 'mq.invalid:5672'", "address = 'amqp://u:p@mq.invalid/'", dropped, ""},
		{borrowed, "host_port = 'mq.invalid:5672'", "address = 'amqp://u:p@eu.invalid/'", dropped, "at risk rabbitmq_address"},

		{core, "", "", Reader{}, ""},
		{core, "", "", dropped, "at risk"},
		{core, "", "", paused, "at risk"},
		{jetStream, "", "", dropped, ""},
		{jetStream, "'c'", "'d'", dropped, "reset nats_consumer_name"},
		{jetStream, "'S'", "'T'", dropped, "abandoned nats_stream"},
		{jetStream, "nats_url = '", "nats_server_list = 'n2.invalid,", dropped, ""},
		{jetStream, "n1", "n2", dropped, "at risk nats_url"},
	} {
		before := c.steps
		before.Table = table(t, "queue", c.engine, source.Side{})
		before.Becomes = before.Name
		after := Reader{Table: table(t, "queue", strings.Replace(c.engine, c.from, c.to, 1), source.Side{})}
		if got := summary(Risks([]Reader{before}, []Reader{after})); got != c.want {
			t.Errorf("%s with %q for %q, after %+v: got %q, want %q", c.engine, c.to, c.from, c.steps, got, c.want)
		}
	}
}

func TestRisksFollowATopicBetweenTables(t *testing.T) {
	reader := func(name, topics, group string) Reader {
		q := table(t, name, kafkaTable(topics, group), source.Side{})
		return Reader{Table: q, Becomes: q.Name, Sinks: []ddl.Name{{Object: "events"}}}
	}
	idle := func(r Reader) Reader {
		r.Idle, r.Sinks = true, nil
		return r
	}
	old, other := reader("old", "a", "g"), reader("other", "a", "h")
	for name, c := range map[string]struct {
		base, head []Reader
		want       string
	}{
		"renamed":                     {[]Reader{old}, []Reader{reader("new", "a", "g")}, ""},
		"renamed with its group":      {[]Reader{old}, []Reader{other}, "reset kafka_group_name"},
		"removed":                     {[]Reader{old}, nil, "abandoned kafka_topic_list"},
		"removed beside another":      {[]Reader{old, other}, []Reader{other}, ""},
		"joined by another":           {[]Reader{old}, []Reader{other, old}, ""},
		"split":                       {[]Reader{reader("old", "a,b", "g")}, []Reader{old, reader("new", "b", "g")}, ""},
		"left with no view":           {[]Reader{old}, []Reader{idle(old)}, ""},
		"its views go to a new one":   {[]Reader{old}, []Reader{idle(old), other}, "reset kafka_group_name"},
		"its views go to an idle one": {[]Reader{old, idle(other)}, []Reader{idle(old), other}, "reset kafka_group_name"},
	} {
		if got := summary(Risks(c.base, c.head)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
