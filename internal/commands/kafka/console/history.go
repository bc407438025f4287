package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const historyLength = 500

// history is the lines typed so far, oldest first, after those that earlier runs saved.
type history struct {
	lines []string
	file  string
	// failure is left for the prompt to print, since the line editor calls Add with the terminal locked.
	failure error
}

func openHistory(file string) *history {
	return &history{file: file, lines: savedLines(file)}
}

func savedLines(file string) []string {
	// A history that cannot be read starts empty; saving to it reports the cause.
	data, _ := os.ReadFile(file)
	var lines []string
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && visible(line) {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-historyLength+1):]
}

func (h *history) Len() int          { return len(h.lines) }
func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }

// Add saves neither PRODUCE, which holds users' data, nor a line that is no command and may be a pasted secret.
func (h *history) Add(line string) {
	line = strings.TrimSpace(line)
	if blank(line) || h.Len() > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines, line)
	switch cmd, _ := parse(line); cmd.(type) {
	case nil, produce, exit:
		return
	}
	if h.file == "" {
		return
	}
	err := os.MkdirAll(filepath.Dir(h.file), 0o700)
	if err == nil {
		err = os.WriteFile(h.file, []byte(strings.Join(append(savedLines(h.file), line), "\n")+"\n"), 0o600)
	}
	if err != nil {
		h.file, h.failure = "", fmt.Errorf("the history is not saved: %w", err)
	}
}
