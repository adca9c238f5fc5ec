package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"naxos/internal/e2e/e2etest"
	"naxos/internal/policy"
	"naxos/internal/proc/proctest"
	"naxos/internal/store"
)

var kills = flag.Int("kills", 25, "how often TestKillsAtRandom kills a run")

func needIsolation(t *testing.T) {
	if !proctest.Isolated() {
		t.Skip("it kills processes, and so runs only in a namespace of its own")
	}
	t.Parallel()
}

// leftovers lists the processes that still run for a project. Its environment is in each.
func leftovers(p *e2etest.Project) (found []string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range environments {
		if env, _ := os.ReadFile(file); strings.Contains(string(env), "STAGE="+p.Stage+"\x00") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
			found = append(found, string(command))
		}
	}
	return found
}

func awaitNoProcess(p *e2etest.Project) {
	p.T.Helper()
	until(p, "the last process to end", func() bool { return len(leftovers(p)) == 0 })
}

// stray starts a descendant that leaves its session and ignores SIGTERM.
const stray = `setsid sh -c 'trap "" TERM HUP INT; : >"$0/stray"; while :; do sleep 1; done' "$STAGE" &`

func TestSignalsEndEveryProcessAndLoseNoEdit(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGHUP: 130, syscall.SIGTERM: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			needIsolation(t)
			p := shop(t, "{}", "A", "B:A")
			p.Play("B.implementer.1", "echo first words; echo half >src/half\n"+stray+"\nawait never")
			run := start(p, "run")
			awaitMark(p, "stray")
			if out := p.Must(2, "run"); !strings.Contains(out, "already running") {
				t.Errorf("a second run says: %s", out)
			}
			_ = run.Process.Signal(signal)
			if got := run.wait(); got != code {
				t.Errorf("it ended with %d", got)
			}
			if left := leftovers(p); signal != syscall.SIGKILL && len(left) > 0 {
				t.Errorf("these outlived it: %q", left)
			}
			awaitNoProcess(p)

			// Cleaning up must not cost the edits either.
			p.Must(0, "clean")
			p.Must(0, "run")
			if got := p.Git("show", e2etest.Branch+":src/half"); got != "half" || len(p.Calls()) != 3 {
				t.Errorf("the half-done file is %q, after the calls %q", got, p.Calls())
			}
			if logs, _ := p.Command("grep", "-rl", "first words", ".git/naxos/logs").Output(); len(logs) == 0 {
				t.Error("the first call's log is gone")
			}
		})
	}
}

// checkLanded fails unless each story landed once, green, after just one call that finished.
func checkLanded(p *e2etest.Project, want ...string) {
	t := p.T
	t.Helper()
	if got := p.Landed(); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Fatalf("landed %v", got)
	}
	if out, err := p.Command("sh", "-ec", `git clone -q . ../clone; cd ../clone
		for commit in $(git rev-list origin/naxos/shop); do git checkout -q $commit; sh check.sh; done`).CombinedOutput(); err != nil {
		t.Errorf("a commit is red: %s", out)
	}
	s, err := store.Open(filepath.Join(p.Dir, ".git", "naxos"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	calls, err := s.Calls(e2etest.Feature)
	finished := slices.DeleteFunc(calls, func(c store.Call) bool { return c.Outcome == policy.Interrupted })
	if err != nil || len(finished) != len(want) {
		t.Errorf("the calls that were not interrupted are %+v (%v)", finished, err)
	}
	awaitNoProcess(p)
}

func TestKillsAtRandom(t *testing.T) {
	needIsolation(t)
	random := rand.New(rand.NewPCG(7, 0))
	ids := []string{"A", "B", "C", "D", "E", "F", "G", "H"}
	for killed := 0; killed < *kills; {
		t.Run("", func(t *testing.T) {
			p := shop(t, "{}", "A", "B", "C:A", "D:A,B", "E", "F:E", "G:C,D", "H")
			// An edit that a killed call made must be in what lands.
			p.Play("implementer", `echo >>"src/$ID.edits"; echo >>"$STAGE/$ID.edits"; sleep 0.02; solve`)
			for patience := 100 * time.Millisecond; ; patience += 20 * time.Millisecond {
				run := start(p, "run")
				timer := time.AfterFunc(time.Duration(random.Int64N(int64(patience))), func() { _ = run.Process.Kill() })
				code := run.wait()
				if timer.Stop(); code == 0 {
					break
				} else if killed++; code != -1 {
					t.Fatalf("a run ended with %d", code)
				}
			}
			checkLanded(p, ids...)
			for _, id := range ids {
				made, _ := os.ReadFile(filepath.Join(p.Stage, id+".edits"))
				if landed, _ := strconv.Atoi(p.Git("cat-file", "-s", e2etest.Branch+":src/"+id+".edits")); landed < len(made) {
					t.Errorf("%s got %d edits, of which %d landed", id, len(made), landed)
				}
			}
		})
		if t.Failed() {
			return
		}
	}
}

// crashingGit stands in for git, and kills naxos at the KILL_AT-th moment just before or after git changes something.
const crashingGit = `#!/bin/sh
naxos=$PPID
tick() { echo >>"$STAGE/ticks"; if [ $(wc -l <"$STAGE/ticks") -eq "$KILL_AT" ]; then kill -9 $naxos; exit 1; fi; }
relay() { while read -r line; do case $line in commit*) tick ;; esac; echo "$line"; done; }
case " $* " in
*" update-ref "*) relay | "$GIT" "$@" | relay ;;
*" add "* | *" write-tree "* | *" merge "*) tick; "$GIT" "$@" || exit; tick ;;
*) exec "$GIT" "$@" ;;
esac
`

func TestACrashAtEachPointBetweenGitAndTheStore(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	for _, checkedOut := range []bool{false, true} {
		t.Run(fmt.Sprint("checked out ", checkedOut), func(t *testing.T) {
			needIsolation(t)
			for point := 1; ; point++ {
				p := shop(t, "{}", "A")
				if checkedOut {
					p.Git("checkout", "-qb", e2etest.Branch)
				}
				shims := t.TempDir()
				if err := os.WriteFile(filepath.Join(shims, "git"), []byte(crashingGit), 0o755); err != nil {
					t.Fatal(err)
				}
				crashing := p.Command(e2etest.Binary(), "run")
				crashing.Env = append(slices.Clone(p.Env), "PATH="+shims+":"+os.Getenv("PATH"), "GIT="+git, fmt.Sprint("KILL_AT=", point))
				if out, _ := crashing.CombinedOutput(); crashing.ProcessState.Success() && point > 8 {
					return
				} else if crashing.ProcessState.ExitCode() != -1 {
					t.Fatalf("point %d: %s", point, out)
				}
				p.Must(0, "run")
				if checkLanded(p, "A"); len(p.Calls()) != 1 {
					t.Errorf("point %d: the calls are %q", point, p.Calls())
				}
			}
		})
	}
}
