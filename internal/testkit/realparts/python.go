package realparts

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"chgate/internal/engine/chdb"
	"chgate/internal/sql/lex"
)

//go:embed engine.py
var pythonServer string

// python is an engine in a Python process, which engine.py serves on a socket.
type python struct {
	socket string
	// early marks a build from before chdb-core. It has one session, and never starts the task that
	// removes a dropped table's files, for which DROP … SYNC would wait for ever.
	early  bool
	opened atomic.Bool
}

func startPython(cfg chdb.Config, data string) (chdb.Engine, error) {
	packages, _ := filepath.Glob(filepath.Join(cfg.Library, "lib", "python*", "site-packages"))
	if len(packages) != 1 {
		return nil, fmt.Errorf("%s: %s is not a virtual environment", pythonVariable, cfg.Library)
	}
	p := &python{socket: filepath.Join(cfg.Dir, "python.sock")}
	_, noCore := os.Stat(filepath.Join(packages[0], "chdb", "_chdb.abi3.so"))
	p.early = noCore != nil
	cmd := exec.Command(filepath.Join(cfg.Library, "bin", "python"), "-c", pythonServer, packages[0], "file:"+data+"?config-file="+cfg.ConfigFile, p.socket)
	cmd.Stderr = os.Stderr
	ready, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1))
	go func() {
		_, _ = io.Copy(os.Stderr, ready)
		fmt.Fprintln(os.Stderr, "Python ended:", cmd.Wait())
		os.Exit(1)
	}()
	return p, err
}

func (p *python) Open() (chdb.Session, error) {
	if p.opened.Swap(true) && p.early {
		return nil, errors.New("this build has one session")
	}
	conn, err := net.Dial("unix", p.socket)
	if err != nil {
		return nil, err
	}
	s := pythonSession{p, conn}
	if _, err := s.answer(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

type pythonSession struct {
	*python
	conn net.Conn
}

func (s pythonSession) Close() { s.conn.Close() }

func (s pythonSession) Run(sql, format string) ([]byte, error) {
	if s.early {
		sql = withoutWaitingDrops(sql)
	}
	var request []byte
	for _, message := range []string{sql, format} {
		request = append(binary.BigEndian.AppendUint32(request, uint32(len(message))), message...)
	}
	if _, err := s.conn.Write(request); err != nil {
		return nil, err
	}
	return s.answer()
}

func withoutWaitingDrops(sql string) string {
	tokens := lex.Code(sql)
	if !tokens.At(0).Is("DROP") {
		return sql
	}
	for _, phrase := range [][]string{{"SYNC"}, {"NO", "DELAY"}} {
		if i := tokens.Find(phrase...); i > 2 {
			return lex.Apply(sql, []lex.Edit{tokens[i : i+len(phrase)].Replace("")})
		}
	}
	return sql
}

func (s pythonSession) answer() ([]byte, error) {
	var messages [2][]byte // the output, and the error's text
	for i := range messages {
		var size uint32
		if err := binary.Read(s.conn, binary.BigEndian, &size); err != nil {
			return nil, err
		}
		messages[i] = make([]byte, size)
		if _, err := io.ReadFull(s.conn, messages[i]); err != nil {
			return nil, err
		}
	}
	if len(messages[1]) > 0 {
		return nil, errors.New(string(messages[1]))
	}
	return messages[0], nil
}
