package rules

// storedRules are the rules on stored rows.
var storedRules = family{}
