// Package secret finds what SQL holds that must not be shown, and keeps it out of all output.
// It knows two sets: credentials, and the wider set of private values.
//
// Find gives the credentials, by their names and positions. They are certain enough to warn of, and the sandbox
// never receives them. FindPrivate adds whatever an outside system's engine, table function, dictionary source or
// named collection is given, unless it is known to be harmless. Hide replaces those in SQL, and a Mask follows
// their values into prose.
package secret

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// Hidden is what stands in the place of a secret, here as on the server.
const Hidden = "[HIDDEN]"

// Secret is a string literal that holds one.
type Secret struct {
	Token lex.Token
	// Name says what it is, as "kafka_sasl_password".
	Name string
	// Value is the secret itself: the whole literal, or the password in a URL.
	Value string
}

var (
	secretName = regexp.MustCompile(`(?i)(password|passwd|secret|secret_access_key|token|account_key|api_?key|private_key|` +
		`credentials?|oauthbearer_config|jaas_config|ssl_key_pem|key_hex)$`)
	embedded = []*regexp.Regexp{
		regexp.MustCompile(`://[^/:@\s]*:([^\s/]+)@`),
		regexp.MustCompile(`(?i)(?:^|[;?&\s])(?:password|pwd|AccountKey|SharedAccessSignature|sig|` +
			`X-Amz-Signature|X-Amz-Security-Token|(?:access_)?token|api_?key|secret)=([^;&\s]+)`),
	}
	// A variable with no value is no secret.
	variable = regexp.MustCompile(`^(\$\{\w+\}|\{\{\s*\.?\w+\s*\}\})$`)
)

// expressionStarts are the keywords that an expression follows.
var expressionStarts = []string{"SELECT", "WHERE", "DEFAULT", "MATERIALIZED", "ALIAS", "CHECK", "UPDATE", "USING"}

// IsName reports whether a setting of this name holds a secret.
func IsName(name string) bool {
	// That token only names a block of rows.
	return secretName.MatchString(name) && !strings.EqualFold(name, "insert_deduplication_token")
}

// Find lists the secrets in a statement, or in any part of one.
func Find(tokens lex.Tokens) []Secret {
	var found []Secret
	add := func(token lex.Token, name, value string) {
		known := slices.ContainsFunc(found, func(s Secret) bool { return s.Token == token })
		isText := token.Kind == lex.String || token.Kind == lex.Quoted && token.Text[0] == '"'
		if isText && value != "" && !known && !variable.MatchString(value) {
			found = append(found, Secret{Token: token, Name: name, Value: value})
		}
	}
	// In a query, token = 'abc' is a comparison. It is a setting again inside a table function.
	inQuery, callEnd := false, -1
	for i, token := range tokens {
		switch {
		case token.Is(expressionStarts...) && !tokens.At(i-1).Is("USER", "."):
			inQuery = true
		case token.Is("SETTINGS", "SETTING", "ENGINE", "SOURCE", "IDENTIFIED"):
			inQuery = false
		case token.Kind == lex.Word && tokens.At(i+1).Is("("):
			arguments, outside := secretArguments(token.Text, tokens.Inside(i+1).List(), tokens.At(1).Is("DATABASE"))
			for _, argument := range arguments {
				add(argument, "an argument of "+token.Text, argument.Value())
			}
			if outside {
				callEnd = tokens.Close(i + 1)
			}
		// People write a password in double quotes too.
		case token.Kind == lex.String, token.Kind == lex.Quoted && tokens.At(i-1).Is("=", "BY"):
			if isCompared := inQuery && i >= callEnd; isCompared {
				continue
			}
			if name := nameBefore(tokens, i); name != "" {
				add(token, name, token.Value())
			}
			for _, pattern := range embedded {
				if match := pattern.FindStringSubmatch(token.Value()); match != nil {
					add(token, "part of an address", match[1])
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b Secret) int { return a.Token.Pos - b.Token.Pos })
	return found
}

// nameBefore is the name of the secret that the string at i is the value of, or empty.
func nameBefore(tokens lex.Tokens, i int) string {
	name := tokens.At(i - 1)
	if name.Is("=") {
		name = tokens.At(i - 2)
	}
	switch {
	case name.Is("BY") && tokens[:i].Find("IDENTIFIED") >= 0:
		return "the password"
	case name.IsName() && IsName(name.Value()):
		return name.Value()
	}
	return ""
}

// Edits replaces each secret with text.
func Edits(secrets []Secret, text string) []lex.Edit {
	edits := make([]lex.Edit, len(secrets))
	for i, s := range secrets {
		value := text
		if s.Value != s.Token.Value() {
			value = hideEmbedded(s.Token.Value(), text)
		}
		edits[i] = rewrite(s.Token, value)
	}
	return edits
}

// hideEmbedded replaces the passwords in URLs and connection strings.
func hideEmbedded(value, text string) string {
	for _, pattern := range embedded {
		value = pattern.ReplaceAllStringFunc(value, func(match string) string {
			at := pattern.FindStringSubmatchIndex(match)
			if variable.MatchString(match[at[2]:at[3]]) {
				return match
			}
			return match[:at[2]] + text + match[at[3]:]
		})
	}
	return value
}

// HideCredentials replaces only what Find finds. Saved plans hold digests of its result, so that must not change.
func HideCredentials(sql string) string { return lex.Apply(sql, Edits(Find(lex.Code(sql)), Hidden)) }

// HideValue is a setting's value as a report may show it.
func HideValue(name, value string) string {
	if value != "" && !variable.MatchString(value) && (IsName(name) || name == "headers") {
		return Hidden
	}
	return hideEmbedded(value, Hidden)
}

// HideInText hides the passwords of URLs and connection strings in prose.
func HideInText(text string) string { return hideEmbedded(text, Hidden) }
