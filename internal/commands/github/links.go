package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/project/tree"
)

// Tree is where a side's files stand in the repository. Commit is empty for files that
// a step has generated: they have no page on GitHub.
type Tree struct {
	Commit string
	// Root is the side's folder within the repository.
	Root string
}

// Locate finds a side, given as a directory, a git ref, or "" for the working tree.
// The last two have their root where the check finds configFile.
func Locate(ctx context.Context, side, configFile string) Tree {
	dir, ref := side, "HEAD"
	if info, err := os.Stat(side); err != nil || !info.IsDir() || strings.HasPrefix(side, source.RefPrefix) {
		here, err := filepath.Abs(".")
		if err != nil {
			return Tree{}
		}
		checkout, err := tree.FindCheckout(ctx, here, cmp.Or(configFile, config.DefaultName))
		if err != nil {
			return Tree{}
		}
		dir, ref = checkout.Dir, cmp.Or(strings.TrimPrefix(side, source.RefPrefix), "HEAD")
	}
	commit, err := git(ctx, "-C", dir, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return Tree{}
	}
	root, err := git(ctx, "-C", dir, "rev-parse", "--show-prefix")
	if err != nil {
		return Tree{}
	}
	if _, err := git(ctx, "-C", dir, "cat-file", "-e", commit+":"+root); err != nil {
		return Tree{}
	}
	return Tree{commit, root}
}

// LineURL is the page of a line of that side, or "" if it has none.
func (r *Run) LineURL(side Tree, file string, line int) string {
	if side.Commit == "" || r.repository == "" {
		return ""
	}
	page := url.URL{Path: path.Join("/", r.repository, "blob", side.Commit, side.Root, file)}
	if line > 0 {
		page.Fragment = fmt.Sprint("L", line)
	}
	return r.serverURL + page.String()
}
