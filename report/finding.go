package report

import (
	"cmp"
	"slices"
	"strings"
)

// Finding is one risk of the change. A program that makes its own may fill only Message and Fix, or fill their
// parts and call Composed.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Object   string   `json:"object"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	// Consequence is one line on what goes wrong, and Cause says why.
	Consequence string `json:"consequence,omitempty"`
	Cause       string `json:"cause,omitempty"`
	// Measurements are what the rehearsal showed. An inferred finding has none.
	Measurements []Measurement `json:"measurements,omitempty"`
	// Before and After show what a view stores in the base and in the head, if the finding is that they differ.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Remedy is what to do about it, in prose.
	Remedy string `json:"remedy,omitempty"`
	// Workaround is a way out that changes no SQL, such as stopping the clients. A Fixed finding has none.
	Workaround string `json:"workaround,omitempty"`
	// Paste is the command or comment line that Remedy holds, if any. Markdown shows it as code, so that it can be copied.
	Paste string `json:"paste,omitempty"`
	// Message is Consequence, Cause and Measurements, each on a line of its own.
	Message string `json:"message"`
	// Fix is Remedy, followed by Workaround, AcceptHow and Accept.
	Fix string `json:"fix"`
	// Fixed says that the report's Fix removes the finding. NoFix says why one that was sought is not offered.
	Fixed bool   `json:"fixed,omitempty"`
	NoFix string `json:"no_fix,omitempty"`
	// FixPlan is only in the stored reports of the first release, which offered these steps unrehearsed.
	FixPlan []Step `json:"fix_plan,omitempty"`
	// Accept is the text to paste to accept the finding: an allow line, or an entry for chgate.yml.
	// Fix ends with it.
	Accept string `json:"accept,omitempty"`
	// AcceptHow says where Accept goes, as "add above the statement".
	AcceptHow string   `json:"accept_how,omitempty"`
	Evidence  Evidence `json:"evidence"`
	Servers   []string `json:"servers"`
	// Allowed is the reason, if the finding is accepted. It then fails nothing.
	Allowed string `json:"allowed,omitempty"`
	// InBase marks a File and Line that exist only in the base, as those of a dropped table.
	InBase bool `json:"in_base,omitempty"`
	// AlsoAt are the places, as "file:line", of other statements with the same fault, as in each variant of a history.
	AlsoAt []string `json:"also_at,omitempty"`
	// Minor marks a notice that Markdown leaves out, as not worth a reviewer's time.
	Minor bool `json:"minor,omitempty"`
}

// Measurement is what the rehearsal showed, on the servers that agree on it.
type Measurement struct {
	// Servers names what really ran, as Server.String does.
	Servers []string `json:"servers"`
	Text    string   `json:"text"`
}

// String is the measurement as a sentence.
func (m Measurement) String() string {
	if len(m.Servers) == 0 {
		return "Measured: " + m.Text
	}
	return "Measured on " + strings.Join(m.Servers, " and ") + ": " + m.Text
}

// Composed returns the finding with Message and Fix made from its other fields.
func (f Finding) Composed() Finding {
	f.Message = joinLines(f.Consequence, f.explanation())
	if f.Fixed {
		f.Workaround = ""
	}
	f.Fix = joinLines(f.Remedy, f.Workaround)
	if f.AcceptHow != "" {
		f.Fix = joinLines(f.Fix, f.acceptLead()+" "+f.Accept)
	}
	return f
}

// headline is the consequence, or the first line of a Message that has no parts.
func (f Finding) headline() string {
	first, _, _ := strings.Cut(f.Message, "\n")
	return cmp.Or(f.Consequence, first)
}

// explanation is the cause and the measurements, a line each, or the other lines of a Message that has no parts.
func (f Finding) explanation() string {
	if f.Consequence == "" {
		_, rest, _ := strings.Cut(f.Message, "\n")
		return rest
	}
	lines := []string{f.Cause}
	for _, m := range f.Measurements {
		lines = append(lines, m.String())
	}
	return joinLines(lines...)
}

// advice is the remedy with the sentence that leads up to Accept, or a Fix that has no parts.
func (f Finding) advice() string {
	return cmp.Or(joinLines(f.Remedy, f.whyNoFix(), f.Workaround, f.acceptLead()), f.Fix)
}

func (f Finding) whyNoFix() string {
	if f.NoFix == "" {
		return ""
	}
	return "chgate fix offers nothing here: " + strings.TrimSuffix(f.NoFix, ".") + "."
}

// acceptLead is the sentence that leads up to Accept.
func (f Finding) acceptLead() string {
	if f.AcceptHow == "" {
		return ""
	}
	return "To accept this, " + f.AcceptHow + ":"
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
