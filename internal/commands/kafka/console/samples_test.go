package console

import (
	"os"
	"testing"
)

func TestSamples(t *testing.T) {
	t.Chdir(t.TempDir())
	b, f := shop(t)
	content := func(name string) string {
		data, err := os.ReadFile(name)
		must(t, err)
		return string(data)
	}
	equal(t, f.run("CONSUME events 1 FROM-BEGINNING INTO e.jsonl"), "")
	equal(t, content("e.jsonl"), `{"id":1,"tags":["<b>"]}`+"\n")

	_, notes, err := f.try("CONSUME events 3 INTO e.b64")
	must(t, err)
	equal(t, content("e.b64"), "AP4=\nTlVMTA==\n")
	equal(t, notes, "left out 1 message with a null or empty value\nwrote 2 messages to e.b64\n")

	b.Send(record(1, 9, nil, []byte("two\nlines")))
	for line, want := range map[string]string{
		"CONSUME events 1 INTO e.jsonl":                       "add OVERWRITE",
		"CONSUME events 1 INTO missing/e.jsonl":               `no folder "missing"`,
		"CONSUME events 1 INTO . OVERWRITE":                   "not a file",
		"CONSUME events 1 INTO e.jsonl OVERWRITE":             `offset 2 holds a line break, and "e.jsonl" would hold one message a line. Name the file "e.b64"`,
		"CONSUME events PARTITION 0 INTO e.jsonl OVERWRITE":   "offset 1 is binary",
		"CONSUME events 1 PARTITION 0 INTO e.jsonl OVERWRITE": "no message with a value",
	} {
		_, reason := f.fail(line)
		contains(t, reason, want)
		equal(t, content("e.jsonl"), `{"id":1,"tags":["<b>"]}`+"\n")
	}
	f.run("CONSUME events 1 INTO e.b64 OVERWRITE")
	equal(t, content("e.b64"), "dHdvCmxpbmVz\n")
	if files, _ := os.ReadDir("."); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
}
