package console

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"chgate/internal/testkit/kafkatest"
)

func TestCompletion(t *testing.T) {
	b, f := shop(t)
	b.Commit("ingest v2", "events", 0)
	must(t, b.CreateTopic("events-dead", 1, nil))
	c := completer{cluster: f.Cluster}
	for head, want := range map[string][2]string{
		"de":                         {"describe "},
		"CO":                         {"CO", "CONSUME  COPY"},
		"LIST t":                     {"LIST topics "},
		"consume e":                  {"consume events"},
		"consume events":             {"consume events", "events  events-dead"},
		"PRODUCE l":                  {"PRODUCE ledger "},
		"PRODUCE ledger l":           {"PRODUCE ledger l"},
		"DESCRIBE G":                 {"DESCRIBE GROUP "},
		"DESCRIBE GROUP i":           {"DESCRIBE GROUP i", "ingest  'ingest v2'"},
		"COPY OFFSETS ingest 'i":     {"COPY OFFSETS ingest 'ingest v2' "},
		"COPY OFFSETS a b d":         {"COPY OFFSETS a b dry-run "},
		"CONSUME events FOLLOW F":    {"CONSUME events FOLLOW FROM-BEGINNING "},
		"CONSUME events INTO O":      {"CONSUME events INTO O"},
		"CONSUME events INTO file O": {"CONSUME events INTO file OVERWRITE "},
		"PRODUCE events 'open ":      {"PRODUCE events 'open "},
		"'' ":                        {"'' "},
	} {
		if extended, choices := c.complete(t.Context(), head); [2]string{extended, choices} != want {
			t.Errorf("%q: got %q and %q, want %q", head, extended, choices, want)
		}
	}
}

// session types at a prompt and watches its screen.
type session struct {
	t    *testing.T
	keys io.Writer
	done chan error

	mu     sync.Mutex
	screen string
}

func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.screen += string(p)
	return len(p), nil
}

func startSession(f fixture, historyFile string) *session {
	reader, writer := io.Pipe()
	f.t.Cleanup(func() { writer.Close() })
	s := &session{t: f.t, keys: writer, done: make(chan error, 1)}
	p := newPrompt(f.t.Context(), f.Console, reader, s, historyFile)
	p.Out = p.terminal
	go func() { s.done <- p.loop(f.t.Context()) }()
	return s
}

// press sends keys, and waits for each text to appear after the one before.
func (s *session) press(keys string, want ...string) {
	s.t.Helper()
	_, err := io.WriteString(s.keys, keys)
	must(s.t, err)
	for _, text := range want {
		kafkatest.Eventually(s.t, "the screen shows "+text, func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, rest, found := strings.Cut(s.screen, text)
			if found {
				s.screen = rest
			}
			return found
		})
	}
}

func TestPrompt(t *testing.T) {
	b, f := shop(t)
	f.ReadWrite = true
	historyFile := filepath.Join(t.TempDir(), "chgate", "history")
	const ready = "kafka (read-write)> "

	s := startSession(f, historyFile)
	s.press("desc\tev\t\r", "Retention time:  2 days\r\n", ready)
	s.press("hunter2\r", "error: unknown command", ready)
	s.press("half a line\x03PRODUCE ledger private\r", "ledger  0          0", ready)
	s.press("PRODUCE ledger "+strings.Repeat("x", maxLine)+"\r", "was not run", ready)
	s.press("CONSUME events 0 FOLLOW\r", "following events")
	b.Send(record(0, 9, nil, []byte("fresh")))
	s.press("", "fresh")
	s.press("\x03", ready)
	s.press("\x1b[200~LIST GROUPS\x1b[201~\r", "ingest  Empty", ready)
	s.press("\x04")
	must(t, <-s.done)
	kafkatest.Eventually(t, "connections are closed", func() bool { return b.Open.Load() == 0 })
	if end := b.PartitionInfo("ledger", 0).HighWatermark; end != 1 {
		t.Errorf("%d messages were produced, want 1", end)
	}

	saved, err := os.ReadFile(historyFile)
	must(t, err)
	equal(t, string(saved), "describe events\nCONSUME events 0 FOLLOW\nLIST GROUPS\n")
	s = startSession(f, historyFile)
	s.press("\x1b[A\x1b[A\x1b[A\r", "Retention time", ready)
	s.press("exit\r")
	must(t, <-s.done)
}

func TestPromptWorksWithoutItsHistoryFile(t *testing.T) {
	_, f := shop(t)
	s := startSession(f, t.TempDir())
	s.press("HELP\r", "the history is not saved", "LIST GROUPS")
	s.press("\x04")
	must(t, <-s.done)
}
