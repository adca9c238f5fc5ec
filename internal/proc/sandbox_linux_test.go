package proc_test

import (
	"net"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"naxos/internal/proc"
)

func needLandlock(t *testing.T, version uintptr) {
	t.Helper()
	needSandbox(t)
	if abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); abi < version {
		t.Skipf("needs Landlock version %d", version)
	}
}

func TestNaxosCannotBeInspected(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	s := &proc.Sandbox{}
	expect(t, s, "/", true, "head -c 1 /proc/self/environ")
	// Each try races with the end of the thread that started it.
	for range 20 {
		expect(t, s, "/", false, `for f in /proc/$PPID/task/*/environ /proc/$PPID/task/*/mem; do true <$f && exit 0; done; exit 1`)
	}
}

func TestSignalsStayInside(t *testing.T) {
	t.Parallel()
	needLandlock(t, 7)
	s := &proc.Sandbox{}
	expect(t, s, "/", true, "sleep 300 & kill $!")
	expect(t, s, "/", false, "kill -0 $PPID", "kill -0 "+sleeper(t, ""))
}

func TestHiddenSocketsCannotBeReached(t *testing.T) {
	t.Parallel()
	needLandlock(t, 9)
	root, err := os.MkdirTemp("", "") // short enough for a socket's address
	must(t, err)
	defer os.RemoveAll(root)
	for _, name := range []string{"/store", "/shown"} {
		must(t, os.Mkdir(root+name, 0o755))
		listener, err := net.Listen("unix", root+name+"/socket")
		must(t, err)
		defer listener.Close()
	}
	s := &proc.Sandbox{Hidden: []string{root + "/store"}}
	expect(t, s, root, true, self(t)+" play dial shown/socket")
	expect(t, s, root, false, self(t)+" play dial store/socket")
}
