package secret

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// This file lists what may be shown. Whatever it lacks is hidden, so a gap in it costs detail and leaks nothing.

var (
	// localEngine matches the engines of tables and databases that talk to no other system.
	localEngine = regexp.MustCompile(`(?i)^(.*MergeTree|(Tiny|Stripe|File)?Log|Memory|Null|Set|Join|Merge|Buffer|Dictionary|` +
		`Distributed|File|EmbeddedRocksDB|KeeperMap|GenerateRandom|Alias|Loop|TimeSeries|(Materialized)?View|` +
		`Atomic|Ordinary|Replicated|Shared|Lazy)$`)
	// otherLocalFunction matches the table functions that need no login, and that the sandbox still does not run.
	otherLocalFunction = regexp.MustCompile(`(?i)^(file|cluster|clusterAllReplicas|mergeTree.*|timeSeries.*|fuzz.*)$`)
	// outsideSetting matches the settings that an ALTER can give to an engine which reads another system.
	outsideSetting = regexp.MustCompile(`(?i)^(kafka|rabbitmq|nats|s3queue|after_processing|materialized_postgresql)_`)
)

// localFunctions are the table functions that read only the server's own tables, in lower case.
var localFunctions = []string{
	"numbers", "numbers_mt", "zeros", "zeros_mt", "primes", "generateseries", "generate_series", "generaterandom",
	"values", "sqlstandardvalues", "null", "view", "viewifpermitted", "viewexplain", "merge", "dictionary", "format",
	"input", "loop", "mergetreeindex", "mergetreeprojection",
}

// IsLocalFunction reports whether a table function is known to reach nothing outside the server.
func IsLocalFunction(name string) bool { return slices.Contains(localFunctions, strings.ToLower(name)) }

// isOutsideEngine reports whether the token at i names an engine that is not known to be local.
func isOutsideEngine(tokens lex.Tokens, i int) bool {
	keyword := i - 1
	if tokens.At(keyword).Is("=") {
		keyword--
	}
	isEngine := tokens[i].IsName() && tokens.At(keyword).Is("ENGINE") && tokens.Find("ENGINE") == keyword
	// A query or an ALTER may have a column that is called engine.
	inCreate := isEngine && !tokens.At(0).Is("ALTER") && tokens[:i].Find("SELECT") < 0
	return inCreate && !localEngine.MatchString(tokens[i].Value())
}

// isOutsideCall reports whether a call starts at i that is given to another system.
// enclosing is the word before the innermost bracket around it.
func isOutsideCall(tokens lex.Tokens, i int, enclosing lex.Token) bool {
	name, before := tokens[i], tokens.At(i-1)
	if name.Kind != lex.Word || !tokens.At(i+1).Is("(") || IsLocalFunction(name.Text) || otherLocalFunction.MatchString(name.Text) {
		return false
	}
	// A table may have a function's name, and a list of columns after it.
	if before.Is(".", "TABLE", "EXISTS", "INTO", "VIEW", "TO", "DICTIONARY") || enclosing.Is("SOURCE") {
		return false
	}
	_, known := secretArguments(name.Text, nil, false)
	isDisk := name.Is("disk") && before.Is("=")
	standsForTable := before.Is("JOIN") && !tokens.At(i-2).Is("ARRAY") ||
		before.Is("FROM") && !tokens.At(i-2).Is("DISTINCT") && !enclosing.Is("extract", "trim", "substring", "overlay") ||
		before.Is("FUNCTION") && tokens.At(0).Is("INSERT") ||
		before.Is("AS") && tokens.HasAt(0, "CREATE", "TABLE") && enclosing.Kind == lex.None && tokens[:i].Find("SELECT") < 0 &&
			!name.Is("SELECT", "WITH")
	isViewWithParameters := tokens.At(i + 3).Is("=")
	return known && !name.Is("header", "headers") || isDisk || standsForTable && !isViewWithParameters
}

// shape says which positional arguments of an engine or a table function are harmless.
type shape struct {
	// harmless are positions from 0, among them those of addresses.
	harmless []int
	// inBucket says that the path of an address names stored files.
	inBucket bool
	// skip counts the arguments before position 0: the cluster of s3Cluster and the like.
	skip int
}

func (s shape) isHarmless(i int) bool { return i < s.skip || slices.Contains(s.harmless, i-s.skip) }

func shapeOf(function string, ofDatabase bool) shape {
	var s shape
	name, clustered := strings.CutSuffix(strings.ToLower(function), "cluster")
	if clustered {
		s.skip = 1
	}
	switch {
	case name == "kafka": // brokers, topics, group, format, delimiter and schema
		s.harmless = []int{0, 1, 2, 3, 4, 5}
	case s3Like.MatchString(name) || name == "hdfs":
		s.harmless, s.inBucket = []int{0}, true
	case azureLike.MatchString(name): // account, container and path
		s.harmless, s.inBucket = []int{0, 1, 2}, true
	case database.MatchString(name) && ofDatabase: // host, database, user and, after the password, schema
		s.harmless = []int{0, 1, 2, 4}
	case name == "postgresql": // host, database, table, user and, after the password, schema
		s.harmless = []int{0, 1, 2, 3, 5}
	case database.MatchString(name) || name == "remote" || name == "remotesecure": // host, database, table and user
		s.harmless = []int{0, 1, 2, 3}
	case name == "jdbc" || name == "odbc" || name == "hive": // connection, database and table
		s.harmless = []int{0, 1, 2}
	case name == "redis" || name == "sqlite": // host and key, or file and table
		s.harmless = []int{0, 1}
	case name == "url":
		s.harmless = []int{0}
	}
	return s
}

var (
	compression = regexp.MustCompile(`(?i)^(none|gzip|gz|deflate|brotli|br|xz|lzma|zstd|zst|lz4|bz2|snappy)$`)
	structure   = regexp.MustCompile("^\\s*[\\w.`\"]+\\s+(U?Int\\d|Float\\d|(Fixed)?String|Date|Bool|UUID|Decimal|Enum|IPv|JSON|\\w+\\()")
)

// describesData reports whether an argument is a format, a compression, a list of columns or NOSIGN.
func describesData(value string) bool {
	literal := lex.Quote(value)
	return ddl.IsFormat(literal) || ddl.IsNoSign(literal) || compression.MatchString(value) || structure.MatchString(value)
}

// harmlessName matches a setting by its last words, as kafka_group_name is matched by group_name.
var harmlessName = regexp.MustCompile(`(?i)(^|[_.])(` + strings.Join([]string{
	// Where the other system is, and who logs in. An address is still searched for what it carries.
	`hosts?|hostname|host_port|port|addresses_expr|address|ur[il]|endpoint|server_list|servers?|broker_list|brokers|region|` +
		`connection_string|dsn|driver|datasource|user|username|uid|account_?name|client_id|priority|secure|warehouse|` +
		`(defaultendpoints)?protocol|(blob|queue|table|file)endpoint|endpointsuffix|mechanisms?|sslmode|vhost`,
	// What is read there.
	`db|database|db_index|schema|table|tables_list|collection|container|bucket|path|file|filename|location|prefix|name|` +
		`topics?|topic_list|group|group_id|subjects?|stream|queue_base|routing_key_list|settings_list|` +
		`query|where|update_field|update_lag`,
	// How it is read.
	`format|structure|delimiter|compression|compression_method|codec|type|mode|method|strategy|policy|offset_reset|debug|` +
		`after_processing|regex|component|level|timezone|disk|` +
		`ms|sec|seconds|timeout|interval|size|bytes|rows|count|limit|retries|tries|num|consumers|queues|buckets|messages`,
}, "|") + `)$|^(input_|output_)?format_`)

// namedSpans are the private parts of a setting's value.
func namedSpans(name, value string, inBucket bool) []span {
	if IsName(name) || !harmlessName.MatchString(name) {
		return whole(value)
	}
	if strings.HasSuffix(strings.ToLower(name), "query") {
		return passwordSpans(value)
	}
	return addressSpans(value, inBucket || namesFiles.MatchString(value))
}

// unknownSpans are the private parts of an argument whose meaning is not known. Of an address, the host is shown.
func unknownSpans(value string) []span {
	if address.MatchString(value) {
		return addressSpans(value, false)
	}
	return whole(value)
}

var (
	// address has groups for the scheme, the login, the path and what follows a ? or a #. The login runs
	// to the last @, since a password may hold any character.
	address = regexp.MustCompile(`(?s)^\s*([A-Za-z][\w+.:-]*)://(?:(.*)@)?[^/?#;]*/?([^?#;]*)(.*)$`)
	// namesFiles matches an address that ends as a folder or a pattern of files does.
	namesFiles = regexp.MustCompile(`^[^?]*(/$|\*|\{[^{}]*(,|\.\.)[^{}]*\})`)
	// parameter has groups for the name and the value of one item in a query string.
	parameter = regexp.MustCompile(`[?&#;](?:([^=&;]*)=)?([^&;]*)`)
	// property is the same for a connection string, whose values may be in braces.
	property = regexp.MustCompile(`(?:^|[;\s])([A-Za-z][\w.]*)\s*=(\{[^}]*\}|[^;]*)`)
)

// addressSpans are the private parts of a URL or a connection string. Other text has none.
func addressSpans(value string, inBucket bool) []span {
	spans := passwordSpans(value)
	at := address.FindStringSubmatchIndex(value)
	if at == nil {
		for _, m := range property.FindAllStringSubmatchIndex(value, -1) {
			for _, s := range namedSpans(value[m[2]:m[3]], value[m[4]:m[5]], true) {
				spans = append(spans, span{m[4] + s.start, m[4] + s.end})
			}
		}
		return spans
	}
	scheme, login, path, rest := value[at[2]:at[3]], span{at[4], at[5]}, span{at[6], at[7]}, at[8]
	isWeb := strings.HasPrefix(strings.ToLower(scheme), "http")
	if login.start >= 0 {
		user, _, hasPassword := strings.Cut(value[login.start:login.end], ":")
		switch {
		case strings.ContainsAny(user, "/?"): // the @ may belong to the path or to a parameter
			return append(spans, span{login.start + strings.IndexAny(user, "/?") + 1, len(value)})
		case hasPassword:
			spans = append(spans, span{login.start + len(user) + 1, login.end})
		case isWeb: // a token is often given as the user
			spans = append(spans, login)
		}
	}
	// A web hook's path is its key.
	if isWeb && !inBucket {
		spans = append(spans, path)
	}
	query := value[rest:]
	if inBucket && !strings.Contains(query, "=") {
		return spans // a ? stands for one character of a file's name
	}
	for _, m := range parameter.FindAllStringSubmatchIndex(query, -1) {
		if m[2] < 0 || !harmlessName.MatchString(query[m[2]:m[3]]) {
			spans = append(spans, span{rest + m[4], rest + m[5]})
		}
	}
	return spans
}

// passwordSpans are the credentials in a text that go by a known name or stand in a URL's login.
func passwordSpans(value string) []span {
	var spans []span
	for _, pattern := range embedded {
		for _, m := range pattern.FindAllStringSubmatchIndex(value, -1) {
			spans = append(spans, span{m[2], m[3]})
		}
	}
	return spans
}
