package stream

// NoOffset stands for an offset that does not exist, or could not be read.
const NoOffset int64 = -1

// Subscription is a topic as one group reads it.
type Subscription struct{ Topic, Group string }

// Position is how far a group has read a topic.
type Position struct {
	Subscription
	Missing    bool // the topic does not exist
	Partitions []Offsets
}

// Offsets is a group's place in one partition. A difference of offsets is an upper bound on
// messages, since transaction markers take offsets and compaction leaves gaps.
type Offsets struct {
	Partition int32
	Start     int64 // the oldest offset that is kept
	End       int64 // the next offset to be written
	// Committed is the next offset that the group reads, or NoOffset. Retention can leave it below Start.
	Committed int64
}

// Lag is how many of the offsets that are kept the group has not read: all, if it has committed none.
func (o Offsets) Lag() int64 { return max(0, o.End-max(o.Start, o.Committed)) }
