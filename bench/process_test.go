package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chgate/report"
)

// usage is what one run of the command took. Memory is the peak resident size, read from /proc.
type usage struct {
	elapsed        time.Duration
	ownMB, totalMB float64
}

func binary(b *testing.B) string {
	path, err := filepath.Abs("../chgate")
	if _, statErr := os.Stat(path); err != nil || statErr != nil {
		b.Fatal("build the command first, as `make bench` does")
	}
	return path
}

// check runs the command, and makes sure that it measured so many round trips.
func check(b *testing.B, dir string, trips int, versions string) usage {
	b.Helper()
	var stdout bytes.Buffer
	cmd := exec.CommandContext(b.Context(), binary(b), "check", "--base", "base", "--head", "head", "--sandbox", "embedded", "--format", "json", "--clickhouse", versions)
	cmd.Dir, cmd.Stdout = dir, &stdout
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	var used usage
	for used.elapsed == 0 {
		select {
		case <-done:
			used.elapsed = time.Since(start)
		case <-time.After(100 * time.Millisecond):
			supervisor := []string{fmt.Sprint(cmd.Process.Pid)}
			worker := children(supervisor)
			own := peakMB(supervisor) + peakMB(worker)
			used.ownMB, used.totalMB = max(used.ownMB, own), max(used.totalMB, own+peakMB(children(worker)))
		}
	}
	var r report.Report
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil || r.Verdict == report.Errored || len(r.RoundTrips) != trips {
		b.Fatalf("want %d round trips: %v\n%s", trips, err, stdout.Bytes())
	}
	return used
}

func peakMB(pids []string) (total float64) {
	for _, pid := range pids {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kB float64
		_, _ = fmt.Sscan(line, &kB)
		total += kB / 1024
	}
	return total
}

func children(pids []string) (found []string) {
	for _, pid := range pids {
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			found = append(found, strings.Fields(string(text))...)
		}
	}
	return found
}
