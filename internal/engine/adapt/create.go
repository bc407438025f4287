package adapt

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// localEngines run as written, beside the MergeTree family. They reach nothing outside the server.
var localEngines = []string{
	"Log", "TinyLog", "StripeLog", "Memory", "Null", "Set", "Join", "Merge", "Buffer", "Dictionary", "GenerateRandom", "Alias", "TimeSeries",
}

// absentEngines are outside engines that a full server has and the embedded one may lack.
var absentEngines = []string{
	"Hive", "ExternalDistributed", "ArrowFlight", "MySQL", "PostgreSQL", "MongoDB", "HDFS", "SQLite", "KeeperMap", "EmbeddedRocksDB",
}

func (a *Adapter) create(p *Prepared) {
	a.made++
	r := &record{origin: p.Source, declared: *p.Object, side: a.side, derived: len(p.Object.Columns) == 0}
	p.record = r
	if like := a.records[p.Like]; like != nil && p.Object.Engine.Name == "" {
		r.inherit(like)
	}
	p.remove(p.Definer)
	p.removeClauses("DEFINER", "SQL SECURITY")
	if p.Tokens.At(0).Is("ATTACH") {
		p.replace(p.Tokens[:1], "CREATE")
	}
	switch {
	case p.Kind == ddl.Access || p.Kind == ddl.NamedCollection:
		// These hold secrets and addresses, and could lock chgate out. Their text is all that matters.
		p.SyntaxOnly, r.textOnly = true, true
	case p.Kind == ddl.Database:
		a.database(p)
	case p.Kind == ddl.Dictionary:
		a.dictionary(p)
	case p.Object.Source != "":
		a.tableFunction(p)
	case p.Object.Engine.Name != "":
		a.engine(p)
	}
	if query := p.Clause(ddl.AsQuery).Tokens; p.Object.Refresh != "" && len(query) > 0 {
		// A refresh would replace the rows that the rehearsal counts.
		if p.Object.Fill == "" {
			p.insertBefore(query[0], " EMPTY ")
		}
		p.Then = "SYSTEM STOP VIEW " + p.Name().SQL()
	}
}

// Every database is Atomic in the sandbox. One that mirrors another system is empty.
func (a *Adapter) database(p *Prepared) {
	p.record.textOnly = true
	p.setEngine("Atomic")
	p.removeClauses("SETTINGS")
	if old := a.records[p.Name()]; old != nil && old.implicit {
		p.SyntaxOnly = true
	}
}

func (a *Adapter) engine(p *Prepared) {
	r, engine := p.record, p.Object.Engine
	r.keepEngine = true
	_, isStream := stream.Lookup(engine.Name)
	switch {
	case isStream:
		a.stream(p)
	case p.Object.IsMergeTree():
		p.setEngine(plainMergeTree(engine).String())
		a.mergeTree(p)
	case engine.Name == "Distributed" && len(engine.Args) < 3, engine.Name == "Buffer" && len(engine.Args) < 9:
		// The server will say what is missing.
	case engine.Name == "Distributed":
		// The fifth argument is a storage policy.
		args := slices.Concat([]string{lex.Quote(a.target.Cluster)}, engine.Args[1:min(len(engine.Args), 4)])
		p.setEngine(ddl.Engine{Name: engine.Name, Args: args}.String())
	case engine.Name == "Buffer" && a.opts.Mode != AsDeclared:
		// With no room, a buffer passes each block on at once.
		p.setEngine("Buffer(" + engine.Args[0] + ", " + engine.Args[1] + ", 1, 0, 0, 0, 0, 0, 0)")
	case slices.Contains(localEngines, engine.Name):
		r.keepEngine = false
		a.dropSettings(p, a.isDropped)
	case slices.Contains(a.target.Engines, engine.Name) || slices.Contains(absentEngines, engine.Name):
		a.emptyTable(p, engine.Name)
	default:
		// The server has no such engine, and will say so.
		p.setEngine(lex.Ident(engine.Name))
	}
}

// plainMergeTree is the engine without replication, which one node cannot show.
func plainMergeTree(engine ddl.Engine) ddl.Engine {
	if engine.Family() == "GraphiteMergeTree" {
		// Its rules are in the server's configuration.
		return ddl.Engine{Name: "MergeTree"}
	}
	return ddl.Engine{Name: engine.Family(), Args: engine.OwnArgs()}
}

// deploymentSetting matches the table settings that name disks, exist only in ClickHouse Cloud,
// or would merge, deduplicate or hold back the rows that the rehearsal counts.
var deploymentSetting = regexp.MustCompile(`^(storage_policy|disk|table_disk|shared_merge_tree_.*|` +
	`max_bytes_to_merge_.*|min_age_to_force_merge_.*|max_number_of_merges_with_ttl_in_pool|` +
	`non_replicated_deduplication_window|(inactive_)?parts_to_(delay|throw)_insert|max_parts_in_total)$`)

func (a *Adapter) mergeTree(p *Prepared) {
	a.dropSettings(p, a.isDropped)
	if ttl := p.Clause("TTL"); len(ttl.Tokens) > 0 {
		p.record.destinations = p.defaultDestinations(ttl.Body)
	}
}

// defaultDestinations sends each TTL move to the sandbox's one disk, and returns the declared names.
func (p *Prepared) defaultDestinations(ttl lex.Tokens) []string {
	var declared []string
	for _, name := range destinations(ttl) {
		declared = append(declared, name.Text)
		p.replace(lex.Tokens{name}, "'default'")
	}
	return declared
}

func destinations(ttl lex.Tokens) lex.Tokens {
	var names lex.Tokens
	for i, token := range ttl {
		if token.Kind == lex.String && ttl.At(i-1).Is("DISK", "VOLUME", "EXISTS") {
			names = append(names, token)
		}
	}
	return names
}

// dropSettings takes the matching settings out of the statement and into the ledger.
func (a *Adapter) dropSettings(p *Prepared, match func(string) bool) {
	for _, c := range p.Clauses {
		all := ddl.ParseSettings(c.Body)
		if c.Keyword != "SETTINGS" || !wellFormed(all) {
			continue
		}
		kept := all.Without(match)
		p.record.settings = append(p.record.settings, all.Without(func(name string) bool { return !match(name) })...)
		switch len(kept) {
		case len(all):
		case 0:
			p.remove(c.Tokens)
		default:
			p.replace(c.Body, kept.String())
		}
	}
}

// wellFormed reports whether every value is one literal or call. Settings that are not, as
// after a forgotten comma, must reach the server as a syntax error and not be tidied away.
func wellFormed(settings ddl.Settings) bool {
	return !slices.ContainsFunc(settings, func(s ddl.Setting) bool {
		value := lex.Code(s.SQL)
		if value.At(0).Is("-", "+") || value.At(0).IsName() && value.At(1).Is("(") {
			value = value[1:]
		}
		return value.Close(0) != len(value)-1 || strings.ContainsAny(s.Name, " '")
	})
}

// emptyTable stands in for a table on another system.
func (a *Adapter) emptyTable(p *Prepared, system string) {
	r := p.record
	r.keepEngine, r.keepKeys, r.settings = true, true, p.Object.Settings
	if len(p.Object.Columns) == 0 && p.Like == (ddl.Name{}) && p.Object.Query == "" {
		p.SyntaxOnly, r.unrun = true, "its columns are known only to the "+system+" system that it reads"
		return
	}
	r.standIn = "an empty table stands in for " + system
	p.setEngine("Memory")
	p.removeClauses("PARTITION BY", "PRIMARY KEY", "ORDER BY", "SETTINGS")
	if !wellFormed(p.Object.Settings) {
		p.SyntaxOnly = true
	}
}

// tableFunction adapts CREATE TABLE … AS function(…).
func (a *Adapter) tableFunction(p *Prepared) {
	call := p.Clause("AS")
	if name := call.Body.At(0).Value(); a.isOutside(name) {
		a.emptyTable(p, name+"()")
		p.replace(call.Tokens, "ENGINE = Memory")
	}
}

var localHosts = []string{"", "localhost", "127.0.0.1", "::1"}

// A dictionary loads from a table of the sandbox, or from nothing.
func (a *Adapter) dictionary(p *Prepared) {
	p.record.keepSource = true
	clause := p.Clause("SOURCE").Body
	call := clause.Inside(0)
	var kept []string
	local := call.At(0).Is("CLICKHOUSE")
	args := slices.DeleteFunc(slices.Clone(call.Inside(1)), func(t lex.Token) bool { return t.Is(",") })
	for i := 0; i+1 < len(args); i += 2 {
		switch key, value := args[i], args[i+1]; {
		case key.Is("DB", "DATABASE", "TABLE", "WHERE", "QUERY"):
			edits, unrun := a.confine(ddl.Parse(value.Value(), ""))
			local = local && len(edits) == 0 && unrun == ""
			kept = append(kept, key.Text+" "+value.Text)
		case key.Is("NAME"), key.Is("HOST") && !slices.Contains(localHosts, value.Value()):
			local = false
		}
	}
	switch {
	case clause.Close(0) != len(clause)-1:
		p.SyntaxOnly = true
	case local:
		// The default host is localhost, a name that the confined engine cannot look up.
		kept = append(kept, "HOST '127.0.0.1' USER 'default' PASSWORD "+lex.Quote(a.target.Password))
		p.replace(clause, "(CLICKHOUSE("+strings.Join(kept, " ")+"))")
	case !call.At(0).Is("NULL"):
		p.record.standIn = "it is empty: its " + strings.ToUpper(call.At(0).Text) + " source is not contacted"
		p.replace(clause, "(NULL())")
	}
	// The layouts that keep their cache on disk take any path.
	if layout := p.Clause("LAYOUT").Body; strings.HasSuffix(strings.ToUpper(layout.At(1).Text), "SSD_CACHE") {
		p.replace(layout, "("+strings.TrimSuffix(strings.ToUpper(layout.At(1).Text), "SSD_CACHE")+"HASHED())")
		p.record.keepRest = true
	}
}
