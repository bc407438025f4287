// Package tree lists and reads the files of a directory, a checkout or a git ref alike.
// No name or link leads out of a tree, and reading a ref never touches the working tree.
package tree

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// MaxFileSize is the size in bytes of the largest file that is read.
const MaxFileSize = 16 << 20

// maxLinks ends a loop of links.
const maxLinks = 40

// Refusal is an error that the user's input causes, rather than the machine.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

var errTooLarge = refusef("the file is larger than the limit of %d MiB", MaxFileSize>>20)

// store holds a tree's content. The names that it is given have no links in their folders.
type store interface {
	// link is the target of a symbolic link, or empty for any other name.
	link(name string) (string, error)
	// mayLinkToFolder is a quick test that is true for every link to a folder.
	mayLinkToFolder(name string) bool
	read(name string) ([]byte, error)
	Close() error
}

// Tree is a set of files, named with slashes from its root.
type Tree struct {
	// Dir is the root on disk, or empty for a git ref.
	Dir   string
	names []string // sorted
	store store
}

func newTree(dir string, names []string, s store) *Tree {
	slices.Sort(names)
	return &Tree{Dir: dir, names: slices.Compact(names), store: s}
}

// Empty is a tree with no files.
func Empty() *Tree { return &Tree{} }

// Close releases the tree's folder or process.
func (t *Tree) Close() error {
	if t.store == nil {
		return nil
	}
	return t.store.Close()
}

// Has reports whether a file or a link has this name.
func (t *Tree) Has(name string) bool {
	_, found := slices.BinarySearch(t.names, name)
	return found
}

// Under lists the files in a folder and below it, in order. It follows no link.
func (t *Tree) Under(folder string) []string {
	if folder == "." {
		return t.names
	}
	from, to := t.span(folder)
	return t.names[from:to:to]
}

// Omit takes a folder's files out of the tree.
func (t *Tree) Omit(folder string) {
	from, to := t.span(folder)
	t.names = slices.Delete(t.names, from, to)
}

func (t *Tree) span(folder string) (from, to int) {
	from, _ = slices.BinarySearch(t.names, folder+"/")
	to, _ = slices.BinarySearch(t.names, folder+string('/'+1))
	return from, to
}

// Resolve follows the links in a clean name, which need not exist.
func (t *Tree) Resolve(name string) (string, error) {
	done, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		var target string
		if t.Has(next) {
			var err error
			if target, err = t.store.link(next); err != nil {
				return "", err
			}
		}
		switch {
		case next == ".." || path.IsAbs(target):
			return "", refusef("%s is a link that leaves the repository", name)
		case target == "":
			done = next
		case links == maxLinks:
			return "", refusef("%s is a loop of links", name)
		default:
			links++
			rest = append(strings.Split(target, "/"), rest...)
		}
	}
	return done, nil
}

// Read returns a file's bytes, following links inside the tree.
func (t *Tree) Read(name string) ([]byte, error) {
	target, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if !t.Has(target) {
		return nil, refusef("the link leads to %s, which is not a file of the repository", target)
	}
	return t.store.read(target)
}
