package rules

// productionRules are the rules on production's survey.
var productionRules = family{}
