package rules

// productionRules are the rules on production's survey.
var productionRules = family{
	others:  []*Rule{columnInUse, heavyMutation},
	extends: map[*Rule]func(*Case) []Finding{applyFailed: (*Case).tooLargeToDrop},
}
