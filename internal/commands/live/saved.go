package live

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/check"
	"chgate/internal/commands/live/script"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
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
	// Secrets are the variables that stand in SQL and Settings, as ${NAME}.
	Secrets []string `json:"secrets,omitempty"`
	// Digest, if set, tells whether the variables have the values that were rehearsed. A credential may have another.
	Digest string `json:"digest,omitempty"`
	Salt   string `json:"salt,omitempty"`
}

// digestRounds makes it slow to guess a value from its digest.
const digestRounds = 200_000

// digest sums up a statement and its settings, but for their credentials and their way of quoting.
func digest(sql, settings, salt string) (string, error) {
	var values []string
	for _, token := range lex.Code(secret.HideCredentials(sql) + "\n" + secret.HideCredentials(settings)) {
		values = append(values, strconv.Quote(token.Value()))
	}
	sum, err := pbkdf2.Key(sha256.New, strings.Join(values, ""), []byte(salt), digestRounds, sha256.Size)
	return hex.EncodeToString(sum), err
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
		s := savedStatement{Object: savedObject{Database: object.Database, Name: object.Object}, Database: session.Database}
		conceal := func(text string) string {
			text, private := vault.Conceal(text, object, declaration)
			text, fromEnvironment := c.Mask.Conceal(text)
			s.Secrets = slices.Concat(s.Secrets, private, fromEnvironment)
			return text
		}
		s.SQL, s.Settings = conceal(sql), conceal(session.Settings.String())
		slices.Sort(s.Secrets)
		s.Secrets = slices.Compact(s.Secrets)
		return s
	}
	for _, s := range p.Steps {
		statement := save(s.Stmt.SQL, s.Object, s.Session)
		if len(statement.Secrets) > 0 {
			statement.Salt = rand.Text()
			if statement.Digest, err = digest(s.Stmt.SQL, s.Session.Settings.String(), statement.Salt); err != nil {
				return "", nil, err
			}
		}
		saved.Steps, variables = append(saved.Steps, statement), append(variables, statement.Secrets...)
	}
	for _, name := range slices.SortedFunc(maps.Keys(p.found), ddl.Name.Compare) {
		saved.Found = append(saved.Found, savedObject{name.Database, name.Object, p.found[name]})
	}
	for _, name := range p.changed {
		saved.Changed = append(saved.Changed, savedObject{Database: name.Database, Name: name.Object})
		hasStep := slices.ContainsFunc(p.Steps, func(s step.Step) bool { return s.Object == name })
		if o := head.Get(name); hasStep && o != nil && !o.Implicit {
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
	values := withSchemaValues(env, declared.Statements)
	result := *declared
	result.Statements = nil
	p := &Plan{Report: f.saved.Report, classes: f.saved.Classes, found: map[ddl.Name]string{}, declared: &result}
	if f.saved.Server != server.Release() {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("the plan was made for ClickHouse %s, and the server runs %s; make it again", f.saved.Server, server.Release()))
	}
	for _, s := range f.saved.Steps {
		statement := s.open(values)
		p.Obstacles = append(p.Obstacles, s.obstacles(statement, values)...)
		p.Steps = append(p.Steps, step.Planned(s.Object.name(), "", statement))
	}
	for _, s := range f.saved.Result {
		// The comparison leaves out a variable that has no value.
		statement := s.open(values)
		statement.File = "the plan"
		result.Statements = append(result.Statements, statement)
	}
	for _, o := range f.saved.Found {
		p.found[o.name()] = o.Fingerprint
	}
	for _, o := range f.saved.Changed {
		p.changed = append(p.changed, o.name())
	}
	var templates []source.Statement
	for _, s := range slices.Concat(f.saved.Steps, f.saved.Result) {
		templates = append(templates, withVariables(s.SQL, s.Secrets), withVariables(s.Settings, s.Secrets))
	}
	p.Mask = environmentMask(templates, values, nil)
	accept(p.Report, allowed)
	return p
}

// withSchemaValues is the environment, and after it the values that a schema has where Save made a variable.
func withSchemaValues(env Environment, declared []source.Statement) Environment {
	var vault script.Vault
	for _, s := range bind(declared, env) {
		vault.Conceal(s.SQL, ddl.Parse(s.SQL, s.Database).Name(), []source.Statement{s})
	}
	return func(name string) (string, bool) {
		if value, known := env(name); known {
			return value, true
		}
		return vault.Value(name)
	}
}

// open puts the variables' values into a statement. One that has no value stays open.
func (s savedStatement) open(values Environment) source.Statement {
	bound := bind([]source.Statement{withVariables(s.SQL, s.Secrets), withVariables(s.Settings, s.Secrets)}, values)
	statement := bound[0]
	statement.Database = s.Database
	for _, setting := range lex.Code(bound[1].SQL).List() {
		statement.Settings = append(statement.Settings, setting.String())
	}
	return statement
}

// obstacles say why the opened statement is not the one that was rehearsed.
func (s savedStatement) obstacles(opened source.Statement, values Environment) []string {
	var reasons []string
	for _, name := range s.Secrets {
		if _, known := values(name); !known {
			reasons = append(reasons, fmt.Sprintf("%s needs the variable %s: set it in the environment", s.Object.name(), name))
		}
	}
	if len(reasons) > 0 || s.Digest == "" {
		return reasons
	}
	if sum, err := digest(opened.SQL, strings.Join(opened.Settings, ", "), s.Salt); err != nil || sum != s.Digest {
		return []string{fmt.Sprintf("the statement on %s was rehearsed with another value of %s; set that, or make the plan again",
			s.Object.name(), strings.Join(s.Secrets, " or "))}
	}
	return nil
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
