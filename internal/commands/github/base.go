package github

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var commitID = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// Base returns the commit that the checkout must be compared with, and fetches it if need be.
// It returns "" under act when the event does not say: the check then works as on a laptop.
func (r *Run) Base(ctx context.Context) (string, error) {
	if _, err := git(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		advice := "run actions/checkout before chgate"
		if r.Act {
			// act copies no empty folder, and git needs .git/refs even when its refs are packed.
			advice += ", or give act --bind"
		}
		return "", fmt.Errorf("no checkout to compare: %s: %w", advice, err)
	}
	e := r.event
	defaultBranch := e.Repository.DefaultBranch
	switch {
	case e.PullRequest != nil && commitID.MatchString(e.PullRequest.Base.SHA):
		return r.pullRequestBase(ctx, e.PullRequest.Base.SHA, e.PullRequest.Head.SHA)
	case commitID.MatchString(e.MergeGroup.BaseSHA):
		return r.commit(ctx, e.MergeGroup.BaseSHA)
	case r.eventName == "push" && commitID.MatchString(e.Before):
		// What a shared branch held before is deployed. A feature branch's last push is not:
		// compared with that, any later push would turn the check green.
		onDefault := defaultBranch == "" || e.Ref == "refs/heads/"+defaultBranch
		switch created := strings.Trim(e.Before, "0") == ""; {
		case !created && (onDefault || r.protectedRef):
			return r.commit(ctx, e.Before)
		case onDefault:
			// A repository's first push: all of it is new.
			return emptyCommit(ctx)
		}
		return r.branchPoint(ctx, defaultBranch)
	case r.Act:
		return "", nil
	case r.eventName == "workflow_dispatch" && defaultBranch != "":
		return r.branchPoint(ctx, defaultBranch)
	}
	return "", fmt.Errorf("the %s event names no base commit: set the base input", r.eventName)
}

// IsCommitted reports whether a name is a folder that the checked-out commit holds, so that the change itself may have added it.
func IsCommitted(ctx context.Context, name string) bool {
	if info, err := os.Stat(name); err != nil || !info.IsDir() || !filepath.IsLocal(name) {
		return false
	}
	first, _, _ := strings.Cut(filepath.ToSlash(name), "/") // it may be a link
	_, err := git(ctx, "cat-file", "-e", "HEAD:./"+first)
	return err == nil && first != "."
}

func (r *Run) pullRequestBase(ctx context.Context, base, head string) (string, error) {
	// The default checkout is GitHub's trial merge. Its first parent is the base branch
	// as it is now, which the event can lag behind. Only the raw object shows the
	// parents in a shallow clone.
	object, err := git(ctx, "cat-file", "commit", "HEAD")
	if err != nil {
		return "", err
	}
	header, _, _ := strings.Cut(object, "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if parent, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, parent)
		}
	}
	if len(parents) == 2 && parents[1] == head {
		return r.commit(ctx, parents[0])
	}

	// The workflow checked out something else, usually the pull request's own branch.
	mergeBase, err := r.mergeBase(ctx, base, base)
	if err != nil || r.Act {
		return mergeBase, err
	}
	if _, err := git(ctx, "merge-base", "--is-ancestor", "--end-of-options", head, "HEAD"); err != nil {
		return "", fmt.Errorf("the checkout does not hold the pull request's commit %s: leave ref out of actions/checkout, or set the base input", head)
	}
	return mergeBase, nil
}

// commit makes sure that the repository has the commit, and leaves a full clone full.
func (r *Run) commit(ctx context.Context, id string) (string, error) {
	if hasCommit(ctx, id) {
		return id, nil
	}
	var options []string
	if isShallow(ctx) {
		options = []string{"--depth=1"}
	}
	if err := r.fetch(ctx, options, id); err != nil {
		return "", fmt.Errorf("fetching the base %s: %w", id, err)
	}
	return id, nil
}

func (r *Run) branchPoint(ctx context.Context, branch string) (string, error) {
	local := "refs/remotes/origin/" + branch
	return r.mergeBase(ctx, local, "+refs/heads/"+branch+":"+local)
}

// mergeBase fetches the whole history first: a part of it can yield an older commit, with no sign.
func (r *Run) mergeBase(ctx context.Context, other, refspec string) (string, error) {
	var err error
	if isShallow(ctx) {
		err = r.fetch(ctx, []string{"--unshallow"}, refspec)
	} else if !hasCommit(ctx, other) {
		err = r.fetch(ctx, nil, refspec)
	}
	id, mergeErr := git(ctx, "merge-base", "HEAD", other)
	if err = cmp.Or(err, mergeErr); err != nil {
		return "", fmt.Errorf("finding the merge base with %s: %w", other, err)
	}
	return id, nil
}

// emptyCommit writes a commit with no files, on no branch.
func emptyCommit(ctx context.Context) (string, error) {
	tree, err := git(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return git(ctx, "-c", "user.name=chgate", "-c", "user.email=chgate@chgate.invalid", "commit-tree", "-m", "Empty", tree)
}
