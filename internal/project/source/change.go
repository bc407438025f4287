package source

import (
	"time"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
)

// Change is everything that a check reads.
type Change struct {
	Base, Head Side
	// Policy is the stricter of the two sides' policies, with the allow entries that the change adds.
	Policy config.Policy
	// ConfigFile is the path of chgate.yml, whether or not it exists.
	ConfigFile string
	Layouts    []Layout
	// Migrations are the statements of the migration files that only the head has, in
	// order. They are also in Head.Statements.
	Migrations []Statement
	// Added are those files, including any that hold no statement.
	Added []string
	// Edited are the base's migrations, and its baseline, whose statements the head changes or removes.
	Edited []Edit
	// Misordered are the new migrations that sort before one of the base's, or repeat a version.
	Misordered []Misorder
	// Refusals are what the tools' own checks of their folders find, such as a checksum that differs.
	Refusals []migration.Fault
	// Gaps are what the new migrations will do that cannot be rehearsed: those in code, and conditions on others.
	Gaps []migration.Gap
	// Unlisted are the files that still exist but have left the schema's paths. Their
	// statements are in neither side.
	Unlisted []string
	// Ignored are the files that the change adds or edits in a tool's folder, under a name that the tool does not run.
	Ignored []Stray
	// Loose are the statements that the change adds to declared files, and that take or change stored
	// rows. They run after the plan. A DROP TABLE comes with the CREATE that follows it.
	Loose []Statement
	// Variants are the same change for each other form in which the repository keeps a history.
	// A server runs one form, so each is to be checked alone.
	Variants []*Change
	// Scripts are all the migrations of the head, in order.
	Scripts []Script
	// Production is the base's survey, and HeadProduction the head's. The Path is empty for a side with none.
	Production, HeadProduction File
	// FlipsCloud is set if the change gives cloud: another value. Both sides have the base's.
	FlipsCloud bool
	// Date is that of the head's commit. It is set only if a side has a survey, and git knows it.
	Date time.Time
	// NewVersions are the ClickHouse versions that the change adds to clickhouse:.
	NewVersions []string
	// BaseVersions are those that the base lists.
	BaseVersions []string

	// merged is nil unless the change was read from two trees.
	merged *assumptions
}

// Deployment is one side, read without a base.
type Deployment struct {
	Side
	Policy     config.Policy
	ConfigFile string
	Layouts    []Layout
}

// Layout says how one schema path was read, and why.
type Layout struct {
	Path string
	// Kind is "declarative", "migrations" for plain numbered files, or a migration tool's name.
	Kind string
	Why  string
}

// Stray is a file in a tool's folder that the tool does not run.
type Stray struct {
	File, Tool string
	// HasOwnVersion is set if its name starts with a version that no migration has, so that it is likely meant as one.
	HasOwnVersion bool
}

// Misorder is a new migration that old servers run later than new ones do, or never.
type Misorder struct {
	File string
	// Line is that of a changeset, and 0 for a whole file.
	Line int
	// Other is the migration that it sorts before, or whose version it repeats.
	Other   string
	Repeats bool
	// Tool runs its history.
	Tool *migration.Tool
	// StrictIn is a file that tells the tool to refuse such a migration.
	StrictIn string
}

// MayRunLate reports whether old servers may run the migration all the same, after those that it sorts before.
func (m Misorder) MayRunLate() bool {
	return !m.Repeats && m.StrictIn == "" && (m.Tool.FillsGaps || m.Tool.HasOwnRunner())
}
