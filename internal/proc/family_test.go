package proc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"naxos/internal/proc"
)

// play makes the test binary stand in for naxos or for a daemon.
func play(role string, args []string) {
	self, _ := os.Executable()
	switch role {
	case "daemon":
		// Starts args[1:] in a new session, with the environment if args[0] says so, and prints its pid.
		cmd := exec.Command(args[1], args[2:]...)
		cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setsid: true}, []*os.File{os.Stdout}
		if args[0] == "bare" {
			cmd.Env = []string{}
		}
		_ = cmd.Start()
		fmt.Println(cmd.Process.Pid)
	case "dial":
		if _, err := net.Dial("unix", args[0]); err != nil {
			os.Exit(1)
		}
	case "sweep":
		fmt.Println("survivors", proc.Sweep(proc.Mark(args[0])))
	case "naxos":
		// Runs a script under a guarded mark, without passing on any environment.
		mark := proc.Mark(args[0]).Instance()
		stop, _ := proc.Guard(mark, []string{self, "play", "sweep", string(mark)})
		spec := shell(args[1], args[2:]...)
		spec.Mark, spec.Stdout = mark, os.Stdout
		_ = proc.Run(context.Background(), spec)
		stop()
	}
}

func self(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return path
}

func newMark() proc.Mark { return proc.Mark("a repo/ü").Instance() }

// running is false for a zombie, which only its parent can clear.
func running(t *testing.T, pid string) bool {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(pid))
	must(t, err)
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", n))
	return syscall.Kill(n, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// sleeper starts a process that lives until the test ends, and returns its pid.
func sleeper(t *testing.T, mark proc.Mark) string {
	t.Helper()
	spec := shell("echo $$; exec sleep 300")
	spec.Mark = mark
	p, pid := started(t.Context(), t, spec)
	t.Cleanup(func() { _ = p.Wait() })
	return pid
}

// strays are scripts that leave a process behind and print its pid. $1 is the test binary.
// Tests hold them back until their input arrives, which is after the shell has been branded.
func strays() map[string]string {
	scripts := map[string]string{
		"in the background":      `sleep 300 & echo $!`,
		"deaf to SIGTERM":        `trap "" TERM; sleep 300 & echo $!`,
		"stopped":                `sleep 300 & kill -STOP $!; echo $!`,
		"without an environment": `env -i sleep 300 & echo $!`,
		"in a new session":       `"$1" play daemon marked sleep 300`,
		"deaf in a new session":  `"$1" play daemon marked sh -c 'trap "" TERM; echo $$ >&3; exec sleep 300' | sed -n '2{p;q;}'`,
	}
	if runtime.GOOS == "linux" {
		scripts["with no tie but its brand"] = `"$1" play daemon bare sleep 300`
	}
	return scripts
}

func TestDescendantsEndAfterANormalExit(t *testing.T) {
	t.Parallel()
	for name, script := range strays() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := shell("read -r _; "+script, self(t))
			spec.Mark, spec.Stdin = newMark(), strings.NewReader("\n")
			sibling := sleeper(t, spec.Mark)
			if running(t, mustOutput(t, spec)) {
				t.Error("it was left running")
			}
			if !running(t, sibling) {
				t.Error("a sibling with the same mark was ended")
			}
		})
	}
}

func TestDescendantsEndWithTheContext(t *testing.T) {
	t.Parallel()
	for name, script := range strays() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancelCause(t.Context())
			spec := shell("read -r _; ("+script+"); sleep 300", self(t))
			spec.Mark, spec.Stdin = newMark(), strings.NewReader("\n")
			p, stray := started(ctx, t, spec)
			sibling := sleeper(t, spec.Mark)
			cause := errors.New("timed out")
			cancel(cause)
			if err := p.Wait(); !errors.Is(err, cause) {
				t.Errorf("got %v", err)
			}
			if running(t, stray) || !running(t, sibling) {
				t.Errorf("running: the stray %t, its sibling %t", running(t, stray), running(t, sibling))
			}
		})
	}
}

func TestADaemonThatIsStillForkingIsCaught(t *testing.T) {
	t.Parallel()
	if _, err := proc.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	for range 100 {
		r, w, err := os.Pipe()
		must(t, err)
		spec := shell(`setsid sh -c 'setsid sleep 300 &' &`)
		spec.Mark, spec.Stdout = newMark(), w
		must(t, proc.Run(t.Context(), spec))
		must(t, w.Close())
		must(t, r.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(r) // ends once nothing holds the pipe
		must(t, errors.Join(err, r.Close()))
	}
}

func TestOnlyTheLeaderIsAskedFirst(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	var said strings.Builder
	spec := shell(`sleep 300 & trap 'kill -KILL $!; wait $! 2>/dev/null; echo child $? >&2; exit 0' TERM; echo ready; wait`)
	spec.Mark, spec.Stderr = newMark(), &said
	p, _ := started(ctx, t, spec)
	cancel()
	if err := p.Wait(); !errors.Is(err, context.Canceled) || said.String() != "child 137\n" {
		t.Errorf("got %v and %q", err, said.String())
	}
}

func TestAnUnmarkedProcessThatIgnoresSIGTERMIsKilledWithItsChildren(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p, child := started(ctx, t, shell(`trap "" TERM; sleep 300 & echo $!; wait`))
	cancel()
	if err := p.Wait(); !errors.Is(err, context.Canceled) || running(t, child) {
		t.Errorf("got %v, child running %t", err, running(t, child))
	}
}

func TestSweepEndsItsOwnMarkOnly(t *testing.T) {
	t.Parallel()
	scope := newMark()
	first, second := scope.Instance(), scope.Instance()
	a, b, other, unmarked := sleeper(t, first), sleeper(t, second), sleeper(t, scope+"x"), sleeper(t, "")
	for _, step := range []struct {
		mark proc.Mark
		want [4]bool
	}{
		{"", [4]bool{true, true, true, true}},
		{first, [4]bool{false, true, true, true}},
		{scope, [4]bool{false, false, true, true}},
	} {
		survivors := proc.Sweep(step.mark)
		if got := [4]bool{running(t, a), running(t, b), running(t, other), running(t, unmarked)}; got != step.want || survivors != nil {
			t.Errorf("after sweeping %q: running %v, want %v; survivors %v", step.mark, got, step.want, survivors)
		}
	}
}

func TestSweepSparesItselfAndItsAncestors(t *testing.T) {
	t.Parallel()
	mark := newMark()
	spec := shell(`sleep 300 & "$1" play sweep "$2"; wait $! 2>/dev/null; echo child $?`, self(t), string(mark))
	spec.Mark = mark
	if got := mustOutput(t, spec); !strings.HasPrefix(got, "survivors []\n") || !strings.HasSuffix(got, "child 143\n") {
		t.Errorf("got %q", got)
	}
}

func TestANestedRunKeepsTheOuterMark(t *testing.T) {
	t.Parallel()
	outer, inner := newMark(), newMark()
	got := strings.Fields(mustOutput(t, proc.Spec{Argv: []string{self(t), "play", "naxos", string(inner), "echo $NAXOS_MARKS"}, Env: shell("").Env, Mark: outer}))
	if len(got) < 2 {
		t.Fatalf("marks: %q", got)
	}
	// Carried by a process with no other tie to either run, each mark still finds it.
	for _, mark := range []proc.Mark{outer, inner} {
		_, pid := started(t.Context(), t, shell(`NAXOS_MARKS="$1" exec sh -c 'echo $$; exec sleep 300'`, strings.Join(got, " ")))
		if proc.Sweep(mark); running(t, pid) {
			t.Errorf("sweeping %s missed it", mark)
		}
	}
}

func TestGuardSweepsAfterSIGKILL(t *testing.T) {
	t.Parallel()
	scope := newMark()
	restarted := sleeper(t, scope.Instance())
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	// The agent kills its own naxos.
	argv := []string{self(t), "play", "naxos", string(scope), `"$1" play daemon marked sleep 300; kill -KILL $PPID; sleep 300`, self(t)}
	err = proc.Run(t.Context(), proc.Spec{Argv: argv, Env: shell("").Env, Stdout: w})
	if exit, ok := errors.AsType[*proc.ExitError](err); !ok || exit.Signal != syscall.SIGKILL {
		t.Fatalf("got %v", err)
	}
	must(t, w.Close())
	_, err = io.ReadAll(r) // ends once the agent and its daemon have
	must(t, err)
	if !running(t, restarted) {
		t.Error("the next run was swept")
	}
}

func TestAStoppedGuardRunsNothing(t *testing.T) {
	t.Parallel()
	ran := t.TempDir() + "/ran"
	stop, err := proc.Guard(newMark(), []string{"touch", ran})
	must(t, err)
	stop()
	stop()
	if _, err := os.Stat(ran); err == nil {
		t.Error("it ran")
	}
}

func TestAChildLeadsItsOwnSession(t *testing.T) {
	t.Parallel()
	pid, err := strconv.Atoi(sleeper(t, ""))
	must(t, err)
	if session, err := unix.Getsid(pid); session != pid {
		t.Errorf("process %d is in session %d (%v)", pid, session, err)
	}
}
