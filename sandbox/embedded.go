package sandbox

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"chgate/internal/engine/chdb"
	"chgate/internal/engine/process"
)

// The engine is this program started again. Checking here makes that work for any program
// that imports the package, test binaries included.
func init() { chdb.ServeIfChild() }

func (s *Sandbox) startEmbedded(ctx context.Context, opts Options, cfg serverConfig) error {
	s.Kind = Embedded
	library, err := chdb.Library(ctx, cfg.Version.major, cfg.Version.minor, opts.Progress)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "chgate-")
	if err != nil {
		return err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	// The engine compares paths with its working directory, which has no links in it.
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	s.files = localFiles(root)
	s.UserFiles = filepath.Join(root, userFilesDir)

	ports, err := s.startBroker(ctx, root)
	if err != nil {
		return err
	}
	cfg.Embedded, cfg.Root, cfg.Broker = true, root, s.Broker.Server
	if build := chdb.TestBuild(); build != "" {
		library, cfg.TestBuild = build, true
	}
	// The engine has no native port. Naming one of ours keeps it away from a real server's.
	cfg.NativePort = ports[0]
	// The S3Queue of 24.8 sends requests that only ClickHouse's own Keeper knows.
	needsRealKeeper := cfg.TestBuild && !cfg.Version.AtLeast(25, 1)
	if opts.ObjectStore && process.HasZooKeeper() && !needsRealKeeper {
		keeper, err := process.StartZooKeeper(ctx, filepath.Join(root, "zookeeper"))
		if err != nil {
			return err
		}
		s.onClose(func() error { keeper.Kill(); return nil })
		port, err := s.startObjectStore("127.0.0.1")
		if err != nil {
			return err
		}
		cfg.KeeperPort, ports = keeper.Port, append(ports, keeper.Port, port)
	}
	if err := s.writeEmbeddedConfig(ctx, cfg); err != nil {
		return err
	}
	engine, err := chdb.Start(ctx, chdb.Config{
		Library:     library,
		IsTestBuild: cfg.TestBuild,
		Dir:         root,
		WorkDir:     filepath.Join(root, formatSchemasDir),
		ConfigFile:  filepath.Join(root, "server.xml"),
		Password:    s.password,
		Ports:       ports,
		Unconfined:  opts.withoutLandlock,
	})
	if err != nil {
		return err
	}
	s.onClose(func() error { engine.Kill(); return nil })
	return s.connect(ctx, engine.Addr, embeddedProcess{engine}, opts.StatementTimeout)
}

// startBroker starts the broker and the registry, and returns their ports.
func (s *Sandbox) startBroker(ctx context.Context, root string) ([]uint16, error) {
	broker, err := process.StartBroker(ctx, filepath.Join(root, "kafka"))
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { broker.Stop(); return nil })
	s.Broker = local(broker.Addr)
	registry := srfake.New()
	s.onClose(func() error { registry.Close(); return nil })
	s.Registry = local(registry.URL())
	return []uint16{portOf(s.Broker.Host), portOf(strings.TrimPrefix(s.Registry.Host, "http://"))}, nil
}

// portOf takes the address of one of our own listeners.
func portOf(addr string) uint16 { return netip.MustParseAddrPort(addr).Port() }

type embeddedProcess struct{ *chdb.Process }

func (p embeddedProcess) kill() { p.Kill() }

func (p embeddedProcess) death(ctx context.Context) (string, bool) {
	select {
	case <-p.Exited():
		return p.LastWords(), true
	case <-ctx.Done():
		return "", false
	}
}

func (s *Sandbox) writeEmbeddedConfig(ctx context.Context, cfg serverConfig) error {
	for _, name := range []string{"server.xml", "users.xml"} {
		text, err := cfg.render(name)
		if err != nil {
			return err
		}
		if err := s.files.write(ctx, name, text); err != nil {
			return err
		}
	}
	return os.MkdirAll(s.UserFiles, 0o700)
}

func local(addr string) Endpoint { return Endpoint{Host: addr, Server: addr} }
