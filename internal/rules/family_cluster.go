package rules

// clusterRules are the rules on clusters.
var clusterRules = family{
	others: []*Rule{distributedOutOfStep, tableNotReplicated, shardingChanged, alterNotAwaited},
	extends: map[*Rule]func(*Case) []Finding{
		applyFailed:      (*Case).clusterRefusals,
		ingestionStalled: (*Case).keylessTables,
		valuesLost:       (*Case).unstoredOutputs,
	},
}
