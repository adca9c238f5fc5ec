package proc

import (
	"context"
	"os"
	"runtime"
	"strconv"
)

// KeepAwake keeps a Mac from idle sleep until stop is called or naxos dies. Elsewhere it does nothing.
func KeepAwake() (stop func()) {
	if runtime.GOOS != "darwin" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	p, err := Start(ctx, Spec{Argv: []string{"/usr/bin/caffeinate", "-i", "-s", "-w", strconv.Itoa(os.Getpid())}, Dir: "/"})
	if err != nil {
		return cancel // a run is still worth having on a machine that may doze
	}
	return func() {
		cancel()
		_ = p.Wait()
	}
}
