package sandbox

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"chgate/internal/engine/chdb"
	"chgate/internal/testkit/standin"
)

func TestMain(m *testing.M) {
	standin.RunIfAsked()
	m.Run()
}

func needOwnDaemon(t *testing.T) {
	if os.Getenv("CHGATE_DOCKER_TEST") == "" {
		t.Skip("needs a Docker daemon of its own: run .ci/docker-test")
	}
}

// wiring is a daemon that holds stand-ins under the real images' names.
type wiring struct{ docker client.APIClient }

func TestContainers(t *testing.T) {
	needOwnDaemon(t)
	found, err := findDocker(t.Context())
	must(t, err)
	w := wiring{found.client}
	library, err := chdb.Library(t.Context(), 26, 3, func(string) {})
	must(t, err)
	for name, role := range map[string]standin.Role{
		defaultClickHouseImage + ":26.3": standin.ClickHouse,
		defaultRedpandaImage:             standin.Redpanda,
		"testcontainers/sshd:1.4.0":      standin.SSHD,
		"mirror.invalid/broken:26.3":     standin.Broken,
	} {
		must(t, standin.Build(t.Context(), w.docker, name, role, library))
	}
	_, err = w.docker.ImageTag(t.Context(), client.ImageTagOptions{Source: defaultClickHouseImage + ":26.3", Target: "mirror.invalid/clickhouse:25.3"})
	must(t, err)

	for name, test := range map[string]func(*testing.T){
		"RoundTrip": w.roundTrip, "SideBySide": w.sideBySide, "Hang": w.hang, "Crash": w.crash,
		"NeverReady": w.neverReady, "FailedPull": w.failedPull, "Interrupt": w.interrupt,
	} {
		t.Run(name, func(t *testing.T) {
			t.Cleanup(func() { w.wantNothingLeft(t) })
			test(t)
		})
	}
}

func (w wiring) containers(t *testing.T) []container.Summary {
	list, err := w.docker.ContainerList(context.WithoutCancel(t.Context()), client.ContainerListOptions{All: true})
	if err != nil {
		t.Error(err)
	}
	return list.Items
}

func (w wiring) wantNothingLeft(t *testing.T) {
	ctx := context.WithoutCancel(t.Context())
	networks, err := w.docker.NetworkList(ctx, client.NetworkListOptions{Filters: client.Filters{}.Add("type", "custom")})
	must(t, err)
	volumes, err := w.docker.VolumeList(ctx, client.VolumeListOptions{})
	must(t, err)
	if c, n, v := len(w.containers(t)), len(networks.Items), len(volumes.Items); c+n+v > 0 {
		t.Errorf("left behind: %d containers, %d networks, %d volumes", c, n, v)
	}
}

func (w wiring) roundTrip(t *testing.T) {
	b := start(t, Options{Kind: Auto, Version: "26.3", KeepRows: true, ObjectStore: true})
	if b.Kind != Containers {
		t.Fatalf("Auto chose %s", b.Kind)
	}
	b.roundTrip("kafka.invalid:9092")
	b.fileLog()
	b.formatSchemas()
	b.schemaRegistry()
	b.putObject("a.csv", "5\n")
	b.want("SELECT * FROM s3('"+b.S3.Server+"/*.csv', NOSIGN, 'CSV', 'id UInt8')", "5")
	b.want("SELECT getSetting('optimize_on_insert'), getMacro('cluster'), groupArray(cluster) FROM system.clusters", "false\tchgate\t['chgate']")

	resp, err := http.Get(strings.Replace(b.DSN, b.password, "wrong", 1) + "?query=SELECT+1")
	must(t, err)
	must(t, resp.Body.Close())
	if resp.StatusCode != http.StatusForbidden {
		t.Errorf("a wrong password gave %s", resp.Status)
	}
	for _, c := range w.containers(t) {
		for _, port := range c.Ports {
			if port.PrivatePort != 22 && !port.IP.IsLoopback() {
				t.Errorf("%s publishes %d on %s", c.Image, port.PrivatePort, port.IP)
			}
		}
	}
	rules, err := exec.Command("iptables", "-t", "nat", "-S", "POSTROUTING").Output()
	must(t, err)
	if !strings.Contains(string(rules), "! -o docker0 -j MASQUERADE") || strings.Contains(string(rules), "! -o br-") {
		t.Errorf("only Docker's default network should be masqueraded:\n%s", rules)
	}
}

func (wiring) sideBySide(t *testing.T) {
	boxes := []box{
		start(t, Options{Kind: Containers, Version: "26.3"}),
		start(t, Options{Kind: Containers, Version: "25.3", Images: Images{ClickHouse: "mirror.invalid/clickhouse"}}),
	}
	// Were the broker shared, one server would get no message or four.
	for _, b := range boxes {
		b.roundTrip("kafka.invalid:9092")
	}
}

func (wiring) hang(t *testing.T) {
	b := start(t, Options{Kind: Containers, Version: "26.3", StatementTimeout: 2 * time.Second})
	for _, sql := range []string{endless, "SELECT 1"} {
		if err := b.Conn.Exec(t.Context(), sql); !errors.Is(err, ErrTimeout) {
			t.Errorf("%s: got %v, want ErrTimeout", sql, err)
		}
	}
}

func (w wiring) crash(t *testing.T) {
	b := start(t, Options{Kind: Containers, Version: "26.3"})
	_, err := w.docker.ContainerKill(t.Context(), b.files.(serverContainer).GetContainerID(), client.ContainerKillOptions{})
	must(t, err)
	if err := b.Conn.Exec(t.Context(), endless); !errors.Is(err, ErrCrashed) {
		t.Errorf("got %v, want ErrCrashed", err)
	}
}

func wantFailure(t *testing.T, opts Options, parts ...string) {
	t.Helper()
	opts.Kind, opts.Version = Containers, "26.3"
	_, err := Start(t.Context(), opts)
	for _, part := range append(parts, "--sandbox embedded") {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want it to hold %q", err, part)
		}
	}
	t.Log(err)
}

func (wiring) neverReady(t *testing.T) {
	wantFailure(t, Options{Images: Images{ClickHouse: "mirror.invalid/broken"}, ObjectStore: true}, "mirror.invalid/broken:26.3", standin.BrokenMessage)
}

func (wiring) failedPull(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"no such tag here"}]}`)
		}
	}))
	defer registry.Close()
	image := registry.Listener.Addr().String() + "/redpanda:v1"
	wantFailure(t, Options{Images: Images{Redpanda: image}}, image, "no such tag here")
}

func (w wiring) interrupt(t *testing.T) {
	for created := range 4 {
		ctx, cancel := context.WithCancel(t.Context())
		watched := make(chan struct{})
		go func() {
			defer close(watched)
			for len(w.containers(t)) < created && ctx.Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
			cancel()
		}()
		_, err := Start(ctx, Options{Kind: Containers, Version: "26.3", ObjectStore: true})
		cancel()
		<-watched
		if !errors.Is(err, context.Canceled) {
			t.Errorf("interrupted at %d containers: got %v", created, err)
		}
		w.wantNothingLeft(t)
	}
}

// testcontainers looks for the daemon once in a process, so this needs one of its own.
func TestContainersWithoutDocker(t *testing.T) {
	needOwnDaemon(t)
	if os.Getenv("DOCKER_HOST") != "" {
		cache, err := os.UserCacheDir()
		must(t, err)
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "DOCKER_HOST=", "XDG_CACHE_HOME="+cache, "HOME="+t.TempDir(), "XDG_RUNTIME_DIR="+t.TempDir())
		out, err := child.CombinedOutput()
		t.Logf("%s", out)
		must(t, err)
		return
	}
	wantFailure(t, Options{}, "no Docker daemon answers")
	if b := start(t, Options{Kind: Auto}); b.Kind != Embedded {
		t.Errorf("Auto chose %s", b.Kind)
	}
}
