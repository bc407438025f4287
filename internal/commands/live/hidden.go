package live

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// A server shows [HIDDEN] for a secret, so its definitions cannot say whether the declared one is in place.
// Apply therefore records on the server a slow, salted hash of each hidden value that it sends. A value that
// differs from its record stays [HIDDEN] in the base of the change, and the plan sets it like any other difference.

// HiddenValues says what a comparison makes of the values that a server hides.
type HiddenValues int

const (
	// CompareRecorded compares those that apply has recorded, and lists the others as gaps.
	CompareRecorded HiddenValues = iota
	// SetUnrecorded takes a value with no record for a changed one, so that the plan sets it.
	SetUnrecorded
	// AssumeUnchanged takes the user's word that the server has every declared value.
	AssumeUnchanged
)

// hiddenPart is a part of a declared object in which the server hides something.
type hiddenPart struct {
	object ddl.Name
	// field names the part, and values are the declared tokens that the server does not show.
	field  string
	values []string
	state  hiddenState
	// needsSetting says that the plan has to send the declared values.
	needsSetting bool
}

// hiddenState is how a hidden part compares with its record.
type hiddenState int

const (
	unrecorded hiddenState = iota
	asRecorded
	notAsRecorded
)

// isSentBy reports whether one of the steps gives the server the declared values.
func (p hiddenPart) isSentBy(steps []step.Step) bool {
	return slices.ContainsFunc(steps, func(s step.Step) bool {
		sent := map[string]bool{}
		for _, token := range s.Stmt.Tokens {
			sent[token.Value()] = true
		}
		lacksValue := slices.ContainsFunc(p.values, func(value string) bool { return !sent[value] })
		return s.Object == p.object && !lacksValue
	})
}

const (
	hashesTable         = "_chgate_secrets"
	hashesCommentPrefix = "chgate:secrets "
	hashIterations      = 600_000
	hashLength          = 16
)

// hashRecord is the comment of a database's table _chgate_secrets, which has no rows.
type hashRecord struct {
	Salt string `json:"salt"`
	// Hashes are by an object's identity, and then by the field.
	Hashes map[string]map[string]string `json:"hashes"`

	computed map[string]string
}

// parseHashRecord gives an empty record for a comment that it cannot read, so that its values are set again.
func parseHashRecord(comment string) *hashRecord {
	record := &hashRecord{computed: map[string]string{}}
	if json.Unmarshal([]byte(strings.TrimPrefix(comment, hashesCommentPrefix)), record) != nil || record.Hashes == nil {
		record.Salt, record.Hashes = rand.Text(), map[string]map[string]string{}
	}
	return record
}

func (r *hashRecord) hash(values []string) string {
	text := fmt.Sprintf("%q", values)
	if r.computed[text] == "" {
		// Only a length that is out of range is an error.
		key, _ := pbkdf2.Key(sha256.New, text, []byte(r.Salt), hashIterations, hashLength)
		r.computed[text] = hex.EncodeToString(key)
	}
	return r.computed[text]
}

// identity follows an object through a rename, and ends when someone creates it anew.
func (d *definition) identity() string {
	if strings.Trim(d.uuid, "0-") == "" {
		return d.Name.String()
	}
	return d.uuid
}

// recordDatabase is the database whose record has an object, or is empty.
func (c *catalog) recordDatabase(d *definition) string {
	for _, database := range slices.Sorted(maps.Keys(c.hashes)) {
		if c.hashes[database].Hashes[d.identity()] != nil {
			return database
		}
	}
	return ""
}

func (c *catalog) stateOf(part hiddenPart) hiddenState {
	d := c.objects[part.object]
	if d == nil {
		return unrecorded
	}
	record := c.hashes[c.recordDatabase(d)]
	switch {
	case record == nil || record.Hashes[d.identity()][part.field] == "":
		return unrecorded
	case record.Hashes[d.identity()][part.field] == record.hash(part.values):
		return asRecorded
	}
	return notAsRecorded
}

// databaseFor is where a part is recorded. A named collection or a function is in no database, so it borrows one.
func (c *Comparison) databaseFor(part hiddenPart) string {
	recorded := c.catalog.recordDatabase(c.catalog.objects[part.object])
	firstDeclared := cmp.Or(slices.Sorted(maps.Keys(c.databases))...)
	return cmp.Or(recorded, part.object.Database, firstDeclared, "default")
}

// recordHidden records the hidden values that the plan has sent, or that the user has vouched for.
func (r *run) recordHidden(ctx context.Context, after *Comparison) error {
	records := after.catalog.hashes
	clusters := map[string]string{} // by the database of each record that changes
	for _, part := range after.hidden {
		if part.state == asRecorded || r.Hidden != AssumeUnchanged && !part.isSentBy(r.plan.Steps) {
			continue
		}
		database, identity := after.databaseFor(part), after.catalog.objects[part.object].identity()
		if records[database] == nil {
			records[database] = parseHashRecord("")
		}
		record := records[database]
		if record.Hashes[identity] == nil {
			record.Hashes[identity] = map[string]string{}
		}
		record.Hashes[identity][part.field] = record.hash(part.values)
		clusters[database] = after.catalog.clusterIn(database, ddl.Parse(after.created[part.object].SQL, "").Cluster())
	}
	exists := map[string]bool{}
	for _, d := range after.catalog.objects {
		exists[d.identity()] = true
	}
	for _, database := range slices.Sorted(maps.Keys(clusters)) {
		record := records[database]
		maps.DeleteFunc(record.Hashes, func(identity string, _ map[string]string) bool { return !exists[identity] })
		// Maps of strings always have a JSON form.
		text, _ := json.Marshal(record)
		table := onCluster(ddl.Name{Database: database, Object: hashesTable}, clusters[database])
		for _, sql := range []string{
			"CREATE TABLE IF NOT EXISTS " + table + " (x UInt8) ENGINE = Null",
			"ALTER TABLE " + table + " MODIFY COMMENT " + lex.Quote(hashesCommentPrefix+string(text)),
		} {
			if err := r.exec(ctx, step.Of(source.Statement{SQL: sql})); err != nil {
				return err
			}
		}
	}
	return nil
}

// functionsWithKeys are those of which the server hides arguments.
var functionsWithKeys = []string{"encrypt", "decrypt", "tryDecrypt", "aes_encrypt_mysql", "aes_decrypt_mysql", "HMAC"}

// serverStatement makes a definition of the server one that a sandbox accepts. A call such as
// encrypt('mode', '[HIDDEN]') has lost arguments, so an expression of its type stands in for it.
func serverStatement(sql string) source.Statement {
	var edits []lex.Edit
	tokens := lex.Code(sql)
	for i := 0; i < len(tokens); i++ {
		isCall := tokens[i].Is(functionsWithKeys...) && tokens.At(i+1).Is("(")
		if !isCall || !slices.ContainsFunc(tokens.Inside(i+1), isHidden) {
			continue
		}
		standIn := "materialize(" + lex.Quote(secret.Hidden) + ")"
		if tokens[i].Is("tryDecrypt") {
			standIn = "toNullable(" + standIn + ")"
		}
		end := tokens.Close(i + 1)
		edits, i = append(edits, tokens[i:end+1].Replace(standIn)), end
	}
	return statementOf(lex.Apply(sql, edits))
}
