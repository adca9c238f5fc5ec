package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"naxos/internal/e2e/e2etest"
)

func contains(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func sh(p *e2etest.Project, script string) {
	p.T.Helper()
	if out, err := p.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		p.T.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// inMidCall runs a plan of A and B, does something while B's first call has made its edits, and gives how the run ends.
func inMidCall(p *e2etest.Project, do func()) (output string, code int) {
	p.Play("B.implementer.1", "solve; echo kept >src/first; mark working; await go")
	run := start(p, "run")
	awaitMark(p, "working")
	do()
	sh(p, `: >"$STAGE/go"`)
	code = run.wait()
	return run.output.String(), code
}

func TestAFullDisk(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a small disk")
	}
	for name, folder := range map[string]string{"the repository": ".git", "the workspaces": "../home/.local"} {
		t.Run(name, func(t *testing.T) {
			needIsolation(t)
			p := shop(t, "{}", "A", "B:A")
			p.Env = append(p.Env, "DISK="+filepath.Join(p.Dir, folder))
			sh(p, `mkdir -p "$DISK"; mv "$DISK" ../moved; mkdir "$DISK"; mount -t tmpfs -o size=8m small "$DISK"; cp -a ../moved/. "$DISK"`)
			t.Cleanup(func() { sh(p, `umount -l "$DISK"`) })

			out, code := inMidCall(p, func() { sh(p, `cat /dev/zero >"$DISK/ballast" || true`) })
			if code != 1 || !strings.Contains(strings.ToLower(out), "space") {
				t.Errorf("it ended with %d:\n%s", code, out)
			}
			sh(p, `rm "$DISK/ballast"`)
			p.Must(0, "run")
			p.Git("cat-file", "-e", e2etest.Branch+":src/first")
		})
	}
}

func TestADeletedWorkspace(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A", "B:A")
	if out, code := inMidCall(p, func() { sh(p, `rm -rf "$HOME/.local/state"`) }); code != 0 {
		t.Fatalf("it ended with %d:\n%s", code, out)
	}
	if changed := p.Git("diff", "--name-status", "trunk", e2etest.Branch); strings.Count(changed, "A\t") != 4 || strings.Contains(changed, "D\t") {
		t.Errorf("the branch has:\n%s", changed)
	}
}

func TestAStaleGitLock(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A", "B:A")
	out, code := inMidCall(p, func() { sh(p, ": >.git/refs/heads/naxos/shop.lock") })
	if contains(t, out, "shop.lock"); code != 1 {
		t.Errorf("it ended with %d", code)
	}
	// The locks of naxos's own indexes need nobody's help.
	sh(p, `rm .git/refs/heads/naxos/shop.lock; for index in "$HOME"/.local/state/naxos/*/*/index; do : >"$index.lock"; done`)
	p.Must(0, "run")
	checkLanded(p, "A", "B")
}

func TestADamagedStore(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A", "B:A")
	p.Must(1, "run", "--max-iterations", "1")
	sh(p, "cd .git/naxos; rm -f store.db-*; yes garbage | head -c 9000 >store.db")
	contains(t, p.Must(2, "run"), "damaged", "move it")
	sh(p, "mv .git/naxos/store.db ..")
	if p.Must(0, "run"); len(p.Landed()) != 2 || len(p.Calls()) != 2 {
		t.Errorf("landed %v after the calls %q", p.Landed(), p.Calls())
	}
}

// What was stored before the clock was set back lies in the future.
func TestAClockJump(t *testing.T) {
	t.Parallel()
	p := shop(t, `{"interaction": {"triggers": {"pre-merge": true}}}`, "A")
	p.Must(3, "run")
	p.Must(0, "interact", "respond", onlyQuestion(p, "pre-merge"), "--action", "abort")
	p.Must(1, "run")
	db, err := sql.Open("sqlite", filepath.Join(p.Dir, ".git/naxos/store.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`UPDATE events SET time = time + 3e10; UPDATE calls SET started = started + 3e10, ended = ended + 3e10;
		UPDATE runs SET started = started + 3e10, run = json_set(CAST(run AS TEXT), '$.startedAt', '2999-01-01T00:00:00Z')`); err != nil {
		t.Fatal(err)
	}
	p.Must(3, "run")
	p.Must(0, "interact", "respond", onlyQuestion(p, "pre-merge"), "--action", "approve")
	p.Must(0, "run")
	contains(t, p.Must(0, "status", "--json"), `"status": "completed"`)
	checkLanded(p, "A")
}

// A reader that goes away, as `head` does, costs the run only its output.
func TestAClosedOutput(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A", "B:A")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = reader.Close()
	defer writer.Close()
	run := p.Command(e2etest.Binary(), "run")
	if run.Stdout = writer; run.Run() != nil {
		t.Errorf("it ended with %v", run.ProcessState)
	}
	checkLanded(p, "A", "B")
}
