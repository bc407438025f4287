package live

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/commands/live/script"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

const (
	planVersion = 1
	// MaxPlanSize is the size in bytes of the largest saved plan that is read.
	MaxPlanSize = 64 << 20
)

// planFile is a saved plan. The checksum shows an edit, which no rehearsal would have seen. It is no signature.
type planFile struct {
	Version  int             `json:"version"`
	Checksum string          `json:"sha256"`
	Plan     json.RawMessage `json:"plan"`
}

type savedPlan struct {
	// Server is the release that the plan was made for.
	Server string           `json:"server"`
	Steps  []savedStatement `json:"steps"`
	// Classes say which flags the plan needs.
	Classes map[string]report.Class `json:"classes"`
	// Found has the fingerprints of the objects that the plan counts on.
	Found []savedObject `json:"found"`
	// Changed are the objects that the plan changes, and Result the definitions of those that remain.
	Changed []savedObject    `json:"changed"`
	Result  []savedStatement `json:"result"`
	Report  *report.Report   `json:"report"`
}

type savedObject struct {
	Database    string `json:"database,omitempty"`
	Name        string `json:"name,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

func (o savedObject) name() ddl.Name { return ddl.Name{Database: o.Database, Object: o.Name} }

type savedStatement struct {
	SQL    string      `json:"sql"`
	Object savedObject `json:"object"`
	// Database and Settings are the statement's session.
	Database string `json:"database,omitempty"`
	Settings string `json:"settings,omitempty"`
	// Secrets are the variables that stand in SQL, as ${NAME}.
	Secrets []string `json:"secrets,omitempty"`
}

// Save is a plan as a file. It also lists the variables that stand for the plan's secrets.
func (c *Comparison) Save(result *check.Result) (text string, variables []string, err error) {
	p, head := c.Plan(result), result.Model.Head
	saved := savedPlan{Server: c.server.Release(), Report: p.Report, Classes: p.classes, Steps: []savedStatement{}}
	var vault script.Vault
	save := func(sql string, object ddl.Name, session step.Session) savedStatement {
		var declaration []source.Statement
		if o := head.Get(object); o != nil {
			declaration = o.Statements()
		}
		s := savedStatement{Object: savedObject{Database: object.Database, Name: object.Object}, Database: session.Database, Settings: session.Settings.String()}
		s.SQL, s.Secrets = vault.Conceal(sql, object, declaration)
		return s
	}
	for _, s := range p.Steps {
		saved.Steps = append(saved.Steps, save(s.Stmt.SQL, s.Object, s.Session))
		variables = append(variables, saved.Steps[len(saved.Steps)-1].Secrets...)
	}
	for _, name := range slices.SortedFunc(maps.Keys(p.found), ddl.Name.Compare) {
		saved.Found = append(saved.Found, savedObject{name.Database, name.Object, p.found[name]})
	}
	for _, name := range p.changed {
		saved.Changed = append(saved.Changed, savedObject{Database: name.Database, Name: name.Object})
		if o := head.Get(name); o != nil && !o.Implicit && slices.ContainsFunc(p.Steps, func(s step.Step) bool { return s.Object == name }) {
			saved.Result = append(saved.Result, save(o.SQL(), name, step.SessionOf(o.Origin)))
		}
	}
	slices.Sort(variables)
	file := planFile{Version: planVersion}
	if file.Plan, err = marshal(saved); err != nil {
		return "", nil, err
	}
	file.Checksum = checksum(file.Plan)
	data, err := marshal(file)
	return string(data), slices.Compact(variables), err
}

// marshal leaves < and > as they are, for those who review the SQL.
func marshal[T planFile | savedPlan](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// checksum does not depend on indentation or line endings.
func checksum(plan json.RawMessage) string {
	var compact bytes.Buffer
	if json.Compact(&compact, plan) != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}

// SavedPlan is a plan file that has been read.
type SavedPlan struct{ saved savedPlan }

// ReadPlan reads what Save wrote. The error is a *source.InputError.
func ReadPlan(path string, data []byte) (*SavedPlan, error) {
	fault := func(format string, args ...any) error {
		return &source.InputError{Place: source.Place{File: path}, Cause: fmt.Sprintf(format, args...)}
	}
	if len(data) > MaxPlanSize {
		return nil, fault("the file is larger than %d MiB", MaxPlanSize>>20)
	}
	var file planFile
	var saved savedPlan
	switch err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file); {
	case err != nil:
		return nil, fault("this is not a plan from chgate plan --out: %v", err)
	case file.Version > planVersion:
		return nil, fault("the plan has version %d, and this chgate reads version %d", file.Version, planVersion)
	case file.Version != planVersion || file.Checksum == "":
		return nil, fault("this is not a plan from chgate plan --out")
	case file.Checksum != checksum(file.Plan) || json.Unmarshal(file.Plan, &saved) != nil || saved.Report == nil:
		return nil, fault("the plan has been edited since its rehearsal; make it again with chgate plan --out")
	}
	return &SavedPlan{saved}, nil
}

// Plan makes a saved plan ready to run. declared is the schema, if it is at hand, or nil. It supplies
// the server's configuration for the last check, and any secret that the environment does not.
func (f *SavedPlan) Plan(server *Server, declared *source.Deployment, env Environment, allowed []config.Allow) *Plan {
	if declared == nil {
		declared = &source.Deployment{Side: source.Side{Database: "default"}, Policy: config.Policy{Rules: map[string]config.Level{}}}
	}
	var vault script.Vault
	for _, s := range bind(declared.Statements, env) {
		vault.Conceal(s.SQL, ddl.Parse(s.SQL, s.Database).Name(), []source.Statement{s})
	}
	result := *declared
	result.Statements = nil
	p := &Plan{Report: f.saved.Report, classes: f.saved.Classes, found: map[ddl.Name]string{}, declared: &result}
	if f.saved.Server != server.Release() {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("the plan was made for ClickHouse %s, and the server runs %s; make it again", f.saved.Server, server.Release()))
	}
	for _, s := range f.saved.Steps {
		statement, missing := s.open(&vault, env)
		for _, name := range missing {
			p.Obstacles = append(p.Obstacles, fmt.Sprintf("%s needs the variable %s: set it in the environment", s.Object.name(), name))
		}
		p.Steps = append(p.Steps, step.Planned(s.Object.name(), "", statement))
	}
	for _, s := range f.saved.Result {
		// A server hides secrets, so the comparison needs none.
		statement, _ := s.open(&vault, env)
		statement.File = "the plan"
		result.Statements = append(result.Statements, statement)
	}
	for _, o := range f.saved.Found {
		p.found[o.name()] = o.Fingerprint
	}
	for _, o := range f.saved.Changed {
		p.changed = append(p.changed, o.name())
	}
	accept(p.Report, allowed)
	return p
}

// open puts a statement's secrets back, and lists those that it has no value for.
func (s savedStatement) open(vault *script.Vault, env Environment) (statement source.Statement, missing []string) {
	var values []string
	for _, name := range s.Secrets {
		value, known := env(name)
		if !known {
			value, known = vault.Value(name)
		}
		if !known {
			missing = append(missing, name)
			continue
		}
		quoted := lex.Quote(value)
		values = append(values, "${"+name+"}", quoted[1:len(quoted)-1])
	}
	statement = source.Statement{SQL: strings.NewReplacer(values...).Replace(s.SQL), Database: s.Database}
	for _, setting := range lex.Code(s.Settings).List() {
		statement.Settings = append(statement.Settings, setting.String())
	}
	return statement, missing
}

// accept applies the command line's --allow to findings that were judged before it was given.
func accept(r *report.Report, allowed []config.Allow) {
	for i, f := range r.Findings {
		for _, entry := range allowed {
			if entry.Rule == f.Rule && f.Allowed == "" {
				r.Findings[i].Allowed = entry.Reason
			}
		}
	}
	if r.Verdict = report.Pass; len(Unaccepted(r)) > 0 {
		r.Verdict = report.Fail
	}
}
