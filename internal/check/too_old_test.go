package check

import (
	"fmt"
	"testing"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/source"
	"chgate/internal/sql/refusal"
)

func TestWhichRefusalsComeOfAServersAge(t *testing.T) {
	refused := func(line int, sql string) deploy.Fault {
		return deploy.NewFault(source.Statement{Place: source.Place{File: "a.sql", Line: line}, SQL: sql}, refusal.New(46, "No."))
	}
	newFunction := refused(1, "CREATE VIEW a AS SELECT newer(1)")
	ownFunction := refused(2, "CREATE VIEW b AS SELECT ours(1)")
	newType := refused(3, "CREATE TABLE c (x Time64(3)) ENGINE = Memory")
	all := []deploy.Fault{newFunction, ownFunction, newType}
	for name, c := range map[string]struct {
		onNewest []deploy.Fault
		want     string
	}{
		"beside a newer server": {[]deploy.Fault{ownFunction}, "[1 3]"},
		"alone":                 {all, "[3]"},
	} {
		var lines []int
		for _, fault := range refusedForAge("25.3", all, c.onNewest) {
			lines = append(lines, fault.Statement.Line)
		}
		if got := fmt.Sprint(lines); got != c.want {
			t.Errorf("%s: got the lines %s, want %s", name, got, c.want)
		}
	}
}
