package chdb

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"chgate/internal/engine/front"
)

// The environment variables that turn the program into an engine. Each holds the Config.
const (
	childMarker     = "CHGATE_ENGINE_CHILD"
	testBuildMarker = "CHGATE_ENGINE_CHILD_TEST_BUILD"
)

// TestBuild gives the path of a build of ClickHouse that is to run in the place of the library, or nothing.
// Only test code replaces it, and must then call ServeTestBuild.
var TestBuild = func() string { return "" }

// Loader makes an engine that keeps its tables in dataDir.
type Loader func(cfg Config, dataDir string) (Engine, error)

// The files that the child inherits beside its standard ones.
const (
	listenerFD = 3
	readyFD    = 4
	// lifelineFD is a pipe that ends with the parent. It cannot be the standard input, where each INSERT
	// looks for more data: of two INSERTs at once, one may then wait for ever.
	lifelineFD = 5
)

// ServeIfChild never returns in a process that Start started. Elsewhere it does nothing.
func ServeIfChild() { serveIfMarked(childMarker, loadLibrary) }

// ServeTestBuild is ServeIfChild for the build that TestBuild names, which runs unconfined.
func ServeTestBuild(load Loader) { serveIfMarked(testBuildMarker, load) }

func serveIfMarked(marker string, load Loader) {
	if os.Getenv(marker) == "" {
		return
	}
	fmt.Fprintln(os.Stderr, runChild(marker, load))
	os.Exit(1)
}

func runChild(marker string, load Loader) error {
	var cfg Config
	if err := json.Unmarshal([]byte(os.Getenv(marker)), &cfg); err != nil {
		return err
	}
	if !cfg.Unconfined && marker == childMarker {
		if err := confine(cfg); err != nil {
			return fmt.Errorf("confine the engine: %w", err)
		}
	}
	// ClickHouse measures the stack of its thread, which for the main one means reading /proc.
	failed := make(chan error)
	go func() { failed <- serve(cfg, load) }()
	return <-failed
}

func serve(cfg Config, load Loader) error {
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
	e, err := load(cfg, data)
	if err != nil {
		return err
	}
	h, err := newHandler(e)
	if err != nil {
		return err
	}
	if _, err := os.NewFile(readyFD, "ready").Write([]byte{1}); err != nil {
		return err
	}
	return http.Serve(listener, &front.Server{Backend: h.answer, Password: cfg.Password})
}
