package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stopGrace is how long a cancelled process has to end its own children and leave.
const stopGrace = 3 * time.Second

// ExitError reports that a process ended by itself without success.
type ExitError struct {
	// Code is the exit status or, as in a shell, 128 plus the signal.
	Code int
	// Signal is what killed the process, if anything did.
	Signal syscall.Signal
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return "killed by " + unix.SignalName(e.Signal)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Process is a started process.
type Process struct {
	done chan struct{}
	err  error
}

// Run starts a process and waits for it.
func Run(ctx context.Context, spec Spec) error {
	p, err := Start(ctx, spec)
	if err != nil {
		return err
	}
	return p.Wait()
}

// Start starts a process in a session of its own, out of the terminal's reach.
// When ctx ends the process gets SIGTERM, and after a grace period it and its descendants are killed.
// A stream that is an *os.File is handed over as it is, and stays the caller's to close.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("start a process: the command is empty")
	}
	p, err := start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	return p, nil
}

// Wait returns once the process has ended and its output has been written. It may be called more than once.
// The error is an *ExitError, or wraps context.Cause if the context ended first.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

func start(ctx context.Context, spec Spec) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return nil, err
	}
	path, err := findProgram(spec.Argv[0], dir, searchPath(spec.Env))
	if err != nil {
		return nil, err
	}
	kin := &family{}
	if spec.Mark != "" {
		// A mark of its own tells its descendants from those of its siblings.
		kin.mark = spec.Mark.Instance()
		kin.since = now()
	}
	cmd := &exec.Cmd{
		Path:        path,
		Args:        spec.Argv,
		Dir:         dir,
		Env:         slices.Concat(spec.Env, []string{"PWD=" + dir}, kin.mark.environ()),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	streams, err := connect(cmd, spec)
	if err != nil {
		return nil, err
	}
	launch := func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		kin.foundBy(cmd.Process.Pid)
		return nil
	}
	if spec.Sandbox != nil {
		err = spec.Sandbox.confine(cmd, launch)
	} else {
		err = launch()
	}
	if err != nil {
		streams.abandon()
		return nil, startCause(err, dir)
	}
	streams.flow()

	p := &Process{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = supervise(ctx, cmd, kin)
		if err := streams.finish(); p.err == nil {
			p.err = err
		}
	}()
	return p, nil
}

// startCause blames a missing folder, which the system reports as a missing program.
func startCause(err error, dir string) error {
	if _, dirErr := os.Stat(dir); errors.Is(dirErr, fs.ErrNotExist) {
		return fmt.Errorf("folder %s: %w", dir, fs.ErrNotExist)
	}
	return err
}

func supervise(ctx context.Context, cmd *exec.Cmd, kin *family) error {
	exited, stopped := make(chan struct{}), make(chan []int, 1)
	inTime := context.AfterFunc(ctx, func() { stopped <- stop(cmd.Process, kin, exited) })
	err := cmd.Wait()
	cancelled := !inTime()
	close(exited)

	if cancelled {
		return withSurvivors(fmt.Errorf("%s was stopped: %w", filepath.Base(cmd.Args[0]), context.Cause(ctx)), <-stopped)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = exitError(exit.ProcessState)
	}
	if kin.mark != "" {
		// What outlives SIGKILL does not change the result. It keeps its mark, so Sweep names it.
		kin.end(leftoverGrace)
	}
	return err
}

// stop signals the leader alone: agents end their own commands best, and some fail to if those are signalled too.
func stop(leader *os.Process, kin *family, exited <-chan struct{}) (survivors []int) {
	deadline := time.Now().Add(stopGrace)
	kin.find() // while parents still lead to their children
	_ = leader.Signal(syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(stopGrace):
		kin.find()
		_ = leader.Kill()
	}
	return kin.end(min(time.Until(deadline), leftoverGrace))
}

func withSurvivors(err error, pids []int) error {
	if len(pids) == 0 {
		return err
	}
	return fmt.Errorf("%w (could not end processes %v)", err, pids)
}

func exitError(state *os.ProcessState) *ExitError {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return &ExitError{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return &ExitError{Code: state.ExitCode()}
}
