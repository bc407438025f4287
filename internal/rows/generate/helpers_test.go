package generate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/sandbox"
)

var (
	started     *sandbox.Sandbox
	databases   atomic.Int32
	testSandbox = sync.OnceValues(func() (sb *sandbox.Sandbox, err error) {
		started, err = sandbox.Start(context.Background(), sandbox.Options{
			Kind:     cmp.Or(sandbox.Kind(os.Getenv("CHGATE_TEST_SANDBOX")), sandbox.Embedded),
			Version:  cmp.Or(os.Getenv("CHGATE_TEST_VERSION"), "26.3"),
			KeepRows: true,
		})
		return started, err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if started != nil {
		started.Close()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeline is a schema in a database of its own. Its stream table is a Null table named queue.
type pipeline struct {
	Queue
	t        testing.TB
	sb       *sandbox.Sandbox
	database string
}

// apply runs the statements, which come in flow order, and reads the objects back.
func apply(t testing.TB, format, statements string) *pipeline {
	t.Helper()
	sb, err := testSandbox()
	must(t, err)
	p := &pipeline{t: t, sb: sb, database: fmt.Sprintf("db%d", databases.Add(1))}
	p.Format, p.Topic = format, p.database
	must(t, sb.Conn.Exec(t.Context(), "CREATE DATABASE "+p.database))
	var objects []*schema.Object
	for sql := range strings.SplitSeq(strings.ReplaceAll(statements, "$topic", p.Topic), ";\n") {
		p.exec(sql)
		if statement := ddl.Parse(sql, p.database); statement.Verb == ddl.Create {
			o := &schema.Object{Object: *p.object(statement.Name().Object)}
			if o.Name.Object == "queue" {
				p.Table = &o.Object
			}
			if o.Query != "" {
				tree, err := query.Explain(t.Context(), sb.Conn, o.Query, nil, nil)
				must(t, err)
				o.View = schema.NewView(tree, p.database)
			}
			objects = append(objects, o)
		}
	}
	p.Schema = schema.New(objects)
	return p
}

// plain is a queue with these columns, and a table that stores them as they are.
func plain(t testing.TB, format, columns string) *pipeline {
	t.Helper()
	return apply(t, format, fmt.Sprintf(`CREATE TABLE queue (%[1]s) ENGINE = Null;
		CREATE TABLE events (%[1]s) ENGINE = MergeTree ORDER BY tuple();
		CREATE MATERIALIZED VIEW feed TO events AS SELECT * FROM queue`, columns))
}

func (p *pipeline) ctx() context.Context { return sandbox.WithDatabase(p.t.Context(), p.database) }

func (p *pipeline) object(name string) *ddl.Object {
	p.t.Helper()
	return ddl.Parse(p.ask("SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = "+lex.Quote(name)), p.database).Object
}

func (p *pipeline) exec(sql string) {
	p.t.Helper()
	ctx := p.ctx()
	if statement := ddl.Parse(sql, p.database); statement.Object != nil {
		ctx = withSettings(ctx, typeSettings(statement.Object))
	}
	if err := p.sb.Conn.Exec(ctx, sql); err != nil {
		p.t.Fatalf("%.200s: %v", sql, err)
	}
}

func (p *pipeline) ask(sql string) string {
	p.t.Helper()
	out, err := fetch(p.ctx(), p.sb, "TSVRaw", sql)
	if err != nil {
		p.t.Fatalf("%s: %v", sql, err)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// holds checks that each query gives 1.
func (p *pipeline) holds(queries ...string) {
	p.t.Helper()
	for _, sql := range queries {
		if got := p.ask("SELECT " + sql); got != "1" && got != "true" {
			p.t.Errorf("SELECT %s gives %q", sql, got)
		}
	}
}

func (p *pipeline) set(name, value string) { p.Settings = p.Settings.With(name, lex.Quote(value)) }

func (p *pipeline) build(first, small int) Batches {
	p.t.Helper()
	batches, err := Build(p.t.Context(), p.sb, p.Queue, first, small)
	must(p.t, err)
	return batches
}

// accepted builds batches, and fails if there are none.
func (p *pipeline) accepted(small int) Batches {
	p.t.Helper()
	batches := p.build(0, small)
	if batches.Refused != "" || len(batches.Full) == 0 || len(batches.Small) != small {
		p.t.Fatalf("got %d messages and %d small batches: %s", len(batches.Full), len(batches.Small), batches.Refused)
	}
	return batches
}

func (p *pipeline) truncate() {
	p.t.Helper()
	for _, o := range p.downstream() {
		if countable(&o.Object) {
			p.exec("TRUNCATE TABLE " + o.Name.SQL())
		}
	}
}

// store leaves in the sinks what the messages give, and nothing else.
func (p *pipeline) store(messages [][]byte) {
	p.t.Helper()
	p.truncate()
	must(p.t, newCodec(p.sb, p.Queue).insert(p.t.Context(), messages))
}

// consume does the same through the broker and a real Kafka table, which takes the place of the Null table.
func (p *pipeline) consume(messages [][]byte) {
	p.t.Helper()
	ctx := p.t.Context()
	client, err := kgo.NewClient(kgo.SeedBrokers(p.sb.Broker.Host))
	must(p.t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(ctx, 1, 1, nil, p.Topic)
	must(p.t, err)
	var records []*kgo.Record
	for _, m := range messages {
		records = append(records, &kgo.Record{Topic: p.Topic, Value: m})
	}
	must(p.t, client.ProduceSync(ctx, records...).FirstErr())

	p.truncate()
	table := *p.Table
	table.Columns = inputColumns(p.Table)
	table.Engine = ddl.Engine{Name: "Kafka", Args: []string{"'kafka.invalid:9092'", lex.Quote(p.Topic), lex.Quote(p.Topic), lex.Quote(p.Format)}}
	table.Settings = slices.Clone(p.Settings).With("kafka_flush_interval_ms", "50").With("kafka_poll_timeout_ms", "20").
		With("kafka_consumer_reschedule_ms", "20").With("format_avro_schema_registry_url", lex.Quote(p.sb.Registry.Server))
	p.exec("DROP TABLE " + table.Name.SQL() + " SYNC")
	p.exec(table.SQL())
	defer p.exec("DROP TABLE " + table.Name.SQL() + " SYNC")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(30 * time.Millisecond) {
		offsets, _ := admin.FetchOffsets(ctx, p.Topic)
		if committed, _ := offsets.Lookup(p.Topic, 0); committed.At == int64(len(messages)) {
			return
		}
		if fault := p.ask("SELECT arrayJoin(exceptions.text) FROM system.kafka_consumers WHERE database = " + lex.Quote(table.Name.Database) +
			" AND table = " + lex.Quote(table.Name.Object)); strings.Contains(fault, "DB::Exception") {
			p.t.Fatalf("the Kafka table refuses the messages: %.600s", fault)
		}
	}
	p.t.Fatal("the Kafka table did not commit the messages")
}
