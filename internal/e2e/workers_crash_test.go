package e2e

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"naxos/internal/e2e/e2etest"
)

const solveForAQuarter = `solve; echo '{"costUsd": 0.25}'`

// thirty makes a plan of six chains of five stories, S00 to S29, and a server to do harm to.
// A fault comes while one story is held in mid-call, and the other chains are wherever they happen to be.
func thirty(t *testing.T, serverFlags ...string) (f *fleet, server *temporal, checkEnd func(*background)) {
	var ids, stories []string
	for n := range 30 {
		ids = append(ids, fmt.Sprintf("S%02d", n))
		if stories = append(stories, ids[n]); n >= 6 {
			stories[n] += ":" + ids[n-6]
		}
	}
	f, server = newFleet(t, stories...), &temporal{port: newPort()}
	server.start(f.Project, serverFlags...)
	t.Cleanup(server.kill)
	f.server = server.address()
	f.play("implementer", solveForAQuarter)
	return f, server, func(run *background) {
		t.Helper()
		f.finish(run, 0)
		f.dismiss()
		checkLanded(f.Project, ids...)
		if left := f.Git("ls-remote", f.remote); left != "" {
			t.Errorf("the remote still has:\n%s", left)
		}
	}
}

func TestThirtyStoriesOnWorkersThatAreKilledAndFrozen(t *testing.T) {
	needTemporal(t)
	f, server, checkEnd := thirty(t)
	f.configure("", `"heartbeatTimeoutSeconds": 5,`)
	f.play("S06.implementer.1", "echo >src/lost; "+hold("killed"))
	f.play("S12.implementer.1", "echo >src/late; "+hold("frozen")+"solve")
	f.play("S12.implementer.2", hold("instead")+solveForAQuarter)
	f.play("S18.implementer.1", "echo kept >src/half; echo half done; "+hold("forgotten"))
	f.hire(2, "w1", "w2", "w3")
	run := start(f.Project, f.run()...)

	killed := f.held("killed")
	f.kill(killed)
	f.awaitLog("went silent")
	f.hire(2, killed)

	frozen := f.held("frozen")
	_ = f.workers[frozen].Process.Signal(syscall.SIGSTOP)
	f.held("instead")
	// It wakes up with work to hand in, while another worker has the same story.
	f.letGo("frozen")
	_ = f.workers[frozen].Process.Signal(syscall.SIGCONT)
	f.letGo("instead")

	// Without a database, the server comes back knowing no step.
	f.awaitOutput("half done")
	server.kill()
	server.start(f.Project)

	checkEnd(run)
	for file, worker := range map[string]string{"src/lost": killed, "src/late": frozen} {
		if f.Git("ls-tree", e2etest.Branch, file) != "" {
			t.Errorf("%s, of a call that was given up, has landed", file)
		}
		clones, _ := filepath.Glob(filepath.Join(f.Root, worker, ".local/state/naxos/workers/1/*/.git"))
		if len(clones) != 1 || f.Git("--git-dir", clones[0], "log", "--glob=refs/naxos/kept", "--", file) == "" {
			t.Errorf("%s is not kept in %q", file, clones)
		}
	}
	if f.Git("show", e2etest.Branch+":src/half") != "kept" {
		t.Error("the server's restart lost an edit")
	}
	// What a lost call spent is not known, so it counts as much as the dearest.
	if got := spent(f); got < 32*0.25 {
		t.Errorf("30 calls and two lost ones cost $%v", got)
	}
}

func TestThirtyStoriesOnWorkersWhoseCoordinatorAndServerAreKilled(t *testing.T) {
	needTemporal(t)
	database := []string{"--db-filename", filepath.Join(t.TempDir(), "temporal.db")}
	f, server, checkEnd := thirty(t, database...)
	for _, id := range []string{"S06", "S07", "S18"} {
		f.play(id+".implementer", hold(id)+solveForAQuarter)
	}
	f.hire(2, "w1", "w2", "w3")
	run := start(f.Project, f.run()...)

	f.held("S06")
	f.held("S07")
	_ = run.Process.Kill()
	run.wait()
	// One call ends with nobody there to hear it, and the other is still going when the run is back.
	f.letGo("S07")
	run = start(f.Project, f.run()...)
	f.awaitLog("S07 landed as")
	f.letGo("S06")

	f.held("S18")
	server.kill()
	f.awaitLog("the Temporal server at " + f.server + " does not answer")
	f.letGo("S18")
	server.start(f.Project, database...)

	checkEnd(run)
	if got := spent(f); len(f.Calls()) != 30 || got != 30*0.25 {
		t.Errorf("$%v was spent on the calls %q", got, f.Calls())
	}
}
