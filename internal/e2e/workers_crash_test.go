package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"naxos/internal/e2e/e2etest"
)

// TestThirtyStoriesOnThreeWorkers breaks something while S10 is in mid-call, and others are wherever they happen to be.
func TestThirtyStoriesOnThreeWorkers(t *testing.T) {
	var ids, stories []string
	for n := range 30 {
		ids = append(ids, fmt.Sprintf("S%02d", n))
		if stories = append(stories, ids[n]); n >= 6 {
			stories[n] += ":" + ids[n-6]
		}
	}
	// through runs the plan. fault gets the run and S10's worker, and gives the run that is to finish.
	through := func(f *fleet, fault func(run *background, worker string) *background) {
		f.play("implementer", `solve; echo '{"costUsd": 0.25}'`)
		f.play("S10.implementer.1", `echo first >src/first; `+hold("S10")+`solve; echo '{"costUsd": 0.25}'`)
		f.hire(2, "w1", "w2", "w3")
		run := start(f.Project, f.run()...)
		f.finish(fault(run, f.held("S10")), 0)
		f.dismiss()
		checkLanded(f.Project, ids...)
		if left := f.Git("ls-remote", f.remote); left != "" {
			f.T.Errorf("the remote still has:\n%s", left)
		}
	}
	keptFirstEdit := func(f *fleet) bool {
		return f.Command("git", "cat-file", "-e", e2etest.Branch+":src/first").Run() == nil
	}
	const impatient = `"heartbeatTimeoutSeconds": 4,`

	t.Run("a worker is killed", func(t *testing.T) {
		needTemporal(t)
		f := newFleet(t, stories...)
		f.configure("", impatient)
		through(f, func(run *background, worker string) *background {
			f.kill(worker)
			f.awaitLog("went silent")
			f.hire(2, worker)
			return run
		})
		// What the lost call spent is not known, so it counts as much as the dearest.
		if spent(f) <= 30*0.25 {
			t.Errorf("the lost call was free: $%v", spent(f))
		}
	})

	t.Run("a worker is frozen and thawed", func(t *testing.T) {
		needTemporal(t)
		f := newFleet(t, stories...)
		f.configure("", impatient)
		f.play("S10.implementer.2", hold("again")+"solve")
		through(f, func(run *background, worker string) *background {
			_ = f.workers[worker].Process.Signal(syscall.SIGSTOP)
			f.held("again")
			// It wakes up with a finished call, while another worker has the same story.
			f.letGo("S10")
			_ = f.workers[worker].Process.Signal(syscall.SIGCONT)
			until(f.Project, "the late call's work to be set aside", func() bool {
				kept, _ := filepath.Glob(filepath.Join(f.Root, worker, ".local/state/naxos/workers/1/*/.git/refs/naxos/kept/*"))
				return len(kept) > 0
			})
			f.letGo("again")
			return run
		})
		if keptFirstEdit(f) {
			t.Error("the work of the call that was given up has landed")
		}
	})

	t.Run("the coordinator is killed", func(t *testing.T) {
		needTemporal(t)
		f := newFleet(t, stories...)
		f.play("S11.implementer.1", hold("S11")+`solve; echo '{"costUsd": 0.25}'`)
		through(f, func(run *background, _ string) *background {
			f.held("S11")
			_ = run.Process.Kill()
			run.wait()
			// One call ends with nobody there to hear it, and the other is still going when the run is back.
			f.letGo("S11")
			run = start(f.Project, f.run()...)
			f.awaitLog("S11 landed as")
			f.letGo("S10")
			return run
		})
		if len(f.Calls()) != 30 || spent(f) != 30*0.25 {
			t.Errorf("$%v was spent on the calls %q", spent(f), f.Calls())
		}
	})

	t.Run("the server is restarted", func(t *testing.T) {
		needTemporal(t)
		f := newFleet(t, stories...)
		server, database := &temporal{port: newPort()}, filepath.Join(f.Root, "temporal.db")
		server.start(f.Project, "--db-filename", database)
		defer server.kill()
		f.server = server.address()
		f.configure("", `"heartbeatTimeoutSeconds": 10,`)
		f.play("S22.implementer.1", `echo second >src/second; echo begun; `+hold("S22"))
		through(f, func(run *background, _ string) *background {
			server.kill()
			f.awaitLog("the Temporal server at " + f.server + " does not answer")
			server.start(f.Project, "--db-filename", database)
			f.letGo("S10")

			// Without its database, the server forgets every step.
			f.held("S22")
			server.kill()
			server.start(f.Project)
			return run
		})
		if !keptFirstEdit(f) || f.Git("show", e2etest.Branch+":src/second") != "second" {
			t.Error("an edit was lost")
		}
		if calls := strings.Join(f.Calls(), "\n"); strings.Count(calls, "S10") != 1 {
			t.Errorf("a call that the server remembered was made again:\n%s", calls)
		}
	})
}
