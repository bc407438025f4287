package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

var readerBroken = &Rule{
	Name: "reader-broken", Level: config.Error,
	Summary: "A view, dictionary or Distributed table that could be read can no longer be",
	find: func(c *Case) []Finding {
		var findings []Finding
		var roots []*reading.Reader
		for _, r := range c.Readers.Readers {
			switch {
			case c.readsBroken(r.Behind[1:]), c.stallsItsViews(r.After):
			case c.breaks(r):
				roots = append(roots, r)
			case r.Is.Unsound && r.Was.Unsound && !c.readsElsewhere(r):
				f := c.at(r.After.Name, "")
				f.Consequence, f.Measured, f.Inherited = fmt.Sprintf("%s cannot be read, in the base either", r.After.Name), refusedWith(r.Is), true
				f.Fix = "Correct it, or drop it if nothing reads it."
				findings = append(findings, f)
			case r.Is.Works():
				findings = append(findings, c.hollowed(r)...)
			}
		}
		for _, group := range groupBy(roots, c.causeOfReader) {
			findings = append(findings, c.brokenReaders(group))
		}
		return findings
	},
}

// breaks reports whether a reader fails, and the change answers for it. A new or edited one may fail on
// the rehearsal's rows and not on real ones, so it counts only if no rows would do.
func (c *Case) breaks(r *reading.Reader) bool {
	switch {
	case r.Is.Refusal == nil || c.readsElsewhere(r):
		return false
	case r.Before == nil:
		return r.Is.Unsound
	}
	return r.Is.WorseThan(r.Was) && (r.Is.Unsound || r.Before.Declaration() == r.After.Declaration())
}

// readsElsewhere reports whether a reader fails for a table that neither side declares. Another server may have it.
func (c *Case) readsElsewhere(r *reading.Reader) bool {
	const unknownDatabase = 81
	isMissing := r.Is.Refusal != nil && (r.Is.Refusal.Code == refusal.UnknownTable || r.Is.Refusal.Code == unknownDatabase)
	_, lost := c.lostBehind(r.Behind, r.Is.Said())
	return isMissing && !lost && r.After.Kind != ddl.View
}

// readsBroken reports whether any of these objects is a reader that the change breaks.
func (c *Case) readsBroken(behind []ddl.Name) bool {
	return slices.ContainsFunc(c.Readers.Readers, func(r *reading.Reader) bool { return slices.Contains(behind, r.After.Name) && c.breaks(r) })
}

func (c *Case) causeOfReader(r *reading.Reader) readCause {
	if cause, ok := c.lostBehind(r.Behind[1:], r.Is.Said()); ok {
		return cause
	}
	cause := c.changeBehind(r.Behind, r.Is.Said())
	if cause.object == (ddl.Name{}) {
		cause.object = r.After.Name
	}
	return cause
}

// brokenReaders is one finding for the readers that one cause breaks.
func (c *Case) brokenReaders(readers []*reading.Reader) Finding {
	first, cause := readers[0], c.causeOfReader(readers[0])
	f := c.atCause(cause)
	var names []ddl.Name
	for _, r := range readers {
		names, f.reach = append(names, r.After.Name), append(f.reach, c.stalledBy(r.After)...)
	}
	f.Object, f.aliases, f.reach = first.After.Name, append(f.aliases, append(names, cause.object)...), append(f.reach, names...)
	verb := "be read"
	switch {
	case len(readers) > 1:
	case first.After.Kind == ddl.Dictionary:
		verb = "load"
	case first.After.Refresh != "":
		verb = "refresh"
	}
	f.Consequence = fmt.Sprintf("%s can no longer %s", fewOf(names), verb)
	if first.Before == nil {
		f.Consequence = fmt.Sprintf("%s cannot %s", fewOf(names), verb)
	}
	parts := []string{cause.sentence}
	if len(readers) > 1 {
		parts[0] = strings.Replace(cause.sentence, "It ", "Each ", 1)
	}
	if first.After.Kind == ddl.Dictionary && first.Before != nil {
		parts = append(parts, "A loaded dictionary answers with its old rows until the server restarts.")
	}
	if also := c.failingWith(names); len(also) > 0 {
		parts = append(parts, "That also breaks "+fewOf(also)+".")
	}
	f.Cause, f.Measured = sentences(parts...), refusedWith(first.Is)
	f.Fix = fmt.Sprintf("Change %s in the same pull request, or drop what nothing reads any more.", fewOf(names))
	if slices.Contains(names, cause.object) {
		f.Fix = "Correct its definition."
	}
	return f
}

// failingWith names the readers, materialized views and listed queries that read through these broken objects.
func (c *Case) failingWith(broken []ddl.Name) []string {
	through := func(behind []ddl.Name) bool {
		return slices.ContainsFunc(behind, func(name ddl.Name) bool { return slices.Contains(broken, name) })
	}
	var names []string
	for _, r := range c.Readers.Readers {
		if through(r.Behind[1:]) && r.Is.Refusal != nil {
			names = append(names, r.After.Name.String())
		}
	}
	for _, o := range c.Head.Objects() {
		needs := slices.DeleteFunc(schema.Names(c.Head.Needs(o)), func(name ddl.Name) bool { return name == o.Target || name == o.Trigger() })
		if o.Kind == ddl.MaterializedView && o.Refresh == "" && through(needs) {
			names = append(names, "the inserts that go through "+o.Name.String())
		}
	}
	for _, u := range c.Readers.Queries {
		if through(u.Behind) && u.InHead && u.Is.Refusal != nil {
			names = append(names, queryName(u))
		}
	}
	return names
}

// stalledBy are the objects whose traffic stops because a view on their way looks up a broken reader.
func (c *Case) stalledBy(reader *schema.Object) []ddl.Name {
	var names []ddl.Name
	for _, o := range c.Head.Objects() {
		if slices.Contains(c.Head.Needs(o), c.Head.Get(reader.Name)) && o.Target != reader.Name && o.Trigger() != reader.Name {
			for _, above := range append(c.Head.Upstream(o.Name), o) {
				names = append(names, c.below(above.Name)...)
			}
		}
	}
	return names
}

// stallsItsViews reports whether views write to a table that has lost the one behind it. That is the finding of the rule on stalls.
func (c *Case) stallsItsViews(o *schema.Object) bool {
	return o != nil && o.Behind() != ddl.Name{} && c.Head.Get(o.Behind()) == nil && len(c.Head.Prev(o.Name)) > 0
}
