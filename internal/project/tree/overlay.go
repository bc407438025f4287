package tree

import (
	"maps"
	"slices"
)

// With is the tree with these files added or replaced, in memory only. It shares the tree's folder or process.
func (t *Tree) With(files map[string]string) *Tree {
	names := slices.AppendSeq(slices.Clone(t.names), maps.Keys(files))
	return newTree(t.Dir, names, overlay{store: t.store, files: files})
}

// overlay is a store with some files laid over it.
type overlay struct {
	store
	files map[string]string
}

func (o overlay) link(name string) (string, error) {
	if _, replaced := o.files[name]; replaced {
		return "", nil
	}
	return o.store.link(name)
}

func (o overlay) mayLinkToFolder(name string) bool {
	_, replaced := o.files[name]
	return !replaced && o.store.mayLinkToFolder(name)
}

func (o overlay) read(name string) ([]byte, error) {
	if text, replaced := o.files[name]; replaced {
		return []byte(text), nil
	}
	return o.store.read(name)
}
