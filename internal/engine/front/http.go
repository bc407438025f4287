package front

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// transportParams are the URL parameters that are not settings.
var transportParams = []string{
	"query", "database", "default_format", "user", "password", "query_id", "quota_key", "role", "stacktrace",
	"client_protocol_version", "wait_end_of_query", "buffer_size", "compress", "decompress", "enable_http_compression",
	"session_id", "session_timeout", "session_check", "close_session",
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	if r.Method != http.MethodPost && !params.Has("query") {
		_, _ = io.WriteString(w, "Ok.\n")
		return
	}
	_, basic, _ := r.BasicAuth()
	if err := s.logIn(cmp.Or(r.Header.Get("X-ClickHouse-Key"), params.Get("password"), basic)); err != nil {
		refuse(w, http.StatusForbidden, err)
		return
	}
	q, err := readQuery(r, params)
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	result, err := s.runInSession(r, params, q)
	if err == nil {
		result, err = compressResult(w.Header(), r, params, result)
	}
	if err != nil {
		refuse(w, http.StatusInternalServerError, err)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(result)))
	w.Header().Set("X-ClickHouse-Timezone", timezone)
	_, _ = w.Write(result)
}

// timezone is that of every sandbox.
const timezone = "UTC"

func (s *Server) runInSession(r *http.Request, params url.Values, q Query) ([]byte, error) {
	id := params.Get("session_id")
	if id == "" {
		q.Database = cmp.Or(q.Database, s.Database)
		return s.Backend(r.Context(), q)
	}
	if params.Get("close_session") == "1" {
		defer s.sessions.Delete(id)
	}
	named, _ := s.sessions.LoadOrStore(id, &session{})
	return named.(*session).run(r.Context(), s, q)
}

func readQuery(r *http.Request, params url.Values) (Query, error) {
	body, err := readBody(r, params)
	if err != nil {
		return Query{}, err
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err := readForm(r, params); err != nil {
			return Query{}, err
		}
		body = nil
	}
	q := Query{
		SQL:      string(body),
		Database: cmp.Or(r.Header.Get("X-ClickHouse-Database"), params.Get("database")),
		Format:   cmp.Or(r.Header.Get("X-ClickHouse-Format"), params.Get("default_format"), "TabSeparated"),
		Revision: params.Get("client_protocol_version"),
	}
	if params.Has("query") {
		q.SQL = params.Get("query") + "\n" + q.SQL
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(transportParams, name) {
			q.Settings = append(q.Settings, setting(name, params.Get(name)))
		}
	}
	return q, nil
}

// readForm adds a form's fields to the parameters. Clients send long queries and their values so.
func readForm(r *http.Request, params url.Values) error {
	if err := r.ParseMultipartForm(maxSize); err != nil {
		return malformed("Cannot read the form: " + err.Error())
	}
	if len(r.MultipartForm.File) > 0 {
		return errExternalTables
	}
	maps.Copy(params, r.MultipartForm.Value)
	return nil
}

var errExternalTables = Unsupported("external tables")

// refuse gives a code only to the server's own errors, which is how a client tells them from a fault of the sandbox.
func refuse(w http.ResponseWriter, status int, err error) {
	if code, _ := Code(err); code != 0 {
		w.Header().Set("X-ClickHouse-Exception-Code", strconv.Itoa(code))
	}
	http.Error(w, err.Error(), status)
}
