package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"naxos/internal/e2e/e2etest"
)

// background is a naxos that was started and not yet waited for.
type background struct {
	*exec.Cmd
	output bytes.Buffer
}

func start(p *e2etest.Project, args ...string) *background {
	p.T.Helper()
	b := &background{Cmd: p.Command(e2etest.Binary(), args...)}
	b.Stdout, b.Stderr = &b.output, &b.output
	if err := b.Start(); err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() {
		if b.stop(); p.T.Failed() {
			p.T.Logf("naxos %v printed:\n%s", args, &b.output)
		}
	})
	return b
}

func (b *background) stop() {
	if b.ProcessState == nil {
		_ = b.Process.Signal(os.Interrupt)
		b.wait()
	}
}

func (b *background) wait() int {
	_ = b.Wait() // the code says it all
	return b.ProcessState.ExitCode()
}

// until waits for something that another process does, and gives no signal of.
func until(p *e2etest.Project, what string, done func() bool) {
	p.T.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.T.Fatalf("waited in vain for %s", what)
		}
	}
}

func awaitMark(p *e2etest.Project, name string) {
	p.T.Helper()
	until(p, name, func() bool {
		_, err := os.Stat(filepath.Join(p.Stage, name))
		return err == nil
	})
}
