// Package refusal tells the server's verdict on a statement from a failure of the machine or the connection.
// A refusal can become a finding; any other error means that chgate could not check.
package refusal

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Refusal is the server's verdict on a statement.
type Refusal struct {
	Code int32
	// Message is short and the same from run to run. Raw is as the server wrote it, and is for matching only.
	Message, Raw string
	// Inferred marks what a real server would refuse, where the sandbox's was not asked or would accept it.
	Inferred bool
	// Machine marks a refusal that depends on the sandbox's cores, and so may not hold in production.
	Machine bool
}

func (r *Refusal) Error() string { return r.Message }

// The server's error codes that chgate acts on.
const (
	NoSuchColumn     = 16
	BadArguments     = 36
	IllegalColumn    = 44
	TableExists      = 57
	UnknownTable     = 60
	Syntax           = 62
	UnknownDatabase  = 81
	DatabaseExists   = 82
	UnknownSetting   = 115
	Unfinished       = 341
	DictionaryExists = 387
	AccessDenied     = 497
	FunctionExists   = 609
)

// machineCodes are about time, memory, disk, threads and the sandbox's own grants.
var machineCodes = []int32{159, 173, 202, 209, 210, 241, 243, 394, 439, AccessDenied}

// New is a refusal with the server's text.
func New(code int32, text string) *Refusal {
	return &Refusal{Code: code, Message: Tidy(text), Raw: text}
}

// Of finds the refusal in an error, if it is one.
func Of(err error) (*Refusal, bool) {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		return refused, true
	}
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok || slices.Contains(machineCodes, exception.Code) {
		return nil, false
	}
	return New(exception.Code, exception.Message), true
}

// Classify returns a *Refusal in the place of the server's exception, and any other error as it is.
func Classify(err error) error {
	if refused, ok := Of(err); ok {
		return refused
	}
	return err
}

// Ignore returns nil for a refusal, and any other error as it is.
func Ignore(err error) error {
	if _, ok := Of(err); ok {
		return nil
	}
	return err
}

// IsSyntax reports whether the statement does not parse.
func (r *Refusal) IsSyntax() bool { return r.Code == Syntax }

// IsMutation reports whether the statement was accepted, and then failed on stored rows.
func (r *Refusal) IsMutation() bool { return r.Code == Unfinished }

// Exists reports whether the statement creates what is there already.
func (r *Refusal) Exists() bool {
	return slices.Contains([]int32{TableExists, DatabaseExists, DictionaryExists, FunctionExists}, r.Code)
}

// IsMissingObject reports whether the statement uses a table, a database or a dictionary that the server lacks.
func (r *Refusal) IsMissingObject() bool {
	return r.Code == UnknownTable || r.Code == UnknownDatabase || missingObject.MatchString(r.Raw)
}

// missingObject is for the refusals that have a more general code, such as that of an ATTACH or of CREATE TABLE … AS.
var missingObject = regexp.MustCompile(`Dictionary \(.*\) not found|Table \S+ does(n't| not) exist`)

// IsUnknownName reports whether an INSERT names a table or a column that it cannot write to. No row has then been stored.
func (r *Refusal) IsUnknownName() bool {
	isUnknown := r.Code == NoSuchColumn || r.Code == IllegalColumn || r.Code == UnknownTable
	return isUnknown && !strings.Contains(r.Raw, "while pushing to view")
}

var unusableFormat = regexp.MustCompile(`(?i)UNKNOWN_FORMAT|Unknown format|_SCHEMA\)|in the schema file|` +
	`Cannot parse .*(\.proto|CapnProto schema)|NO_COLUMNS_SERIALIZED`)

// IsFormat reports whether a stream table's format, or its format schema, is at fault, so that no message could pass.
func (r *Refusal) IsFormat() bool { return unusableFormat.MatchString(r.Raw) }

// IsUnparsable reports whether a consumer could not parse a message. Otherwise a view or a table threw.
func (r *Refusal) IsUnparsable() bool {
	return strings.Contains(r.Raw, "while parsing Kafka message") && !strings.Contains(r.Raw, "_SCHEMA)")
}

var unparsedField = regexp.MustCompile(`\(while reading the value of key (.+?)\)`)

// UnparsedField is the field of a JSON row whose value did not fit its column, or empty.
func (r *Refusal) UnparsedField() string {
	if match := unparsedField.FindStringSubmatch(r.Raw); match != nil {
		return match[1]
	}
	return ""
}
