package adapt

import (
	"strings"

	"chgate/internal/sql/ddl"
)

// DeduplicationWindow is how many inserts a table remembers in production. It is 0 for one that the sandbox does not hold now.
func (a *Adapter) DeduplicationWindow(name ddl.Name) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.records[name]
	if r == nil || r.declared.Kind != ddl.Table || r.detached != "" || r.unrun != "" {
		return 0
	}
	table := ddl.Object{Engine: r.declared.Engine, Settings: append(r.declared.Settings.Without(a.isDropped), r.settings...)}
	return table.DeduplicationWindow()
}

// Deduplication is the settings on deduplication that Session leaves out.
func (a *Adapter) Deduplication(own ddl.Settings) ddl.Settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.afterProfile(own).Without(func(name string) bool { return !strings.Contains(name, "deduplicat") })
}
