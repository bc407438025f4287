package rules

// readerRules are the rules on what reads the tables: views, dictionaries and the applications' queries.
var readerRules = family{
	causes: []*Rule{readerBroken},
	others: []*Rule{queryBroken, queryUnindexed},
	extends: map[*Rule]func(*Case) []Finding{
		clientsBreak:  func(c *Case) []Finding { return append(c.runningQueriesBreak(), c.skippedFields()...) },
		valuesChanged: (*Case).answersChange,
		notRehearsed:  (*Case).unread,
	},
}

// lookupSymptoms are the rules that fire in a pipeline whose view looks up a broken reader.
var lookupSymptoms = []*Rule{ingestionStalled, valuesLost, messagesLost, valuesChanged, notRehearsed}
