package rules

import (
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Finding is what a rule found on one server.
type Finding struct {
	Rule   *Rule
	Object ddl.Name
	source.Place
	// InBase marks a place that only the base has.
	InBase bool
	// Consequence is one line. Measured is what the rehearsal counted, and is empty for an inferred finding.
	Consequence, Cause, Measured, Fix string
	// Workaround is a way out that changes no SQL. The report leaves it out if it has a proved fix for the finding.
	Workaround string
	// Before and After show what a view stores on each side, where the difference may be the change's purpose.
	Before, After string
	// Paste is the command or comment line that Fix holds, if any.
	Paste string
	// Preexisting marks a fault that the base has too, and Harmless a finding that shows no harm. Either is only a notice.
	Preexisting, Harmless bool
	// Doubtful marks a fault that only a rare value, or the sandbox's machine, brings about. It is at most a warning.
	Doubtful bool
	// Minor marks a finding that is not worth a reviewer's time as long as it is a notice.
	Minor bool
	// Cures are statements that may remove the fault, all together.
	Cures []Cure
	// Level, Allowed, Accept and AcceptHow are set by the policy.
	Level                      config.Level
	Allowed, Accept, AcceptHow string

	// reach are the objects in which this finding's symptoms show.
	reach []ddl.Name
	// ranInSandbox marks a refusal that only production would give. The sandbox ran the step, so the other findings stand.
	ranInSandbox bool
	// allowSites are the statements, beside those of the object, where an allow line counts.
	allowSites []source.Statement
	// aliases are the other objects that the finding is about, which an allow entry may name in the place of Object.
	aliases []ddl.Name
	// serverError is the server's own message, where that is what was measured. It may name the object to blame.
	serverError string
	// otherNodeConsequence, if set, takes the place of Consequence when only a cluster's other node has the finding.
	otherNodeConsequence string
}

// IsRemark reports whether the finding holds nothing against the change. It is then a notice, and explains no other.
func (f Finding) IsRemark() bool { return f.Preexisting || f.Harmless }

// quoteServer gives the server's error as what was measured.
func (f *Finding) quoteServer(message string) { f.Measured, f.serverError = message, message }

func (f Finding) reaches(name ddl.Name) bool { return slices.Contains(f.reach, name) }

func (f Finding) repeats(other Finding) bool {
	return other.Rule == f.Rule && other.Object == f.Object && other.Place == f.Place && other.Consequence == f.Consequence
}

// anyReaches reports whether an object shows the symptoms of one of these findings.
func anyReaches(findings []Finding, name ddl.Name) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.reaches(name) })
}

// anyOn reports whether one of these findings has this Object.
func anyOn(findings []Finding, name ddl.Name) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Object == name })
}

// anyAbout reports whether one of these findings is about an object, as its Object or as another that it names.
func anyAbout(findings []Finding, name ddl.Name) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.IsAbout(name) })
}

// IsAbout reports whether the finding is about an object.
func (f Finding) IsAbout(name ddl.Name) bool {
	return f.Object == name || slices.Contains(f.aliases, name)
}

// IsAt reports whether the finding is at a step's statement, or about the object of a planned one.
func (f Finding) IsAt(s step.Step) bool {
	if s.IsWritten() && f.isIn(s.Source) {
		return true
	}
	return s.Object != ddl.Name{} && f.IsAbout(s.Object)
}

func (f Finding) isIn(s source.Statement) bool {
	return !f.InBase && s.File == f.File && s.Line <= f.Line && f.Line <= s.Line+strings.Count(s.SQL, "\n")
}
