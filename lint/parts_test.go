package lint_test

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"chgate/internal/sql/imitate"
	_ "chgate/internal/testkit/realparts"
	"chgate/report"
	"chgate/sandbox"
)

var sample = flag.Int("sample", 0, "run only so many cases on real parts, spread over all groups")

// differences has, for a case and a version, why that version gives another verdict.
func differences(t *testing.T, cases []testCase) map[[2]string]string {
	text, err := os.ReadFile("../testdata/differences.tsv")
	if err != nil {
		t.Fatal(err)
	}
	reasons := map[[2]string]string{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if strings.HasPrefix(line, "#") {
			continue
		}
		if len(fields) != 3 || !slices.ContainsFunc(cases, func(c testCase) bool { return c.name == fields[0] }) {
			t.Fatalf("differences.tsv: want a case, its versions and a reason: %s", line)
		}
		for version := range strings.FieldsSeq(fields[1]) {
			reasons[[2]string{fields[0], version}] = fields[2]
		}
	}
	return reasons
}

// speaksOf reports whether a case says anything of a version. One that names 25.3 stands for every version before 26.
func (c testCase) speaksOf(version string) bool {
	return c.want.ClickHouse == "" || slices.ContainsFunc(strings.Split(c.want.ClickHouse, ","), func(named string) bool {
		return named == version || named == "25.3" && imitate.Parse(version) < imitate.Parse("26.1")
	})
}

// TestOnRealParts runs the cases on one version, with whatever engine, broker or images the environment names.
func TestOnRealParts(t *testing.T) {
	cases := loadCases(t)
	reasons, version := differences(t, cases), os.Getenv("CHGATE_TEST_VERSION")
	if version == "" {
		t.Skip("see the Makefile's targets test-engines, test-broker and test-containers")
	}
	kind := sandbox.Kind(cmp.Or(os.Getenv("CHGATE_SANDBOX"), string(sandbox.Embedded)))
	for i, c := range cases {
		if *sample > 0 && i*(*sample)/len(cases) == (i+1)*(*sample)/len(cases) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			switch reason := reasons[[2]string{c.name, version}]; {
			case reason != "":
				t.Skip(reason)
			case !c.speaksOf(version):
				t.Skip("it is about ClickHouse " + c.want.ClickHouse)
			case c.want.Keeper && version == "24.8" && kind == sandbox.Embedded:
				t.Skip("the S3Queue of 24.8 cannot use ZooKeeper")
			case os.Getenv("CHGATE_DOCKER_TEST") != "" && usesKeeper(c):
				t.Skip("the stand-in image has no Keeper")
			}
			engines <- struct{}{}
			defer func() { <-engines }()
			c.want.ClickHouse = version
			r, exit := c.check(t, kind)
			c.want.verify(t, r, exit)
			if t.Failed() {
				t.Log("\n" + render(t, r, report.Text))
			}
		})
	}
}

func usesKeeper(c testCase) bool {
	for _, f := range c.archive.Files {
		if strings.Contains(string(f.Data), "S3Queue") || strings.Contains(string(f.Data), "AzureQueue") {
			return true
		}
	}
	return false
}
