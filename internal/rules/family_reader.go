package rules

// readerRules are the rules on readers.
var readerRules = family{}
