package console

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"chgate/internal/commands/kafka"
)

// base64Extension marks a samples file that has one base64 message a line.
const base64Extension = ".b64"

// wholeMessageExtensions mark a samples file that is a single binary message, and so has no lines.
var wholeMessageExtensions = []string{".bin", ".pb", ".binpb", ".avro"}

func extension(file string) string { return strings.ToLower(filepath.Ext(file)) }

func (c consume) check(bool) error {
	if c.file == "" {
		return nil
	}
	if dir, err := os.Stat(filepath.Dir(c.file)); err != nil || !dir.IsDir() {
		return fmt.Errorf("cannot write %q: there is no folder %q", c.file, filepath.Dir(c.file))
	}
	info, err := os.Stat(c.file)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot write %q: it is not a file", c.file)
	case !c.overwrite:
		return fmt.Errorf("%q exists: add OVERWRITE after its name to replace it", c.file)
	}
	return nil
}

// writeSamples writes all of the values or none.
func (c consume) writeSamples(out *output, page kafka.Page) error {
	var content []byte
	written := 0
	for _, m := range page.Messages {
		switch obstacle := notALine(m.Value); {
		case len(m.Value) == 0:
			continue
		case extension(c.file) == base64Extension:
			content = base64.StdEncoding.AppendEncode(content, m.Value)
		case obstacle != "":
			return fmt.Errorf("nothing was written: the value at partition %d, offset %d %s, and %q would hold one message a line. "+
				"Name the file %q, to write base64", m.Partition, m.Offset, obstacle, c.file,
				strings.TrimSuffix(c.file, filepath.Ext(c.file))+base64Extension)
		default:
			content = append(content, m.Value...)
		}
		content = append(content, '\n')
		written++
	}
	for _, note := range page.Notes {
		out.notef("%s", note)
	}
	if written == 0 {
		return errors.New("nothing was written: there is no message with a value")
	}
	// An earlier line of a script may have made the file since the command was checked.
	if err := c.check(false); err != nil {
		return err
	}
	if err := replaceFile(c.file, content); err != nil {
		return err
	}
	if left := len(page.Messages) - written; left > 0 {
		out.notef("left out %s with a null or empty value", counted(left, "message"))
	}
	out.notef("wrote %s to %s", counted(written, "message"), c.file)
	return nil
}

// notALine says why a value would not be read back from a line of text as it is.
func notALine(value []byte) string {
	control := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
	switch {
	case !utf8.Valid(value) || bytes.ContainsFunc(value, control):
		return "is binary"
	case bytes.ContainsAny(value, "\r\n"):
		return "holds a line break"
	case len(bytes.TrimSpace(value)) == 0:
		return "is blank"
	case bytes.HasPrefix(value, []byte("\ufeff")):
		return "starts with a byte order mark"
	}
	return ""
}

// replaceFile leaves the old content in place if the new cannot be written.
func replaceFile(path string, content []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".chgate-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
