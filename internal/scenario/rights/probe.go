package rights

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/access"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// probeDatabase holds the views through which chgate acts as a user.
const probeDatabase = "chgate_rights"

var (
	probeView  = ddl.Name{Database: probeDatabase, Object: "view"}
	probeInlet = ddl.Name{Database: probeDatabase, Object: "inlet"}
)

// administrator is the name under which chgate acts as itself.
const administrator = ""

// probe acts as the principals, at one moment.
type probe struct {
	*stage.Stage
	users   *users
	moments moments
	givens  []generate.Given
	// before is the index of the next step.
	before int
	rights *access.Rights
	schema *schema.Schema
	graph  *readers.Graph
	// definers are the principals that views run as.
	definers []string
}

// outcome is what came of one read or insert. At most one of lack and failure is set.
type outcome struct {
	lack    *Lack
	failure *refusal.Refusal
	// isUnsound marks a failure that no other rows would avoid.
	isUnsound bool
	said      refusal.Refusal
	// columns are those that could be read, and rows their values, in a fixed order.
	columns, rows []string
}

func (o outcome) works() bool { return o.lack == nil && o.failure == nil }

// with calls use while the schema's views have their definers. The steps and chgate's own queries run without them.
func (p *probe) with(ctx context.Context, use func() error) error {
	if err := p.exec(ctx, "CREATE DATABASE "+probeDatabase); err != nil {
		return err
	}
	var undo []string
	for _, view := range lists.Where(p.schema.Objects(), holdsRows) {
		alter, security := "ALTER TABLE "+view.Name.SQL()+" MODIFY SQL SECURITY ", view.RunsAs()
		if view.Security == "" || security.Mode == "INVOKER" {
			continue
		}
		// What the repository does not declare of a definer is not guessed at: it may do everything.
		user := "default"
		if security.Mode == "DEFINER" && p.moments.knows(security.Definer) {
			user, p.definers = p.users.names[actor{p.rights, security.Definer, true}], append(p.definers, security.Definer)
			undo = append(undo, alter+"DEFINER DEFINER = default")
		}
		if err := p.exec(ctx, alter+"DEFINER DEFINER = "+user); err != nil {
			return err
		}
	}
	if err := use(); err != nil {
		return err
	}
	return p.exec(ctx, append(undo, "DROP DATABASE "+probeDatabase)...)
}

// exec runs statements of chgate's own. It keeps only an error's text, so that a refusal cannot pass for a finding.
func (p *probe) exec(ctx context.Context, statements ...string) error {
	if err := p.ExecOwn(ctx, statements...); err != nil {
		return fmt.Errorf("act as a declared user: %s", err.Error())
	}
	return nil
}

func (p *probe) asDefiner(who string) string {
	return " DEFINER = " + p.users.names[actor{p.rights, who, false}] + " SQL SECURITY DEFINER AS "
}

// fewRows are enough for an insert that is only to be let in or refused.
const fewRows = 3

// insert sends rows into a table as a principal. The administrator's meet and miss the condition of every policy.
func (p *probe) insert(ctx context.Context, who string, table *schema.Object) (outcome, error) {
	rows := seeding.Into(p.schema, table, generate.Now)
	// With one number for all, the tables get the same keys, and so joins find rows.
	rows.Number, rows.Takes, rows.Givens = 0, seeds.NoExtremes, p.givens
	if who == administrator {
		rows.Conditions = p.users.conditions()
		_, err := generate.Store(ctx, p.Server.Sandbox, rows)
		return p.outcomeOf(who, readers.Answer{}, err)
	}
	var columns, sent []string
	before := p.Setup.Start.Get(table.Name)
	for _, c := range table.Columns {
		columns = append(columns, lex.Ident(c.Name)+" "+c.Type)
		// A running client leaves a new column to its default, which is then computed with the client's rights.
		isNew := before != nil && !slices.Contains(before.InputColumns(), table.FormerColumn(c.Name))
		if c.DefaultKind == "" || c.DefaultKind == "DEFAULT" && !isNew {
			sent = append(sent, lex.Ident(c.Name))
		}
	}
	err := p.ExecOwn(ctx,
		"DROP VIEW IF EXISTS "+probeView.SQL(),
		"CREATE OR REPLACE TABLE "+probeInlet.SQL()+" ("+strings.Join(columns, ", ")+") ENGINE = Null",
		"CREATE MATERIALIZED VIEW "+probeView.SQL()+" TO "+table.Name.SQL()+p.asDefiner(who)+
			"SELECT "+strings.Join(sent, ", ")+" FROM "+probeInlet.SQL())
	if err != nil {
		return p.outcomeOf(who, readers.Answer{}, err)
	}
	rows.Via, rows.Ordinary = probeInlet, fewRows
	_, err = generate.Store(ctx, p.Server.Sandbox, rows)
	return p.outcomeOf(who, readers.Answer{}, err)
}

// refresh runs a refreshable view once.
func (p *probe) refresh(ctx context.Context, view *schema.Object) (outcome, error) {
	answer, err := readers.Object(ctx, p.Deployment, view, nil)
	return p.outcomeOf(administrator, answer, err)
}

// read gives all that a principal can read of an object. If that is some of its columns, the outcome has those, and
// the lack of the others.
func (p *probe) read(ctx context.Context, who string, o *schema.Object) (outcome, error) {
	var columns []string
	for _, c := range o.Columns {
		if c.DefaultKind != "EPHEMERAL" {
			columns = append(columns, c.Name)
		}
	}
	whole, err := p.readColumns(ctx, who, o, columns)
	namesColumns := func(g access.Grant) bool { return len(g.Columns) > 0 && g.On.Covers(o.Name) }
	if err != nil || whole.lack == nil || !slices.ContainsFunc(p.rights.Grants(who), namesColumns) {
		return whole, err
	}
	var granted []string
	for _, column := range columns {
		one, err := p.readColumns(ctx, who, o, []string{column})
		if err != nil {
			return outcome{}, err
		}
		if one.lack == nil {
			granted = append(granted, column)
		}
	}
	if len(granted) == 0 {
		return whole, nil
	}
	part, err := p.readColumns(ctx, who, o, granted)
	if part.works() {
		part.lack, part.said = whole.lack, whole.said
	}
	return part, err
}

func (p *probe) readColumns(ctx context.Context, who string, o *schema.Object, columns []string) (outcome, error) {
	list := "*" // a view with parameters lists no columns
	if len(columns) > 0 {
		names := make([]string, len(columns))
		for i, column := range columns {
			names[i] = lex.Ident(column)
		}
		list = strings.Join(names, ", ")
	}
	from, _ := readers.From(o, nil)
	query := "SELECT " + list + " FROM " + from
	if who != administrator {
		err := p.ExecOwn(ctx, "DROP VIEW IF EXISTS "+probeView.SQL(), "CREATE VIEW "+probeView.SQL()+p.asDefiner(who)+query)
		if err != nil {
			return p.outcomeOf(who, readers.Answer{}, err)
		}
		query = "SELECT * FROM " + probeView.SQL()
	}
	answer, err := readers.Select(ctx, p.Deployment, query)
	result, err := p.outcomeOf(who, answer, err)
	if result.works() {
		for _, column := range answer.Rows.Columns {
			result.columns = append(result.columns, column.Name)
		}
		for _, row := range answer.Rows.Rounded().Rows {
			result.rows = append(result.rows, strings.Join(row, "\t"))
		}
		slices.Sort(result.rows)
	}
	return result, err
}

// count is the number of an object's rows that some policies let through, or -1 if they do not fit its columns.
func (p *probe) count(ctx context.Context, o *schema.Object, policies []access.Policy) (int, error) {
	from, _ := readers.From(o, nil)
	answer, err := readers.Select(ctx, p.Deployment, "SELECT 1 FROM "+from+" WHERE "+p.users.filter(policies))
	if result, err := p.outcomeOf(administrator, answer, err); err != nil || !result.works() {
		return -1, err
	}
	return len(answer.Rows.Rows), nil
}

// notEnoughPrivileges is the server's refusal for a missing grant: the user, and then the privilege and its object.
var notEnoughPrivileges = regexp.MustCompile(`(chgate_user\d+): Not enough privileges\. .*? to have (?:the )?grant ` +
	`((?:[^\x60]|\x60[^\x60]*\x60)+?)(?:\. |: |\.?$)`)

// outcomeOf tells a missing grant from another refusal, and both from a failure to ask.
func (p *probe) outcomeOf(who string, answer readers.Answer, err error) (outcome, error) {
	text := answer.Said()
	if err != nil {
		text = err.Error()
	}
	if match := notEnoughPrivileges.FindStringSubmatch(text); match != nil {
		right := strings.Replace(match[2], " for at least one column on ", " ON ", 1)
		grants := access.ParseGrants(lex.Code(right), "default")
		if len(grants) == 0 {
			// The user may well have it: such privileges are not followed.
			return outcome{failure: refusal.New(refusal.AccessDenied, text)}, nil
		}
		lack := p.lackOf(who, match[1], grants[0])
		said := refusal.New(refusal.AccessDenied, "Not enough privileges, for lack of "+right+". (ACCESS_DENIED)")
		return outcome{lack: lack, said: *said}, nil
	}
	switch refused, isRefusal := refusal.Of(err); {
	case isRefusal:
		return outcome{failure: refused}, nil
	case err != nil:
		return outcome{}, fmt.Errorf("act as a declared user: %w", err)
	case answer.Gap != "":
		return outcome{failure: refusal.New(0, answer.Gap)}, nil
	case answer.Refusal != nil:
		return outcome{failure: answer.Refusal, isUnsound: answer.Unsound, said: *answer.Refusal}, nil //nolint:nilerr // it is the outcome
	}
	return outcome{}, nil
}

// lackOf finds whom the sandbox's user stands for: the client, or else a definer.
func (p *probe) lackOf(client, user string, grant access.Grant) *Lack {
	lack := &Lack{Grant: grant}
	name := client
	if p.users.names[actor{p.rights, client, false}] != user {
		isUser := func(definer string) bool { return p.users.names[actor{p.rights, definer, true}] == user }
		if i := slices.IndexFunc(p.definers, isUser); i >= 0 {
			name, lack.IsDefiner = p.definers[i], true
		}
	}
	lack.Who, _ = p.rights.Get(name)
	lack.Who.Name = name
	return lack
}
