package chdb

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const libraryName = "libchdb.so"

// Library returns the path of an engine for ClickHouse major.minor: the one that
// CHGATE_ENGINE_LIB names, or a published one, which it fetches on first use.
func Library(ctx context.Context, major, minor int, progress func(string)) (string, error) {
	if own := os.Getenv("CHGATE_ENGINE_LIB"); own != "" {
		if _, err := os.Stat(own); err != nil {
			return "", fmt.Errorf("CHGATE_ENGINE_LIB: %w", err)
		}
		return filepath.Abs(own)
	}
	b, err := chooseBuild(major, minor, thisPlatform)
	if err != nil {
		return "", err
	}
	cache, err := cacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the embedded engine: set CHGATE_CACHE_DIR: %w", err)
	}
	library, err := b.cached(ctx, cache, progress)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && ctx.Err() == nil {
		return "", fmt.Errorf("cannot keep the embedded engine in %s (%w): set CHGATE_CACHE_DIR to a writable folder with 1 GB free", cache, failed.Err)
	}
	return library, err
}

func cacheDir() (string, error) {
	if dir := os.Getenv("CHGATE_CACHE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "chgate"), err
}

// isWhole notices a library that was cut short after it had been verified, as by a restored cache or a full disk.
func (b build) isWhole(library string) bool {
	size := b.size
	if size == 0 {
		recorded, _ := os.ReadFile(library + sizeSuffix)
		size, _ = strconv.ParseInt(string(recorded), 10, 64)
	}
	info, err := os.Stat(library)
	return err == nil && size > 0 && info.Size() == size
}

// sizeSuffix names the file beside a library that records its size as it was unpacked.
const sizeSuffix = ".size"

// cached returns the path of a verified library.
func (b build) cached(ctx context.Context, cache string, progress func(string)) (string, error) {
	dir := filepath.Join(cache, "chdb-"+b.version+"-"+b.platform)
	library := filepath.Join(dir, libraryName)
	if b.isWhole(library) {
		return library, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	if b.isWhole(library) {
		return library, nil
	}

	// Under the lock a fixed name is safe, and it replaces what a killed run left.
	work := filepath.Join(dir, "download")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o755)); err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	progress("downloading the embedded engine, " + b.spec() + " (170 MB, once)")
	tarball, err := b.download(ctx, work)
	if err != nil {
		return "", err
	}
	defer tarball.Close()
	progress("unpacking the embedded engine")
	if err := b.verify(tarball); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { tarball.Close() })()
	unpacked := filepath.Join(work, libraryName)
	if err := unpack(tarball, unpacked); err != nil {
		return "", errors.Join(ctx.Err(), fmt.Errorf("unpack %s: %w", b.spec(), err))
	}
	info, err := os.Stat(unpacked)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(library+sizeSuffix, strconv.AppendInt(nil, info.Size(), 10), 0o644); err != nil {
		return "", err
	}
	return library, os.Rename(unpacked, library)
}

// download goes through npm, so that the user's registry, proxy and credentials apply.
func (b build) download(ctx context.Context, dir string) (*os.File, error) {
	npm, err := exec.LookPath("npm")
	if err != nil {
		return nil, errors.New("the embedded engine is fetched with npm, which is not installed: install Node.js, " + otherWays)
	}
	// A package of its own keeps npm from reading the .npmrc of a repository around the cache.
	// --prefix would too, but it also moves the machine's global npmrc.
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o644); err != nil {
		return nil, err
	}
	// npm's own cache is in the home folder, which may be read-only.
	cmd := exec.CommandContext(ctx, npm, "pack", "--ignore-scripts", "--loglevel=error", "--workspaces=false", "--cache", filepath.Join(dir, "npm"), b.spec())
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("npm pack %s: %w\n%s\nTo do without npm, %s", b.spec(), err, strings.TrimSpace(string(out)), otherWays)
	}
	return os.Open(filepath.Join(dir, "chdb-lib-"+b.platform+"-"+b.version+".tgz"))
}

// verify checks the digest and rewinds the file.
func (b build) verify(tarball *os.File) error {
	hash := sha512.New()
	if _, err := io.Copy(hash, tarball); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); got != b.digest {
		return fmt.Errorf("%s does not match its pinned digest: got %s, want %s", b.spec(), got, b.digest)
	}
	_, err := tarball.Seek(0, io.SeekStart)
	return err
}

func unpack(tarball io.Reader, target string) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		entry, err := archive.Next()
		if err != nil {
			return fmt.Errorf("looking for %s: %w", libraryName, err)
		}
		if entry.Name != "package/"+libraryName {
			continue
		}
		out, err := os.OpenFile(target, os.O_CREATE|os.O_WRONLY, 0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, archive)
		return errors.Join(err, out.Sync(), out.Close())
	}
}
