// Package zookeeper runs a throw-away ZooKeeper from the one that the system has installed.
// The embedded engine has no Keeper, and S3Queue needs one.
package zookeeper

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

	"chgate/internal/engine/jvm"
)

// jar is where Debian and Ubuntu install it. Its manifest names all else that it needs.
const jar = "/usr/share/java/zookeeper.jar"

// Installed reports whether Start can work.
func Installed() bool {
	_, noJar := os.Stat(jar)
	_, noJava := exec.LookPath("java")
	return noJar == nil && noJava == nil
}

// Server is a running ZooKeeper.
type Server struct {
	*jvm.Process
	// Port is on 127.0.0.1.
	Port uint16
}

// Start keeps the data in dir, and returns when the server takes requests.
func Start(ctx context.Context, dir string) (*Server, error) {
	ports, err := jvm.FreePorts(1)
	if err != nil {
		return nil, err
	}
	s := &Server{Port: ports[0]}
	config := fmt.Sprintf("dataDir=./data\nclientPortAddress=127.0.0.1\nclientPort=%d\n"+
		"admin.enableServer=false\nforceSync=no\npreAllocSize=1024\nmaxClientCnxns=0\n", s.Port)
	s.Process, err = jvm.Start(ctx, jvm.Program{
		Name: "ZooKeeper", Dir: dir, Files: map[string]string{"zoo.cfg": config}, Ready: s.serving,
		Args: []string{"-cp", jar, "org.apache.zookeeper.server.ZooKeeperServerMain", filepath.Join(dir, "zoo.cfg")},
	})
	return s, err
}

// serving asks for the status, since the port opens before requests are taken.
func (s *Server) serving() bool {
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
