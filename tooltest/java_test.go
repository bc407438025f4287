package tooltest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// jvm runs java/Tools.java, which answers one request at a time.
var jvm struct {
	sync.Mutex
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

var launchJava = sync.OnceValue(func() error {
	list := filepath.Join(scratch, "classpath")
	if err := run(exec.Command("mvn", "-B", "-q", "-f", "java/pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+list)); err != nil {
		return err
	}
	jars, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	classpath := scratch + string(os.PathListSeparator) + string(jars)
	// The jars' own manifests and annotations name what is not there, which is no fault of this source.
	if err := run(exec.Command("javac", "-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp", classpath, "-d", scratch, "java/Tools.java")); err != nil {
		return err
	}
	cmd := exec.Command("java", "-XX:TieredStopAtLevel=1", "-Dliquibase.analytics.enabled=false", "-cp", classpath, "Tools")
	cmd.Env = append(os.Environ(), "REDGATE_DISABLE_TELEMETRY=true")
	requests, errIn := cmd.StdinPipe()
	answers, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return err
	}
	jvm.cmd, jvm.requests, jvm.answers = cmd, requests, bufio.NewReader(answers)
	return nil
})

func startJava(t *testing.T) {
	need(t, "mvn")
	need(t, "javac")
	must(t, launchJava())
}

func stopJava() {
	if jvm.cmd != nil {
		_ = jvm.cmd.Process.Kill() // it may have ended already
		_ = jvm.cmd.Wait()
	}
}

func java(action string) func(database, string) error {
	return func(db database, folder string) error {
		password, _ := db.url.User.Password()
		// The embedded sandbox does not compress, and no ClickHouse has transactions.
		options := url.Values{
			"user": {db.url.User.Username()}, "password": {password}, "compress": {"false"}, "decompress": {"false"},
			"jdbc_ignore_unsupported_values": {"true"},
		}
		jvm.Lock()
		defer jvm.Unlock()
		if _, err := fmt.Fprintf(jvm.requests, "%s\t%s\tjdbc:clickhouse://%s%s?%s\n", action, folder, db.url.Host, db.url.Path, options.Encode()); err != nil {
			return err
		}
		answer, err := jvm.answers.ReadString('\n')
		if err != nil || strings.TrimSpace(answer) == "ok" {
			return err
		}
		return errors.New(answer)
	}
}
