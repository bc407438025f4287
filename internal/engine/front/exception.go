package front

import (
	"fmt"
	"regexp"
	"strconv"
)

// The server's error codes that the front gives itself.
const (
	codeNoSuchColumn   = 16
	codeNotImplemented = 48
	codeIncorrectData  = 117
	codeTooLarge       = 229
	codeAuthentication = 516
	// codeUnknown is for a fault of the sandbox, in the protocol that has no error without a code.
	codeUnknown = 1002
)

// Exception words a refusal as ClickHouse does.
func Exception(code int, name, message string) error {
	return fmt.Errorf("%s%d. DB::Exception: %s. (%s)", codePrefix, code, message, name)
}

// TooLarge is the refusal of a statement that is past a limit in bytes.
func TooLarge(limit int) error {
	return Exception(codeTooLarge, "QUERY_IS_TOO_LARGE",
		fmt.Sprintf("The statement and its data are larger than chgate's limit of %d MiB", limit>>20))
}

// Unsupported is the refusal of what a real server would take.
func Unsupported(what string) error {
	return Exception(codeNotImplemented, "NOT_IMPLEMENTED", "chgate's sandbox does not support "+what)
}

func malformed(what string) error { return Exception(codeIncorrectData, "INCORRECT_DATA", what) }

// codePrefix opens the text of every ClickHouse exception.
const codePrefix = "Code: "

var exceptionStart = regexp.MustCompile("^" + codePrefix + `(\d{1,9})\. ?`)

// Code reads the server's code from a refusal, and gives the rest of its text. For any other error the code is 0.
func Code(err error) (code int, message string) {
	match := exceptionStart.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, err.Error()
	}
	code, _ = strconv.Atoi(match[1])
	return code, err.Error()[len(match[0]):]
}
