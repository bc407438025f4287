package readers

import "chgate/internal/sql/ddl"

// Evidence is the answers of the dependent objects and the listed queries.
type Evidence struct {
	// Round has those that were read, or that have a gap.
	Round
	// Reached has all that the change can reach, in pipelines that could not be run too.
	Reached Round
	// OtherRows are the tables whose seeded rows the steps changed. Answers that come from them cannot be compared.
	OtherRows []ddl.Name
}
