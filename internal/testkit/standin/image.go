package standin

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/moby/moby/client"
)

const (
	// The Redpanda module's entry point calls this path.
	entrypoint  = "/entrypoint.sh"
	libraryPath = "/libchdb.so"
)

// Build makes an image from this program and the machine's own files. Only ClickHouse
// needs the engine's library.
func Build(ctx context.Context, docker client.APIClient, name string, role Role, library string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	files := map[string]string{entrypoint: self}
	changes := []string{`ENTRYPOINT ["` + entrypoint + `"]`, "ENV PATH=/usr/bin " + roleVariable + "=" + string(role)}
	var programs []string
	switch role {
	case ClickHouse:
		files[libraryPath], programs = library, []string{"mkdir", "mv", "du"}
		changes = append(changes, "VOLUME "+dataDir)
	case Redpanda:
		programs = []string{"env", "bash", "grep", "sleep"}
	}
	for _, program := range programs {
		if files["/usr/bin/"+program], err = exec.LookPath(program); err != nil {
			return err
		}
	}
	if err := addLibraries(ctx, files); err != nil {
		return err
	}

	archive, out := io.Pipe()
	defer archive.Close()
	go func() { out.CloseWithError(writeTar(out, files)) }()
	result, err := docker.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, name, client.ImageImportOptions{Changes: changes})
	if err != nil {
		return err
	}
	defer result.Close()
	status, err := io.ReadAll(result)
	if strings.Contains(string(status), `"error"`) {
		return fmt.Errorf("import %s: %s", name, status)
	}
	return err
}

var sharedObject = regexp.MustCompile(`(/\S+) \(0x`)

func addLibraries(ctx context.Context, files map[string]string) error {
	var binaries []string
	for _, source := range files {
		binaries = append(binaries, source)
	}
	out, err := exec.CommandContext(ctx, "ldd", binaries...).Output()
	if err != nil {
		return fmt.Errorf("ldd: %w", err)
	}
	for _, m := range sharedObject.FindAllStringSubmatch(string(out), -1) {
		files[m[1]] = m[1]
	}
	return nil
}

// writeTar takes a map from each path in the image to its source.
func writeTar(out io.Writer, files map[string]string) error {
	archive := tar.NewWriter(out)
	// The Redpanda module names its user.
	for name, text := range map[string]string{"etc/passwd": "root:x:0:0::/:\n", "etc/group": "root:x:0:\n"} {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, text); err != nil {
			return err
		}
	}
	for name, source := range files {
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: info.Size()})
		}
		if err == nil {
			_, err = io.Copy(archive, file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}
