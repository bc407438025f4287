package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Directory is the tree of every file in a folder, but for those of git and npm.
func Directory(dir string) (*Tree, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			names = append(names, name)
		case entry.Name() == ".git" || entry.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return onDisk(dir, names)
}

func onDisk(dir string, names []string) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return newTree(dir, names, disk{root}), nil
}

type disk struct{ *os.Root }

func (d disk) link(name string) (string, error) {
	info, err := d.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", refusef("git tracks %s, but it is not checked out; add it to the sparse checkout", name)
	}
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return "", err
	}
	target, err := d.Readlink(name)
	return filepath.ToSlash(target), err
}

func (d disk) mayLinkToFolder(name string) bool {
	name = filepath.Join(d.Name(), name)
	if info, err := os.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false
	}
	info, err := os.Stat(name)
	return err != nil || info.IsDir()
}

func (d disk) read(name string) ([]byte, error) {
	switch info, err := d.Lstat(name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, Refusal("it is not a regular file")
	case info.Size() > MaxFileSize:
		return nil, errTooLarge
	}
	return d.ReadFile(name)
}
