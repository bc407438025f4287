package report

import (
	"encoding/json"
	"slices"
)

// Coverage says how much the rehearsal proved of one object.
type Coverage struct {
	Object string `json:"object"`
	// Tried is what really ran.
	Tried []Trial `json:"tried"`
	// Gaps says in sentences what applies to the object and could not be tried.
	Gaps []string `json:"gaps"`
}

// Trial is one way in which the rehearsal tries an object.
type Trial string

// The trials.
const (
	// TriedRows means that stored rows were followed through the steps.
	TriedRows Trial = "rows"
	// TriedTraffic means that messages or inserts went through the object.
	TriedTraffic Trial = "traffic"
	// TriedReads means that the object, or what reads it, was read after the steps.
	TriedReads Trial = "reads"
	// TriedMerges means that its parts were merged.
	TriedMerges Trial = "merges"
	// TriedOtherNode means that the steps ran as another shard or replica gets them.
	TriedOtherNode Trial = "other-node"
	// TriedRollback means that the migration's way back ran.
	TriedRollback Trial = "rollback"
)

var allTrials = []Trial{TriedRows, TriedTraffic, TriedReads, TriedMerges, TriedOtherNode, TriedRollback}

// Trials is a set of trials, and a list in JSON. It is no slice, so that steps can be compared with ==.
type Trials uint

// TrialsOf returns the set of those trials.
func TrialsOf(trials ...Trial) Trials {
	var set Trials
	for i, trial := range allTrials {
		if slices.Contains(trials, trial) {
			set |= 1 << i
		}
	}
	return set
}

// List returns the trials in the order of their constants.
func (t Trials) List() []Trial {
	trials := []Trial{}
	for i, trial := range allTrials {
		if t&(1<<i) != 0 {
			trials = append(trials, trial)
		}
	}
	return trials
}

// MarshalJSON writes the set as a list.
func (t Trials) MarshalJSON() ([]byte, error) { return json.Marshal(t.List()) }

// UnmarshalJSON reads the set from a list.
func (t *Trials) UnmarshalJSON(data []byte) error {
	var trials []Trial
	err := json.Unmarshal(data, &trials)
	*t = TrialsOf(trials...)
	return err
}
