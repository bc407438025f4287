package source

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"chgate/internal/project/config"
	"chgate/internal/project/tree"
)

// opener turns the names of sides into trees.
type opener struct {
	dir string // absolute, with no links
	// checkout is looked for only when a side needs it.
	checkout func() (tree.Checkout, error)
}

func newOpener(ctx context.Context, req Request) (*opener, error) {
	dir, err := realPath(cmp.Or(req.Dir, "."))
	if err != nil {
		return nil, inputf(Place{}, "%v", err)
	}
	return &opener{dir: dir, checkout: sync.OnceValues(func() (tree.Checkout, error) {
		return tree.FindCheckout(ctx, dir, cmp.Or(req.Config, config.DefaultName))
	})}, nil
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// RefPrefix marks a side's name as a git ref, whatever folders there are.
const RefPrefix = "git:"

// directory is the folder that a side's name stands for, if it stands for one.
func (o *opener) directory(name string) (string, bool) {
	if strings.HasPrefix(name, RefPrefix) {
		return "", false
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(o.dir, name)
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return "", false
	}
	dir, err := realPath(name)
	return dir, err == nil
}

// open gives the tree of a directory or a ref, or for no name the working tree.
func (o *opener) open(ctx context.Context, name string) (*tree.Tree, error) {
	if dir, ok := o.directory(name); ok && name != "" {
		// A change could add such a folder, to take the place of its base.
		if checkout, err := o.checkout(); err == nil && checkout.IsRef(ctx, name) {
			return nil, inputf(Place{}, "%q is both a git ref and a folder; write %s%s for the ref, or ./%s for the folder",
				name, RefPrefix, name, name)
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			if checkout, err := tree.FindCheckout(ctx, dir, "."); err == nil {
				return checkout.WorkingTree(ctx)
			}
		}
		return tree.Directory(dir)
	}
	checkout, err := o.checkout()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && name == "":
		return tree.Directory(o.dir)
	case err != nil:
		return nil, inputf(Place{}, "%q is not a directory, and cannot be read as a git ref: %v", name, err)
	case name == "":
		return checkout.WorkingTree(ctx)
	}
	t, err := checkout.Ref(ctx, strings.TrimPrefix(name, RefPrefix))
	return t, placed(Place{}, err)
}

// openBase is open, with the merge base as the default.
func (o *opener) openBase(ctx context.Context, req Request) (*tree.Tree, error) {
	if req.Base != "" {
		return o.open(ctx, req.Base)
	}
	checkout, err := o.checkout()
	if err != nil {
		return nil, cmp.Or(ctx.Err(), inputf(Place{},
			"pass --base with a directory, since there is no git checkout to take it from: %v", err))
	}
	head := req.Head
	if dir, isDir := o.directory(head); head == "" || dir == checkout.Dir {
		head = "HEAD"
	} else if isDir {
		return nil, inputf(Place{}, "pass --base too, since --head names a directory")
	}
	commit, err := checkout.MergeBase(ctx, strings.TrimPrefix(head, RefPrefix))
	switch {
	case err != nil:
		return nil, placed(Place{}, err)
	case commit == "":
		return tree.Empty(), nil
	}
	return checkout.Ref(ctx, commit)
}

// date is that of a side's commit, or zero if git cannot say.
func (o *opener) date(ctx context.Context, name string, side *tree.Tree) time.Time {
	if side.Dir != "" {
		return tree.Checkout{Dir: side.Dir}.Date(ctx, "HEAD")
	}
	return tree.Checkout{Dir: o.dir}.Date(ctx, strings.TrimPrefix(name, RefPrefix))
}

// omitNested keeps a side that is a folder of the other from being read as part of it.
func omitNested(outer, inner *tree.Tree) {
	if outer.Dir == "" || inner.Dir == "" {
		return
	}
	if folder, err := filepath.Rel(outer.Dir, inner.Dir); err == nil && folder != "." && filepath.IsLocal(folder) {
		outer.Omit(filepath.ToSlash(folder))
	}
}
