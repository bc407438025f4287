// Package deploy runs declared statements on a sandbox and reads the schema back.
// One sandbox holds one deployment at a time, and is wiped when the next one starts.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/stream"
	"chgate/internal/sql/imitate"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// Host is a sandbox that takes deployments, one at a time. It knows what its ClickHouse has and accepts.
type Host struct {
	*sandbox.Sandbox
	Target adapt.Target
	// lenient are the settings of this server that turn its strict checks off.
	lenient []string
	runs    atomic.Int32
	// held is the deployment that the server holds.
	held *Deployment
	*crew
	// Imitation is nil if the server is of the requested version.
	Imitation *imitate.Imitation

	// twin is held during a trial, and guards the verdicts of those that have run.
	twin     sync.Mutex
	verdicts map[trialKey]*refusal.Refusal
}

// lenientSettings matches those that a deployed schema may have been created with.
const lenientSettings = `^(allow_suspicious_.*|allow_deprecated_(syntax_for_merge_tree|error_prone_window_functions|snowflake_conversion_functions)|` +
	`allow_materialized_view_with_bad_select|enable_(full_text_index|time_time64_type|qbit_type|json_type|variant_type|dynamic_type)|` +
	`allow_experimental_(.*_types?|.*_index|.*_functions|codecs|statistics|refreshable_materialized_view|.*_table(_engine)?))$`

// diskLimit is far more than any rehearsal stores. It stops a statement that makes rows without end.
const diskLimit = 512 << 20

// Open asks a sandbox what it has.
func Open(ctx context.Context, sb *sandbox.Sandbox) (*Host, error) {
	s := &Host{Sandbox: sb, crew: &crew{offers: make(chan func(*Host))}, Target: adapt.Target{
		Cluster: sandbox.Cluster, Broker: sb.Broker.Server, Registry: sb.Registry.Server, Bucket: sb.S3.Server, UserFiles: sb.UserFiles,
		Alterable: &stream.Alterable{},
	}}
	s.Imitation, s.verdicts = imitate.New(sb.Conn, sb.Requested, sb.Version), map[trialKey]*refusal.Refusal{}
	s.Target.ChecksCollections = cmp.Or(imitate.Parse(sb.Requested), imitate.Parse(sb.Version)) >= imitate.Parse("26.2")
	sb.LimitDisk(diskLimit)
	if dsn, err := url.Parse(sb.DSN); err == nil && sb.Kind == sandbox.Containers {
		s.Target.Password, _ = dsn.User.Password()
	}
	err := sb.Conn.QueryRow(ctx, `SELECT
		(SELECT groupArray(name) FROM system.table_engines),
		(SELECT groupArray(name) FROM system.database_engines),
		(SELECT groupArray(lower(name)) FROM system.table_functions),
		(SELECT groupArray(name) FROM system.settings WHERE type = 'Bool' AND NOT is_obsolete AND match(name, `+lex.Quote(lenientSettings)+`)),
		(SELECT toBool(count()) FROM system.formats WHERE name = 'CapnProto'),
		toBool(arrayMap(x -> toUInt32OrZero(x), splitByChar('.', version())) >= [25, 8])`,
	).Scan(&s.Target.Engines, &s.Target.DatabaseEngines, &s.Target.TableFunctions, &s.lenient, &s.Target.HasCapnProto, &s.Target.HasDeadLetters)
	if err != nil {
		return nil, fmt.Errorf("ask the server what it has: %w", err)
	}
	// The server reads the settings in order and stops at the first that it does not know.
	err = s.Exec(ctx, "CREATE TABLE default."+adapt.Sentinel+" (x String) ENGINE = Kafka "+
		"SETTINGS kafka_consumer_reschedule_ms = 1, "+adapt.Sentinel+" = 1")
	verdict, ok := refusal.Of(err)
	if !ok {
		return nil, fmt.Errorf("ask the server for its Kafka settings: %w", err)
	}
	s.Target.CanReschedule = strings.Contains(verdict.Message, adapt.Sentinel)
	if s.Target.CanReschedule {
		return s, nil
	}
	return s, s.CreateTopics(ctx, adapt.IdleTopic)
}

// CreateTopics makes those that the broker lacks, with one partition each.
func (s *Host) CreateTopics(ctx context.Context, topics ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := kadm.NewOptClient(kgo.SeedBrokers(s.Broker.Host), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	for _, topic := range topics {
		if _, err := client.CreateTopic(ctx, 1, 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("create the topic %s on the sandbox's broker: %w", topic, err)
		}
	}
	return nil
}

// Exec runs a statement as it is. The error is a *refusal.Refusal if the server refuses it.
func (s *Host) Exec(ctx context.Context, sql string) error {
	return refusal.Classify(s.Conn.Exec(ctx, sql))
}

// Strings runs a query of one String column.
func (s *Host) Strings(ctx context.Context, query string) ([]string, error) {
	return Rows[string](ctx, s.Conn, query)
}

// Rows runs a query of one column.
func Rows[T any](ctx context.Context, conn clickhouse.Conn, query string) ([]T, error) {
	rows, err := conn.Query(ctx, query)
	if err != nil {
		return nil, refusal.Classify(err)
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, refusal.Classify(rows.Err())
}

// frames make a statement of a query, an expression, a TTL, an index or a constraint.
var frames = []string{"%s", "SELECT %s", "ALTER TABLE t MODIFY TTL %s", "ALTER TABLE t ADD INDEX i %s", "ALTER TABLE t ADD CONSTRAINT c %s"}

// Same reports whether two expressions, queries or TTLs differ only in spelling. The server
// keeps needless brackets, and its syntax tree leaves out such things as DESC, so both must agree.
func (s *Host) Same(ctx context.Context, a, b string) (bool, error) {
	if unbracketed(a) != unbracketed(b) {
		return false, nil
	}
	var trees [2][]string
	for i, text := range []string{a, b} {
		var err error
		for _, frame := range frames {
			trees[i], err = s.Strings(ctx, "EXPLAIN AST "+fmt.Sprintf(frame, text))
			if _, refused := refusal.Of(err); !refused {
				break
			}
		}
		if _, refused := refusal.Of(err); refused || err != nil {
			return false, refusal.Ignore(err)
		}
	}
	return slices.Equal(trees[0], trees[1]), nil
}

func unbracketed(sql string) string {
	return slices.DeleteFunc(lex.Code(sql), func(t lex.Token) bool { return t.Is("(", ")") }).Key()
}
