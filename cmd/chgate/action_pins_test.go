package main

import (
	"regexp"
	"testing"
)

var usedAction = regexp.MustCompile(`(?m)^[ -]*uses: *([\w-]+/[\w.-]+)[^@\s]*@?(\S*)`)

// pinnedActions gives the ref of each repository whose actions action.yml uses.
func pinnedActions(t *testing.T) map[string]string {
	t.Helper()
	refs := map[string]string{}
	for _, use := range usedAction.FindAllStringSubmatch(readRepositoryFile(t, "action.yml"), -1) {
		repository, ref := use[1], use[2]
		if other, seen := refs[repository]; seen && other != ref {
			t.Errorf("%s is used at both %s and %s", repository, other, ref)
		}
		refs[repository] = ref
	}
	return refs
}

func TestTheActionPinsItsStepsByCommit(t *testing.T) {
	refs, commit := pinnedActions(t), regexp.MustCompile(`^[0-9a-f]{40}$`)
	if len(refs) == 0 {
		t.Fatal("found no action in action.yml")
	}
	for repository, ref := range refs {
		if !commit.MatchString(ref) {
			t.Errorf("%s is used at %q, which is no commit", repository, ref)
		}
	}
}
