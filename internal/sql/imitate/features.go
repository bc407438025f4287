package imitate

import (
	"regexp"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// feature is something that the server does not date, or dates wrongly.
type feature struct {
	// lackedThrough is the newest version that is known to lack it. Later ones get the benefit of the doubt.
	lackedThrough Version
	name          string
	in            matcher
	// example uses it. The tests put it to real engines, beside the table t (id UInt64, s String).
	example string
}

// matcher reports whether a statement uses a feature at its token i.
type matcher func(s ddl.Statement, i int) bool

const (
	kafkaTable = "CREATE TABLE k (x Int8) ENGINE = Kafka('b.invalid', 't', 'g', 'CSV') SETTINGS "
	queueTable = "CREATE TABLE q (x Int8) ENGINE = S3Queue('http://chgate.invalid/bucket/*', NOSIGN, 'CSV') SETTINGS mode = 'unordered', "
	mergeTree  = " ENGINE = MergeTree ORDER BY ()"
)

// features has two sources. The versions 24.8, 25.5 and 26.3 were measured on chDB's builds of them.
// Any other is from ClickHouse's documentation, or from the pull request that is named.
var features = []feature{
	{2408, "the type BFloat16", typeNamed("BFloat16"), "CREATE TABLE n (x BFloat16) ENGINE = Memory"},
	{2408, "a refreshable view with APPEND", phrase("APPEND", "TO"), "CREATE MATERIALIZED VIEW v REFRESH EVERY 1 DAY APPEND TO t EMPTY AS SELECT 1 AS id"},
	{2408, "CLONE AS", phrase("CLONE", "AS"), "CREATE TABLE n CLONE AS t"},
	{2503, "ALTER DATABASE … MODIFY COMMENT", databaseComment, "ALTER DATABASE default MODIFY COMMENT 'c'"}, // #75622
	{2503, "", setting(`kafka_(security_protocol|sasl_(mechanism|username|password))`), kafkaTable + "kafka_sasl_mechanism = 'PLAIN'"},
	{2505, "", setting(`kafka_(compression_(codec|level)|consumer_reschedule_ms|schema_registry_skip_bytes)`), kafkaTable + "kafka_compression_codec = 'lz4'"},
	{2505, "", setting(`after_processing_\w+|commit_on_select|deduplication_v2|metadata_cache_size_\w+|use_persistent_processing_nodes|` +
		`persistent_processing_node_ttl_seconds|bucketing_mode|partitioning_mode|partition_(regex|component)`), queueTable + "commit_on_select = 1"},
	{2505, "after_processing by move or tag", settingValue(`after_processing`, "move", "tag"), queueTable + "after_processing = 'tag'"},
	{2505, "", setting(`allow_statistics|deduplicate_insert|enable_(full_text_index|qbit_type|lightweight_update)|alter_column_secondary_index_mode`),
		"SELECT 1 SETTINGS enable_full_text_index = 1"},
	{2505, "", function(`lag|lead|cume_dist|argAndM(ax|in)\w*|toTimeOr(Null|Zero)|mapContainsKey`), "SELECT lag(id) OVER (ORDER BY id) FROM t"},
	{2505, "the engine CoalescingMergeTree", engine(`(Replicated)?CoalescingMergeTree`), "CREATE TABLE n (x Int8) ENGINE = CoalescingMergeTree ORDER BY x"},
	{2505, "the type Time64", typeNamed("Time64"), "CREATE TABLE n (x Time64(3)) ENGINE = Memory"},
	{2505, "the type QBit", typeNamed("QBit"), "CREATE TABLE n (x QBit(Float32, 8)) ENGINE = Memory"},
	{2505, "the text index", phrase("TYPE", "text", "("), "CREATE TABLE n (s String, INDEX i s TYPE text(tokenizer = 'splitByNonAlpha'))" + mergeTree},
	{2505, "the sparse_grams index", phrase("TYPE", "sparse_grams"), "CREATE TABLE n (s String, INDEX i s TYPE sparse_grams(3, 100, 512, 3, 0))" + mergeTree},
	{2505, "a projection that is declared as an INDEX", projectionIndex, "ALTER TABLE t ADD PROJECTION p INDEX s TYPE basic"},
	{2505, "a projection's own settings", phrase(")", "WITH", "SETTINGS"), "ALTER TABLE t ADD PROJECTION p (SELECT id ORDER BY s) WITH SETTINGS (index_granularity = 4)"},
	{2505, "UPDATE without ALTER TABLE", func(s ddl.Statement, _ int) bool { return s.Verb == ddl.Update }, "UPDATE t SET s = 'a' WHERE id = 1"},
	{2505, "REWRITE PARTS", phrase("REWRITE", "PARTS"), "ALTER TABLE t REWRITE PARTS"},
	{2505, "IS DISTINCT FROM", phrase("IS", "DISTINCT", "FROM"), "SELECT 1 IS DISTINCT FROM 2"},
	{2505, "IS NOT DISTINCT FROM outside a JOIN", nullSafeEqualsWithoutJoin, "SELECT 1 IS NOT DISTINCT FROM 2"},
	{2505, "WITH … AS MATERIALIZED", phrase("AS", "MATERIALIZED", "("), "WITH c AS MATERIALIZED (SELECT 1) SELECT * FROM c"},
	{2505, "a view's COMMENT before its query", commentBeforeQuery, "CREATE VIEW v COMMENT 'c' AS SELECT 1"},
	{2507, "the error mode dead_letter_queue", settingValue(`(\w+_)?handle_error_mode`, "dead_letter_queue"), kafkaTable + "kafka_handle_error_mode = 'dead_letter_queue'"},
	{2508, "", setting(`nats_(stream|consumer_name)`), "CREATE TABLE n (x Int8) ENGINE = NATS SETTINGS nats_stream = 's'"},
	{2603, "", setting(`kafka_(autodetect_client_rack|map_virtual_columns_on_write)`), kafkaTable + "kafka_map_virtual_columns_on_write = 1"},
	{2603, "", function(`(?i)cardinality|stddev|array_to_string|string_agg|unnest`), "SELECT cardinality([1])"},
	{2603, "CREATE OR REPLACE MATERIALIZED VIEW", phrase("OR", "REPLACE", "MATERIALIZED", "VIEW"), "CREATE OR REPLACE MATERIALIZED VIEW v ENGINE = Memory AS SELECT id FROM t"},
	{2603, "NATURAL JOIN", phrase("NATURAL", "JOIN"), "SELECT * FROM t AS a NATURAL JOIN t AS b"},
	{2603, "VALUES as a subquery", phrase("FROM", "(", "VALUES"), "SELECT * FROM (VALUES (1), (2)) AS v(x)"},
	{2603, "EXTRACT(EPOCH …)", phrase("EXTRACT", "(", "EPOCH", "FROM"), "SELECT EXTRACT(EPOCH FROM now())"},
}

// HasAll is the oldest version that is known to have every feature of the table.
const HasAll Version = 2605

// Lacks refuses a statement that uses something of the table which this version lacks. It asks no server.
func (v Version) Lacks(s ddl.Statement) *refusal.Refusal {
	for _, f := range features {
		if v == 0 || v > f.lackedThrough {
			continue
		}
		for i, token := range s.Tokens {
			if !f.in(s, i) {
				continue
			}
			if f.name != "" {
				return v.refuse("does not have " + f.name)
			}
			return v.refuseName(s.Tokens, i, token.Value())
		}
	}
	return nil
}

func phrase(words ...string) matcher {
	return func(s ddl.Statement, i int) bool { return s.Tokens.HasAt(i, words...) }
}

// named matches a token whose whole value fits a pattern, where it stands in that role.
func named(pattern string, role func(lex.Tokens, int) bool) matcher {
	whole := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return func(s ddl.Statement, i int) bool { return role(s.Tokens, i) && whole.MatchString(s.Tokens[i].Value()) }
}

func setting(pattern string) matcher  { return named(`(s3queue_)?(`+pattern+`)`, isSetting) }
func function(pattern string) matcher { return named(pattern, isCall) }

func engine(pattern string) matcher {
	return named(pattern, func(tokens lex.Tokens, i int) bool {
		return tokens.At(i-1).Is("ENGINE") || tokens.HasAt(i-2, "ENGINE", "=")
	})
}

func settingValue(pattern string, values ...string) matcher {
	isNamed := setting(pattern)
	return func(s ddl.Statement, i int) bool {
		return isNamed(s, i) && slices.Contains(values, s.Tokens.At(i+2).Value())
	}
}

// typeNamed goes by the letter case, in which columns are hardly ever named.
func typeNamed(name string) matcher {
	return func(s ddl.Statement, i int) bool { return s.Tokens[i].Text == name && s.Name().Object != name }
}

func databaseComment(s ddl.Statement, i int) bool {
	return s.Verb == ddl.Alter && s.Kind == ddl.Database && s.Tokens.HasAt(i, "MODIFY", "COMMENT")
}

func projectionIndex(s ddl.Statement, i int) bool {
	return s.Tokens[i].Is("PROJECTION") && (s.Tokens.At(i+2).Is("INDEX") || s.Tokens.At(i+1).Is("IF") && s.Tokens.At(i+5).Is("INDEX"))
}

func nullSafeEqualsWithoutJoin(s ddl.Statement, i int) bool {
	compares := s.Tokens.HasAt(i, "IS", "NOT", "DISTINCT") || s.Tokens[i].Is("<=>")
	return compares && !slices.ContainsFunc(s.Tokens[:i], func(t lex.Token) bool { return t.Is("JOIN") })
}

// A view with its own engine has always taken a comment after that engine.
func commentBeforeQuery(s ddl.Statement, i int) bool {
	isView := s.Verb == ddl.Create && (s.Kind == ddl.View || s.Kind == ddl.MaterializedView)
	return isView && s.Object.Engine.Name == "" && s.Tokens[i].Is("COMMENT") && s.Tokens.At(i+1).Kind == lex.String && s.Tokens.At(i+2).Is("AS")
}

// isSetting reports whether the token at i is a name in the list after SETTINGS, or after an ALTER's SETTING.
func isSetting(tokens lex.Tokens, i int) bool {
	for tokens.At(i).IsName() && tokens.At(i+1).Is("=") {
		if tokens.At(i-1).Is("SETTINGS", "SETTING") {
			return true
		}
		if !tokens.At(i - 1).Is(",") {
			return false
		}
		i -= len([]string{"name", "=", "value", ","})
	}
	return false
}

// isCall tells a function from a table, an index or an engine of that name before a bracket.
func isCall(tokens lex.Tokens, i int) bool {
	if !tokens[i].IsName() || !tokens.At(i+1).Is("(") {
		return false
	}
	namesAnObject := tokens.At(i-1).Is(".", "TABLE", "INTO", "VIEW", "TO", "EXISTS", "DICTIONARY", "INDEX", "PROJECTION", "TYPE", "AS", "CLUSTER")
	return !namesAnObject
}
