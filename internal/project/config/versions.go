package config

import "strings"

// VersionsLine is the line of chgate.yml that names these versions of ClickHouse.
func VersionsLine(versions []string) string {
	return `clickhouse: ["` + strings.Join(versions, `", "`) + `"]`
}
