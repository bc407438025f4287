package step

import (
	"slices"

	"chgate/internal/project/source"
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
