package stream

import (
	"regexp"
	"slices"
	"sync"
)

// Alterable is what one server has answered when it was asked to alter an object queue's settings.
// For the rest, and where it is nil, a list from ClickHouse's source decides.
type Alterable struct {
	answers sync.Map // from a question to a bool
}

type question struct{ mode, setting string }

// These lists follow StorageObjectStorageQueue.cpp.
var (
	alterableInAnyMode = regexp.MustCompile(`^(polling_(min_timeout|max_timeout|backoff)_ms$|after_processing|max_process(ed|ing)_.*_before_commit$|` +
		`cleanup_interval_|loading_retries$|list_objects_batch_size$|min_insert_block_size_|(use_)?persistent_processing_node|` +
		`commit_on_select$|deduplication_v2$|metadata_cache_size_)`)
	alterableUnordered = []string{"processing_threads_num", "tracked_files_limit", "tracked_file_ttl_sec", "enable_hash_ring_filtering"}
	// neverAsked cannot be told by a table with no views: buckets changes only while it has none, and the others make a table what it is.
	neverAsked = []string{"buckets", "mode", "keeper_path"}
)

// Unknown reports whether the server has yet to be asked about a setting.
func (a *Alterable) Unknown(mode, setting string) bool {
	_, known := a.answers.Load(question{mode, setting})
	return !known && !slices.Contains(neverAsked, setting)
}

// Set records the server's answer.
func (a *Alterable) Set(mode, setting string, alters bool) {
	a.answers.Store(question{mode, setting}, alters)
}

func (a *Alterable) alters(mode, setting string) bool {
	if a != nil {
		if answer, known := a.answers.Load(question{mode, setting}); known {
			return answer.(bool)
		}
	}
	return alterableInAnyMode.MatchString(setting) || mode == "unordered" && slices.Contains(alterableUnordered, setting)
}
