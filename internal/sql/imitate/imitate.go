package imitate

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Imitation is a server that stands in for an older version. It is safe for concurrent use.
type Imitation struct {
	Version Version
	conn    clickhouse.Conn

	functions, settings catalogue
}

// catalogue is the first version of each name that a query lists. It is read once.
type catalogue struct {
	query string
	mu    sync.Mutex
	dates map[string]Version
}

// New gives nil if the server is no newer than the requested version.
func New(conn clickhouse.Conn, requested, actual string) *Imitation {
	if v := Parse(requested); v < Parse(actual) {
		return &Imitation{Version: v, conn: conn, functions: catalogue{query: functionDates}, settings: catalogue{query: settingDates}}
	}
	return nil
}

// ReadAhead asks for the dates of functions, which nearly every schema needs. If that fails, Check asks again.
func (m *Imitation) ReadAhead(ctx context.Context) { _, _ = m.since(ctx, &m.functions, "") }

// Check returns a *refusal.Refusal if the version lacks a feature, a function or a setting that a statement uses.
func (m *Imitation) Check(ctx context.Context, s ddl.Statement) error {
	if lacking := m.Version.Lacks(s); lacking != nil {
		return lacking
	}
	for i, token := range s.Tokens {
		var since Version
		var err error
		switch {
		case isCall(s.Tokens, i):
			since, err = m.functionSince(ctx, token.Value())
		case isSetting(s.Tokens, i):
			since, err = m.since(ctx, &m.settings, token.Value())
		}
		if err != nil {
			return fmt.Errorf("ask the server what ClickHouse %s lacks: %w", m.Version, err)
		}
		if since > m.Version {
			lacking := m.Version.refuseName(s.Tokens, i, token.Value())
			lacking.Message = strings.TrimSuffix(lacking.Message, ".") + fmt.Sprintf(", which came with %s.", since)
			return lacking
		}
	}
	return nil
}

// Each query gives names with their first version. A function whose letter case is free is also listed in lower case.
const (
	functionDates = `SELECT arrayJoin(if(case_insensitive, [name, lower(name)], [name])), introduced_in FROM system.functions WHERE introduced_in != ''`
	// The list of changes has new settings and new defaults alike. A new setting changes nothing, or says that it is new.
	settingDates = `SELECT change.name, argMin(version, age) FROM system.settings_changes ARRAY JOIN changes AS change
		WHERE change.name NOT IN (SELECT name FROM system.settings WHERE is_obsolete UNION ALL SELECT name FROM system.merge_tree_settings WHERE is_obsolete)
		GROUP BY change.name
		HAVING argMin(change.previous_value = change.new_value OR match(change.reason, '(?i)\\bnew\\b'),
			arrayMap(toUInt32OrZero, splitByChar('.', version)) AS age)`
)

// misdated are the names that chDB's builds of 24.8 and 25.5 have, though the server dates them later.
var misdated = map[string]Version{
	"variantElement": 2408, "enable_job_stack_trace": 2408, "os_thread_priority": 2408,
	"base32Decode": 2505, "base32Encode": 2505, "tryBase32Decode": 2505, "getMergeTreeSetting": 2505, "getServerSetting": 2505,
	"stringBytesEntropy": 2505, "stringBytesUniq": 2505, "min_outstreams_per_resize_after_split": 2505,
}

var combinators = regexp.MustCompile(`(If|Array|Map|(Simple)?State|Merge|ForEach|Distinct|OrDefault|OrNull|Resample|ArgMin|ArgMax)$`)

func (m *Imitation) functionSince(ctx context.Context, name string) (Version, error) {
	since, err := m.since(ctx, &m.functions, name)
	if since == 0 && err == nil {
		since, err = m.since(ctx, &m.functions, strings.ToLower(name))
	}
	if plain := combinators.ReplaceAllString(name, ""); since == 0 && err == nil && plain != name {
		return m.functionSince(ctx, plain)
	}
	return since, err
}

// since is the first version with a name, or 0 if the server does not say.
func (m *Imitation) since(ctx context.Context, c *catalogue, name string) (Version, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dates == nil {
		dates, err := m.read(ctx, c.query)
		if err != nil {
			return 0, err
		}
		c.dates = dates
	}
	return c.dates[name], nil
}

func (m *Imitation) read(ctx context.Context, query string) (map[string]Version, error) {
	dates := map[string]Version{}
	rows, err := m.conn.Query(ctx, query)
	if verdict, refused := refusal.Of(err); refused && verdict.Code == codeUnknownIdentifier {
		return dates, nil // an engine from before functions had dates
	}
	if err != nil {
		// The server's exception is about chgate's query, and must not pass for a verdict on the user's statement.
		return nil, fmt.Errorf("%s", err.Error())
	}
	defer rows.Close()
	for rows.Next() {
		var name, version string
		if err := rows.Scan(&name, &version); err != nil {
			return nil, err
		}
		dates[name] = Parse(version)
		if measured, known := misdated[name]; known {
			dates[name] = min(dates[name], measured)
		}
	}
	return dates, rows.Err()
}

const (
	codeUnknownIdentifier = 47
	codeNotImplemented    = 48
)

// Refused reports whether a refusal is one of this package's.
func Refused(r *refusal.Refusal) bool { return r.Inferred && r.Code == codeNotImplemented }

func (v Version) refuse(predicate string) *refusal.Refusal {
	message := fmt.Sprintf("ClickHouse %s %s.", v, predicate)
	return &refusal.Refusal{Code: codeNotImplemented, Message: message, Raw: message, Inferred: true}
}

// refuseName refuses the function or the setting at i. The quotes lead the finding to its line.
func (v Version) refuseName(tokens lex.Tokens, i int, name string) *refusal.Refusal {
	if tokens.At(i + 1).Is("(") {
		return v.refuse("does not have the function '" + name + "'")
	}
	return v.refuse("does not have the setting '" + name + "'")
}
