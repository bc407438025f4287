package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// The server's folders, as named in config/server.xml. One holds the other because the
// embedded engine looks for both in its working directory.
const (
	formatSchemasDir = "files"
	userFilesDir     = "files/user_files"
)

// fileStore writes under the server's root. Names use slashes.
type fileStore interface {
	// write creates missing folders, and never lets the server see part of the file.
	write(ctx context.Context, name string, data []byte) error
	// size is the bytes in all files, as far as they can be read.
	size(ctx context.Context) int64
}

// WriteFormatSchema stores a .proto or .capnp file where format_schema finds it under name.
// The server caches what it has read until SYSTEM DROP FORMAT SCHEMA CACHE.
func (s *Sandbox) WriteFormatSchema(ctx context.Context, name string, data []byte) error {
	target, err := under(formatSchemasDir, name)
	if err != nil {
		return err
	}
	return s.files.write(ctx, target, data)
}

// WriteUserFile stores a file under UserFiles, with any missing folders. It appears whole.
func (s *Sandbox) WriteUserFile(ctx context.Context, name string, data []byte) error {
	target, err := under(userFilesDir, name)
	if err != nil {
		return err
	}
	return s.files.write(ctx, target, data)
}

// MakeUserDir makes a folder under UserFiles for a FileLog table. It holds one file of no
// bytes, because a table that starts on a folder without files never sees new ones.
func (s *Sandbox) MakeUserDir(ctx context.Context, name string) error {
	return s.WriteUserFile(ctx, path.Join(name, "empty"), nil)
}

func under(dir, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is outside the sandbox's folder", name)
	}
	return path.Join(dir, name), nil
}

// localFiles is a root on this machine.
type localFiles string

func (root localFiles) write(_ context.Context, name string, data []byte) error {
	target := filepath.Join(string(root), name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	staged, err := os.CreateTemp(string(root), "staged")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	_, err = staged.Write(data)
	if err := errors.Join(err, staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), target)
}
