package ddl

import (
	"cmp"
	"strconv"
)

// PlainWindowSetting is how many inserts a MergeTree table that is not replicated remembers.
const PlainWindowSetting = "non_replicated_deduplication_window"

// DeduplicationWindow is how many blocks a table remembers, so as to discard one that is inserted again.
func (o *Object) DeduplicationWindow() int {
	if !o.IsMergeTree() {
		return 0
	}
	setting := o.Settings.Get(PlainWindowSetting)
	if o.Engine.Replicated() {
		// Later versions remember more by default.
		setting = cmp.Or(o.Settings.Get("replicated_deduplication_window"), "1000")
	}
	window, _ := strconv.Atoi(setting)
	return window
}
