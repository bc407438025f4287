package traffic

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/coverage"
	"chgate/internal/sql/ddl"
)

// transports picks the channels that are read with their real engine, and names the other tables, for which a Kafka
// table stands in. FileLog and S3Queue report no exceptions and cannot take one message a block, so a pipeline that
// needs either keeps its stand-in.
func (t *traffic) transports(target adapt.Target, stalled []ddl.Name) (transports map[string]adapt.Transport, standIns []ddl.Name) {
	needsKafka := map[scope.Pipeline]bool{}
	for _, name := range stalled {
		needsKafka[t.Pipelines.Of(name)] = true
	}
	for _, f := range t.feeds {
		needsKafka[f.Pipeline] = needsKafka[f.Pipeline] || f.Views.Aggregate
	}
	transports = map[string]adapt.Transport{}
	for _, o := range slices.Concat(t.Base.Streams(), t.Head.Streams()) {
		transport := target.TransportOf(o.Stream)
		canBeReal := transport == adapt.Bucket || transport == adapt.Folder && !strings.Contains(o.Stream.Format(), "WithNames")
		for _, s := range o.Stream.Sources() {
			if canBeReal && !needsKafka[t.Pipelines.Of(o.Name)] {
				transports[adapt.Channel(o.Stream, s)] = transport
			} else if o.Stream.Engine.Name() != stream.Kafka && !slices.Contains(standIns, o.Name) {
				standIns = append(standIns, o.Name)
			}
		}
	}
	return transports, standIns
}

// correctForRealEngines deals with the stand-ins that were stuck until a later step freed them. A Kafka table then
// reads the same messages again, and so hides what the real engine does. S3Queue and AzureQueue mark each file as
// failed after a few tries, and never come back to it. What another engine does is a gap.
func (e *Evidence) correctForRealEngines(c *change.Change) []coverage.Gap {
	var gaps []coverage.Gap
	var stalls []tally.Stall
	for _, stall := range e.Stalls {
		if !stall.Passing || !slices.Contains(e.StandIns, stall.Queue) {
			stalls = append(stalls, stall)
			continue
		}
		engine := realEngine(c, stall.Queue)
		if engine == stream.S3Queue || engine == stream.AzureQueue {
			e.GivenUp = append(e.GivenUp, stall)
			continue
		}
		stalls, gaps = append(stalls, stall), append(gaps, coverage.Gap{
			Object:      stall.Queue,
			Consequence: fmt.Sprintf("what becomes of the messages that %s takes while a view fails was not tried", stall.Queue),
			Cause:       fmt.Sprintf("A Kafka table stood in for %s and read them again, which the real engine need not do.", engine),
			Fix:         "Order the steps so that no view fails between them, or stop the table first and start it last.",
		})
	}
	e.Stalls = stalls
	return gaps
}

// realEngine is the engine that a Kafka table stood in for under a name, on either side.
func realEngine(c *change.Change, name ddl.Name) string {
	for _, o := range []*schema.Object{c.Base.Get(name), c.Head.Get(name)} {
		if o != nil && o.Stream != nil && o.Stream.Engine.Name() != stream.Kafka {
			return o.Stream.Engine.Name()
		}
	}
	return stream.Kafka
}
