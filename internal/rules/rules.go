// Package rules judges the evidence of a rehearsal. A rule is a value with a name and a
// function, in a file of its own; the list here is the only other place that knows it.
package rules

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Rule is one kind of finding.
type Rule struct {
	Name  string
	Level config.Level
	// Summary says when it fires.
	Summary string
	find    func(*Case) []Finding
	// symptomOf are the earlier rules whose findings explain this one's, within their reach.
	symptomOf []*Rule
}

// All is every rule. A cause stands before its symptoms.
var All = slices.Concat(
	[]*Rule{applyFailed, hiddenValue, statementIgnored, migrationEdited, migrationOutOfOrder, planIncomplete},
	readerRules.causes,
	[]*Rule{groupShared, positionReset, positionAtRisk, backlogAbandoned, backlogUnreadable, ingestionStalled, valuesLost, destructiveChange},
	storedRules.causes,
	[]*Rule{messagesLost, messagesDuplicated, rebuildRequired},
	[]*Rule{valuesChanged, rowsFiltered, clientsBreak, backfillOverlaps, sinkStarved, columnNotStored, onClusterMissing, credentialInSchema},
	storedRules.others, readerRules.others, clusterRules.others, runnerRules.others, productionRules.others,
	[]*Rule{notRehearsed, offsetsUnavailable, ingestionPaused, schemaDiverged, fileIgnored, fileUnlisted},
)

// family is what the evidence of one scenario adds to the rules.
type family struct {
	// causes run before the rules on traffic that they explain, and others after them.
	causes, others []*Rule
	// extends has further findings for rules that other scenarios share.
	extends map[*Rule]func(*Case) []Finding
}

var families = []family{messageRules, storedRules, readerRules, clusterRules, runnerRules, productionRules}

// Levels is the default level of each rule.
func Levels() map[string]config.Level {
	levels := map[string]config.Level{}
	for _, rule := range All {
		levels[rule.Name] = rule.Level
	}
	return levels
}

// Finding is what a rule found on one server.
type Finding struct {
	Rule   *Rule
	Object ddl.Name
	source.Place
	// InBase marks a place that only the base has.
	InBase bool
	// Consequence is one line. Measured is what the rehearsal counted, and is empty for an inferred finding.
	Consequence, Cause, Measured, Fix string
	// Inherited marks a fault that the base has too, or that does no harm. It is only a notice.
	Inherited bool
	// Doubtful marks a fault that only a rare value, or the sandbox's machine, brings about. It is at most a warning.
	Doubtful bool
	// OffersPlan says that chgate's own plan is the fix.
	OffersPlan bool
	// Level, Allowed, Accept and AcceptHow are set by the policy.
	Level                      config.Level
	Allowed, Accept, AcceptHow string

	// reach are the objects in which this finding's symptoms show.
	reach []ddl.Name
	// ranHere marks a refusal that only production would give. The sandbox ran the step, so the other findings stand.
	ranHere bool
	// allowSites are the statements, beside those of the object, where an allow line counts.
	allowSites []source.Statement
	// aliases are the other objects that the finding is about, which an allow entry may name in the place of Object.
	aliases []ddl.Name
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

// Judge runs every rule, and applies the policy to what they find.
func Judge(c *Case) []Finding {
	var all, findings []Finding
	remote := c.judgeOtherNode()
	for _, rule := range All {
		c.explained = func(object ddl.Name) bool {
			return slices.ContainsFunc(all, func(cause Finding) bool { return c.explains(cause, Finding{Rule: rule, Object: object}) })
		}
		found := rule.find(c)
		for _, f := range families {
			if more := f.extends[rule]; more != nil {
				found = append(found, more(c)...)
			}
		}
		found = c.onOtherNode(rule, found, remote)
		for _, f := range found {
			f.Rule = rule
			c.leaveHistory(&f)
			repeats := slices.ContainsFunc(all, func(other Finding) bool {
				return other.Rule == rule && other.Object == f.Object && other.Place == f.Place && other.Consequence == f.Consequence
			})
			if repeats || c.explained(f.Object) {
				continue
			}
			c.applyPolicy(&f, found)
			if rule == notRehearsed {
				c.Untried = append(c.Untried, f)
			}
			if all = append(all, f); f.Level != config.Off {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func (c *Case) explains(cause, symptom Finding) bool {
	if cause.Inherited {
		return false
	}
	// To accept the loss of a table's rows is not to accept that its clients fail.
	if symptom.Rule == clientsBreak && cause.Allowed != "" {
		return false
	}
	// A pipeline that does not apply has no head to judge. If that is let through, the rest must be said.
	if cause.Rule == applyFailed && !cause.ranHere && cause.Level == config.Error && cause.Allowed == "" {
		return !slices.Contains(textual, symptom.Rule) && c.Pipelines.Of(cause.Object) == c.Pipelines.Of(symptom.Object)
	}
	if cause.Rule == readerBroken && slices.Contains(lookupSymptoms, symptom.Rule) {
		return slices.Contains(cause.reach, symptom.Object)
	}
	return slices.Contains(symptom.Rule.symptomOf, cause.Rule) && slices.Contains(cause.reach, symptom.Object)
}

// textual are the rules that hold whether or not a statement applies.
var textual = []*Rule{applyFailed, hiddenValue, migrationEdited, migrationOutOfOrder, migrationUnrunnable, onClusterMissing, credentialInSchema, schemaDiverged, fileIgnored, fileUnlisted}
