package tally

import (
	"slices"

	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// reference is what one side alone makes of the messages.
type reference struct {
	*trace.Trace
	// labels are its readings, in their order.
	labels []trace.Label
	// last is the label of the batch in the head's shape.
	last trace.Label
}

func newReference(t *trace.Trace, s Script) reference {
	labels := []trace.Label{Initial}
	for _, p := range s.Phases {
		if p.From == s.Last() {
			labels = append(labels, Full)
		}
		labels = append(labels, BatchLabel(p.From))
	}
	return reference{Trace: t, labels: append(labels, Again), last: BatchLabel(s.Last())}
}

// added is the rows that a table gained just before a reading. Where the full batch was not sent by itself, it was the opening one.
func (r reference) added(table ddl.Name, label trace.Label) compare.Table {
	if _, sent := r.Readings[Full]; label == Full && !sent && r.Recalled[Full] == nil {
		label = BatchLabel(0)
	}
	if rows, isKnown := r.Recalled[label][table]; isKnown {
		return rows
	}
	now, sent := r.Readings[label][table]
	if !sent {
		return compare.Table{}
	}
	for _, earlier := range slices.Backward(r.labels[:slices.Index(r.labels, label)]) {
		if snapshot, read := r.Readings[earlier]; read {
			return now.Since(snapshot[table])
		}
	}
	return now
}

// stall is the first exception of a table, if it has one. OnBacklog says that the messages were in the base's shape.
func (r reference) stall(table ddl.Name) (refused *refusal.Refusal, onBacklog bool) {
	for _, label := range r.labels {
		if refused := r.Stalls[label][table]; refused != nil {
			return refused, label != r.last && label != Again
		}
	}
	return nil, false
}

func (r reference) isStuck(table ddl.Name) bool {
	refused, _ := r.stall(table)
	return refused != nil
}

// Gains are the rows that some tables gained in a reference just before a reading.
func Gains(run *trace.Trace, s Script, label trace.Label, tables []ddl.Name) compare.Snapshot {
	r, gains := newReference(run, s), compare.Snapshot{}
	for _, table := range tables {
		gains[table] = r.added(table, label)
	}
	return gains
}
