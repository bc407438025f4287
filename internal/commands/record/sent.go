package record

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"chgate/internal/commands/live/script"
	"chgate/internal/engine/front"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// sent is one statement of the command. It has the values of its parameters in their places, and variables for its secrets.
type sent struct {
	// Step lacks the data that follows a FORMAT.
	step.Step
	// above and below are the comments around it.
	above, below string
	// asQuery is its SQL with the parameters left in.
	asQuery string
	isRead  bool
	// refused marks a read that failed, as a tool's first look for its ledger does.
	refused bool
	// rows is set for an INSERT with data after a FORMAT.
	rows *insertedRows
	// redefines says that some definition differs after it.
	redefines bool
	// digest is equal for the same statement in another run.
	digest string
}

// clientSetting matches the settings that are about a client's connection and its answers, and not about the statement.
var clientSetting = regexp.MustCompile(`^((param|send|http|log|network|output_format|enable_http|cancel_http)_.*|` +
	`.*_timeout(_ms)?|max_execution_time|date_time_output_format|use_client_time_zone|` +
	`low_cardinality_allow_in_native_format|readonly)$`)

// newSent takes a statement's text, without any data, and its session. It reports false for one with no code.
func newSent(sql string, q front.Query) (*sent, bool) {
	code := front.WithoutSemicolon(lex.Code(sql))
	if len(code) == 0 {
		return nil, false
	}
	first, last := code[0], code[len(code)-1]
	statement := source.Statement{SQL: sql[first.Pos:last.End()], Database: q.Database, Migration: true}
	for _, setting := range q.Settings.Without(clientSetting.MatchString) {
		statement.Settings = append(statement.Settings, ddl.Settings{setting}.String())
	}
	st := &sent{Step: step.Of(statement), above: strings.TrimSpace(sql[:first.Pos])}
	after, _ := lex.Scan(sql[last.End():])
	for _, token := range after {
		if token.Kind == lex.Comment {
			st.below += " " + strings.TrimSpace(token.Text) + "\n"
		}
	}
	st.isRead = (st.Stmt.Verb == ddl.Read || first.Is("FROM")) && code.Find("INSERT", "INTO") < 0
	return st, true
}

// rewrite gives the statement other SQL.
func (st *sent) rewrite(sql string) {
	if sql != st.Source.SQL {
		st.Source.SQL = sql
		st.Step = step.Of(st.Source)
	}
}

// The ports that a file names in the place of the sandbox's, which differ from run to run.
const (
	usualHTTPPort   = 8123
	usualNativePort = 9000
)

// conceal writes variables for secrets. A command may also have built the sandbox's own address into a
// statement, as for a dictionary's source.
func (a address) conceal(sql string, object ddl.Name) string {
	ports := map[string]int{strconv.Itoa(a.httpPort): usualHTTPPort, strconv.Itoa(a.nativePort): usualNativePort}
	tokens := lex.Code(sql)
	var edits []lex.Edit
	for i, token := range tokens {
		text := token.Text
		followsPort := tokens.At(i-1).Is("PORT") || tokens.At(i-1).Is("=") && tokens.At(i-2).Is("PORT")
		for port, usual := range ports {
			if followsPort && token.Value() == port {
				text = strings.Replace(text, port, strconv.Itoa(usual), 1)
			}
			text = strings.ReplaceAll(text, front.Host+":"+port, front.Address(usual))
		}
		// A short password of the user's own could be any word.
		if token.Kind == lex.String && len(a.password) >= longPassword {
			text = strings.ReplaceAll(text, a.password, secret.Variable(passwordVariable))
		}
		if text != token.Text {
			edits = append(edits, tokens[i:i+1].Replace(text))
		}
	}
	if object == (ddl.Name{}) {
		object.Object = "statement"
	}
	concealed, _ := new(script.Names).ForSecrets(lex.Apply(sql, edits), object, nil)
	return concealed
}

const longPassword = 16

// setDigests passes over spacing, comments and settings, and over the names of scratch tables, which may be random.
func setDigests(statements []*sent) {
	scratch := scratchTables(statements)
	for _, st := range statements {
		sql := st.Source.SQL
		if st.rows != nil {
			sql = st.rows.statement
		}
		tokens := lex.Code(sql)
		for i, token := range tokens {
			if token.IsName() && scratch[token.Value()] {
				tokens[i] = lex.Token{Kind: lex.Symbol, Text: "?"}
			}
		}
		key := tokens.Key()
		// Data is no SQL, so every byte of it counts.
		query := front.Query{SQL: sql}
		if insert, hasData := query.Insert(query.Code()); hasData {
			key = tokens[:len(insert.Head)].Key() + strings.TrimSpace(insert.Data)
		}
		sum := sha256.Sum256([]byte(st.Source.Database + "\x00" + key))
		st.digest = hex.EncodeToString(sum[:8])
	}
}

// scratchTables are the bare names that statements bring into use, and then give up.
func scratchTables(statements []*sent) map[string]bool {
	made, scratch := map[string]bool{}, map[string]bool{}
	for _, st := range statements {
		if st.Stmt.Verb == ddl.Exchange {
			continue
		}
		for _, e := range st.With(step.Creates, step.Drops, step.Renames) {
			name := e.Object.Object
			made[name] = made[name] || e.Kind == step.Creates
			scratch[name] = made[name] && e.Kind != step.Creates
			if e.Kind == step.Renames {
				made[e.To.Object], scratch[e.To.Object] = true, false
			}
		}
	}
	return scratch
}
