package rules

import (
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Judgement is what the rules make of a change on one server.
type Judgement struct {
	// Findings are those that the policy leaves on.
	Findings []Finding
	// Gaps are the findings of not-rehearsed, even where the policy turns that rule off.
	Gaps []Finding
}

// progress is how far the judging has come when a rule runs.
type progress struct {
	// rules are all that judge the change, and running is the one whose turn it is.
	rules   []*Rule
	running *Rule
	// earlier are the findings so far, also those that the policy turns off.
	earlier []Finding
	// blamed are the steps at which a finding on the other node has been put.
	blamed []int
}

// Judge runs every rule, and applies the policy to what they find. It leaves the Pass as it is.
func Judge(p *Pass) Judgement {
	judged := *p
	judged.progress = progress{rules: All}
	var judgement Judgement
	for _, f := range runRules(&judged) {
		if f.Rule == notRehearsed {
			judgement.Gaps = append(judgement.Gaps, f)
		}
		if f.Level != config.Off {
			judgement.Findings = append(judgement.Findings, f)
		}
	}
	return judgement
}

// JudgeFiles judges a change that leaves every statement as it is. Its files may still have findings.
func JudgeFiles(files *source.Change) []Finding {
	empty := schema.New(nil)
	c := change.New(change.Change{Source: files, Base: empty, Head: empty})
	return Judge(&Pass{Change: c, WholeBase: NewWholeBase(&files.Base)}).Findings
}

// runRules gives the findings of each rule in turn, without those that repeat an earlier one or that one explains.
func runRules(p *Pass) []Finding {
	var findings []Finding
	var blamed []int
	remote := judgeOtherNode(p)
	for _, rule := range p.progress.rules {
		turn := p.forRule(rule, findings, blamed)
		found := turn.find()
		moved, steps := onlyOnOtherNode(turn, found, remote)
		found, blamed = append(found, moved...), append(blamed, steps...)
		for _, f := range found {
			moveOutOfAppliedMigration(p, &f)
			if !slices.ContainsFunc(findings, f.repeats) && !isExplained(p, findings, rule, f.Object) {
				applyPolicy(p, &f, found)
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// forRule is the copy of a Pass that one rule reads.
func (p *Pass) forRule(rule *Rule, earlier []Finding, blamed []int) *Pass {
	turn := *p
	turn.progress.running, turn.progress.earlier, turn.progress.blamed = rule, earlier, blamed
	return &turn
}

// find runs the rule whose turn it is.
func (p *Pass) find() []Finding {
	found := p.progress.running.find(p)
	for i := range found {
		found[i].Rule = p.progress.running
	}
	return slices.DeleteFunc(found, func(f Finding) bool { return isArtifactOfRecording(p, f) })
}

// explained reports whether an earlier finding accounts for what the running rule sees in an object.
// A rule needs to ask only if it makes one finding of several objects.
func (p *Pass) explained(object ddl.Name) bool {
	return isExplained(p, p.progress.earlier, p.progress.running, object)
}

func isExplained(p *Pass, causes []Finding, symptom *Rule, object ddl.Name) bool {
	return slices.ContainsFunc(causes, func(cause Finding) bool {
		isAccepted := cause.Allowed != ""
		if cause.IsRemark() || isAccepted && symptom.outlastsAcceptedCause {
			return false
		}
		// If the refusal is let through, the pipeline's other findings must be shown.
		if cause.Rule.stopsPipeline && !cause.ranInSandbox && cause.Level == config.Error && !isAccepted {
			return !symptom.judgesText && p.Pipelines.Of(cause.Object) == p.Pipelines.Of(object)
		}
		return slices.Contains(symptom.symptomOf, cause.Rule) && cause.reaches(object)
	})
}
