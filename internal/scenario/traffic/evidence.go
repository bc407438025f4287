package traffic

import (
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// Evidence is what became of the messages and inserts that were sent while the steps ran.
type Evidence struct {
	tally.Evidence
	// StandIns are the stream tables that a Kafka table stood in for.
	StandIns []ddl.Name
	// GivenUp are the passing stalls of stand-ins for S3Queue and AzureQueue. The real table loses those files for good.
	GivenUp []tally.Stall
	// Refused are the steps that the server took with no traffic, and refused under it.
	Refused []trace.Failure
}
