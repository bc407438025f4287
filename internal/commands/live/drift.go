package live

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// Drift is how a server differs from the declared schema.
type Drift struct {
	Version int            `json:"version"`
	Verdict report.Verdict `json:"verdict"`
	Server  string         `json:"server"`
	// Changes lead from the server to the schema: a create is missing on the server, and a drop is not declared.
	Changes     []report.Change `json:"changes"`
	NotCompared []Gap           `json:"not_compared"`
	Notes       []string        `json:"notes"`
	Error       string          `json:"error,omitempty"`
}

// NewDrift is a result with nothing in it yet.
func NewDrift(verdict report.Verdict) *Drift {
	return &Drift{Version: report.Version, Verdict: verdict, Changes: []report.Change{}, NotCompared: []Gap{}, Notes: []string{}}
}

// Drift lists the differences, but for objects whose database.name matches a pattern in ignore.
func (c *Comparison) Drift(ctx context.Context, ignore []string) (*Drift, error) {
	var model *check.Model
	err := check.WithServer(ctx, c.Change.Policy.ClickHouse[0], c.Change, c.opts.Options, func(server *deploy.Host) (err error) {
		c.opts.Progress("comparing")
		model, err = check.Read(ctx, server, c.Change)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(refused(model.HeadFaults), c.requireModelled(model)); err != nil {
		return nil, err
	}
	drift := NewDrift(report.Pass)
	drift.Server = c.server.Version
	drift.NotCompared = append(drift.NotCompared, c.Gaps...)
	drift.Notes = append(drift.Notes, c.leftovers()...)
	for _, change := range model.Changes {
		found := driftOf(change.Name(), change.Class, change.Details()...)
		if change.After != nil {
			found.File, found.Line = change.After.Place().File, change.After.Place().Line
		}
		if !c.carried[change.Name()] {
			drift.Changes = append(drift.Changes, found)
		}
	}
	for _, part := range c.hidden {
		isListed := func(change report.Change) bool { return change.Object == part.object.String() }
		if part.needsSetting && !slices.ContainsFunc(drift.Changes, isListed) {
			detail := report.Detail{Field: part.field, Before: secret.Hidden, After: secret.Hidden}
			drift.Changes = append(drift.Changes, driftOf(part.object, report.Metadata, detail))
		}
	}
	for _, d := range c.undeclared {
		drift.Changes = append(drift.Changes, driftOf(d.Name, report.Drop))
	}
	for _, pattern := range ignore {
		drift.Changes = slices.DeleteFunc(drift.Changes, func(change report.Change) bool {
			// The command has checked the pattern.
			matched, _ := path.Match(pattern, change.Object)
			return matched
		})
	}
	if len(drift.Changes) > 0 {
		drift.Verdict = report.Fail
	}
	check.PrivateMask(c.Change).Report(drift)
	c.Mask.Report(drift)
	return drift, nil
}

// driftOf never has nil details, so that JSON shows a list.
func driftOf(name ddl.Name, class report.Class, details ...report.Detail) report.Change {
	return report.Change{Object: name.String(), Class: class, Details: append([]report.Detail{}, details...)}
}

// leftovers names the tables that earlier plans made.
func (c *Comparison) leftovers() []string {
	var notes []string
	for _, late := range c.catalog.late {
		if c.databases[late.name.Database] {
			notes = append(notes, late.describe(c.catalog))
		}
	}
	for _, d := range c.catalog.sorted() {
		switch {
		case !d.isOwn() || !c.databases[d.Name.Database] || c.mentions(d.Name):
		case slices.ContainsFunc(c.catalog.late, func(l lateRows) bool { return l.OldUUID == d.uuid }):
			notes = append(notes, fmt.Sprintf("%s is left from a rebuild, and may hold rows that no other table has.", d.Name))
		case !plan.IsKept(&schema.Object{Object: d.Object}):
			notes = append(notes, fmt.Sprintf("%s is left from an interrupted plan, which apply finishes.", d.Name))
		default:
			notes = append(notes, fmt.Sprintf("%s holds the rows from before a rebuild. "+
				"Drop it once you have checked the result.", d.Name))
		}
	}
	return notes
}

// Text is the result for a person to read.
func (d *Drift) Text() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.ReplaceAll(report.Printable(fmt.Sprintf(format, args...)), "\n", `\n`) + "\n")
	}
	for _, change := range d.Changes {
		place := ""
		if change.File != "" {
			place = fmt.Sprintf("%s:%d: ", change.File, change.Line)
		}
		switch change.Class {
		case report.Create:
			line("%s%s is missing on the server", place, change.Object)
		case report.Drop:
			line("%s is on the server, and not in the schema", change.Object)
		default:
			line("%s%s differs (%s)", place, change.Object, change.Class)
		}
		for _, detail := range change.Details {
			line("  %s", detail.Field)
			line("    server:   %s", visible(detail.Before))
			line("    declared: %s", visible(detail.After))
		}
	}
	for _, gap := range d.NotCompared {
		line("%s", gap)
	}
	for _, note := range d.Notes {
		line("%s", note)
	}
	switch n := len(d.Changes); n {
	case 0:
		line("No drift on ClickHouse %s.", d.Server)
	case 1:
		line("1 object differs on ClickHouse %s.", d.Server)
	default:
		line("%d objects differ on ClickHouse %s.", n, d.Server)
	}
	return out.String()
}

// visible quotes a value whose spaces could not be seen otherwise.
func visible(value string) string {
	switch {
	case value == "":
		return "(none)"
	case value != strings.TrimSpace(value) || strings.ContainsAny(value, "\t\n"):
		return fmt.Sprintf("%q", value)
	}
	return value
}
