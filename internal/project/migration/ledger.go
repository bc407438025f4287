package migration

import "slices"

// ledgers are the tables in which migration tools record what they have run, and hold their locks.
var ledgers = []string{
	"schema_migrations", "goose_db_version", "flyway_schema_history", "atlas_schema_revisions", "_chkit_migrations",
	"DATABASECHANGELOG", "DATABASECHANGELOGLOCK", "ch_migrations", "ch_migration_locks", "_migrations",
	"schema_versions", "alembic_version", "django_migrations", "ar_internal_metadata",
}

// IsLedger reports whether a migration tool keeps its own records in a table of this name. No schema declares those.
func IsLedger(table string) bool { return slices.Contains(ledgers, table) }
