package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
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

// runCheck runs the command, and makes sure that it measured so many round trips.
func runCheck(b *testing.B, dir string, trips int, versions string) usage {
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

// up is the floor: how long the command takes to start an engine, apply a schema and print its address.
func up(b *testing.B, dir string) time.Duration {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), binary(b), "up", "--head", dir, "--sandbox", "embedded")
	stdout, err := cmd.StdoutPipe()
	start := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		b.Fatal(err)
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	elapsed := time.Since(start)
	if err := errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		b.Fatal(err)
	}
	return elapsed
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
