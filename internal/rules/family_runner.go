package rules

// runnerRules are the rules on migration tools.
var runnerRules = family{others: []*Rule{migrationUnrunnable, rollbackFailed, rerunCorrupts, notRerunnable}}
