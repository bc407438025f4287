package front

import (
	"strconv"

	"github.com/ClickHouse/ch-go/proto"

	"chgate/internal/sql/ddl"
)

// readQuery reads a Query packet after its code, and reports whether its blocks are compressed.
func (w *wire) readQuery(revision int) (q Query, compressed bool) {
	w.text() // the query's ID
	w.skipClientInfo(revision)
	q.Settings = w.settings(revision, "")
	if proto.FeatureInterServerSecret.In(revision) {
		w.text()
	}
	w.varint() // the stage to stop at, which only another server varies
	compressed = w.varint() == uint64(proto.CompressionEnabled)
	q.SQL = w.text()
	if proto.FeatureParameters.In(revision) {
		q.Settings = append(q.Settings, w.settings(revision, "param_")...)
	}
	return q, compressed
}

// customSetting is the flag of a setting or a parameter whose value is a literal, not bare text.
const customSetting = 0x02

func (w *wire) settings(revision int, prefix string) ddl.Settings {
	var settings ddl.Settings
	for name := w.text(); name != ""; name = w.text() {
		var value string
		switch {
		case !proto.FeatureSettingsSerializedAsStrings.In(revision):
			// Each setting had an encoding of its own. The one such client in use, golang-migrate's, sets only numbers.
			value = strconv.FormatUint(w.varint(), 10)
		case w.varint()&customSetting != 0:
			value = ddl.Literal(w.text())
		default:
			value = w.text()
		}
		settings = append(settings, setting(prefix+name, value))
	}
	return settings
}

func (w *wire) skipClientInfo(revision int) {
	if w.varint() == uint64(proto.ClientQueryNone) {
		return
	}
	w.skipTexts(3) // the first query's user, ID and address
	if proto.FeatureQueryStartTime.In(revision) {
		w.skip(8)
	}
	w.varint()       // the interface
	w.skipTexts(3)   // the client's user, host and name
	w.skipVarints(3) // its version and revision
	w.text()         // the quota key
	if proto.FeatureDistributedDepth.In(revision) {
		w.varint()
	}
	if proto.FeatureVersionPatch.In(revision) {
		w.varint()
	}
	if proto.FeatureOpenTelemetry.In(revision) && w.varint() != 0 {
		w.skip(16 + 8) // the IDs of the trace and the span
		w.text()       // the trace's state
		w.skip(1)      // its flags
	}
	if proto.FeatureParallelReplicas.In(revision) {
		w.skipVarints(3)
	}
}
