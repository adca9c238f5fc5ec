package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strings"
	"sync"
)

// markVariable holds a process's marks, escaped and separated by spaces: one for each naxos above it.
const markVariable = "NAXOS_MARKS"

// Instance returns a new mark "m/<random>". Sweeping m ends what carries any of its instances;
// sweeping an instance leaves the others alone.
func (m Mark) Instance() Mark {
	return Mark(fmt.Sprintf("%s/%016x", m, rand.Uint64())) //nolint:gosec // unique, not secret
}

// environ is what a child's environment needs to carry m, if set, and the marks that naxos itself was given.
func (m Mark) environ() []string {
	marks := strings.TrimSpace(os.Getenv(markVariable) + " " + url.QueryEscape(string(m)))
	if marks == "" {
		return nil
	}
	return []string{markVariable + "=" + marks}
}

// in reports whether an environment, with a NUL after each entry, carries m or an instance of it.
func (m Mark) in(environ []byte) bool {
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		marks, ok := bytes.CutPrefix(entry, []byte(markVariable+"="))
		if !ok {
			continue
		}
		for escaped := range strings.FieldsSeq(string(marks)) {
			if mark, _ := url.QueryUnescape(escaped); strings.HasPrefix(mark+"/", string(m)+"/") {
				return true
			}
		}
	}
	return false
}

// Sweep ends every process that carries the mark, with its descendants, and returns those it could not end.
// It spares the calling process and its ancestors.
func Sweep(mark Mark) (survivors []int) {
	if mark == "" {
		return nil
	}
	return (&family{mark: mark}).end(leftoverGrace)
}

// Guard starts a watchdog that runs argv if naxos dies before calling stop, even by SIGKILL.
// argv should sweep mark, which should be an Instance, so that a run started right afterwards is left alone.
func Guard(mark Mark, argv []string) (stop func(), err error) {
	if len(argv) == 0 {
		return nil, errors.New("start the watchdog: the command is empty")
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	defer r.Close()
	// The kernel closes the pipe when naxos dies, and read then fails. The mark is only $0, a label for ps:
	// a watchdog that carried it would be swept by the run it guards.
	script := []string{"/bin/sh", "-c", `read -r _ || exec "$@"`, "naxos-guard " + string(mark)}
	p, err := Start(context.Background(), Spec{Argv: append(script, argv...), Dir: "/", Env: Environ(), Stdin: r})
	if err != nil {
		_ = w.Close()
		return nil, err
	}
	return sync.OnceFunc(func() {
		_, _ = w.WriteString("\n")
		_ = w.Close()
		_ = p.Wait()
	}), nil
}
