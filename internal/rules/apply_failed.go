package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
)

var applyFailed = &Rule{
	Name: "apply-failed", Level: config.Error,
	Summary: "The server refuses a statement",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, relaxed := range c.Relaxed {
			if !c.Steps[relaxed.Step].IsWritten() {
				findings = append(findings, c.needsLenience(relaxed))
			}
		}
		for i, fault := range c.HeadFaults {
			planned := fault.Tolerated && slices.ContainsFunc(findings, func(f Finding) bool { return f.Object == fault.Object })
			if !c.follows(i) && !planned {
				findings = append(findings, c.refused(fault))
			}
		}
		for _, failure := range c.Failures {
			if c.dependsOnRows(failure) {
				f := c.atStep(c.Steps[failure.Step].Object, failure.Step)
				f.Consequence = fmt.Sprintf("the server refuses %s once the tables hold rows", c.Steps[failure.Step].String())
				f.Measured = failure.Reason()
				f.Fix = "Convert the values that do not fit first, or add a new column and fill it with a function that cannot fail, such as toUInt64OrZero."
				findings = append(findings, f)
			}
		}
		return findings
	},
}

func (c *Case) refused(fault deploy.Fault) Finding {
	f := Finding{
		Object: fault.Object, Place: fault.Place, Measured: fault.Message, allowSites: []source.Statement{fault.Statement},
		Consequence: "the server refuses the statement", Fix: "Correct the statement.", Inherited: c.inherits(fault),
	}
	if fault.Object != (ddl.Name{}) {
		f.Consequence += " on " + fault.Object.String()
	}
	if fault.Inferred {
		f.Measured, f.Cause = "", fault.Message
	}
	switch o := c.Base.Get(fault.Object); {
	case fault.Machine:
		f.Doubtful, f.Consequence = true, "the sandbox refuses the statement on "+fault.Object.String()+", and a server with more cores may take it"
		f.Fix = "Check the number of cores in production. SET kafka_disable_num_consumers_limit = 1 lifts the limit."
	case fault.Tolerated:
		f.Cause, f.Fix = strings.TrimSpace(f.Cause+" The base has the same fault. It was applied with the strict checks off."), "Correct it before the object is next created."
	case f.Inherited:
		f.Cause = strings.TrimSpace(f.Cause + " The base has the same fault.")
	case imitate.Refused(&fault.Refusal):
		f.Fix = "Do without it. If production does not run that version, list those that it does under clickhouse: in " + c.Change.ConfigFile + "."
	case o != nil && o.Stream != nil && !fault.IsSyntax() && fault.Step.Stmt.Verb == ddl.Alter:
		f.Fix = fmt.Sprintf("The %s engine has no ALTER for this. Replace the table: DROP TABLE %s SYNC with its views left attached, alter the targets, "+
			"and create it last. If a view changes too, change it while an ENGINE = Null table holds the name.", o.Engine.Name, o.Name.SQL())
	case strings.Contains(fault.Message, "(METADATA_MISMATCH)") && o != nil && o.Stream != nil:
		f.Fix = "A table on the same keeper_path must have the same columns, format and mode. Give the new one its own keeper_path and a new prefix."
	case c.detachedSource(fault.Step) != ddl.Name{}:
		f.Fix = fmt.Sprintf("A view cannot be created or changed while its source is detached. Drop %s instead, change the views "+
			"while an ENGINE = Null table holds its name, and create it last.", c.detachedSource(fault.Step))
	case strings.Contains(fault.Message, "doesn't support DEFAULT"):
		f.Fix = "Put the default in the view, or on the column of the target table."
	case strings.Contains(fault.Message, "kafka_auto_offset_reset"):
		f.Fix = "Set auto_offset_reset in the <kafka> section of the server's configuration. It is not a table setting."
	}
	return f
}

// detachedSource is the table that a statement reads and that the migrations have left detached by then, if there is one.
func (c *Case) detachedSource(refused step.Step) (name ddl.Name) {
	for _, s := range c.Steps {
		switch {
		case s.Source.Place == refused.Source.Place:
			return name
		case s.Does(step.Detaches) && s.Object != refused.Object && mentions(refused, s.Object):
			name = s.Object
		case s.Does(step.Attaches) && s.Object == name:
			name = ddl.Name{}
		}
	}
	return ddl.Name{}
}

// inherits reports whether the base has a fault too, or lacks for a fault of its own what the statement needs.
func (c *Case) inherits(fault deploy.Fault) bool {
	return slices.ContainsFunc(c.BaseFaults, func(old deploy.Fault) bool {
		if fault.Statement.Migration && fault.Statement.Place != old.Statement.Place && !fault.Tolerated {
			return !old.Tolerated && (c.Head.Get(old.Object) == nil || c.Head.Get(old.Object).Refused) && mentions(fault.Step, old.Object)
		}
		return old.Object == fault.Object && old.Code == fault.Code
	})
}

// follows reports whether a statement is refused only because another one was.
func (c *Case) follows(index int) bool {
	fault := c.HeadFaults[index]
	for i, other := range c.HeadFaults {
		switch {
		case i == index || other.Tolerated || fault.IsSyntax() || !sharesObject(fault.Step, other.Step):
		case c.inherits(other) && !c.inherits(fault) && fault.Statement.Migration:
		case fault.Statement.Migration || other.Object == fault.Object || mentions(other.Step, fault.Object) && !other.IsSyntax():
			if i < index {
				return true
			}
		default:
			return true
		}
	}
	return false
}

func mentions(s step.Step, name ddl.Name) bool { return slices.Contains(s.Mentions(), name) }

// dependsOnRows reports whether a step failed for a reason that lies in the change, and not in chgate's plan for it.
func (c *Case) dependsOnRows(failure trace.Failure) bool {
	s := c.Steps[failure.Step]
	return s.IsWritten() || failure.IsMutation() || s.Does(step.Copies)
}

// needsLenience is a step of the plan that repeats a deployed definition, which the server no longer takes as it stands.
func (c *Case) needsLenience(relaxed trace.Failure) Finding {
	f := c.atStep(c.Steps[relaxed.Step].Object, relaxed.Step)
	f.Consequence, f.Measured = fmt.Sprintf("the server refuses %s, a step of the plan", c.Steps[relaxed.Step]), relaxed.Message
	f.Cause = "The deployed object has the same fault, and the plan has to create it again."
	f.Fix = fmt.Sprintf("Correct the definition. If production allows it, put the SET before the statement, or the setting under settings: in %s.", c.Change.ConfigFile)
	return f
}

// sharesObject reports whether a step mentions any object that another acts on, under its old name or its new one.
func sharesObject(s, other step.Step) bool {
	return slices.ContainsFunc(other.Objects(), func(name ddl.Name) bool { return mentions(s, name) })
}
