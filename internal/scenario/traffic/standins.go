package traffic

import (
	"slices"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
)

// transports picks the channels that are read with their real engine, and names the other tables, for which a Kafka
// table stands in. FileLog and S3Queue report no exceptions and cannot take one message a block, so a pipeline that
// needs either keeps its stand-in.
func (t *traffic) transports(target adapt.Target) (transports map[string]adapt.Transport, standIns []ddl.Name) {
	needsKafka := map[scope.Pipeline]bool{}
	for _, name := range t.stalledAlone() {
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
