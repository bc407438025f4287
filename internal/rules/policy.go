package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func (c *Case) level(rule *Rule) config.Level {
	return cmp.Or(c.Change.Policy.Rules[rule.Name], rule.Level)
}

// applyPolicy gives a finding its level, and accepts it if the change says to. Siblings are all that its rule found.
func (c *Case) applyPolicy(f *Finding, siblings []Finding) {
	if f.Level = c.level(f.Rule); f.Inherited && f.Level != config.Off {
		f.Level = config.Notice
	} else if f.Doubtful && f.Level == config.Error {
		f.Level = config.Warning
	}
	allowSites := c.allowSites(f, siblings)
	if f.Allowed = cmp.Or(c.allowLine(f, allowSites), c.allowEntry(f)); f.Allowed != "" || f.Level != config.Error {
		return
	}
	if slices.ContainsFunc(allowSites, f.isIn) && f.Rule != migrationEdited {
		f.Accept = fmt.Sprintf("-- chgate:allow %s REASON", f.Rule.Name)
		f.AcceptHow = "add above the statement"
		return
	}
	subject := "object: " + yamlText(f.Object.String())
	if f.Object == (ddl.Name{}) {
		subject = "file: " + yamlText(f.File)
	}
	f.Accept = fmt.Sprintf("allow: [{rule: %s, %s, reason: REASON}]", f.Rule.Name, subject)
	f.AcceptHow = "add to " + c.Change.ConfigFile
}

var plainScalar = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)

func yamlText(text string) string {
	if plainScalar.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}

// allowSites are the statements where an allow line counts for a finding: the one that it
// points at, and those that act on its object and have no such finding of their own.
func (c *Case) allowSites(f *Finding, siblings []Finding) []source.Statement {
	allowSites := slices.Clone(f.allowSites)
	for _, s := range c.editable(c.Change.Head.Statements) {
		if f.isIn(s) || len(s.Directives) > 0 && slices.Contains(ddl.Parse(s.SQL, s.Database).Names, f.Object) {
			allowSites = append(allowSites, s)
		}
	}
	return slices.DeleteFunc(allowSites, func(s source.Statement) bool {
		return !f.isIn(s) && slices.ContainsFunc(siblings, func(other Finding) bool { return other.isIn(s) })
	})
}

func (f Finding) isIn(s source.Statement) bool {
	return !f.InBase && s.File == f.File && s.Line <= f.Line && f.Line <= s.Line+strings.Count(s.SQL, "\n")
}

// editable leaves out the applied migrations, which cannot take a line.
func (c *Case) editable(statements []source.Statement) []source.Statement {
	return slices.DeleteFunc(slices.Clone(statements), c.Change.IsApplied)
}

func (c *Case) allowLine(f *Finding, allowSites []source.Statement) string {
	for _, s := range allowSites {
		for _, line := range s.Directives {
			if line.Kind == source.Allow && line.Argument == f.Rule.Name && (s.Migration || !c.inBase(s, line)) {
				return line.Reason
			}
		}
	}
	return ""
}

// inBase reports whether an allow line is left over from an earlier change, wherever its statement has moved.
func (c *Case) inBase(s source.Statement, line source.Directive) bool {
	name := ddl.Parse(s.SQL, s.Database).Name()
	return slices.ContainsFunc(c.Change.Base.Statements, func(old source.Statement) bool {
		return slices.ContainsFunc(old.Directives, func(d source.Directive) bool {
			oldName := ddl.Parse(old.SQL, old.Database).Name()
			return d.Kind == line.Kind && d.Argument == line.Argument && d.Reason == line.Reason && (oldName == name || c.Head.Get(oldName) == nil)
		})
	})
}

func (c *Case) allowEntry(f *Finding) string {
	for _, entry := range c.Change.Policy.Allow {
		named := func(object ddl.Name) bool {
			return entry.Object == object.String() || ddl.ParseName(entry.Object, c.Change.Head.Database) == object
		}
		matched, _ := doublestar.Match(entry.File, f.File)
		if entry.Rule == f.Rule.Name && (entry.File == "" || matched) && (entry.Object == "" || named(f.Object) || slices.ContainsFunc(f.aliases, named)) {
			return entry.Reason
		}
	}
	return ""
}
