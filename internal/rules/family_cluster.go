package rules

// clusterRules are the rules on clusters.
var clusterRules = family{}
