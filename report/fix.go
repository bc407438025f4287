package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"chgate/internal/words"
)

// Fix is the change's own files, rewritten and rehearsed as a change of their own.
type Fix struct {
	// Solves are the rules of the findings that it removes. Each of those findings is marked Fixed.
	Solves []string `json:"solves"`
	// Servers are the requested versions that it was rehearsed on.
	Servers []string    `json:"servers"`
	Files   []FixedFile `json:"files"`
	// Edits say what it does, a sentence each.
	Edits []string `json:"edits,omitempty"`
	// Tried is what ran on the rewritten files, and RoundTrips is what was counted meanwhile.
	Tried      Trials      `json:"tried,omitempty"`
	RoundTrips []RoundTrip `json:"round_trips,omitempty"`
	// Masked says that a secret is hidden in Files. They are then only to be read: `chgate fix` writes the real text.
	Masked bool `json:"masked,omitempty"`
}

// FixedFile is a file that the change adds, with its whole new text.
type FixedFile struct {
	// Path is from the head's root.
	Path string `json:"path"`
	Text string `json:"text"`
	// Before is the text that the head has. It is empty if the fix adds the file.
	Before string `json:"before,omitempty"`
}

// Diff is the fix as a unified diff of all its files.
func (f *Fix) Diff() string {
	var out strings.Builder
	for _, file := range f.Files {
		unified := diff.Diff("a/"+file.Path, []byte(file.Before), "b/"+file.Path, []byte(file.Text))
		_, withoutCommand, _ := strings.Cut(string(unified), "\n")
		out.WriteString(withoutCommand)
	}
	return out.String()
}

// shownDiff is the diff for a reader, to whom a file's line endings are nothing.
func (f *Fix) shownDiff() string { return strings.ReplaceAll(f.Diff(), "\r\n", "\n") }

// proof says what the rewritten files went through. It holds no text from the schema.
func (f *Fix) proof() string {
	var tried []string
	for _, trial := range f.Tried.List() {
		tried = append(tried, trial.inWords())
	}
	sentence := "It passed the rehearsal as a change of its own."
	if len(tried) > 0 {
		sentence = "It passed the rehearsal, which tried " + words.List(tried) + "."
	}
	if len(f.RoundTrips) == 0 || slices.ContainsFunc(f.RoundTrips, RoundTrip.faulty) {
		return sentence
	}
	rows := 0
	for _, trip := range f.RoundTrips {
		if trip.Server == f.RoundTrips[0].Server {
			rows += trip.Delivered
		}
	}
	return fmt.Sprintf("%s %s arrived, none lost and none twice.", sentence, words.Plural(rows, "test row"))
}

// fixTitle says how many of the standing errors and warnings the fix removes.
func (r *Report) fixTitle() string {
	fixed, standing := count(r.Findings, func(f Finding) bool { return f.Fixed }), r.Count(Error)+r.Count(Warning)
	if fixed < standing {
		return fmt.Sprintf("A fix for %d of the %d findings", fixed, standing)
	}
	return "The fix"
}
