// Package rules judges a change by the evidence of its rehearsal. A rule is a value in a file of its own and a line
// in All; it reads a Pass, asks no server, and returns findings.
//
// Judge does the rest for every rule: it repeats the rule on a cluster's other node, leaves out a finding that an
// earlier one explains, and applies the policy. A file that is not named after a rule holds what several rules share.
package rules

import "chgate/internal/project/config"

// Rule is one kind of finding.
type Rule struct {
	Name string
	// Level is the default. chgate.yml may set another.
	Level config.Level
	// Summary says when it fires.
	Summary string
	find    func(*Pass) []Finding

	// symptomOf are the earlier rules whose findings explain this one's, within their reach.
	symptomOf []*Rule
	// outlastsAcceptedCause keeps a finding whose cause is accepted.
	outlastsAcceptedCause bool
	// stopsPipeline marks a rule whose error leaves a pipeline with no head to judge. It explains every later finding there.
	stopsPipeline bool
	// judgesText marks a rule that reads statements and files, and so holds whether or not the server accepts them.
	judgesText bool

	// firstNodeOnly keeps a rule from judging a cluster's other node, as every other rule of level Error does.
	firstNodeOnly bool
	// onWayBack has the rule judge a rollback under traffic too. rollback-failed reports what it finds there.
	onWayBack bool

	// acceptedInConfig marks a rule whose findings are at no statement that could take an allow line.
	acceptedInConfig bool
	// offersNoAllowLine marks a rule whose fault stops the deployment whether or not it is accepted.
	offersNoAllowLine bool
}

func (r *Rule) judgesOtherNode() bool { return r.Level == config.Error && !r.firstNodeOnly }

// allOf is the function of a rule that has several ways to fire.
func allOf(finders ...func(*Pass) []Finding) func(*Pass) []Finding {
	return func(p *Pass) []Finding {
		var findings []Finding
		for _, find := range finders {
			findings = append(findings, find(p)...)
		}
		return findings
	}
}

// All is every rule. A cause stands before its symptoms, and a report lists the findings of one level in this order.
var All = []*Rule{
	applyFailed,
	hiddenValue,
	statementIgnored,
	migrationEdited,
	migrationOutOfOrder,
	planIncomplete,
	accessWidened,
	readerBroken,
	groupShared,
	positionReset,
	positionAtRisk,
	backlogAbandoned,
	backlogUnreadable,
	ingestionStalled,
	valuesLost,
	destructiveChange,
	partsDisagree,
	rowsCollapsed,
	messagesLost,
	messagesDuplicated,
	rollupMismatch,
	rebuildRequired,
	valuesChanged,
	rowsFiltered,
	clientsBreak,
	backfillOverlaps,
	sinkStarved,
	columnNotStored,
	onClusterMissing,
	credentialInSchema,
	rowsLeftBehind,
	tooManyPartitions,
	defaultUnstable,
	queryBroken,
	queryUnindexed,
	distributedOutOfStep,
	tableNotReplicated,
	shardingChanged,
	alterNotAwaited,
	migrationUnrunnable,
	rollbackFailed,
	rerunCorrupts,
	notRerunnable,
	columnInUse,
	heavyMutation,
	notRehearsed,
	offsetsUnavailable,
	ingestionPaused,
	schemaDiverged,
	fileIgnored,
	fileUnlisted,
}

// Levels is the default level of each rule.
func Levels() map[string]config.Level {
	levels := map[string]config.Level{}
	for _, rule := range All {
		levels[rule.Name] = rule.Level
	}
	return levels
}
