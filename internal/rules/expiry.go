package rules

import (
	"fmt"
	"regexp"
	"strings"

	"chgate/internal/ddl"
	"chgate/internal/diff"
	"chgate/internal/lex"
)

// expiring finds the TTLs that delete sooner. The rehearsal never lets a TTL act, so these are inferred.
func (c *Case) expiring(change diff.Change) []Finding {
	var findings []Finding
	for _, d := range change.Of(diff.TTL, diff.ColumnTTL) {
		if !ddl.DeletesSooner(d.Before, d.After) {
			continue
		}
		f, what := c.at(change.Name(), "TTL"), "rows of "+change.Name().String()
		if d.Part == diff.ColumnTTL {
			f, what = c.at(change.Name(), d.Name), "values of "+change.Name().String()+"."+d.Name
		}
		f.Consequence = fmt.Sprintf("stored %s that the new TTL has passed are deleted", what)
		f.Cause = fmt.Sprintf("The TTL changes from %s to %s.", d.Before, d.After)
		if d.Before == "" {
			f.Cause = fmt.Sprintf("The TTL %s is new.", d.After)
		}
		f.Fix = "Check that nothing older is still wanted, or copy it first."
		findings = append(findings, f)
	}
	return findings
}

// expiringMeanwhile finds a TTL that a migration sets and a later statement takes back. It has deleted rows by then.
func (c *Case) expiringMeanwhile(table ddl.Name) []Finding {
	var findings, pending []Finding
	for _, step := range c.migrationSteps(table) {
		for _, action := range c.Steps[step].Stmt.Actions() {
			if !action.HasAt(0, "MODIFY", "TTL") && !action.HasAt(0, "REMOVE", "TTL") {
				continue
			}
			findings, pending = append(findings, pending...), nil
			if ttl := action.From(2); ttl.Find("SETTINGS") < 0 && ddl.DeletesSooner(c.Base.Get(table).TTL, serverSpelling(ttl)) {
				f := c.atStep(table, step)
				f.Consequence = fmt.Sprintf("stored rows of %s that this TTL has passed are deleted", table)
				f.Cause, f.Fix = "It acts on the stored rows at once, though a later statement changes it again.", "Set only the TTL that is to stay."
				pending = append(pending, f)
			}
		}
	}
	return findings
}

var interval = regexp.MustCompile(`(?i)INTERVAL '?(\d+)'? (\w)(\w+?)S?\b`)

func serverSpelling(ttl lex.Tokens) string {
	return interval.ReplaceAllStringFunc(ttl.String(), func(text string) string {
		parts := interval.FindStringSubmatch(text)
		return fmt.Sprintf("toInterval%s%s(%s)", strings.ToUpper(parts[2]), strings.ToLower(parts[3]), parts[1])
	})
}
