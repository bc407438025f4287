package source

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"path"
	"strings"
)

func (r *reader) readSamples() {
	for _, samples := range r.config.Samples {
		for _, value := range samples.Paths {
			m := r.locateSupport(value)
			sample := Sample{For: samples.For, File: value.Text}
			for _, file := range m.files {
				if !m.named && strings.HasPrefix(path.Base(file), ".") {
					continue // such as .gitkeep
				}
				if data, ok := r.bytes(m.tree, file); ok {
					found, lines, err := messages(file, data, !m.named)
					r.ok(err)
					sample.Messages = append(sample.Messages, found...)
					for i := range found {
						sample.Places = append(sample.Places, Place{file, lines[i]})
					}
				}
			}
			if len(sample.Messages) > 0 {
				r.side.Samples = append(r.side.Samples, sample)
			} else if len(m.files) > 0 {
				r.ok(inputf(r.placeOf(value), "%s holds no message", value.Text))
			}
		}
	}
}

// messages cuts a sample file up, and gives the line of each piece.
// A text file of a folder is one message, as a binary file always is.
func messages(file string, data []byte, inFolder bool) (found [][]byte, lines []int, err error) {
	text := decode(data)
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }
	isText := hasExtension(file, ".b64", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt")
	looksBinary := hasExtension(file, ".bin", ".pb", ".binpb", ".avro") || strings.ContainsFunc(text, isControl)
	switch {
	case strings.TrimSpace(text) == "":
		return nil, nil, nil
	case looksBinary && !isText:
		return [][]byte{data}, []int{1}, nil
	case hasExtension(file, ".b64"):
		// It has one message a line, in a folder too.
	case inFolder:
		return [][]byte{[]byte(strings.Trim(text, "\n"))}, []int{1}, nil
	case json.Valid([]byte(text)) && strings.Contains(strings.TrimSpace(text), "\n"):
		found, lines = indentedJSON([]byte(text))
		return found, lines, nil
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		message := []byte(line)
		if hasExtension(file, ".b64") {
			if message, err = base64.StdEncoding.DecodeString(strings.TrimSpace(line)); err != nil {
				return nil, nil, inputf(Place{file, i + 1}, "the line is not one message in base64: %v", err)
			}
		}
		found, lines = append(found, message), append(lines, i+1)
	}
	return found, lines, nil
}

// indentedJSON takes a valid document of several lines, none of which is a message by itself.
// It is one message or, as tools export them, an array of them.
func indentedJSON(document []byte) (found [][]byte, lines []int) {
	var items []json.RawMessage
	if json.Unmarshal(document, &items) != nil {
		items = []json.RawMessage{document}
	}
	line := 1
	for _, item := range items {
		before, after, _ := bytes.Cut(document, item)
		line += bytes.Count(before, []byte("\n"))
		var compact bytes.Buffer
		_ = json.Compact(&compact, item) // it is valid
		found, lines = append(found, compact.Bytes()), append(lines, line)
		document, line = after, line+bytes.Count(item, []byte("\n"))
	}
	return found, lines
}
