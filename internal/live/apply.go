package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/ddl"
	"chgate/internal/lex"
	"chgate/internal/review"
	"chgate/internal/schema"
	"chgate/internal/secret"
	"chgate/internal/step"
	"chgate/report"
)

// The rules that --allow-destructive accepts.
const (
	destructiveChange = "destructive-change"
	rebuildRequired   = "rebuild-required"
)

// DestructiveRules are the rules that consent to a destructive plan accepts.
var DestructiveRules = []string{destructiveChange, rebuildRequired}

// Rehearse plans the way from the server to the schema, and tries that plan in a sandbox.
// The result always has a model, whose plan is empty if there is nothing to do.
func (c *Comparison) Rehearse(ctx context.Context) (*review.Result, error) {
	result, err := review.Run(ctx, c.Change, c.opts.Options)
	if err != nil {
		return nil, err
	}
	if result.Model == nil {
		result.Model = &review.Model{Base: schema.New(nil), Head: schema.New(nil)}
	}
	if err := c.modelled(result.Model); err != nil {
		return nil, err
	}
	r := result.Report
	for i, f := range r.Findings {
		if f.Accept == "" {
			continue
		}
		r.Findings[i].Accept = "--allow " + f.Rule
		if slices.Contains(DestructiveRules, f.Rule) {
			r.Findings[i].Accept = "--allow-destructive"
		}
		fix, _, _ := strings.Cut(f.Fix, "\nTo accept this")
		r.Findings[i].Fix = fix + "\nTo accept this, pass: " + r.Findings[i].Accept
	}
	r.Notes = slices.Concat(r.Notes, c.notes(result.Model))
	return result, nil
}

func (c *Comparison) notes(m *review.Model) []string {
	var notes []string
	for _, d := range c.undeclared {
		if !c.opts.Prune {
			notes = append(notes, fmt.Sprintf("%s is not in the schema, and is left alone. --prune would drop it.", d.Name))
		}
	}
	for _, change := range m.Changes {
		if change.Before == nil {
			continue
		}
		for _, view := range m.Base.Next(change.Before.Name) {
			if c.carried[view.Name] {
				notes = append(notes, fmt.Sprintf("%s is not in the schema and reads %s, which changes (%s). It is part of the rehearsal.", view.Name, change.Before.Name, change.Class))
			}
		}
	}
	for _, gap := range c.Gaps {
		notes = append(notes, gap.String())
	}
	return append(notes, c.leftovers()...)
}

// Unrunnable says why a plan cannot be run or written as it stands, whatever is allowed.
func Unrunnable(m *review.Model) []string {
	var reasons []string
	for _, s := range m.Plan {
		if s.Origin == step.ByHand {
			reasons = append(reasons, "a step has to be done by hand: "+strings.TrimPrefix(s.Stmt.SQL, "-- "))
		} else if slices.ContainsFunc(s.Stmt.Tokens, isHidden) {
			reasons = append(reasons, fmt.Sprintf("the statement on %s needs a secret that the server hides", s.Object))
		}
	}
	return reasons
}

// Unaccepted names each rule that has an error which nothing accepts, with its objects.
func Unaccepted(r *report.Report) []string {
	objects := map[string][]string{}
	for _, f := range r.Findings {
		if f.Severity == report.Error && f.Allowed == "" && !slices.Contains(objects[f.Rule], f.Object) {
			objects[f.Rule] = append(objects[f.Rule], f.Object)
		}
	}
	var reasons []string
	for _, rule := range slices.Sorted(maps.Keys(objects)) {
		reasons = append(reasons, fmt.Sprintf("the rehearsal found %s in %s", rule, strings.Join(objects[rule], ", ")))
	}
	return reasons
}

// Refusals are the reasons not to run a rehearsed plan. With none, Run may.
func (c *Comparison) Refusals(result *review.Result, allowDestructive bool) []string {
	m := result.Model
	reasons := slices.Concat(Unrunnable(m), Unaccepted(result.Report))
	for _, change := range m.Changes {
		verb := map[report.Class]string{report.Drop: "drops", report.Replace: "replaces", report.Rebuild: "rebuilds"}[change.Class]
		if verb != "" && !allowDestructive {
			reasons = append(reasons, fmt.Sprintf("the plan %s %s, which needs --allow-destructive", verb, change.Name()))
		}
		if change.Class == report.Rebuild && !change.Before.Clustered() && !change.After.Clustered() && c.isReplicated(change.Before.Name) {
			reasons = append(reasons, fmt.Sprintf("%s is replicated on the server, so it has to be rebuilt by hand", change.Name()))
		}
	}
	for _, step := range m.Plan {
		// After a kill, nothing would say that such a queue is to run again.
		outside := fmt.Sprintf("the plan has to pause or change %s, which is not in the schema: declare it, or detach it yourself first", step.Object)
		if c.carried[step.Object] && !slices.Contains(reasons, outside) {
			reasons = append(reasons, outside)
		}
		o := m.Head.Get(step.Object)
		if o == nil {
			continue
		}
		for _, s := range o.Statements() {
			for _, v := range openVariables(s) {
				reason := fmt.Sprintf("%s needs the variable %s: set it in the environment", step.Object, v.Name)
				if strings.Contains(step.Stmt.SQL, v.Template) && !slices.Contains(reasons, reason) {
					reasons = append(reasons, reason)
				}
			}
		}
	}
	return reasons
}

// isReplicated goes by the server's own words, which the model may have traded for the declaration's.
func (c *Comparison) isReplicated(name ddl.Name) bool {
	return slices.ContainsFunc([]ddl.Name{name, {Database: name.Database}}, func(name ddl.Name) bool {
		d := c.catalog.objects[name]
		return d != nil && d.Engine.Replicated()
	})
}

// ErrChanged says that the rehearsed plan no longer fits the server.
var ErrChanged = errors.New("the server's schema changed during the rehearsal; run apply again")

// Run runs a plan on the server. Starting is told of each statement, without its secrets, before it runs.
func (c *Comparison) Run(ctx context.Context, m *review.Model, starting func(n int, statement string)) error {
	now, err := c.server.catalog(ctx)
	if err != nil {
		return err
	}
	for name := range maps.Keys(union(c.catalog.objects, now.objects)) {
		was, is := c.catalog.objects[name], now.objects[name]
		same := was != nil && is != nil && was.shown == is.shown && was.detached == is.detached
		reads := is != nil && m.Base.Get(is.Trigger()) != nil
		if !same && (m.Base.Get(name) != nil || m.Head.Get(name) != nil || reads) {
			return ErrChanged
		}
	}
	for i, step := range m.Plan {
		starting(i+1, summary(step.Stmt.SQL))
		if err := c.server.run(ctx, step); err != nil {
			return fmt.Errorf("%w\n%d of %d statements ran, and ingestion may be paused. Run apply again to go on from there", err, i, len(m.Plan))
		}
	}
	return nil
}

func union(a, b map[ddl.Name]*definition) map[ddl.Name]*definition {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

const summaryLength = 100

func summary(sql string) string {
	text := []rune(lex.Code(secret.Hide(sql)).String())
	if len(text) > summaryLength {
		return string(text[:summaryLength]) + "…"
	}
	return string(text)
}

// run runs one step in the session that its object's file would have: with its SET and its USE.
func (s *Server) run(ctx context.Context, step step.Step) (err error) {
	conn, session := s.conn, step.Session
	if session.Database != "" {
		options := *s.options
		options.Auth.Database = session.Database
		if conn, err = clickhouse.Open(&options); err != nil {
			return s.failure("connect", err)
		}
		defer func() { err = errors.Join(err, conn.Close()) }()
	}
	settings := clickhouse.Settings{}
	for _, setting := range session.Settings {
		settings[setting.Name] = setting.Value()
	}
	if s.options.Protocol == clickhouse.HTTP {
		// Otherwise a late error comes inside a response that began as a success.
		settings["wait_end_of_query"] = 1
	}
	if err = conn.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), step.Stmt.SQL); err == nil {
		return nil
	}
	// The server's message may quote the statement.
	message := err.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok {
		message = failed.Err.Error()
	}
	for _, found := range secret.Find(lex.Code(step.Stmt.SQL)) {
		message = strings.NewReplacer(found.Token.Text, lex.Quote(secret.Hidden), found.Value, secret.Hidden).Replace(message)
	}
	return s.failure(summary(step.Stmt.SQL), errors.New(message))
}
