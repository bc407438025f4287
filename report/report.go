// Package report holds the result of a check and writes it for people and programs.
// It knows nothing of servers.
package report

// Version is the version of the JSON form.
const Version = 1

// Verdict is the outcome of a check.
type Verdict string

// The verdicts. Errored means that chgate could not check, and is never a pass.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Errored Verdict = "error"
)

// Severity is the weight of a finding.
type Severity string

// The severities, heaviest first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Notice  Severity = "notice"
)

// Evidence says how a finding is known.
type Evidence string

// A finding is Measured only if the rehearsal showed it.
const (
	Measured Evidence = "measured"
	Inferred Evidence = "inferred"
)

// Class is the kind of a change to one object.
type Class string

// The classes, lightest first.
const (
	Create   Class = "create"
	Metadata Class = "metadata"
	Rewrite  Class = "rewrite"
	Replace  Class = "replace"
	Rebuild  Class = "rebuild"
	Drop     Class = "drop"
)

// Report is the result of one check. It holds no secret, and nothing that differs between two runs.
type Report struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// Error says why chgate could not check, when the verdict is Errored.
	Error string `json:"error,omitempty"`
	// Servers is empty when nothing changed, since no server is started then.
	Servers    []Server    `json:"servers"`
	Changes    []Change    `json:"changes"`
	Plan       []Step      `json:"plan"`
	Findings   []Finding   `json:"findings"`
	RoundTrips []RoundTrip `json:"round_trips"`
	// Coverage has an entry for each changed object, and for each that a step acts on.
	Coverage []Coverage `json:"coverage"`
	// Layouts says how each schema path was read.
	Layouts []Layout `json:"layouts"`
	// Edges draws the changed pipelines.
	Edges []Edge `json:"edges"`
	// Notes say where the rehearsal differs from production, as with a stand-in.
	Notes []string `json:"notes"`
	// NeedsPlan, if not empty, says why the result holds only when Plan is run in its order.
	NeedsPlan string `json:"needs_plan,omitempty"`
	// WritersToStop are the tables whose clients must be stopped while Plan runs.
	WritersToStop []string `json:"writers_to_stop,omitempty"`
	// Upgrades are the ClickHouse versions that the change adds. The whole schema was rehearsed on them.
	Upgrades []string `json:"upgrades,omitempty"`
	// Fix is nil unless a rewrite of the change's files has passed the rehearsal.
	Fix *Fix `json:"fix,omitempty"`
	// Chgate is the version of chgate that made the report.
	Chgate string `json:"chgate,omitempty"`
}

// Server is a ClickHouse that the change was rehearsed on.
type Server struct {
	Requested string `json:"requested"`
	Actual    string `json:"actual"`
	Sandbox   string `json:"sandbox"`
}

// Change is one changed object.
type Change struct {
	Object  string   `json:"object"`
	Class   Class    `json:"class"`
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Details []Detail `json:"details"`
	// UsedBy are the objects that read it, and the listed queries that do, as "file:line".
	UsedBy []string `json:"used_by,omitempty"`
}

// Detail is one difference in an object. Before is empty for something added, After for something removed.
type Detail struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
	Why    string `json:"why"`
	Docs   string `json:"docs"`
}

// Step is one statement of the plan, without a final semicolon.
type Step struct {
	// SQL is only a comment when the step is Manual.
	SQL string `json:"sql"`
	// Why says what the step is for.
	Why string `json:"why,omitempty"`
	// Manual marks work that chgate describes and does not do.
	Manual bool `json:"manual,omitempty"`
	// File and Line are set when the statement comes from one of the change's migrations.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Tried is what ran across this step.
	Tried Trials `json:"tried,omitempty"`
	// Gap, if not empty, says why the step's effect is not known.
	Gap string `json:"gap,omitempty"`
}

// RoundTrip counts what one sink got from one source. Sent counts messages, or the rows
// that clients inserted. The rest count rows in the sink.
type RoundTrip struct {
	Server     string `json:"server"`
	Source     string `json:"source"`
	Sink       string `json:"sink"`
	Sent       int    `json:"sent"`
	Delivered  int    `json:"delivered"`
	Duplicated int    `json:"duplicated"`
	Lost       int    `json:"lost"`
	// Filtered are the rows that views leave out on purpose.
	Filtered int `json:"filtered"`
	// Clients marks a Source that is a table which clients insert into.
	Clients bool `json:"clients,omitempty"`
	// Stalled marks a consumer that was stuck. Its retries are not counted as duplicates.
	Stalled bool `json:"stalled,omitempty"`
}

// Layout says how one schema path was read, and why.
type Layout struct {
	Path string `json:"path"`
	// Kind is "declarative", "migrations" for plain numbered files, or a migration tool's name.
	Kind string `json:"kind"`
	Why  string `json:"why"`
}

// NodeKind is the role of a node in a pipeline.
type NodeKind string

// The roles.
const (
	TopicNode NodeKind = "topic"
	QueueNode NodeKind = "queue"
	ViewNode  NodeKind = "view"
	TableNode NodeKind = "table"
)

// Node is a topic or an object in a pipeline.
type Node struct {
	Name string   `json:"name"`
	Kind NodeKind `json:"kind"`
}

// Edge is one hop that messages take.
type Edge struct {
	From Node `json:"from"`
	To   Node `json:"to"`
	// Fault is the rule that fires on this hop, if any.
	Fault string `json:"fault,omitempty"`
}
