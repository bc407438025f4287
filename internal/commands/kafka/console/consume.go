package console

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"chgate/internal/commands/kafka"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

type consume struct {
	kafka.Selection
	countImplied   bool
	follow, expand bool
	file           string
	overwrite      bool
}

func (c consume) run(ctx context.Context, client *kafka.Client, out *output) error {
	t := table{headings: []string{"PARTITION", "OFFSET", "TIMESTAMP", "KEY", "HEADERS", "VALUE"}}
	if c.follow {
		following := false
		err := client.Follow(ctx, c.Selection, func(page kafka.Page) error {
			c.print(out, &t, page)
			if !following {
				out.notef("following %s; Ctrl-C stops", c.Topic)
			}
			following = true
			return out.err
		})
		if following && ctx.Err() != nil {
			return out.err
		}
		return err
	}
	page, err := client.Read(ctx, c.Selection)
	if err != nil {
		return err
	}
	mayHaveMore := c.Start != kafka.Latest && len(page.Messages) == c.Count
	if c.countImplied && mayHaveMore {
		page.Notes = append(page.Notes, "stopped after "+counted(c.Count, "message")+"; give N for more")
	}
	if c.file != "" {
		return c.writeSamples(out, page)
	}
	if len(page.Messages) == 0 {
		page.Notes = append(page.Notes, "no messages")
	}
	c.print(out, &t, page)
	return nil
}

func (c consume) print(out *output, t *table, page kafka.Page) {
	var rows [][]string
	for _, m := range page.Messages {
		if out.json {
			out.object(c.object(m))
		} else {
			rows = append(rows, c.cells(m))
		}
	}
	if len(rows) > 0 {
		t.write(out, rows)
	}
	for _, note := range page.Notes {
		out.notef("%s", note)
	}
}

func (c consume) cells(m kafka.Message) []string {
	var headers []string
	for _, h := range m.Headers {
		headers = append(headers, showInHeader([]byte(h.Key))+"="+showInHeader(h.Value))
	}
	value := showData(m.Value)
	if c.expands(m.Value) {
		var indented bytes.Buffer
		if json.Indent(&indented, bytes.TrimSpace(m.Value), "", "  ") == nil {
			lines := strings.Split(indented.String(), "\n")
			for i, line := range lines {
				lines[i] = escapeHidden(line)
			}
			value = strings.Join(lines, "\n")
		}
	}
	return []string{
		number(m.Partition).String(), number(m.Offset).String(), m.Time.Format(timeLayout),
		showData(m.Key), joined(headers, ","), value,
	}
}

func (c consume) expands(value []byte) bool {
	return c.expand && utf8.Valid(value) && json.Valid(value)
}

func showData(data []byte) string {
	if data == nil {
		return "NULL"
	}
	return show(string(data))
}

func showInHeader(data []byte) string {
	if bytes.ContainsAny(data, ",= ") {
		return strconv.QuoteToGraphic(string(data))
	}
	return showData(data)
}

// messageObject is a message for programs. An encoding is given only when it is not plain text.
type messageObject struct {
	Topic         string         `json:"topic"`
	Partition     int32          `json:"partition"`
	Offset        int64          `json:"offset"`
	Timestamp     string         `json:"timestamp"`
	Key           datum          `json:"key"`
	KeyEncoding   string         `json:"key_encoding,omitempty"`
	Value         json.Marshaler `json:"value"`
	ValueEncoding string         `json:"value_encoding,omitempty"`
	Headers       []headerObject `json:"headers"`
}

type headerObject struct {
	Key           datum  `json:"key"`
	KeyEncoding   string `json:"key_encoding,omitempty"`
	Value         datum  `json:"value"`
	ValueEncoding string `json:"value_encoding,omitempty"`
}

// datum is a key or a value in JSON: null, text, or base64 when it is not UTF-8.
type datum []byte

func (d datum) encoding() string {
	if utf8.Valid(d) {
		return ""
	}
	return "base64"
}

func (d datum) MarshalJSON() ([]byte, error) {
	switch {
	case d == nil:
		return []byte("null"), nil
	case d.encoding() != "":
		return marshal(base64.StdEncoding.EncodeToString(d))
	}
	return marshal(string(d))
}

func (c consume) object(m kafka.Message) messageObject {
	o := messageObject{
		Topic: c.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: m.Time.Format(timeLayout),
		Key: m.Key, KeyEncoding: datum(m.Key).encoding(),
		Value: datum(m.Value), ValueEncoding: datum(m.Value).encoding(),
		Headers: []headerObject{},
	}
	if c.expands(m.Value) {
		o.Value, o.ValueEncoding = json.RawMessage(m.Value), "json"
	}
	for _, h := range m.Headers {
		key, value := append(datum{}, h.Key...), datum(h.Value)
		o.Headers = append(o.Headers, headerObject{key, key.encoding(), value, value.encoding()})
	}
	return o
}
