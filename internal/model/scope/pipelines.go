package scope

import (
	"regexp"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// sourceKeys stand for what a table reads. Tables that could share a message or a position share a key.
func sourceKeys(t *stream.Table) []ddl.Name {
	if t.Engine.Name() != stream.Kafka {
		return []ddl.Name{{Object: "\x00" + t.Engine.Name()}}
	}
	var keys []ddl.Name
	for _, s := range t.Sources() {
		keys = append(keys, ddl.Name{Object: "\x00topic " + s.Channel})
		if strings.HasPrefix(s.Name, "^") {
			keys = append(keys, anyTopic)
		}
	}
	return keys
}

// Matches reports whether a Merge table's pattern may pick a table.
func Matches(pattern, table string) bool {
	matched, err := regexp.MatchString(pattern, table)
	return matched || err != nil
}

// Pipelines groups the objects of both sides into sets that have no bearing on each other.
type Pipelines struct {
	groups Groups[ddl.Name]
	known  map[ddl.Name]bool
}

// Pipeline is one such set. Two objects are in the same one if their Pipelines are equal.
type Pipeline struct{ root ddl.Name }

// Every is the pipeline of a step on a whole database, which bears on all the others.
var Every Pipeline

// NewPipelines connects objects by what they need, by what they read, and by the steps that name them together.
func NewPipelines(steps []step.Step, sides ...*schema.Schema) *Pipelines {
	p := &Pipelines{known: map[ddl.Name]bool{}}
	for _, side := range sides {
		for _, o := range side.Objects() {
			p.add(side, o)
		}
	}
	for _, s := range steps {
		for _, name := range s.Objects() {
			p.known[name] = true
		}
	}
	for _, s := range steps {
		objects := s.Objects()
		if len(objects) == 0 || s.Stmt.Kind == ddl.Database {
			continue
		}
		for _, name := range append(s.Mentions(), s.Object) {
			if p.known[name] && name.Object != "" {
				p.groups.Join(objects[0], name)
			}
		}
		if s.Stmt.Object != nil {
			if t := stream.Resolve(s.Stmt.Object, &source.Side{}, nil); t != nil {
				p.joinSources(t)
			}
		}
	}
	return p
}

func (p *Pipelines) add(side *schema.Schema, o *schema.Object) {
	p.known[o.Name] = true
	for _, need := range side.Needs(o) {
		if need.Kind != ddl.Database {
			p.groups.Join(o.Name, need.Name)
		}
	}
	// A view may be waiting for a table that only the other side has.
	for _, name := range []ddl.Name{o.RenamedFrom, o.Target, o.Trigger(), o.Behind()} {
		if name != (ddl.Name{}) {
			p.groups.Join(o.Name, name)
		}
	}
	if o.Stream != nil {
		p.joinSources(o.Stream)
	}
	if args := o.Engine.Args; o.Engine.Name == "Merge" && len(args) > 0 {
		for _, other := range side.Objects() {
			if other.Kind != ddl.Database && Matches(ddl.Literal(args[len(args)-1]), other.Name.Object) {
				p.groups.Join(o.Name, other.Name)
			}
		}
	}
}

func (p *Pipelines) joinSources(t *stream.Table) {
	for _, key := range sourceKeys(t) {
		p.groups.Join(t.Name, key)
	}
}

// Of is an object's pipeline.
func (p *Pipelines) Of(name ddl.Name) Pipeline { return Pipeline{p.groups.Of(name)} }

// OfStep is the pipeline of what a step acts on.
func (p *Pipelines) OfStep(s step.Step) Pipeline {
	if objects := s.Objects(); len(objects) > 0 && s.Stmt.Kind != ddl.Database {
		return p.Of(objects[0])
	}
	return Every
}
