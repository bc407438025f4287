package chdb

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// confinedMarker is set once the child has confined itself.
const confinedMarker = "CHGATE_ENGINE_CONFINED"

// LandlockVersion is the kernel's Landlock ABI, or 0 where it has none that will do.
// Version 1 forbids moving a file to another folder, which ClickHouse needs.
func LandlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil || version < 2 {
		return 0
	}
	return version
}

// confine restricts this thread and then starts the program over, which leaves a process
// whose every thread is restricted. Go cannot make a call on all threads once C code is
// linked in without cgo. It returns nil when there is nothing left to do.
func confine(cfg Config) error {
	version := LandlockVersion()
	if version == 0 || os.Getenv(confinedMarker) != "" {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	paths, err := allowedPaths(cfg, self)
	if err != nil {
		return err
	}
	handled := handledRights(version)
	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return err
	}
	for path, rights := range paths {
		if err := allowPath(ruleset, path, rights&handled.HandledAccessFS); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if handled.HandledAccessNet != 0 {
		for _, port := range cfg.Ports {
			rule := ll.NetPortAttr{AllowedAccess: ll.AccessNetConnectTCP, Port: uint64(port)}
			if err := ll.LandlockAddNetPortRule(ruleset, &rule, 0); err != nil {
				return err
			}
		}
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return err
	}
	return unix.Exec(self, os.Args, append(os.Environ(), confinedMarker+"=1"))
}

// handledRights is all that this version of Landlock can deny.
func handledRights(version int) ll.RulesetAttr {
	var all ll.RulesetAttr
	for since, added := range map[int]ll.RulesetAttr{
		2:  {HandledAccessFS: ll.AccessFSTruncate - 1}, // every right before that one
		3:  {HandledAccessFS: ll.AccessFSTruncate},
		4:  {HandledAccessNet: ll.AccessNetBindTCP | ll.AccessNetConnectTCP},
		5:  {HandledAccessFS: ll.AccessFSIoctlDev},
		6:  {Scoped: ll.ScopeAbstractUnixSocket | ll.ScopeSignal},
		9:  {HandledAccessFS: ll.AccessFSResolveUnix},
		10: {HandledAccessNet: ll.AccessNetBindUDP | ll.AccessNetConnectSendUDP},
	} {
		if version >= since {
			all.HandledAccessFS |= added.HandledAccessFS
			all.HandledAccessNet |= added.HandledAccessNet
			all.Scoped |= added.Scoped
		}
	}
	return all
}

const (
	readFile = ll.AccessFSReadFile
	readDir  = ll.AccessFSReadFile | ll.AccessFSReadDir
	run      = ll.AccessFSReadFile | ll.AccessFSExecute
	// own leaves out running files, and making devices and sockets.
	own = readDir | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile
)

func allowedPaths(cfg Config, self string) (map[string]uint64, error) {
	loader, err := dynamicLoader(self)
	if err != nil {
		return nil, err
	}
	return map[string]uint64{
		cfg.Dir:               own,
		cfg.Library:           readFile,
		self:                  run,
		loader:                run,
		filepath.Dir(loader):  readDir, // the C library
		"/etc/ld.so.cache":    readFile,
		"/dev/null":           readFile | ll.AccessFSWriteFile,
		"/dev/urandom":        readFile,
		"/usr/share/zoneinfo": readDir,
		// At its first exception ClickHouse aborts if it sees debug symbols that it cannot read.
		"/usr/lib/debug": readDir,
		// ClickHouse sizes itself from these.
		"/proc/self":              readDir,
		"/proc/cpuinfo":           readFile,
		"/proc/meminfo":           readFile,
		"/sys/devices/system/cpu": readDir,
		"/sys/fs/cgroup":          readDir,
	}, nil
}

func dynamicLoader(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			if err != nil {
				return "", err
			}
			return filepath.EvalSymlinks(string(bytes.TrimRight(name, "\x00")))
		}
	}
	return "", errors.New("a statically linked program cannot load the engine")
}

func allowPath(ruleset int, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
}
