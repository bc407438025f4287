package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
)

// cachedSchemas finds the stream tables that start on an edited .proto file while the server has the old one in its cache.
// The sandbox cannot keep that cache, since it also encodes the head's messages. A restart empties it, so this only warns.
func cachedSchemas(p *Pass) []Finding {
	var findings []Finding
	for _, queue := range p.Head.Streams() {
		table := p.finalTable(queue.Name)
		if table == nil || !p.Base.CachesOtherSchema(queue) {
			continue
		}
		starts := timeline.Never
		for _, e := range table.With(step.Creates, step.Attaches) {
			starts = e.Step
		}
		dropsCache := func(s step.Step) bool { return s.Is(step.DropSchemaCache) }
		if !p.isWritten(starts) || slices.ContainsFunc(p.Steps[:starts], dropsCache) {
			continue
		}
		f := p.atStep(queue.Name, starts)
		f.Consequence = fmt.Sprintf("%s goes on parsing messages by the old %s", queue.Name, queue.Stream.SchemaFile)
		f.Cause = "The server keeps a .proto file in its cache until it restarts. " +
			"A field that the old file lacks is stored as its default, with no error."
		f.Fix = fmt.Sprintf("Once the new file is in place, run %s on every node, before the table starts.",
			step.DropSchemaCache)
		f.Doubtful = true
		f.Cures = []Cure{{
			SQL: string(step.DropSchemaCache), Why: "The server has the old .proto file in its cache. This acts on one node.",
			At: p.Steps[starts].Source, Where: Before,
		}}
		findings = append(findings, f)
	}
	return findings
}
