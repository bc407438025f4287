package secret

import (
	"regexp"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

var (
	azureLike  = regexp.MustCompile(`^(azure(queue|blobstorage)|(iceberg|deltalake|paimon)azure)$`)
	s3Like     = regexp.MustCompile(`^(s3|s3queue|gcs|oss|cosn|hudi|(iceberg|deltalake|paimon)(s3)?)$`)
	database   = regexp.MustCompile(`^((materialized)?(mysql|postgresql)|mongodb|externaldistributed|arrowflight|ytsaurus)$`)
	encryption = regexp.MustCompile(`^(encrypt|decrypt|trydecrypt|aes_encrypt_mysql|aes_decrypt_mysql)$`)
)

// secretArguments picks the positional secrets of an engine or a function, as the server's
// FunctionSecretArgumentsFinder does. It also reports whether the call reaches another system.
func secretArguments(function string, args []lex.Tokens, ofDatabase bool) (secrets []lex.Token, outside bool) {
	function, clustered := strings.CutSuffix(strings.ToLower(function), "cluster")
	if clustered && len(args) > 0 {
		args = args[1:]
	}
	take := func(positions ...int) {
		for _, i := range positions {
			if i >= 0 && i < len(args) && len(args[i]) == 1 {
				secrets = append(secrets, args[i][0])
			}
		}
	}
	isFormat := func(i int) bool { return i >= len(args) || ddl.IsFormat(args[i].String()) }
	switch {
	case azureLike.MatchString(function):
		if !isFormat(3) {
			take(4)
		} else if len(args) > 6 {
			take(6)
		}
	case s3Like.MatchString(function):
		if !isFormat(1) && !ddl.IsNoSign(args[1].String()) && !isFormat(2) {
			take(2)
			if !isFormat(3) {
				take(3)
			}
		}
	case database.MatchString(function):
		// A database has no table argument, so its password comes one earlier.
		switch {
		case function == "externaldistributed":
			take(5)
		case ofDatabase || len(args) == 4 || len(args) > 4 && args[4].At(0).Kind == lex.Number:
			take(3)
		default:
			take(4)
		}
	case function == "redis":
		take(2, 4)
	case function == "remote" || function == "remotesecure":
		if len(args) > 1 && strings.Contains(args[1].String(), ".") {
			take(3)
		} else {
			take(4)
		}
	case function == "headers" || function == "header":
		for _, arg := range args {
			secrets = append(secrets, arg[len(arg)-1])
		}
	case encryption.MatchString(function):
		take(2)
		return secrets, false
	case function != "url" && function != "jdbc" && function != "odbc":
		return nil, false
	}
	return secrets, true
}
