package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"chgate/internal/lists"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func (p *Pass) level(rule *Rule) config.Level {
	return cmp.Or(p.Source.Policy.Rules[rule.Name], rule.Level)
}

// AboveTheStatement is the AcceptHow of a finding that takes an allow line.
const AboveTheStatement = "add above the statement"

// applyPolicy gives a finding its level, and accepts it if the change says to. Siblings are all that its rule found.
func applyPolicy(p *Pass, f *Finding, siblings []Finding) {
	if f.Level = p.level(f.Rule); f.IsRemark() && f.Level != config.Off {
		f.Level = config.Notice
	} else if f.Doubtful && f.Level == config.Error {
		f.Level = config.Warning
	}
	allowSites := allowSitesOf(p, f, siblings)
	f.Allowed = cmp.Or(allowLine(p, f, allowSites), allowEntry(p, f))
	if f.Allowed != "" || f.Level != config.Error || f.Rule.offersNoAllowLine {
		return
	}
	if slices.ContainsFunc(allowSites, f.isIn) && !f.Rule.acceptedInConfig {
		f.Accept = f.Rule.allowLineText()
		f.AcceptHow = AboveTheStatement
		return
	}
	subject := "object: " + yamlText(f.Object.String())
	if f.Object == (ddl.Name{}) {
		subject = "file: " + yamlText(f.File)
	}
	f.Accept = f.Rule.allowEntryText(subject)
	f.AcceptHow = "add to " + p.Source.ConfigFile
}

func (r *Rule) allowLineText() string { return fmt.Sprintf("-- chgate:allow %s REASON", r.Name) }

func (r *Rule) allowEntryText(subject string) string {
	return fmt.Sprintf("allow: [{rule: %s, %s, reason: REASON}]", r.Name, subject)
}

// HowToAccept says in Markdown how to accept or hide the rule's findings. chgate explain adds it to the rule's page.
func (r *Rule) HowToAccept() string {
	switch {
	case r.Level == config.Notice:
		return "A notice fails nothing. To hide it, add to `chgate.yml`:\n\n```yaml\nrules: {" + r.Name + ": \"off\"}\n```\n"
	case r.acceptedInConfig:
		return "Add an entry with your reason to `chgate.yml`:\n\n```yaml\n" + r.allowEntryText("file: PATH") + "\n```\n"
	}
	return "Add a line with your reason above the statement:\n\n```sql\n" + r.allowLineText() + "\n```\n"
}

// allowSitesOf are the statements where an allow line counts for a finding: the one that it
// points at, and those that act on its object and have no such finding of their own.
func allowSitesOf(p *Pass, f *Finding, siblings []Finding) []source.Statement {
	sites := slices.Clone(f.allowSites)
	for _, s := range editableStatements(p, p.Source.Head.Statements) {
		hasLineOnObject := len(s.Directives) > 0 && slices.Contains(ddl.Parse(s.SQL, s.Database).Names, f.Object)
		if f.isIn(s) || hasLineOnObject {
			sites = append(sites, s)
		}
	}
	return lists.Where(sites, func(s source.Statement) bool {
		hasOwnFinding := slices.ContainsFunc(siblings, func(other Finding) bool { return other.isIn(s) })
		return f.isIn(s) || !hasOwnFinding
	})
}

// editableStatements leaves out the applied migrations, which cannot take a line.
func editableStatements(p *Pass, statements []source.Statement) []source.Statement {
	return slices.DeleteFunc(slices.Clone(statements), p.Source.IsApplied)
}

func allowLine(p *Pass, f *Finding, allowSites []source.Statement) string {
	for _, s := range allowSites {
		for _, line := range s.Directives {
			if line.Kind == source.Allow && line.Argument == f.Rule.Name && (s.Migration || !allowLineIsInBase(p, s, line)) {
				return line.Reason
			}
		}
	}
	return ""
}

// allowLineIsInBase reports whether an allow line is left over from an earlier change, wherever its statement has moved.
func allowLineIsInBase(p *Pass, s source.Statement, line source.Directive) bool {
	name := ddl.Parse(s.SQL, s.Database).Name()
	for _, old := range p.Source.Base.Statements {
		if !hasDirective(old, line) {
			continue
		}
		// An object that the head lacks may have been renamed to this one.
		if oldName := ddl.Parse(old.SQL, old.Database).Name(); oldName == name || p.Head.Get(oldName) == nil {
			return true
		}
	}
	return false
}

// hasDirective reports whether a statement has a comment line that says the same.
func hasDirective(s source.Statement, line source.Directive) bool {
	return slices.ContainsFunc(s.Directives, func(d source.Directive) bool {
		return d.Kind == line.Kind && d.Argument == line.Argument && d.Reason == line.Reason
	})
}

// allowEntry is the reason of the entry in chgate.yml that accepts a finding, or "".
func allowEntry(p *Pass, f *Finding) string {
	for _, entry := range p.Source.Policy.Allow {
		isNamed := func(object ddl.Name) bool {
			return entry.Object == object.String() || ddl.ParseName(entry.Object, p.Source.Head.Database) == object
		}
		matchesGlob, _ := doublestar.Match(entry.File, f.File)
		fitsFile := entry.File == "" || matchesGlob
		fitsObject := entry.Object == "" || isNamed(f.Object) || slices.ContainsFunc(f.aliases, isNamed)
		if entry.Rule == f.Rule.Name && fitsFile && fitsObject {
			return entry.Reason
		}
	}
	return ""
}
