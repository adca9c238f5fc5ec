package proctest_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"naxos/internal/proc/proctest"
)

func TestMain(m *testing.M) { os.Exit(proctest.Isolate(m)) }

func TestOnlyLoopbackAndOurOwnProcessesAreThere(t *testing.T) {
	if !proctest.Isolated() {
		t.Skip("no namespaces here")
	}
	if first, err := os.ReadFile("/proc/1/cmdline"); err != nil || os.Getppid() != 1 || !strings.HasPrefix(string(first), os.Args[0]) {
		t.Errorf("the first process is %q (%v), and our parent %d", first, err, os.Getppid())
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if up, loopback := i.Flags&net.FlagUp != 0, i.Flags&net.FlagLoopback != 0; up != loopback {
			t.Errorf("%s is %v", i.Name, i.Flags)
		}
	}
}
