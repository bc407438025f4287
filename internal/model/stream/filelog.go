package stream

import (
	"fmt"
	"path"
	"strings"

	"chgate/internal/sql/ddl"
)

// FileLog keeps its offsets in the table's own folder.
type fileLog struct{ files }

func (fileLog) Name() string                    { return FileLog }
func (fileLog) Docs() string                    { return docs + "special/filelog" }
func (fileLog) prefix() string                  { return "" }
func (fileLog) Keeper(*Table) string            { return "" }
func (fileLog) Way(_, _ *Table, _ []string) Way { return Recreate }

func (fileLog) positional(args []string) ddl.Settings { return named([]string{"path", "format"}, args) }

func (fileLog) Virtuals() []ddl.Column {
	return columns("_filename", "LowCardinality(String)", "_offset", "UInt64", "_raw_record", "Nullable(String)", "_error", "Nullable(String)")
}

func (fileLog) Sources(t *Table) []Source {
	name := t.Get("path")
	if path.Ext(name) == "" {
		name = strings.TrimSuffix(name, "/") + "/"
	}
	return fileSource("path", name)
}

func (f fileLog) risk(m Move) *Risk {
	switch {
	case m.After == nil:
		return f.unread(m)
	case !m.replaced():
		return nil
	}
	return &Risk{Outcome: Reset, Consequence: fmt.Sprintf("will read every file of %q again from the start", m.Source.Name),
		Cause: "FileLog keeps its offsets with the table, and no ALTER changes its columns or settings.",
		Fix:   "Point the new table and its producers at a new folder, or let the table drain and move the files that it has read away first."}
}
