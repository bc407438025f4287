package adapt

import (
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Twin is a scratch table that is given the settings which the real one is not. No view reads it, so it never consumes and contacts nothing.
var Twin = ddl.Name{Database: "chgate_trials", Object: "chgate_twin"}

// A Trial puts to the server a part of a statement that the adapter has kept from it.
type Trial struct {
	// Engine is the twin's, or empty for a trial without one.
	Engine string
	// Setup, if set, creates the twin. If the server refuses that, the trial says nothing.
	Setup string
	// SQL is the statement that the server judges.
	SQL string
	// Control is set where SQL ends with the unknown setting Sentinel, at which the server stops before it
	// builds the table. It is SQL without the declared settings: if it fails sooner too, they are not at fault.
	Control string
	// Inferred says that the twin has another engine than the table, one that shares its code.
	Inferred bool
	// Learn, if set, takes the verdict, which is then not one on the statement.
	Learn func(accepted bool)
}

// Mode is the mode of this run.
func (a *Adapter) Mode() Mode { return a.opts.Mode }

// Trials are what the server must also accept for a statement to be right as it was declared.
func (a *Adapter) Trials(p *Prepared) []Trial {
	if p.record == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var trials []Trial
	if hidesSyntax(p) {
		trials = append(trials, Trial{SQL: "SELECT formatQuery(" + lex.Quote(p.withoutSecrets()) + ")"})
	}
	r := p.record
	switch {
	case p.Verb == ddl.Alter:
		return append(trials, a.alterTrials(p)...)
	case p.Kind == ddl.Database:
		return append(trials, a.databaseTrials(p.Object.Engine.Name)...)
	case p.SyntaxOnly || p.Object.Engine.Name == "":
	case r.isStream():
		return append(trials, a.streamTrials(a.resolve(r), p.Object.Settings)...)
	case r.declared.Engine.Name == "Buffer" && len(r.declared.Engine.Args) > 2 && !hasCompoundArgs(r.declared.Engine):
		engine := ddl.Engine{Name: "Buffer", Args: slices.Concat([]string{"''", "''"}, r.declared.Engine.Args[2:])}
		return append(trials, Trial{Engine: engine.Name, SQL: twin(engine, nil)})
	case !r.keepKeys:
		if engine, settings := twinEngine(r), keptBack(r, p.Object.Settings); engine.Name != "" && len(settings) > 0 {
			return append(trials, Trial{Engine: engine.Name, SQL: twin(engine, settings)})
		}
	}
	return trials
}

// hidesSyntax reports whether text was replaced in which the server might have found a syntax error.
func hidesSyntax(p *Prepared) bool {
	r := p.record
	switch {
	case p.SyntaxOnly:
		return false
	case p.Verb == ddl.Alter:
		return slices.ContainsFunc(p.edits, func(e lex.Edit) bool { return len(p.Body) > 0 && e.Pos == p.Body[0].Pos })
	case p.Kind == ddl.Dictionary, r.standIn != "", r.declared.Security != "", hasCompoundArgs(r.declared.Engine):
		return true
	}
	return p.Kind == ddl.Database && len(r.declared.Settings) > 0
}

func hasCompoundArgs(engine ddl.Engine) bool {
	return slices.ContainsFunc(engine.Args, func(arg string) bool { return len(lex.Code(arg)) != 1 })
}

// absentDatabaseEngines are those that ClickHouse Cloud, an older server or a full one has, and the sandbox's may lack.
var absentDatabaseEngines = []string{
	"Shared", "Lazy", "MySQL", "MaterializedMySQL",
	"PostgreSQL", "MaterializedPostgreSQL", "SQLite", "DataLakeCatalog", "Iceberg",
}

// databaseTrials has the server refuse an engine that it does not have.
func (a *Adapter) databaseTrials(engine string) []Trial {
	if engine == "" || slices.Contains(a.target.DatabaseEngines, engine) || slices.Contains(absentDatabaseEngines, engine) {
		return nil
	}
	return []Trial{{SQL: "CREATE DATABASE " + Twin.Object + " ENGINE = " + lex.Ident(engine)}}
}

func (a *Adapter) alterTrials(p *Prepared) []Trial {
	old := a.records[p.Name()]
	var trials []Trial
	for _, action := range p.Actions() {
		if !isSettingsAction(action) {
			continue
		}
		if old.isStream() {
			trials = append(trials, a.queueAlterTrials(a.resolve(old), action)...)
			continue
		}
		engine, settings := twinEngine(old), keptBack(old, settingsOf(action))
		if engine.Name != "" && !old.keepKeys && len(settings) > 0 {
			setup := twin(engine, keptBack(old, old.settings))
			trials = append(trials, Trial{Engine: engine.Name, Setup: setup, SQL: alterTwin(action, settings)})
		}
	}
	return trials
}

// twinEngine is a table's engine, where that needs no arguments to take the table's settings.
func twinEngine(r *record) ddl.Engine {
	switch {
	case r.declared.IsMergeTree():
		return ddl.Engine{Name: "MergeTree"}
	case slices.Contains([]string{"Log", "TinyLog", "StripeLog", "Memory", "Null", "Set"}, r.declared.Engine.Name):
		return ddl.Engine{Name: r.declared.Engine.Name}
	}
	return ddl.Engine{}
}

// keptBack picks the settings that a table in the sandbox is not given. Those that name a disk get the sandbox's.
func keptBack(r *record, declared ddl.Settings) ddl.Settings {
	var settings ddl.Settings
	for _, setting := range inert(declared) {
		inCloud := strings.HasPrefix(setting.Name, "shared_merge_tree_") && strings.HasPrefix(r.declared.Engine.Name, "Shared")
		switch {
		case !deploymentSetting.MatchString(setting.Name) || inCloud:
			continue
		case setting.Name == "storage_policy" || setting.Name == "disk":
			setting.SQL = "'default'"
		case setting.Name == "table_disk":
			setting.SQL = "0"
		}
		settings = append(settings, setting)
	}
	return settings
}

// inert is the settings with no secret, address or file in their values, and without those whose value is not known.
func inert(declared ddl.Settings) ddl.Settings {
	var settings ddl.Settings
	for _, setting := range declared {
		isPlace := namesElsewhere.MatchString(setting.Name) || pathSetting.MatchString(setting.Name)
		isSecret := secret.HideValue(setting.Name, setting.Value()) != setting.Value()
		isCall := len(lex.Code(setting.SQL)) > 2 // as in disk(…)
		switch {
		case isPlace, isSecret, isCall:
			setting.SQL = "'x'"
		case stream.Placeholder.MatchString(setting.Value()):
			continue
		}
		settings = append(settings, setting)
	}
	return settings
}

func twin(engine ddl.Engine, settings ddl.Settings) string {
	o := ddl.Object{Kind: ddl.Table, Name: Twin, Columns: []ddl.Column{{Name: "x", Type: "String"}}, Engine: engine, Settings: settings}
	if o.IsMergeTree() {
		o.OrderBy = "x"
	}
	return o.SQL()
}

func alterTwin(action lex.Tokens, settings ddl.Settings) string {
	return "ALTER TABLE " + Twin.SQL() + " " + settingsText(action, settings)
}
