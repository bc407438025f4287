package rules

// runnerRules are the rules on migration tools.
var runnerRules = family{}
