package stream

import "chgate/internal/sql/ddl"

type s3Queue struct{ objectQueue }

func (s3Queue) Name() string { return S3Queue }
func (s3Queue) Docs() string { return docs + "integrations/s3queue" }

func (s3Queue) Sources(t *Table) []Source {
	return fileSource("url", t.orInherited("url")+t.Get("filename"))
}

// The arguments are: url, [NOSIGN | key, secret, [token]], format, [compression], and calls such as headers(…).
func (s3Queue) positional(args []string) ddl.Settings {
	plain, settings := ddl.SplitArguments(args)
	names := []string{"url"}
	switch {
	case len(plain) > 1 && ddl.IsNoSign(plain[1]):
		names = append(names, "no_sign_request")
		plain[1] = "1"
	case len(plain) > 2 && !ddl.IsFormat(plain[1]):
		names = append(names, "access_key_id", "secret_access_key")
		if len(plain) > 3 && !ddl.IsFormat(plain[3]) {
			names = append(names, "session_token")
		}
	}
	return append(named(append(names, "format", "compression"), plain), settings...)
}
