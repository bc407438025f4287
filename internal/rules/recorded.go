package rules

import (
	"slices"

	"chgate/internal/sql/ddl"
)

// rulesOnRows judge what the steps do to rows, and so hold only if production gets the same steps.
// They are named, since some of them run this package's judging themselves.
var rulesOnRows = []string{
	"destructive-change", "values-lost", "values-changed", "rows-collapsed", "rows-left-behind",
	"messages-lost", "messages-duplicated", "backfill-overlaps", "rollup-mismatch",
}

// isArtifactOfRecording reports whether a finding about rows comes from how a program was recorded.
// Statements that it chose by the sandbox's rows have a gap in its place. A table that it builds
// anew on every run has no clients, and loses nothing when it does so once more.
func isArtifactOfRecording(p *Pass, f Finding) bool {
	isOnRows := slices.Contains(rulesOnRows, f.Rule.Name)
	if !isOnRows && f.Rule.Name != "clients-break" {
		return false
	}
	sharesPipeline := func(name ddl.Name) bool { return p.Pipelines.Of(name) == p.Pipelines.Of(f.Object) }
	for _, script := range p.Source.Scripts {
		if !script.New || script.File != f.File {
			continue
		}
		recording, _ := script.Recording()
		isChosen := isOnRows && slices.ContainsFunc(recording.Chosen, sharesPipeline)
		return isChosen || slices.ContainsFunc(recording.Rebuilt, f.IsAbout)
	}
	return false
}
