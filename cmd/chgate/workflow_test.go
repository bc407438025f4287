package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheReadmeGivesTheManualsWorkflow(t *testing.T) {
	manual := regexp.MustCompile("(?s)```yaml\nname:.*?```").FindString(readRepositoryFile(t, "docs/setup.md"))
	if manual == "" || !strings.Contains(readRepositoryFile(t, "README.md"), manual) {
		t.Errorf("README.md lacks the workflow of docs/setup.md:\n%s", manual)
	}
}
