package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// The released program and the one that is built are both scripts that say which they are.
func TestActionTakesTheReleasedBinary(t *testing.T) {
	const tag = "v1.2.3"
	a, site := newActRunner(t), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer server.Close()
	a.ref, a.server = tag, server.URL
	writeTestFile(t, filepath.Join(a.dir, "bin/go"), `#!/bin/sh
[ "$1" = build ] || exit 0
while [ "$1" != -o ]; do shift; done
mkdir -p "$(dirname "$2")" && printf '#!/bin/sh\necho runs the BUILT one\n' >"$2" && chmod +x "$2"
`)
	workflow, _, _ := strings.Cut(strings.Replace(actWorkflow, "chgate@v1", "chgate@"+tag, 1), "      - if: always()")
	base := a.origin.Commit(".github/workflows/schema.yml", workflow)
	a.origin.Git("switch", "--quiet", "--create", "feature")
	head := a.origin.Commit("my db/schema.sql", "")

	wantParts(t, a.run(base, head, "", true), "runs the BUILT one")

	release := filepath.Join(site, "acme/chgate/releases/download", tag)
	archive := fmt.Sprintf("chgate_%s_%s_%s.tar.gz", tag, runtime.GOOS, runtime.GOARCH)
	writeTestFile(t, filepath.Join(release, "chgate"), "#!/bin/sh\necho runs the RELEASED one\n")
	if out, err := exec.Command("tar", "-czf", filepath.Join(release, archive), "-C", release, "chgate").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	packed, err := os.ReadFile(filepath.Join(release, archive))
	if err != nil {
		t.Fatal(err)
	}
	publish := func(content []byte) {
		writeTestFile(t, filepath.Join(release, "checksums.txt"), fmt.Sprintf("%x  other.tar.gz\n%x  %s\n", sha256.Sum256(packed), sha256.Sum256(content), archive))
	}
	publish(packed)
	wantParts(t, a.run(base, head, "", true), "runs the RELEASED one")

	publish([]byte("another file"))
	log := a.run(base, head, "", false)
	if wantParts(t, log, archive+" does not match the digest"); strings.Contains(log, "runs the") {
		t.Errorf("a program ran after the mismatch:\n%s", log)
	}
}
