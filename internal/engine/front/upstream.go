package front

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Upstream is the Backend that passes each query on to a server's HTTP port. The DSN holds the login.
func Upstream(dsn string) Backend {
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}}
	return func(ctx context.Context, q Query) ([]byte, error) {
		// Otherwise a server reports a late error inside a response that began as a success.
		params := url.Values{"wait_end_of_query": {"1"}}
		for _, setting := range q.Settings {
			if !slices.Contains(transportParams, setting.Name) {
				params.Set(setting.Name, setting.Value())
			}
		}
		for name, value := range map[string]string{
			"database": q.Database, "default_format": q.Format, "client_protocol_version": q.Revision, "session_id": q.Session,
		} {
			if value != "" {
				params.Set(name, value)
			}
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, dsn+"?"+params.Encode(), strings.NewReader(q.SQL))
		if err != nil {
			return nil, err
		}
		resp, err := client.Do(req)
		if err != nil {
			// The client's own account quotes the URL, with the values of all parameters.
			return nil, fmt.Errorf("the sandbox's ClickHouse does not answer: %w", errors.Unwrap(err))
		}
		defer resp.Body.Close()
		result, err := io.ReadAll(resp.Body)
		if err == nil && resp.StatusCode != http.StatusOK {
			return nil, errors.New(strings.TrimSpace(string(result)))
		}
		return result, err
	}
}
