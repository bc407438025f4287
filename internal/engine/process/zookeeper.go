package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// zooKeeperJar is where Debian and Ubuntu install it. Its manifest names all else that it needs.
const zooKeeperJar = "/usr/share/java/zookeeper.jar"

// HasZooKeeper reports whether StartZooKeeper can work.
func HasZooKeeper() bool {
	_, noJar := os.Stat(zooKeeperJar)
	_, noJava := exec.LookPath("java")
	return noJar == nil && noJava == nil
}

// ZooKeeper is a throw-away server, run from the one that the system has installed.
// The embedded engine has no Keeper, and S3Queue needs one.
type ZooKeeper struct {
	*Java
	// Port is on 127.0.0.1.
	Port uint16
}

// StartZooKeeper keeps the data in dir, and returns when the server takes requests.
func StartZooKeeper(ctx context.Context, dir string) (*ZooKeeper, error) {
	ports, err := FreePorts(1)
	if err != nil {
		return nil, err
	}
	s := &ZooKeeper{Port: ports[0]}
	config := fmt.Sprintf("dataDir=./data\nclientPortAddress=127.0.0.1\nclientPort=%d\n"+
		"admin.enableServer=false\nforceSync=no\npreAllocSize=1024\nmaxClientCnxns=0\n", s.Port)
	s.Java, err = StartJava(ctx, JavaProgram{
		Name: "ZooKeeper", Dir: dir, Files: map[string]string{"zoo.cfg": config}, Ready: s.serving,
		Args: []string{"-cp", zooKeeperJar, "org.apache.zookeeper.server.ZooKeeperServerMain", filepath.Join(dir, "zoo.cfg")},
	})
	return s, err
}

// serving asks for the status, since the port opens before requests are taken.
func (s *ZooKeeper) serving() bool {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port))
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(250 * time.Millisecond))
	_, _ = io.WriteString(conn, "srvr")
	status, _ := io.ReadAll(conn)
	return strings.Contains(string(status), "Mode: standalone")
}
