package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"naxos/internal/e2e/e2etest"
	"naxos/internal/proc/proctest"
	"naxos/internal/store"
)

// temporal is a `temporal server start-dev`.
type temporal struct {
	*exec.Cmd
	port string
}

var portsTaken atomic.Int32

// newPort gives one below those that the kernel hands out. The tests have a network to themselves.
func newPort() string { return strconv.Itoa(17233 + int(portsTaken.Add(1))) }

func (s *temporal) address() string { return "127.0.0.1:" + s.port }

func (s *temporal) start(p *e2etest.Project, flags ...string) {
	program := filepath.Join(os.Getenv("NAXOS_TEST_TOOLS"), "bin", "temporal")
	s.Cmd = exec.Command(program, append([]string{"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.port}, flags...)...)
	s.Env = []string{"HOME=" + p.Root}
	if err := s.Start(); err != nil {
		p.T.Fatal(err)
	}
	until(p, "the Temporal server", func() bool {
		conn, err := net.Dial("tcp", s.address())
		return err == nil && conn.Close() == nil
	})
}

func (s *temporal) kill() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

// common is the server of the tests that leave it alone. It ends with their namespace.
var common struct {
	temporal
	sync.Once
}

// fleet is a project with a git remote, a task queue of its own, and workers that share only the stage with it.
type fleet struct {
	*e2etest.Project
	server, remote string
	// temporal is the settings of that name, for the run and for each worker.
	temporal string
	workers  map[string]*background
}

func needTemporal(t testing.TB) {
	if os.Getenv("NAXOS_TEST_TOOLS") == "" || !proctest.Isolated() {
		t.Skip("it needs the Temporal server that .ci/tools/temporal.sh installs in NAXOS_TEST_TOOLS, and a namespace")
	}
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
}

func newFleet(t testing.TB, stories ...string) *fleet {
	p := shop(t, "{}", stories...)
	common.Do(func() {
		common.port = newPort()
		common.start(p)
	})
	f := &fleet{Project: p, server: common.address(), remote: filepath.Join(p.Root, "remote.git"), workers: map[string]*background{}}
	f.Git("init", "-q", "--bare", f.remote)
	f.configure("", "")
	return f
}

// configure writes the project's settings: some members of the root, and some of temporal, each followed by a comma.
func (f *fleet) configure(root, temporal string) {
	f.temporal = fmt.Sprintf(`"temporal": {%s "taskQueue": %q}`, temporal, f.Root)
	f.Write(map[string]string{".nax/config.json": "{" + root + f.temporal + "}"})
}

// machine gives a worker's home as a project. It has no checkout, no git identity and no agent of its own.
func (f *fleet) machine(name string) *e2etest.Project {
	m := *f.Project
	m.Dir = filepath.Join(f.Root, name)
	m.Env = append(slices.Clone(f.Env), "HOME="+m.Dir, "WORKER="+name)
	m.Write(map[string]string{".nax/config.json": "{" + f.temporal + "}"})
	return &m
}

// hire starts workers, whose agents and checks find their names in $WORKER.
func (f *fleet) hire(slots int, names ...string) {
	for _, name := range names {
		f.workers[name] = start(f.machine(name), "worker", "--temporal", f.server, "--slots", strconv.Itoa(slots))
	}
}

// dismiss stops every worker, each of which must end cleanly.
func (f *fleet) dismiss() {
	f.T.Helper()
	for name, w := range f.workers {
		_ = w.Process.Signal(syscall.SIGTERM)
		if code := w.wait(); code != 0 {
			f.T.Errorf("the worker %s ended with %d", name, code)
		}
	}
	clear(f.workers)
}

func (f *fleet) kill(name string) {
	_ = f.workers[name].Process.Kill()
	f.workers[name].wait()
	delete(f.workers, name)
}

// run gives the arguments of a run on the workers.
func (f *fleet) run(more ...string) []string {
	return append([]string{"run", "--temporal", f.server, "--remote", f.remote}, more...)
}

// hold is a line for an agent: it notes its worker under a name, and waits until it is let go.
func hold(name string) string {
	return fmt.Sprintf(`note %[1]s; mark %[1]s.held; until [ -e "$STAGE/%[1]s.go" ]; do sleep 0.2; done; `, name)
}

// play is Play, with `note NAME` to write down the worker.
func (f *fleet) play(name, script string) {
	f.Play(name, `note() { echo "$WORKER" >"$STAGE/$1.worker"; }`+"\n"+script)
}

func (f *fleet) noted(name string) string {
	worker, _ := os.ReadFile(filepath.Join(f.Stage, name+".worker"))
	return strings.TrimSpace(string(worker))
}

// held waits for an agent to reach its hold, and gives its worker.
func (f *fleet) held(name string) string {
	awaitMark(f.Project, name+".held")
	return f.noted(name)
}

func (f *fleet) letGo(name string) {
	if err := e2etest.WriteFiles(f.Stage, map[string]string{name + ".go": ""}); err != nil {
		f.T.Fatal(err)
	}
}

// awaitLog waits until the run has said something.
func (f *fleet) awaitLog(text string) {
	f.T.Helper()
	s, err := store.Open(store.Dir(filepath.Join(f.Dir, ".git")))
	if err != nil {
		f.T.Fatal(err)
	}
	defer s.Close()
	ctx, stop := context.WithTimeout(f.T.Context(), 2*time.Minute)
	defer stop()
	found := errors.New("found")
	if err := s.Follow(ctx, store.Filter{Feature: e2etest.Feature}, func(e store.Event) error {
		if strings.Contains(e.Story+" "+e.Message, text) {
			return found
		}
		return nil
	}); !errors.Is(err, found) {
		f.T.Fatalf("waited in vain for %q: %v", text, err)
	}
}

// awaitOutput waits until something that a step has printed has reached the run.
func (f *fleet) awaitOutput(text string) {
	f.T.Helper()
	until(f.Project, text, func() bool { return strings.Contains(f.logs(), text) })
}

// logs gives the text of the run's log files.
func (f *fleet) logs() string {
	var all strings.Builder
	files, _ := filepath.Glob(filepath.Join(f.Dir, ".git/naxos/logs/*/*"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all.Write(text)
	}
	return all.String()
}

func (f *fleet) finish(run *background, want int) {
	f.T.Helper()
	defer time.AfterFunc(3*time.Minute, func() { _ = run.Process.Kill() }).Stop()
	if code := run.wait(); code != want {
		f.T.Fatalf("the run ended with %d, not %d", code, want)
	}
}

// says runs naxos, which must end with the code and print each of the texts.
func says(p *e2etest.Project, code int, args []string, texts ...string) {
	p.T.Helper()
	out := p.Must(code, args...)
	for _, text := range texts {
		if !strings.Contains(out, text) {
			p.T.Errorf("naxos %v does not say %q:\n%s", args, text, out)
		}
	}
}
