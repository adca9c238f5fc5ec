package proc_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"naxos/internal/proc"
	"naxos/internal/proc/proctest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		play(os.Args[2], os.Args[3:])
		return
	}
	os.Exit(proctest.Isolate(m))
}

func shell(script string, args ...string) proc.Spec {
	return proc.Spec{Argv: append([]string{"sh", "-c", script, "sh"}, args...), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func output(t *testing.T, spec proc.Spec) (string, error) {
	t.Helper()
	var out bytes.Buffer
	spec.Stdout, spec.Stderr = &out, &out
	err := proc.Run(t.Context(), spec)
	return out.String(), err
}

func mustOutput(t *testing.T, spec proc.Spec) string {
	t.Helper()
	out, err := output(t, spec)
	if err != nil {
		t.Fatalf("%q: %v\n%s", spec.Argv, err, out)
	}
	return out
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

// started starts a process and returns the first line that it prints.
func started(ctx context.Context, t *testing.T, spec proc.Spec) (*proc.Process, string) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	spec.Stdout = w
	p, err := proc.Start(ctx, spec)
	must(t, err)
	must(t, w.Close())
	line, err := bufio.NewReader(r).ReadString('\n')
	must(t, err)
	return p, strings.TrimSpace(line)
}

func TestStreamsAndEnvironment(t *testing.T) {
	t.Parallel()
	spec := shell(`cat; echo "$A" >&2; echo "$PWD|$HOME"`)
	spec.Dir, spec.Stdin = t.TempDir(), strings.NewReader("in\n")
	spec.Env = append(spec.Env, "A=first", "A=last", "PWD=/elsewhere")
	if got, want := mustOutput(t, spec), "in\nlast\n"+spec.Dir+"|\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := mustOutput(t, shell("cat")); got != "" {
		t.Errorf("no input gave %q", got)
	}
}

func TestExitError(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]proc.ExitError{"exit 75": {Code: 75}, "kill -KILL $$": {Code: 137, Signal: syscall.SIGKILL}} {
		got, ok := errors.AsType[*proc.ExitError](proc.Run(t.Context(), shell(script)))
		if !ok || *got != want {
			t.Fatalf("%s: got %v, want %v", script, got, &want)
		}
		if named := strings.Contains(got.Error(), "SIGKILL"); named != (want.Signal != 0) {
			t.Errorf("%s: %v", script, got)
		}
	}
}

func TestFindsProgramsAsTheChildWould(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, folder := range []string{"a", "b"} {
		must(t, os.Mkdir(filepath.Join(dir, folder), 0o755))
	}
	link := func(target, name string) {
		path, err := proc.LookPath(target)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	link("sh", "a/sh")
	link("sh", "b/sh")
	run := func(name, path string) error {
		return proc.Run(t.Context(), proc.Spec{Argv: []string{name, "-c", ":"}, Dir: dir, Env: []string{"PATH=" + path}})
	}
	both := dir + "/a:" + dir + "/b"
	must(t, run("sh", both))
	must(t, os.Remove(dir+"/a/sh"))
	must(t, run("sh", both))
	must(t, run("b/sh", ""))
	if err := run("sh", "b"); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("a relative folder on PATH: %v", err)
	}
	if _, err := proc.LookPath("no-such-program"); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("a missing program: %v", err)
	}
}

func TestStartNamesTheCause(t *testing.T) {
	t.Parallel()
	spec := shell(":")
	spec.Dir = filepath.Join(t.TempDir(), "gone")
	if _, err := output(t, spec); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), spec.Dir) {
		t.Errorf("a missing folder: %v", err)
	}
	if proc.Run(t.Context(), proc.Spec{}) == nil {
		t.Error("an empty command ran")
	}
	cause := errors.New("too late")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if err := proc.Run(ctx, shell(":")); !errors.Is(err, cause) {
		t.Errorf("an ended context: %v", err)
	}
}

func TestUnreadInputDoesNotHold(t *testing.T) {
	t.Parallel()
	silent, w := io.Pipe()
	defer w.Close()
	for _, input := range []io.Reader{bytes.NewReader(make([]byte, 1<<20)), silent} {
		spec := shell(":")
		spec.Stdin = input
		must(t, proc.Run(t.Context(), spec))
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestBrokenStreamsAreReported(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	in, out := shell("cat"), shell("head -c 1000000 /dev/zero")
	in.Stdin = iotest.ErrReader(broken)
	out.Stdout = writerFunc(func([]byte) (int, error) { return 0, broken })
	out.Stderr = out.Stdout
	for _, spec := range []proc.Spec{in, out} {
		if err := proc.Run(t.Context(), spec); !errors.Is(err, broken) {
			t.Errorf("%q: %v", spec.Argv, err)
		}
	}
}

func TestAllOutputArrivesThoughThePipeStaysOpen(t *testing.T) {
	t.Parallel()
	hold, release, err := os.Pipe()
	must(t, err)
	defer hold.Close()
	defer release.Close()
	spec := shell(`exec 3<&0; cat <&3 & head -c 3000000 /dev/zero`)
	spec.Stdin = hold
	if got := len(mustOutput(t, spec)); got != 3000000 {
		t.Errorf("got %d bytes", got)
	}
}
