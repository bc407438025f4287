package check

import (
	"cmp"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// mergeFindings makes one finding of each that several servers agree on, heaviest first.
func mergeFindings(runs []*run) []report.Finding {
	type key struct {
		rule   *rules.Rule
		object ddl.Name
		place  source.Place
		nth    int
	}
	type merged struct {
		rules.Finding
		run      *run
		servers  []report.Server
		measured []string // one for each server
	}
	var list []*merged
	byKey := map[key]*merged{}
	for _, run := range runs {
		seen := map[key]int{}
		for _, f := range run.findings {
			k := key{rule: f.Rule, object: f.Object, place: f.Place}
			seen[k]++
			k.nth = seen[k]
			m := byKey[k]
			if m == nil {
				m = &merged{Finding: f, run: run}
				byKey[k], list = m, append(list, m)
			} else if m.IsRemark() && !f.IsRemark() {
				m.Finding, m.run = f, run
			}
			if run.server.Requested != "" {
				m.servers, m.measured = append(m.servers, run.server), append(m.measured, secret.HideInText(f.Measured))
			}
		}
	}
	levels := []config.Level{config.Error, config.Warning, config.Notice}
	slices.SortStableFunc(list, func(a, b *merged) int {
		return cmp.Or(slices.Index(levels, a.Level)-slices.Index(levels, b.Level), slices.Index(rules.All, a.Rule)-slices.Index(rules.All, b.Rule),
			cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	var findings []report.Finding
	for _, m := range list {
		f := report.Finding{
			Rule: m.Rule.Name, Severity: report.Severity(m.Level), Object: m.Object.String(), File: m.File, Line: m.Line, InBase: m.InBase,
			Consequence: secret.HideInText(m.Consequence), Cause: secret.HideInText(m.Cause), Measurements: measurements(m.servers, m.measured), Remedy: secret.HideInText(m.Fix),
			Accept: m.Accept, AcceptHow: m.AcceptHow, Allowed: m.Allowed, Evidence: report.Inferred,
		}
		for _, server := range m.servers {
			f.Servers = append(f.Servers, server.Requested)
		}
		if len(f.Measurements) > 0 {
			f.Evidence = report.Measured
		}
		if m.OffersPlan {
			f.FixPlan = step.Shown(m.run.safePlan(m.Object))
		}
		findings = append(findings, f.Composed())
	}
	return findings
}

// measurements groups the servers that measured the same.
func measurements(servers []report.Server, texts []string) []report.Measurement {
	var list []report.Measurement
	for n, text := range texts {
		if text == "" {
			continue
		}
		i := slices.IndexFunc(list, func(m report.Measurement) bool { return m.Text == text })
		if i < 0 {
			i, list = len(list), append(list, report.Measurement{Text: text})
		}
		list[i].Servers = append(list[i].Servers, servers[n].String())
	}
	return list
}
