package chdb

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func quiet(string) {}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want it to hold %q", err, part)
		}
	}
}

func TestTheOldestEngineThatIsNewEnoughIsChosen(t *testing.T) {
	for request, want := range map[[2]int]string{
		{25, 3}: "26.5.3", {25, 12}: "26.5.3", {26, 5}: "26.5.3", {26, 6}: "26.7.3-stable.1", {26, 7}: "26.7.3-stable.1",
	} {
		if got, err := chooseBuild(request[0], request[1], "linux/amd64"); got.version != want {
			t.Errorf("%v: got %q, %v; want %q", request, got.version, err, want)
		}
	}
	_, err := chooseBuild(26, 10, "linux/amd64")
	wantError(t, err, "26.10 is newer", "--sandbox containers")
	_, err = chooseBuild(26, 3, "linux/riscv64")
	wantError(t, err, "no digest", "linux/riscv64", "CHGATE_ENGINE_LIB")
}

func TestEveryPlatformHasAnEngineForTheDefaultVersions(t *testing.T) {
	digests := map[string]bool{}
	for platform, suffix := range npmPlatforms {
		b, err := chooseBuild(26, 3, platform)
		digest, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(b.digest, "sha512-"))
		isOwn := strings.HasPrefix(b.spec(), "@chdb/lib-"+suffix+"@26.5.") && !digests[b.digest]
		if digests[b.digest] = true; err != nil || len(digest) != sha512.Size || !isOwn {
			t.Errorf("%s: got %s with the digest %q, %v", platform, b.spec(), b.digest, err)
		}
	}
}

// fakeNPM puts an npm on the PATH that packs a small library, and notes each call in a file.
func fakeNPM(t *testing.T) (b build, calls string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	headerErr := archive.WriteHeader(&tar.Header{Name: "package/" + libraryName, Size: 6})
	_, writeErr := archive.Write([]byte("engine"))
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho call >>'%s/calls'\n/bin/cp '%[1]s/packed' chdb-lib-test-1.tgz\n", dir)
	if err := errors.Join(headerErr, writeErr, archive.Close(), zipped.Close(),
		os.WriteFile(filepath.Join(dir, "packed"), packed.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, "npm"), []byte(script), 0o755),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	digest := sha512.Sum512(packed.Bytes())
	return build{"test", pin{"1", "sha512-" + base64.StdEncoding.EncodeToString(digest[:]), 6}}, filepath.Join(dir, "calls")
}

func TestConcurrentRunsFetchOnce(t *testing.T) {
	b, calls := fakeNPM(t)
	cache := t.TempDir()
	var runs errgroup.Group
	for range 8 {
		runs.Go(func() error {
			path, err := b.cached(t.Context(), cache, quiet)
			if content, _ := os.ReadFile(path); string(content) != "engine" {
				t.Errorf("the library holds %q", content)
			}
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(calls); string(got) != "call\n" {
		t.Errorf("npm's calls: %q", got)
	}
}

func TestATruncatedLibraryIsFetchedAgain(t *testing.T) {
	for _, pinnedSize := range []int64{6, 0} {
		b, calls := fakeNPM(t)
		b.size = pinnedSize
		cache := t.TempDir()
		path, err := b.cached(t.Context(), cache, quiet)
		if err := errors.Join(err, os.Truncate(path, 3)); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			path, err = b.cached(t.Context(), cache, quiet)
		}
		if content, _ := os.ReadFile(path); string(content) != "engine" {
			t.Errorf("the library holds %q: %v", content, err)
		}
		if got, _ := os.ReadFile(calls); string(got) != "call\ncall\n" {
			t.Errorf("with the size %d, npm's calls: %q", pinnedSize, got)
		}
	}
}

func TestACacheThatCannotBeWrittenNamesTheVariable(t *testing.T) {
	t.Setenv("CHGATE_CACHE_DIR", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("HOME", os.DevNull)
	_, err := Library(t.Context(), 26, 3, quiet)
	wantError(t, err, "CHGATE_CACHE_DIR")
}

// The real npm asks the registry of the machine's global npmrc, and not that of a repository around the cache.
func TestNPMKeepsTheGlobalConfiguration(t *testing.T) {
	var asked atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(asked.Load() || strings.HasPrefix(r.URL.Path, "/global/"))
		http.NotFound(w, r)
	}))
	defer registry.Close()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToLower(name), "npm_config_") {
			t.Setenv(name, "")
		}
	}
	prefix, repository := t.TempDir(), t.TempDir()
	t.Setenv("npm_config_userconfig", filepath.Join(prefix, "none"))
	t.Setenv("npm_config_update_notifier", "false")
	// Should it ask any other registry, that request ends here too.
	t.Setenv("npm_config_https_proxy", registry.URL)
	t.Setenv("npm_config_noproxy", "127.0.0.1")
	t.Setenv("PREFIX", prefix)
	if err := errors.Join(
		os.Mkdir(filepath.Join(prefix, "etc"), 0o755),
		os.WriteFile(filepath.Join(prefix, "etc", "npmrc"), []byte("registry="+registry.URL+"/global/"), 0o644),
		os.WriteFile(filepath.Join(repository, ".npmrc"), []byte("registry="+registry.URL+"/repository/"), 0o644),
		os.WriteFile(filepath.Join(repository, "package.json"), []byte(`{"workspaces": ["**"]}`), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	_, err := build{"test", pin{version: "1"}}.cached(t.Context(), filepath.Join(repository, "cache"), quiet)
	if wantError(t, err, "404"); !asked.Load() {
		t.Errorf("the global registry was not asked: %v", err)
	}
}

func TestAnotherDigestIsNeverCached(t *testing.T) {
	b, _ := fakeNPM(t)
	b.digest = "sha512-other"
	cache := t.TempDir()
	_, err := b.cached(t.Context(), cache, quiet)
	wantError(t, err, "does not match its pinned digest")
	if left, _ := filepath.Glob(cache + "/*/*"); len(left) != 1 || filepath.Base(left[0]) != "lock" {
		t.Errorf("the cache holds %v", left)
	}
}

func TestWithoutNPM(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := build{"test", pin{version: "1"}}.cached(t.Context(), t.TempDir(), quiet)
	wantError(t, err, "install Node.js", "CHGATE_ENGINE_LIB", "--sandbox containers")
}

func TestALibraryOfOnesOwn(t *testing.T) {
	own := filepath.Join(t.TempDir(), "own.so")
	t.Setenv("CHGATE_ENGINE_LIB", own)
	_, err := Library(t.Context(), 99, 1, quiet)
	wantError(t, err, "CHGATE_ENGINE_LIB", own)

	if err := os.WriteFile(own, []byte("not a library"), 0o644); err != nil {
		t.Fatal(err)
	}
	library, err := Library(t.Context(), 99, 1, quiet)
	if library != own {
		t.Fatalf("got %q, %v", library, err)
	}
	dir := t.TempDir()
	_, err = Start(t.Context(), Config{Library: library, Dir: dir, WorkDir: dir})
	wantError(t, err, "did not start", own)
}

func TestMain(m *testing.M) {
	ServeIfChild()
	m.Run()
}
