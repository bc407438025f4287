package step

import (
	"slices"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Setting is the value that the step runs with: from its own SETTINGS, a SET before it, or the server's profile. It is empty if none says.
func (s Step) Setting(name string, server source.Server) string {
	for i, token := range slices.Backward(s.Stmt.Tokens) {
		if token.Is(name) && s.Stmt.Tokens.At(i+1).Is("=") {
			return s.Stmt.Tokens.At(i + 2).Value()
		}
	}
	if value := s.Session.Settings.Get(name); value != "" {
		return value
	}
	for _, entry := range server.Settings {
		if entry.Key == name {
			return entry.Value
		}
	}
	return ""
}

// MaterializesTTL reports whether a TTL that the step sets is worked out for the stored parts too.
func (s Step) MaterializesTTL(server source.Server) bool {
	return !ddl.SameValue(s.Setting("materialize_ttl_after_modify", server), "0")
}

// TokenSetting names an insert, so that the server takes a later one of that name for a retry.
const TokenSetting = "insert_deduplication_token"

// DeduplicationToken is the value of TokenSetting for the step, or empty.
func (s Step) DeduplicationToken() string { return s.Setting(TokenSetting, source.Server{}) }
