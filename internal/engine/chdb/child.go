package chdb

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

// childMarker is the environment variable that turns the program into an engine.
// It holds the Config.
const childMarker = "CHGATE_ENGINE_CHILD"

// The files that the child inherits beside its standard ones.
const (
	listenerFD = 3
	readyFD    = 4
	// lifelineFD is a pipe that ends with the parent. It cannot be the standard input, where each INSERT
	// looks for more data: of two INSERTs at once, one may then wait for ever.
	lifelineFD = 5
)

// ServeIfChild never returns in a process that Start started. Elsewhere it does nothing.
func ServeIfChild() {
	if os.Getenv(childMarker) == "" {
		return
	}
	fmt.Fprintln(os.Stderr, runChild())
	os.Exit(1)
}

func runChild() error {
	var cfg Config
	if err := json.Unmarshal([]byte(os.Getenv(childMarker)), &cfg); err != nil {
		return err
	}
	if !cfg.Unconfined && cfg.Python == "" {
		if err := confine(cfg); err != nil {
			return fmt.Errorf("confine the engine: %w", err)
		}
	}
	// ClickHouse measures the stack of its thread, which for the main one means reading /proc.
	failed := make(chan error)
	go func() { failed <- serve(cfg) }()
	return <-failed
}

func serve(cfg Config) error {
	// Only the parent holds the other end, so this sees it die, even by SIGKILL.
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		// Confined, the child may empty its folder but not remove it.
		entries, _ := os.ReadDir(cfg.Dir)
		for _, entry := range entries {
			os.RemoveAll(filepath.Join(cfg.Dir, entry.Name()))
		}
		os.Exit(0)
	}()
	listener, err := net.FileListener(os.NewFile(listenerFD, "listener"))
	if err != nil {
		return err
	}
	// Without this folder every DROP … SYNC hangs on 26.5.
	data := filepath.Join(cfg.Dir, "data")
	if err := os.MkdirAll(filepath.Join(data, "metadata"), 0o700); err != nil {
		return err
	}
	var e engine
	if cfg.Python != "" {
		e, err = startPython(cfg, data)
	} else {
		e, err = loadLibrary(cfg.Library, []string{"clickhouse", "--path=" + data, "--config-file=" + cfg.ConfigFile})
	}
	if err != nil {
		return err
	}
	srv, err := newServer(e, cfg.Password)
	if err != nil {
		return err
	}
	if _, err := os.NewFile(readyFD, "ready").Write([]byte{1}); err != nil {
		return err
	}
	return http.Serve(listener, srv)
}
