package adapt

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// absentFunctions reach outside, and are not among the embedded server's table functions.
var absentFunctions = []string{
	"hive", "arrowflight", "mysql", "postgresql", "mongodb", "hdfs", "sqlite", "catboostevaluate", "hascolumnintable",
}

func (a *Adapter) isOutside(function string) bool {
	function = strings.ToLower(function)
	return !secret.IsLocalFunction(function) &&
		(slices.Contains(a.target.TableFunctions, function) || slices.Contains(absentFunctions, function))
}

// forced are the query settings that the sandbox decides, wherever a statement sets them.
func (a *Adapter) forced(setting, value string) (string, bool) {
	switch setting {
	case "mutations_sync", "alter_sync", "replication_alter_partitions_sync", "lightweight_deletes_sync":
		return "2", true
	case "prefer_localhost_replica":
		return "1", true
	case "async_insert", "materialize_ttl_after_modify":
		return "0", true
	case "format_avro_schema_registry_url":
		return lex.Quote(a.target.Registry), true
	case "format_schema", "kafka_schema":
		return "''", path.IsAbs(value) || strings.Contains(value, "..")
	}
	return "''", pathSetting.MatchString(setting)
}

var (
	// pathSetting matches the format settings that name a file to read or to write.
	pathSetting = regexp.MustCompile(`^(input_format_record_errors_file_path|output_format_schema|` +
		`format_template_(row|resultset)|format_schema_source)$`)
	evaluable = regexp.MustCompile(`(?i)\b(select\b.*|file\s*)\(`)
)

// outsideClause names an engine or a dictionary source that is left in an adapted CREATE and is not local.
func (a *Adapter) outsideClause(adapted ddl.Statement, p *Prepared) string {
	tokens, streams := adapted.Tokens, 0
	for i, token := range tokens {
		next := tokens.At(i + 1)
		if next.Is("=") {
			next = tokens.At(i + 2)
		}
		switch name := next.Value(); {
		case adapted.Verb != ddl.Create:
		case token.Is("SOURCE") && next.Is("(") && adapted.Kind == ddl.Dictionary:
			source := tokens[i+1 : min(tokens.Close(i+1)+1, len(tokens))].String()
			isAdapters := slices.ContainsFunc(p.edits, func(e lex.Edit) bool { return e.Text == source })
			if !isAdapters && !tokens.At(i+2).Is("NULL") {
				return "its source is not a local one"
			}
		case !token.Is("ENGINE") || !next.IsName():
		case p.Consumer != nil && streams == 0 && slices.Contains([]string{stream.Kafka, stream.S3Queue, stream.FileLog}, name):
			streams++
		case adapted.Kind == ddl.Database && name != "Atomic", slices.Contains(a.target.Engines, name) && !isLocalEngine(name):
			return "its engine " + name + " is not a local one"
		}
	}
	return ""
}

// isLocalEngine reports whether an adapted table may have this engine. A Distributed one names the sandbox's cluster.
func isLocalEngine(name string) bool {
	isPlainMergeTree := strings.HasSuffix(name, "MergeTree") && !ddl.Engine{Name: name}.Replicated()
	return isPlainMergeTree || name == "Distributed" || slices.Contains(localEngines, name)
}

// confine replaces each call that would reach outside the server with an empty stand-in, and each
// secret in a query with filler. It names a call that can have no stand-in, if there is one.
func (a *Adapter) confine(s ddl.Statement) (edits []lex.Edit, unrun string) {
	tokens := s.Tokens
	for i, token := range tokens {
		// Some formats and settings evaluate a string as SQL.
		if inner := token.Value(); token.Kind == lex.String && !tokens.At(i-1).Is("COMMENT") && evaluable.MatchString(inner) {
			if innerEdits, innerUnrun := a.confine(ddl.Parse(inner, "")); len(innerEdits) > 0 || innerUnrun != "" {
				unrun = cmp.Or(innerUnrun, "a function inside a string")
			}
		}
		if !token.IsName() {
			continue
		}
		if value, ok := a.forced(token.Value(), tokens.At(i+2).Value()); ok && tokens.At(i+1).Is("=") && i+2 < len(tokens) {
			edits = append(edits, tokens[i+2:i+3].Replace(value))
		}
		if !tokens.At(i+1).Is("(") || !a.isOutside(token.Value()) || !isCall(tokens, i) {
			continue
		}
		call := tokens[i:min(tokens.Close(i+1)+1, len(tokens))]
		if standIn := callStandIn(call, tokens.At(i-1), s.Name().Database); standIn != "" {
			edits = append(edits, call.Replace(standIn))
		} else {
			unrun = token.Value()
		}
	}
	return append(edits, fillerForSecrets(queryOf(s))...), unrun
}

// fillerForSecrets replaces each credential with as many letters, since an encryption key must keep its length.
func fillerForSecrets(tokens lex.Tokens) []lex.Edit {
	var edits []lex.Edit
	for _, found := range secret.Find(tokens) {
		filler := strings.Repeat("x", len(found.Token.Value()))
		edits = append(edits, lex.Tokens{found.Token}.Replace(lex.Quote(filler)))
	}
	return edits
}

// isCall tells url(…) from a table, an index or an engine of that name before a bracket.
func isCall(tokens lex.Tokens, i int) bool {
	before := tokens.At(i - 1)
	isEngine := before.Is("ENGINE") || before.Is("=") && tokens.At(i-2).Is("ENGINE")
	// In a dictionary, the word after SOURCE( is judged as a source.
	isEngine = isEngine || before.Is("(") && tokens.At(i-2).Is("SOURCE")
	isName := before.Is(".", "TABLE", "INTO", "INDEX", "PROJECTION", "VIEW", "TO", "EXISTS", "DICTIONARY") || tokens.At(i-2).Is("CLUSTER")
	// A column may be called engine or table, but only the words of a CREATE or INSERT stand before the first SELECT.
	inQuery := slices.ContainsFunc(tokens[:i], func(t lex.Token) bool { return t.Is("SELECT") })
	if inQuery {
		isName = before.Is("INDEX", "PROJECTION")
	}
	return !isEngine && !isName
}

func callStandIn(call lex.Tokens, before lex.Token, database string) string {
	name, args := strings.ToLower(call[0].Value()), call.Inside(1).List()
	if slices.Contains([]string{"remote", "remotesecure", "cluster", "clusterallreplicas"}, name) && len(args) > 1 {
		// The sandbox is the whole cluster. Another server's tables are unknown.
		table := ddl.ParseName(ddl.Literal(args[1].String()), database)
		if len(args) > 2 && !strings.Contains(args[1].String(), ".") {
			table = ddl.Name{Database: ddl.Literal(args[1].String()), Object: ddl.Literal(args[2].String())}
		}
		if strings.HasPrefix(name, "cluster") && args[1].Find("(") < 0 {
			return table.SQL()
		}
		return ""
	}
	if name == "file" && !before.Is("FROM", "JOIN", "FUNCTION") && len(args) < 3 {
		return "''"
	}
	for _, arg := range args[min(1, len(args)):] {
		if last := arg.At(len(arg) - 1); last.Kind == lex.String && isStructure(lex.Code(last.Value())) {
			return "null(" + last.Text + ")"
		}
	}
	return ""
}

// isStructure reports whether text reads as a list of columns, such as "id UInt64, name String".
func isStructure(tokens lex.Tokens) bool {
	columns := tokens.List()
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column lex.Tokens) bool {
		return !column.At(0).IsName() || column.At(1).Kind != lex.Word || len(column) > 2 && !column.At(2).Is("(")
	})
}
