package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheCommandLinksNoTestCode(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(packages)) {
		if strings.HasPrefix(name, "chgate/internal/testkit") {
			t.Errorf("the command links %s", name)
		}
	}
}
