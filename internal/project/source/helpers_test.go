package source

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"chgate/internal/project/config"
)

var testRules = map[string]config.Level{"position-reset": config.Error, "sink-starved": config.Warning}

// files are texts by path. A text that starts with "-> " is a link.
type files map[string]string

func (f files) with(more files) files {
	all := files{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

func (f files) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range f {
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func tryLoad(t *testing.T, base, head files, paths ...string) (*Change, error) {
	t.Helper()
	return Load(t.Context(), Request{Base: base.writeTo(t, t.TempDir()), Head: head.writeTo(t, t.TempDir()), Paths: paths, Rules: testRules})
}

func mustLoad(t *testing.T, base, head files, paths ...string) *Change {
	t.Helper()
	change, err := tryLoad(t, base, head, paths...)
	if err != nil {
		t.Fatal(err)
	}
	return change
}

func sideOf(t *testing.T, f files) Side {
	t.Helper()
	return mustLoad(t, nil, f).Head
}

func wantInputError(t *testing.T, err error, want string) {
	t.Helper()
	if _, isInput := errors.AsType[*InputError](err); !isInput || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v (%T), want an InputError with %q", err, err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func sqlOf(statements []Statement) (texts []string) {
	for _, st := range statements {
		texts = append(texts, st.SQL)
	}
	return texts
}

func placedSQL(statements []Statement) (texts []string) {
	for _, st := range statements {
		texts = append(texts, fmt.Sprintf("%s:%d %s", st.File, st.Line, st.SQL))
	}
	return texts
}

func kindsOf(layouts []Layout) (kinds []string) {
	for _, l := range layouts {
		kinds = append(kinds, l.Path+" "+l.Kind)
	}
	return kinds
}

// briefly leaves out the statements of each edit.
func briefly(edits []Edit) (brief []Edit) {
	for _, edit := range edits {
		edit.Was, edit.Is = nil, nil
		brief = append(brief, edit)
	}
	return brief
}
