package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"naxos/internal/proc"
)

// batch is a git process that answers one request after another. It starts on first use, and again after a failure.
type batch struct {
	args []string

	mu       sync.Mutex
	process  *proc.Process
	requests *os.File
	pipe     *os.File
	replies  *bufio.Reader
	stderr   *proc.Tail
}

// ask sends a request and lets read take the reply.
func (b *batch) ask(r *Repo, request string, read func(*bufio.Reader) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process == nil {
		if err := b.start(r); err != nil {
			return err
		}
	}
	_, err := io.WriteString(b.requests, request)
	if err == nil {
		err = read(b.replies)
	}
	if err != nil {
		return failure(b.args, b.stderr, cmp.Or(b.stop(), err))
	}
	return nil
}

// lines is ask for a reply of n lines, and gives the last.
func (b *batch) lines(r *Repo, request string, n int) (line string, err error) {
	err = b.ask(r, request, func(replies *bufio.Reader) (err error) {
		for ; n > 0 && err == nil; n-- {
			line, err = replies.ReadString('\n')
		}
		return err
	})
	return strings.TrimSuffix(line, "\n"), err
}

func (b *batch) start(r *Repo) error {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close(), requests.Close())
	}
	b.stderr = proc.NewTail(4 << 10)
	args := append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.filesRefLockTimeout=2000"}, b.args...)
	b.process, err = proc.Start(context.Background(), r.spec(Command{Args: args, Stdin: stdin, Stdout: stdout}, b.stderr))
	_, _ = stdin.Close(), stdout.Close()
	if err != nil {
		b.process = nil
		return errors.Join(err, requests.Close(), pipe.Close())
	}
	b.requests, b.pipe, b.replies = requests, pipe, bufio.NewReader(pipe)
	return nil
}

func (b *batch) stop() error {
	_, _ = b.requests.Close(), b.pipe.Close()
	err := b.process.Wait()
	b.process = nil
	return err
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process != nil {
		_ = b.stop()
	}
}
