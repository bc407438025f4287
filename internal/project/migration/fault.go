package migration

// Fault is why a tool refuses a file, or sends the server something that it refuses.
type Fault struct {
	// File is empty where the fault was found in a bare text. Line then counts from that text's start.
	File string
	Line int
	Kind FaultKind
	// Why and Fix are sentences, without their last full stops.
	Why, Fix string
}

// FaultKind groups the faults that one difference in a project's runner would excuse together.
type FaultKind int

// The kinds that come from Verify. Edited and Removed are about a migration that servers have run.
const (
	Edited FaultKind = iota + 1
	Removed
	// FolderRefused stops the tool before it runs any file, on a new server too.
	FolderRefused

	severalStatements
	noStatement
	cutShort
	missingMark
	missingDownMark
	misplacedMark
	unknownMark
	unclosedBlock
	missingSemicolon
	notText
)

// advice is the wording of a fault.
type advice struct{ why, fix string }

func (a advice) at(line int, kind FaultKind) *Fault { return new(a.in("", line, kind)) }

func (a advice) in(file string, line int, kind FaultKind) Fault {
	return Fault{File: file, Line: line, Kind: kind, Why: a.why, Fix: a.fix}
}

// Gap is something that a change will do to a server, and that cannot be rehearsed from its files.
type Gap struct {
	File string
	Line int
	// Consequence is one line. Cause and Fix are whole sentences.
	Consequence, Cause, Fix string
}
