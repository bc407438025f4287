package check

import (
	"regexp"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

var plainWord = regexp.MustCompile(`^[a-z]+$`)

// PrivateMask hides all that is private in a change's files. It is laid over the whole report and over
// any error, so that no rule and no message of the server has to take care.
func PrivateMask(change *source.Change) *secret.Mask {
	var found []secret.Private
	var public []string
	// The sides have most of their statements in common.
	seen := map[string]bool{}
	for _, variant := range append([]*source.Change{change}, change.Variants...) {
		for _, side := range []*source.Side{&variant.Base, &variant.Head} {
			for _, statement := range side.Statements {
				if public = append(public, statement.Database); !seen[statement.SQL] {
					private := secret.FindPrivate(lex.Code(statement.SQL))
					found, public = append(found, private...), append(public, secret.HideFound(statement.SQL, private))
					seen[statement.SQL] = true
				}
			}
			for _, collection := range side.Server.Collections {
				for _, entry := range collection.Entries {
					found = append(found, secret.PrivateSetting(entry.Key, entry.Value))
				}
			}
		}
	}
	var literals, parts []secret.Replacement
	for _, p := range found {
		literals = append(literals, secret.Replacement{Value: p.Token.Value(), Shown: p.Shown()})
		for _, part := range p.Parts() {
			// The path of https://host/messages is hidden with its address, and not wherever a finding has that word.
			isWordOfAddress := p.Credential == nil && part != p.Token.Value() && plainWord.MatchString(part)
			if !isWordOfAddress {
				parts = append(parts, secret.Replacement{Value: part, Shown: secret.Hidden})
			}
		}
	}
	return secret.NewMask(literals, parts, public)
}
