package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/scenario/readers"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

var readerBroken = &Rule{
	Name: "reader-broken", Level: config.Error,
	Summary: "A view, dictionary or Distributed table that could be read can no longer be",
	find: func(p *Pass) []Finding {
		findings := allOf(lostCollections, unloadableTables, deniedReads)(p)
		var roots []*readers.Reader
		for _, r := range p.Evidence.Readers.Readers {
			switch {
			case readsBroken(p, r.Behind[1:]), stallsItsViews(p, r.After):
				// The finding is on what this one reads.
			case readerBreaks(p, r):
				roots = append(roots, r)
			case r.Is.Unsound && r.Was.Unsound && !readsElsewhere(p, r):
				f := p.at(r.After.Name, "")
				f.Consequence = fmt.Sprintf("%s cannot be read, in the base either", r.After.Name)
				f.Measured = refusedWith(r.Is)
				f.Preexisting = true
				f.Fix = "Correct it, or drop it if nothing reads it."
				findings = append(findings, f)
			case r.Is.Works():
				findings = append(findings, mergeOrBufferLosesColumns(p, r)...)
			}
		}
		for _, group := range groupBy(roots, func(r *readers.Reader) readCause { return causeOfReader(p, r) }) {
			findings = append(findings, brokenReaders(p, group))
		}
		return findings
	},
}

func causeOfReader(p *Pass, r *readers.Reader) readCause {
	if cause, ok := lostNameAmong(p, r.Behind[1:], r.Is.Said()); ok {
		return cause
	}
	cause := nearestChangeAmong(p, r.Behind, r.Is.Said())
	if cause.object == (ddl.Name{}) {
		cause.object = r.After.Name
	}
	return cause
}

// brokenReaders is one finding for the readers that one cause breaks.
func brokenReaders(p *Pass, readers []*readers.Reader) Finding {
	first, cause := readers[0], causeOfReader(p, readers[0])
	f := atCause(p, cause)
	var names []ddl.Name
	for _, r := range readers {
		names, f.reach = append(names, r.After.Name), append(f.reach, stalledBy(p, r.After)...)
	}
	f.Object = first.After.Name
	f.aliases = append(f.aliases, append(names, cause.object)...)
	f.reach = append(f.reach, names...)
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
	parts := []string{cause.sentence()}
	if len(readers) > 1 {
		parts[0] = cause.sentenceOn("Each")
	}
	if first.After.Kind == ddl.Dictionary && first.Before != nil {
		parts = append(parts, "A loaded dictionary answers with its old rows until the server restarts.")
	}
	if also := failingWith(p, names); len(also) > 0 {
		parts = append(parts, "That also breaks "+fewOf(also)+".")
	}
	f.Cause = sentences(parts...)
	f.quoteServer(refusedWith(first.Is))
	f.Fix = fmt.Sprintf("Change %s in the same pull request, or drop what nothing reads any more.", fewOf(names))
	if slices.Contains(names, cause.object) {
		f.Fix = "Correct its definition."
	}
	return f
}

// failingWith names the readers, materialized views and listed queries that read through these broken objects.
func failingWith(p *Pass, broken []ddl.Name) []string {
	var names []string
	for _, r := range p.Evidence.Readers.Readers {
		if lists.Overlap(r.Behind[1:], broken) && r.Is.Refusal != nil {
			names = append(names, r.After.Name.String())
		}
	}
	for _, o := range p.Head.Objects() {
		if o.IsMaterializedView() && o.Refresh == "" && lists.Overlap(lookedUpBy(p, o), broken) {
			names = append(names, "the inserts that go through "+o.Name.String())
		}
	}
	for _, u := range p.Evidence.Readers.Queries {
		if lists.Overlap(u.Behind, broken) && u.InHead && u.Is.Refusal != nil {
			names = append(names, queryName(u))
		}
	}
	return names
}

// lookedUpBy is what an object of the head needs, beside the table that triggers it and the one that it writes to.
func lookedUpBy(p *Pass, o *schema.Object) []ddl.Name {
	return lists.Where(schema.Names(p.Head.Needs(o)), func(name ddl.Name) bool { return name != o.Target && name != o.Trigger() })
}

// stalledBy are the objects whose traffic stops because a view on their way looks up a broken reader.
func stalledBy(p *Pass, reader *schema.Object) []ddl.Name {
	var names []ddl.Name
	for _, o := range p.Head.Objects() {
		if slices.Contains(lookedUpBy(p, o), reader.Name) {
			for _, above := range append(p.Head.Upstream(o.Name), o) {
				names = append(names, p.andBelow(above.Name)...)
			}
		}
	}
	return names
}

// stallsItsViews reports whether views write to a table that has lost the one behind it. ingestion-stalled reports that.
func stallsItsViews(p *Pass, o *schema.Object) bool {
	return o != nil && o.Behind() != ddl.Name{} && p.Head.Get(o.Behind()) == nil && len(p.Head.Prev(o.Name)) > 0
}

// mergeOrBufferLosesColumns finds a Merge or Buffer table that loses a column, or all its tables. It can still be
// read, so that is only a warning.
func mergeOrBufferLosesColumns(p *Pass, r *readers.Reader) []Finding {
	// What goes through a Buffer table shows the same loss, and the rules on traffic report it.
	isIdleBuffer := r.After.Engine.Name == "Buffer" &&
		!slices.Contains(p.Evidence.Coverage.Tried[r.After.Name], report.TriedTraffic)
	if r.Before == nil || r.After.Engine.Name != "Merge" && !isIdleBuffer {
		return nil
	}
	before, after := readers.TablesBehind(p.Base, r.Before), readers.TablesBehind(p.Head, r.After)
	var lost []string
	for _, column := range r.After.Columns {
		if anyHasColumn(before, column.Name) && !anyHasColumn(after, column.Name) {
			lost = append(lost, column.Name)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	said, consequence := strings.Join(lost, " "), fmt.Sprintf("%s gives only defaults for %s", r.After.Name, fewOf(lost))
	if len(after) == 0 {
		said = before[0].Name.Object
		consequence = fmt.Sprintf("%s no longer has a table to read, and gives no rows", r.After.Name)
	}
	cause, ok := lostNameAmong(p, schema.Names(before), said)
	if !ok {
		cause = nearestChangeAmong(p, r.Behind, said)
	}
	f := atCause(p, cause)
	f.Object, f.aliases, f.Consequence = r.After.Name, append(f.aliases, cause.object), consequence
	f.Doubtful = true
	f.Cause = fmt.Sprintf("%s A %s table raises no error for that.", cause.sentence(), r.After.Engine.Name)
	f.Fix = fmt.Sprintf("Change %s in the same pull request, or drop it if nothing reads it.", r.After.Name)
	return []Finding{f}
}
