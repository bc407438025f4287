package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/redpanda"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"
	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/process"
)

const (
	defaultClickHouseImage = "clickhouse/clickhouse-server"
	defaultRedpandaImage   = "redpandadata/redpanda:v25.2.4"

	// As the containers reach each other.
	brokerAddr   = "redpanda:29092"
	registryAddr = "redpanda:8081"

	httpPort      = "8123/tcp"
	containerRoot = "/var/lib/clickhouse"

	// pullTimeout covers the whole start, and readyTimeout each service's own.
	pullTimeout  = 15 * time.Minute
	readyTimeout = 3 * time.Minute
)

func (s *Sandbox) startContainers(ctx context.Context, docker *daemon, opts Options, cfg serverConfig) error {
	s.Kind = Containers
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	group, err := docker.newGroup(ctx)
	if err != nil {
		return err
	}
	s.onClose(group.remove)

	cfg.Root, cfg.Broker, cfg.Password = containerRoot, brokerAddr, s.password
	cfg.NativePort, cfg.KeeperPort = 9000, 9181
	cfg.Reachable = []string{brokerAddr, registryAddr}
	var hostPorts []int
	if opts.ObjectStore {
		port, err := s.startObjectStore(testcontainers.HostInternal)
		if err != nil {
			return err
		}
		hostPorts = append(hostPorts, int(port))
		cfg.Reachable = append(cfg.Reachable, fmt.Sprint(testcontainers.HostInternal, ":", port))
	}

	serverImage := cmp.Or(opts.Images.ClickHouse, defaultClickHouseImage) + ":" + opts.Version
	brokerImage := cmp.Or(opts.Images.Redpanda, defaultRedpandaImage)
	opts.Progress("starting " + serverImage + " and " + brokerImage)
	var server testcontainers.Container
	both, bothCtx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		server, err = group.start(bothCtx, serverImage, func() (testcontainers.Container, error) {
			return runClickHouse(bothCtx, group, serverImage, cfg, hostPorts)
		})
		return err
	})
	both.Go(func() error {
		_, err := group.start(bothCtx, brokerImage, func() (testcontainers.Container, error) {
			return s.runRedpanda(bothCtx, group, brokerImage)
		})
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}

	addr, err := server.PortEndpoint(ctx, httpPort, "")
	if err != nil {
		return err
	}
	running := serverContainer{server}
	s.files, s.UserFiles = running, containerRoot+"/"+userFilesDir
	return s.connect(ctx, addr, running, opts.StatementTimeout)
}

// runClickHouse forwards hostPorts from this process through one more container, which
// works wherever the daemon runs.
func runClickHouse(ctx context.Context, group *group, image string, cfg serverConfig, hostPorts []int) (testcontainers.Container, error) {
	var files []testcontainers.ContainerFile
	for template, dir := range map[string]string{"server.xml": "config.d", "users.xml": "users.d"} {
		text, err := cfg.render(template)
		if err != nil {
			return nil, err
		}
		files = append(files, testcontainers.ContainerFile{
			Reader:            bytes.NewReader(text),
			ContainerFilePath: "/etc/clickhouse-server/" + dir + "/chgate.xml",
			FileMode:          0o644, // root owns it, and the server is not root
		})
	}
	server, err := testcontainers.Run(ctx, image,
		network.WithNetworkName([]string{"clickhouse"}, group.network),
		testcontainers.WithExposedPorts(httpPort),
		group.publishPrivately(httpPort),
		testcontainers.WithFiles(files...),
		testcontainers.WithEnv(map[string]string{
			"CLICKHOUSE_SKIP_USER_SETUP": "1", // or the entry point may write its own default user over ours
			"AWS_EC2_METADATA_DISABLED":  "true",
		}),
		testcontainers.WithHostPortAccess(hostPorts...),
		testcontainers.WithWaitStrategyAndDeadline(readyTimeout, wait.ForHTTP("/?query=SELECT+1").
			WithPort(httpPort).WithBasicAuth("default", cfg.Password).WithStartupTimeout(readyTimeout)),
	)
	if server == nil {
		return nil, err
	}
	return server, err
}

// runRedpanda fills Broker and Registry. The module writes a bootstrap file, beside which Redpanda
// ignores its development settings, so those that matter are given here.
func (s *Sandbox) runRedpanda(ctx context.Context, group *group, image string) (testcontainers.Container, error) {
	broker, err := redpanda.Run(ctx, image,
		network.WithNetworkName(nil, group.network),
		redpanda.WithListener(brokerAddr),
		group.publishPrivately("9092/tcp", "8081/tcp", "8082/tcp", "9644/tcp"),
		redpanda.WithBootstrapConfig("group_min_session_timeout_ms", process.MinSessionTimeout.Milliseconds()),
		redpanda.WithBootstrapConfig("group_initial_rebalance_delay", 0), // or each first join waits 3 s
		redpanda.WithBootstrapConfig("storage_min_free_bytes", 10<<20),   // or it refuses writes below 5 GiB
		redpanda.WithBootstrapConfig("group_topic_partitions", 1),
	)
	if broker == nil {
		return nil, err
	}
	if err != nil {
		return broker, err
	}
	s.Broker.Server, s.Registry.Server = brokerAddr, "http://"+registryAddr
	if s.Broker.Host, err = broker.KafkaSeedBroker(ctx); err != nil {
		return broker, err
	}
	if s.Registry.Host, err = broker.SchemaRegistryAddress(ctx); err != nil {
		return broker, err
	}
	// The registry starts on its first request, which takes longer than its clients wait.
	ready := wait.ForHTTP("/subjects").WithPort("8081/tcp").WithStartupTimeout(readyTimeout)
	if err := ready.WaitUntilReady(ctx, broker); err != nil {
		return broker, fmt.Errorf("wait for its schema registry: %w", err)
	}
	return broker, nil
}

// withWayOut ends an error of the container sandbox with what to do about it.
func withWayOut(err error) error {
	return fmt.Errorf("%w\nTo check without Docker, use --sandbox embedded", err)
}
