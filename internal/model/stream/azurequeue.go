package stream

import (
	"regexp"

	"chgate/internal/sql/ddl"
)

type azureQueue struct{ objectQueue }

func (azureQueue) Name() string { return AzureQueue }
func (azureQueue) Docs() string { return docs + "integrations/azure-queue" }

// account finds the storage account in a URL or a connection string, without its key.
var account = regexp.MustCompile(`(?i)(?:AccountName=|://)([\w-]+)`)

func (azureQueue) Sources(t *Table) []Source {
	path := t.Get("container") + "/" + t.orInherited("blob_path")
	if match := account.FindStringSubmatch(t.Get("connection_string") + t.Get("storage_account_url")); match != nil {
		path = match[1] + "/" + path
	}
	return fileSource("blob_path", path)
}

// The arguments are: connection, container, path, [account, key], format, [compression].
// The account and its key may also come last.
func (azureQueue) positional(args []string) ddl.Settings {
	plain, settings := ddl.SplitArguments(args)
	names := []string{"connection_string", "container", "blob_path", "format", "compression", "account_name", "account_key"}
	if len(plain) > 4 && !ddl.IsFormat(plain[3]) {
		names = []string{"connection_string", "container", "blob_path", "account_name", "account_key", "format", "compression"}
	}
	return append(named(names, plain), settings...)
}
