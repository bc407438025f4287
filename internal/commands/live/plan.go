package live

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// Plan is a rehearsed way from one state of a server to the schema. It comes from a comparison, or from a file.
type Plan struct {
	Steps  []step.Step
	Report *report.Report
	// Obstacles say why the plan cannot run, whatever is allowed.
	Obstacles []string
	// HasUpkeep says that even with no step there is work: a lock or a rebuild that an earlier run left, or
	// hidden values to record.
	HasUpkeep bool
	// Mask keeps the values from the environment out of what is said of the steps.
	Mask *secret.Mask

	// classes has the class of each change. Unlike the report, it includes those that only follow from another.
	classes map[string]report.Class
	// found has the fingerprint of each object that the plan counts on. That of an absent one is empty.
	found map[ddl.Name]string
	// changed are the objects that the plan changes, under their old and new names. Afterwards they must be as in declared.
	changed  []ddl.Name
	declared *source.Deployment
}

// Plan makes a rehearsal's result ready to run or to save.
func (c *Comparison) Plan(result *check.Result) *Plan {
	m := result.Model
	p := &Plan{
		Steps: m.Plan, Report: result.Report, Obstacles: slices.Concat(Unrunnable(m), c.obstacles(m)), Mask: c.Mask,
		declared: c.declared, classes: map[string]report.Class{},
	}
	for _, change := range m.Changes {
		p.classes[change.Name().String()] = change.Class
		for _, o := range []*schema.Object{change.Before, change.After} {
			if o != nil && !slices.Contains(p.changed, o.Name) {
				p.changed = append(p.changed, o.Name)
			}
		}
	}
	p.found = map[ddl.Name]string{}
	now := c.catalog.fingerprints()
	for name, d := range c.catalog.objects {
		// Two users may be shown different named collections, so those count only where a step names them.
		if d.Kind != ddl.NamedCollection && (c.inBase(d) || c.carried[name]) {
			p.found[name] = now[name]
		}
	}
	for _, s := range p.Steps {
		for _, name := range s.Objects() {
			p.found[name] = now[name]
		}
	}
	leftovers := slices.Clone(c.catalog.locks)
	for _, late := range c.catalog.late {
		leftovers = append(leftovers, late.name)
	}
	for _, name := range leftovers {
		if database := (ddl.Name{Database: name.Database}); c.databases[name.Database] {
			p.HasUpkeep, p.changed = true, append(p.changed, database)
		}
	}
	for _, part := range c.hidden {
		if c.opts.Hidden == AssumeUnchanged && part.state != asRecorded {
			p.HasUpkeep, p.changed = true, append(p.changed, ddl.Name{Database: c.databaseFor(part)})
		}
	}
	return p
}

// obstacles are the parts of a plan that one node's rehearsal cannot prove, or that lack something.
func (c *Comparison) obstacles(m *check.Model) []string {
	var reasons []string
	add := func(format string, args ...any) {
		if reason := fmt.Sprintf(format, args...); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	for _, change := range m.Changes {
		if change.Class == report.Rebuild && c.isOnSeveralNodes(change) {
			add("%s is replicated or on a cluster, and apply sees one node, "+
				"so it has to be rebuilt by hand, from chgate plan", change.Name())
		}
		reasons = append(reasons, policyObstacles(c.policies, change)...)
	}
	for _, part := range c.hidden {
		if part.needsSetting && !part.isSentBy(m.Plan) {
			add("%s: the server hides %s, which may not be as declared, and no plan can rehearse its change: "+
				"set it by hand if it differs, and run apply once with --secrets-unchanged", part.object, part.field)
		}
	}
	for _, s := range m.Plan {
		// After a kill, nothing would say that such a queue is to run again.
		if c.carried[s.Object] {
			add("the plan has to pause or change %s, which is not in the schema: declare it, or detach it yourself first", s.Object)
		}
		database := c.catalog.objects[ddl.Name{Database: s.Object.Database}]
		if s.DetachesUntilRestart() && database != nil && database.Engine.Replicated() {
			add("%s is a %s database on the server, where %s cannot be paused as planned: "+
				"declare the database with that engine", database.Name, database.Engine.Name, s.Object)
		}
		if o := m.Head.Get(s.Object); o != nil {
			for _, statement := range o.Statements() {
				for _, v := range openVariables(statement) {
					if strings.Contains(s.Stmt.SQL, v.Template) {
						add("%s needs the variable %s: set it in the environment", s.Object, v.Name)
					}
				}
			}
		}
	}
	return reasons
}

// isOnSeveralNodes also asks the server's own definition, since the model may have the declared engine in its place.
func (c *Comparison) isOnSeveralNodes(change diff.Change) bool {
	d := c.catalog.objects[change.Before.Name]
	isReplicated := d != nil && d.Engine.Replicated() || c.catalog.isInReplicatedDatabase(change.Before.Name)
	return isReplicated || change.Before.Clustered() || change.After.Clustered()
}

// Consent is what the command line lets a plan do.
type Consent struct {
	// Replace covers objects that hold no rows. Destructive covers those, and drops and rebuilds too.
	Replace, Destructive bool
}

// Refusals are the reasons not to run the plan. With none, Apply may.
func (p *Plan) Refusals(consent Consent) []string {
	reasons := slices.Concat(p.Obstacles, Unaccepted(p.Report))
	for _, object := range slices.Sorted(maps.Keys(p.classes)) {
		switch class := p.classes[object]; {
		case consent.Destructive:
		case class == report.Replace && !consent.Replace:
			reasons = append(reasons, fmt.Sprintf("the plan replaces %s, "+
				"which needs --allow-replace or --allow-destructive", object))
		case class == report.Drop:
			reasons = append(reasons, fmt.Sprintf("the plan drops %s, which needs --allow-destructive", object))
		case class == report.Rebuild:
			reasons = append(reasons, fmt.Sprintf("the plan rebuilds %s, which needs --allow-destructive", object))
		}
	}
	return reasons
}

// outdated names the objects that are no longer as the plan found them, and the new objects that use any of them.
func (p *Plan) outdated(c *catalog) []string {
	var names []string
	now := c.fingerprints()
	for _, name := range slices.SortedFunc(maps.Keys(p.found), ddl.Name.Compare) {
		if now[name] != p.found[name] {
			names = append(names, name.String())
		}
	}
	wasFound := func(name ddl.Name) bool { return p.found[name] != "" }
	for _, d := range c.sorted() {
		_, known := p.found[d.Name]
		if !known && !d.isOwn() && d.canDepend() && slices.ContainsFunc(c.usedBy(d), wasFound) {
			names = append(names, d.Name.String())
		}
	}
	return names
}

// fingerprints tell each object from any other state of it, and from a twin on another server. No secret goes into them.
func (c *catalog) fingerprints() map[ddl.Name]string {
	// Each refresh gives its target another UUID.
	refreshed := map[ddl.Name]bool{}
	for _, d := range c.objects {
		refreshed[d.Target] = refreshed[d.Target] || d.Refresh != ""
	}
	all := map[ddl.Name]string{}
	for name, d := range c.objects {
		uuid := d.uuid
		if refreshed[name] {
			uuid = ""
		}
		all[name] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, uuid, d.detached, secret.HideCredentials(d.shown))))
	}
	return all
}
