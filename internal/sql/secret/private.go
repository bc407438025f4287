package secret

import (
	"slices"
	"strconv"
	"strings"

	"chgate/internal/sql/lex"
)

// Private is a value that output may not show whole: a credential, or anything else that an outside
// system is given and that is not known to be harmless.
type Private struct {
	Token lex.Token
	// Name is the setting that holds it, or empty for a positional argument.
	Name string
	// Credential is set if Find also finds it.
	Credential *Secret

	spans []span // of the token's value, in order
}

// span is the bytes of a text from start to end.
type span struct{ start, end int }

// Parts are the pieces of the value that are hidden. An address has several.
func (p Private) Parts() []string {
	value := p.Token.Value()
	parts := make([]string, len(p.spans))
	for i, s := range p.spans {
		parts[i] = value[s.start:s.end]
	}
	return parts
}

// Replace is the value with another text in the place of each hidden part.
func (p Private) Replace(text func(part string) string) string {
	var out strings.Builder
	value, done := p.Token.Value(), 0
	for _, s := range p.spans {
		out.WriteString(value[done:s.start] + text(value[s.start:s.end]))
		done = s.end
	}
	return out.String() + value[done:]
}

// Shown is the value as a report has it.
func (p Private) Shown() string { return p.Replace(func(string) string { return Hidden }) }

// Hide is the SQL, or any part of a statement, with all that is private in it replaced.
func Hide(sql string) string { return HideFound(sql, FindPrivate(lex.Code(sql))) }

// HideFound is Hide for a caller that has searched the SQL already.
func HideFound(sql string, found []Private) string {
	var edits []lex.Edit
	for _, p := range found {
		edits = append(edits, rewrite(p.Token, p.Shown()))
	}
	return lex.Apply(sql, edits)
}

// rewrite gives a literal another value. One in double quotes keeps them.
func rewrite(literal lex.Token, value string) lex.Edit {
	if literal.Text[0] == '"' {
		return lex.Tokens{literal}.Replace(strconv.Quote(value))
	}
	return lex.Tokens{literal}.Replace(lex.Quote(value))
}

// FindPrivate lists what is private in a statement, or in any part of one, in the order of the text.
func FindPrivate(tokens lex.Tokens) []Private {
	var found privateList
	found.statement(tokens)
	for _, s := range Find(tokens) {
		p := found.add(s.Token, s.Name, credentialSpans(s)...)
		p.Credential = &s
	}
	slices.SortFunc(found, func(a, b Private) int { return a.Token.Pos - b.Token.Pos })
	return slices.DeleteFunc(found, func(p Private) bool { return len(p.spans) == 0 })
}

// PrivateSetting is what is private in a value that the server's configuration gives an outside system.
func PrivateSetting(name, value string) Private {
	p := Private{Token: lex.Token{Kind: lex.String, Text: lex.Quote(value)}, Name: name}
	if !isSwitch(value) {
		p.spans = tidy(value, namedSpans(name, value, false))
	}
	return p
}

func credentialSpans(s Secret) []span {
	value := s.Token.Value()
	if s.Value == value {
		return whole(value)
	}
	return passwordSpans(value)
}

func whole(value string) []span { return []span{{0, len(value)}} }

// tidy sorts spans, joins those that overlap, and leaves out those that hold nothing or only a variable.
func tidy(value string, spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var joined []span
	for _, s := range spans {
		switch last := len(joined) - 1; {
		case s.start == s.end || variable.MatchString(value[s.start:s.end]):
		case last >= 0 && s.start <= joined[last].end:
			joined[last].end = max(joined[last].end, s.end)
		default:
			joined = append(joined, s)
		}
	}
	return joined
}

// privateList collects what is private in one statement.
type privateList []Private

// add hides more of a token.
func (l *privateList) add(token lex.Token, name string, spans ...span) *Private {
	i := slices.IndexFunc(*l, func(p Private) bool { return p.Token == token })
	if i < 0 {
		i, *l = len(*l), append(*l, Private{Token: token, Name: name})
	}
	p := &(*l)[i]
	p.spans = tidy(token.Value(), append(p.spans, spans...))
	return p
}

// statement finds each place where an outside system is given values.
func (l *privateList) statement(tokens lex.Tokens) {
	ofDatabase := tokens.At(1).Is("DATABASE")
	if i := tokens.Find("NAMED", "COLLECTION"); i >= 0 {
		l.assignments(tokens.From(i), anyLiteral)
		return
	}
	var calls []lex.Token // the words before the brackets that are open
	for i, token := range tokens {
		switch {
		case token.Is("("):
			calls = append(calls, tokens.At(i-1))
		case token.Is(")"):
			calls = calls[:max(0, len(calls)-1)]
		case token.Is("SOURCE") && tokens.At(i+1).Is("(") && tokens.At(i+3).Is("("):
			l.source(tokens.Inside(i + 3))
		case token.Is("HMAC") && tokens.At(i+1).Is("("):
			if args := tokens.Inside(i + 1).List(); len(args) > 2 { // the mode, the message and the key
				l.named("", args[2], isString, false)
			}
		case isOutsideEngine(tokens, i):
			l.arguments(token.Text, tokens.Inside(i+1), ofDatabase)
			if at := tokens.From(i).Find("SETTINGS"); at >= 0 {
				l.assignments(tokens.From(i+at), onlyText)
			}
		case isOutsideCall(tokens, i, lex.Tokens(calls).At(len(calls)-1)):
			l.arguments(token.Text, tokens.Inside(i+1), ofDatabase)
		case token.IsName() && outsideSetting.MatchString(token.Value()) && tokens.At(i+1).Is("=") && tokens.At(0).Is("ALTER"):
			if at := tokens.Find("MODIFY", "SETTING"); 0 <= at && at < i {
				l.named(token.Value(), lex.Tokens{tokens.At(i + 2)}, onlyText, false)
			}
		}
	}
}

// literals says which tokens can be a secret where they stand.
type literals func(lex.Token) bool

func isString(t lex.Token) bool { return t.Kind == lex.String }

// onlyText suits an engine's settings, whose numbers tune it.
func onlyText(t lex.Token) bool { return t.Kind == lex.String || t.Kind == lex.Quoted }

// anyLiteral suits collections and sources, which take a bare word or a number as text.
func anyLiteral(t lex.Token) bool {
	return t.Kind != lex.Symbol && t.Kind != lex.None && !t.Is("NULL") && !isSwitch(t.Text)
}

func isSwitch(value string) bool {
	return slices.Contains([]string{"0", "1", "true", "false"}, strings.ToLower(value))
}

// assignments reads each name = value outside brackets, up to the end of the clause.
func (l *privateList) assignments(tokens lex.Tokens, canHide literals) {
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		switch {
		case tokens[i].Is("SELECT"):
			return
		case tokens[i].Is("="):
			end := i + 1
			for end < len(tokens) && !tokens[end].Is(",", "COMMENT", "AS", "NOT", "OVERRIDABLE", "DELETE", "SETTINGS", ";") {
				end = tokens.Close(end) + 1
			}
			l.named(tokens.At(i-1).Value(), tokens[i+1:min(end, len(tokens))], canHide, false)
		}
	}
}

// source reads the pairs of a dictionary's source, as in MYSQL(host 'h' replica(port 9)).
func (l *privateList) source(pairs lex.Tokens) {
	for i := 0; i < len(pairs); i++ {
		if !pairs[i].IsName() {
			continue
		}
		name, start := pairs[i].Value(), i+1
		if pairs.At(start).Is("=") {
			start++
		}
		if pairs.At(start).Is("(") {
			l.source(pairs.Inside(start))
			i = pairs.Close(start)
			continue
		}
		// A value may be a call, as in currentDatabase().
		if i = start; pairs.At(i + 1).Is("(") {
			i = pairs.Close(i + 1)
		}
		l.named(name, pairs[min(start, len(pairs)):min(i+1, len(pairs))], anyLiteral, false)
	}
}

// named hides a value by its name. Of an expression, it hides the strings.
func (l *privateList) named(name string, value lex.Tokens, canHide literals, inBucket bool) {
	for _, token := range value {
		if token.Kind == lex.String || len(value) == 1 && (canHide(token) || IsName(name) && anyLiteral(token)) {
			l.add(token, name, namedSpans(name, token.Value(), inBucket)...)
		}
	}
}

// arguments reads those of an engine or a table function.
func (l *privateList) arguments(function string, list lex.Tokens, ofDatabase bool) {
	args := list.List()
	passwords, _ := secretArguments(function, args, ofDatabase)
	shape := shapeOf(function, ofDatabase)
	for i, arg := range args {
		if arg[0].IsName() && arg.At(1).Is("=") {
			l.named(arg[0].Value(), arg.From(2), onlyText, shape.inBucket)
			continue
		}
		if arg[0].Is("headers", "extra_credentials") {
			for _, pair := range arg.Inside(1).List() {
				l.named("", pair.From(len(pair)-1), anyLiteral, false)
			}
			continue
		}
		for _, token := range arg {
			switch value := token.Value(); {
			case slices.Contains(passwords, token) && anyLiteral(token):
				l.add(token, "", whole(value)...)
			case token.Kind == lex.String && !describesData(value) && !shape.isHarmless(i):
				l.add(token, "", unknownSpans(value)...)
			case token.Kind == lex.String:
				l.add(token, "", addressSpans(value, shape.inBucket)...)
			}
		}
	}
}
