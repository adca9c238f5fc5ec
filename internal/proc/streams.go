package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// streams carries a process's input and output. os/exec would do that too, but when a descendant keeps a pipe open
// it either waits for ever or gives up on output that a slow writer has not taken yet.
type streams struct {
	childEnds []*os.File
	input     *inputPipe
	outputs   []*outputPipe
}

type inputPipe struct {
	from   io.Reader
	to     *os.File
	failed chan error
}

type outputPipe struct {
	from *os.File
	to   io.Writer
	err  error
	done chan struct{}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func connect(cmd *exec.Cmd, spec Spec) (*streams, error) {
	s := &streams{}
	var inErr, outErr, errErr error
	cmd.Stdin, inErr = s.addInput(spec.Stdin)
	cmd.Stdout, outErr = s.addOutput(spec.Stdout)
	if reflect.ValueOf(spec.Stderr).Comparable() && spec.Stderr == spec.Stdout {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order
	} else {
		cmd.Stderr, errErr = s.addOutput(spec.Stderr)
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

func (s *streams) addInput(from io.Reader) (io.Reader, error) {
	if _, direct := from.(*os.File); direct || from == nil {
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, r)
	s.input = &inputPipe{from: from, to: w, failed: make(chan error, 1)}
	return r, nil
}

func (s *streams) addOutput(to io.Writer) (io.Writer, error) {
	if _, direct := to.(*os.File); direct || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, w)
	s.outputs = append(s.outputs, &outputPipe{from: r, to: to, done: make(chan struct{})})
	return w, nil
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		_ = f.Close()
	}
}

// abandon closes the pipes of a process that did not start.
func (s *streams) abandon() {
	s.closeChildEnds()
	if s.input != nil {
		_ = s.input.to.Close()
	}
	for _, out := range s.outputs {
		_ = out.from.Close()
	}
}

func (s *streams) flow() {
	s.closeChildEnds()
	if s.input != nil {
		go s.input.copy()
	}
	for _, out := range s.outputs {
		go out.copy()
	}
}

// finish delivers what the ended process wrote, without waiting for others that hold its pipes.
func (s *streams) finish() error {
	var errs []error
	if s.input != nil {
		_ = s.input.to.Close()
		select {
		case err := <-s.input.failed:
			errs = append(errs, fmt.Errorf("read input: %w", err))
		default: // the caller's reader may block for ever
		}
	}
	for _, out := range s.outputs {
		_ = out.from.SetReadDeadline(time.Now())
		<-out.done
		if out.err != nil {
			errs = append(errs, fmt.Errorf("write output: %w", out.err))
		}
	}
	return errors.Join(errs...)
}

func (in *inputPipe) copy() {
	defer in.to.Close()
	_, err := io.Copy(in.to, in.from)
	if unread := errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed); err != nil && !unread {
		in.failed <- err
	}
}

func (out *outputPipe) copy() {
	defer close(out.done)
	defer out.from.Close()
	buf, _ := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	for {
		n, err := out.from.Read(buf[:])
		out.write(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			out.drain(buf[:])
		}
		if err != nil {
			return
		}
	}
}

// drain takes what is in the pipe now. The bound is the most a pipe holds, in case something still writes.
func (out *outputPipe) drain(buf []byte) {
	const pipeMax = 1 << 20
	raw, err := out.from.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for taken := 0; taken < pipeMax; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			out.write(buf[:n])
			taken += n
		}
	})
}

// write drops what follows a failure, so that the process is not left blocked on a full pipe.
func (out *outputPipe) write(p []byte) {
	if out.err == nil && len(p) > 0 {
		_, out.err = out.to.Write(p)
	}
}
