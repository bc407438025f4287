// Package githubtest stands in for GitHub in tests. It has the APIs for comments and reviews on loopback,
// and git repositories checked out as a runner would.
package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"unicode/utf8"
)

// What the API expects, and who a workflow's token is.
const (
	Token       = "token-for-tests-7d1c"
	Repository  = "acme/shop"
	PullRequest = 7
	Bot         = "github-actions[bot]"
)

// Comment is a stored comment.
type Comment struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// Fault is an answer given in the place of the usual one.
type Fault struct {
	Method string
	Status int
	Header http.Header
	// Stored carries the request out all the same, as a gateway's timeout can.
	Stored bool
	// Late carries it out just before the next request of that method.
	Late bool
}

// API serves the comments, files and reviews of one pull request.
type API struct {
	URL string

	mu       sync.Mutex
	login    string
	comments []Comment
	files    []File
	reviews  []Review
	lastID   int64
	faults   []Fault
	late     []string
	methods  []string
}

// NewAPI starts an API whose token belongs to login.
func NewAPI(t testing.TB, login string) *API {
	a := &API{login: login}
	issues := "/repos/" + Repository + "/issues/"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /user", a.user)
	mux.HandleFunc(fmt.Sprint("GET ", issues, PullRequest, "/comments"), a.listComments)
	mux.HandleFunc(fmt.Sprint("POST ", issues, PullRequest, "/comments"), a.create)
	mux.HandleFunc("PATCH "+issues+"comments/{id}", a.change)
	mux.HandleFunc("DELETE "+issues+"comments/{id}", a.change)
	pull := fmt.Sprint("/repos/", Repository, "/pulls/", PullRequest)
	mux.HandleFunc("GET "+pull+"/files", func(w http.ResponseWriter, r *http.Request) { writePage(a, w, r, a.files) })
	mux.HandleFunc("GET "+pull+"/reviews", func(w http.ResponseWriter, r *http.Request) { writePage(a, w, r, a.reviews) })
	mux.HandleFunc("POST "+pull+"/reviews", a.createReview)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.serve(mux, w, r) }))
	t.Cleanup(server.Close)
	a.URL = server.URL
	return a
}

// Add stores a comment by login.
func (a *API) Add(login, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.add(login, body)
}

// Fail queues faults. Each answers one request of its method.
func (a *API) Fail(faults ...Fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.faults = append(a.faults, faults...)
}

// Comments returns what is stored, oldest first.
func (a *API) Comments() []Comment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.comments)
}

// Requests counts the requests of a method, or all of them for "".
func (a *API) Requests(method string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(a.methods), func(m string) bool { return method != "" && m != method }))
}

func (a *API) serve(mux http.Handler, w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.methods = append(a.methods, r.Method)
	if given := r.Header.Get("Authorization"); given != "Bearer "+Token {
		refuse(w, http.StatusUnauthorized, "Bad credentials: "+given)
		return
	}
	i := slices.IndexFunc(a.faults, func(f Fault) bool { return f.Method == r.Method })
	if i < 0 {
		mux.ServeHTTP(w, r)
		return
	}
	fault := a.faults[i]
	a.faults = slices.Delete(a.faults, i, i+1)
	if fault.Stored {
		mux.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fault.Late {
		body, _ := readBody(httptest.NewRecorder(), r)
		a.late = append(a.late, body)
	}
	for name, values := range fault.Header {
		w.Header().Set(name, values[0])
	}
	refuse(w, fault.Status, http.StatusText(fault.Status))
}

func (a *API) add(login, body string) Comment {
	a.lastID++
	c := Comment{ID: a.lastID, Body: body}
	c.User.Login = login
	a.comments = append(a.comments, c)
	return c
}

func (a *API) user(w http.ResponseWriter, _ *http.Request) {
	if a.login == Bot {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	fmt.Fprintf(w, `{"login": %q}`, a.login)
}

func (a *API) listComments(w http.ResponseWriter, r *http.Request) { writePage(a, w, r, a.comments) }

func writePage[T any](a *API, w http.ResponseWriter, r *http.Request, items []T) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, err := strconv.Atoi(r.FormValue("per_page"))
	if err != nil {
		size = 30
	}
	page, size = max(page, 1), min(size, 100)
	if page*size < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d&per_page=%d>; rel="next"`, a.URL, r.URL.Path, page+1, size))
	}
	shown := items[min((page-1)*size, len(items)):min(page*size, len(items))]
	_ = json.NewEncoder(w).Encode(append([]T{}, shown...))
}

func (a *API) create(w http.ResponseWriter, r *http.Request) {
	for _, body := range a.late {
		a.add(a.login, body)
	}
	a.late = nil
	if body, ok := readBody(w, r); ok {
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(a.add(a.login, body))
	}
}

func (a *API) change(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(a.comments, func(c Comment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "Not Found")
	} else if r.Method == http.MethodDelete {
		a.comments = slices.Delete(a.comments, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	} else if body, ok := readBody(w, r); ok {
		a.comments[i].Body = body
		_ = json.NewEncoder(w).Encode(a.comments[i])
	}
}

func readBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	var c Comment
	if err := json.NewDecoder(r.Body).Decode(&c); err != nil || c.Body == "" || utf8.RuneCountInString(c.Body) > 65536 {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return "", false
	}
	return c.Body, true
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message": %q}`, message)
}
