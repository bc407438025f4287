package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// notesExtension names the file of notes that a recorded file has beside it. A check does not read those.
const notesExtension = ".ledger"

// notes are what the next recording needs to know of this one, beside its statements. They hold only what this one
// added, so that deleting a file with its notes takes back all that it did.
type notes struct {
	Version int            `json:"version"`
	Ledger  []ledgerChange `json:"ledger,omitempty"`
	// Repeats are the digests of statements that the command sends on every run, and that no file holds.
	Repeats []string `json:"repeats,omitempty"`
	// Rebuilt, unless it is nil, lists all the tables that it now builds anew on every run.
	Rebuilt []string `json:"rebuilt,omitzero"`
}

// ledgerChange is what became of one table of the ledger.
type ledgerChange struct {
	Table string `json:"table"`
	// Create is set for a table that is new, or has a new definition.
	Create  string   `json:"create,omitempty"`
	Dropped bool     `json:"dropped,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Added   []string `json:"added,omitempty"`
}

func parseNotes(data []byte) (notes, error) {
	var n notes
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &n); err != nil {
		return n, fmt.Errorf("it is not as chgate record wrote it: %w", err)
	}
	return n, checkVersion(n.Version)
}

func checkVersion(version int) error {
	if version != migration.RecordingVersion {
		return fmt.Errorf("it is a recording of version %d, and this chgate knows version %d",
			version, migration.RecordingVersion)
	}
	return nil
}

func (n notes) isEmpty() bool { return len(n.Ledger)+len(n.Repeats) == 0 && n.Rebuilt == nil }

func (n notes) encode() (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(n)
	return out.String(), err
}

// memory is the sum of a folder's files and notes.
type memory struct {
	ledger map[ddl.Name]ledgerTable
	// seen has the digest of each statement that the command has sent before.
	seen    map[string]bool
	rebuilt map[ddl.Name]bool
}

func newMemory() memory {
	return memory{ledger: map[ddl.Name]ledgerTable{}, seen: map[string]bool{}, rebuilt: map[ddl.Name]bool{}}
}

func (m memory) add(n notes) {
	for _, change := range n.Ledger {
		name := ddl.ParseName(change.Table, "")
		rows := append(without(m.ledger[name].rows, change.Removed), change.Added...)
		slices.Sort(rows)
		m.ledger[name] = ledgerTable{create: cmp.Or(change.Create, m.ledger[name].create), rows: rows}
		if change.Dropped {
			delete(m.ledger, name)
		}
	}
	for _, digest := range n.Repeats {
		m.seen[digest] = true
	}
	if n.Rebuilt != nil {
		clear(m.rebuilt)
	}
	for _, table := range n.Rebuilt {
		m.rebuilt[ddl.ParseName(table, "")] = true
	}
}

// without takes out one row for each that is removed, since a table may hold a row twice.
func without(rows, removed []string) []string {
	rows = slices.Clone(rows)
	for _, row := range removed {
		if i := slices.Index(rows, row); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	return rows
}

// learnt are the notes for a file that holds these statements.
func (t *take) learnt(news []*sent) notes {
	n := notes{Version: migration.RecordingVersion}
	for _, name := range sortedNames(slices.AppendSeq(slices.Clone(t.ledger), maps.Keys(t.memory.ledger))) {
		was := t.memory.ledger[name]
		is, exists := t.ledgerTables[name]
		change := ledgerChange{Table: name.SQL(), Dropped: !exists}
		change.Removed, change.Added = without(was.rows, is.rows), without(is.rows, was.rows)
		if is.create != was.create {
			change.Create = is.create
		}
		if is.create != was.create || !slices.Equal(is.rows, was.rows) {
			n.Ledger = append(n.Ledger, change)
		}
	}
	for _, st := range missingFrom(news, t.candidates()) {
		if !t.memory.seen[st.digest] && !slices.Contains(n.Repeats, st.digest) {
			n.Repeats = append(n.Repeats, st.digest)
		}
	}
	return n
}
