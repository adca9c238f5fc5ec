package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"naxos/internal/agent/agenttest"
	"naxos/internal/e2e/e2etest"
	"naxos/internal/policy"
)

func spent(f *fleet) float64 {
	var status struct{ Cost struct{ Spent float64 } }
	if err := json.Unmarshal([]byte(f.Must(0, "status", "--json")), &status); err != nil {
		f.T.Fatal(err)
	}
	return status.Cost.Spent
}

func TestWorkersRunTheSameSteps(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A")
	f.Git("remote", "add", "depot", "../remote.git")
	f.Write(map[string]string{".gitignore": ".env\n", ".env": "coordinator\n"})
	f.Git("add", ".gitignore")
	f.Git("commit", "-qm", "Ignore .env")
	f.configure(`"workspace": {"copy": [".env"]},
		"quality": {"commands": {"test": "echo checked on $WORKER; sh check.sh", "formatFix": "echo tidy >src/A"}},`, "")
	f.machine("w1").Write(map[string]string{".env": "worker\n"})
	f.play("implementer", `solve; cp .env src/env; echo >"$HOME/outside"; true`)
	f.hire(6, "w1")

	says(f.Project, 0, []string{"run", "--temporal", f.server, "--remote", "depot"}, "1 worker", "6 at once", "proven by tests/A_test.sh")
	for file, want := range map[string]string{"src/env": "worker", "src/A": "tidy"} {
		if got := f.Git("show", e2etest.Branch+":"+file); got != want {
			t.Errorf("%s is %q", file, got)
		}
	}
	if _, err := os.Stat(filepath.Join(f.Root, "w1", "outside")); err == nil {
		t.Error("the agent wrote outside the sandbox")
	}
	if !strings.Contains(f.logs(), "checked on w1") {
		t.Errorf("the logs have no check on the worker:\n%s", f.logs())
	}
}

func TestTheCostLimitAndQuestionsOnWorkers(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A", "B", "C")
	f.configure(`"execution": {"costLimit": 1},`, "")
	f.play("implementer", `echo "{\"costUsd\": $NAX_BUDGET_USD}"`)
	f.hire(2, "w1", "w2")
	if f.Must(3, f.run()...); spent(f) != 1 {
		t.Errorf("agents that spend all they may have spent $%v", spent(f))
	}

	f.play("implementer", "solve")
	f.play("A.implementer", `if grep -q vermilion "$STAGE/A.implementer.$N.prompt"; then solve; else echo '{"question": "Which colour?"}'; fi`)
	f.Must(0, "interact", "respond", onlyQuestion(f.Project, policy.CostExceeded), "--action", "approve", "--value", "5")
	if f.Must(3, f.run()...); len(f.Landed()) != 2 {
		t.Errorf("beside the question, %v landed", f.Landed())
	}
	f.Must(0, "interact", "respond", onlyQuestion(f.Project, policy.StoryAmbiguity), "--action", "input", "--value", "vermilion")
	f.Must(0, f.run()...)
}

func TestStoppingOnWorkersLosesNoEdit(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A", "B")
	for n := range 3 {
		f.play(fmt.Sprint("A.implementer.", n+1), `echo $N >>src/edits; echo "words of call $N"; `+hold(fmt.Sprint(n+1)))
	}
	f.play("B.implementer", hold("B"))
	f.hire(2, "w1", "w2")
	agents := func(want int) func() bool {
		return func() bool { return strings.Count(fmt.Sprint(leftovers(f.Project)), "agent.sh") == want }
	}

	run := start(f.Project, f.run()...)
	f.held("1")
	f.held("B")
	f.awaitOutput("words of call 1")
	f.Must(0, "skip", "B")
	until(f.Project, "B's agent to end", agents(1))
	_ = run.Process.Signal(os.Interrupt)
	if f.finish(run, 130); !agents(0)() {
		t.Errorf("these outlived the run: %q", leftovers(f.Project))
	}

	run = start(f.Project, f.run()...)
	f.held("2")
	f.Must(0, "abort")
	f.finish(run, 1)

	// A worker that is told to stop hands its work in, and the other goes on with it.
	run = start(f.Project, f.run()...)
	f.play("A.implementer.4", "note 4; solve")
	_ = f.workers[f.held("3")].Process.Signal(syscall.SIGTERM)
	f.finish(run, 1) // B was skipped
	if got := f.Git("show", e2etest.Branch+":src/edits"); got != "1\n2\n3" || f.noted("4") == f.noted("3") {
		t.Errorf("the edits are %q, and the last two calls were on %s and %s", got, f.noted("3"), f.noted("4"))
	}
}

func TestARetryPrefersItsWorker(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A")
	f.configure(`"autoMode": {"escalation": {"tierOrder": [{"tier": "fast", "attempts": 5}]}},`, "")
	// Among idle workers, the server would take turns.
	f.play("implementer", `note $N; solve; test $N = 4 || echo "echo failure $N; false" >tests/A_test.sh`)
	f.hire(1, "w1", "w2", "w3")
	f.Must(0, f.run()...)
	if got := []string{f.noted("1"), f.noted("2"), f.noted("3"), f.noted("4")}; len(slices.Compact(slices.Clone(got))) != 1 {
		t.Errorf("the calls were on %q", got)
	}
}

func TestClaudeOnAWorkerAsksInMidCallAndResumes(t *testing.T) {
	needTemporal(t)
	f := newFleet(t, "A")
	script := solving("A", "grep -q mended src/A", agenttest.Run("echo mended >>src/A"), agenttest.Say("Mended."))
	script.Steps = append([]agenttest.Step{agenttest.Ask("Which colour?")}, script.Steps...)
	model, m := agenttest.NewServer(t, script), f.machine("w1")
	// Only the worker has the program and a login.
	entry, login := model.Connect(t, agenttest.Claude, m.Dir)
	m.Env = append(m.Env, login...)
	m.Write(map[string]string{".nax/config.json": fmt.Sprintf(`{"agents": {"claude": {"command": [%q]}}, %s}`, entry.Command[0], f.temporal)})
	start(m, "worker", "--temporal", f.server)

	run := start(f.Project, f.run("--agent", "claude", "--wait")...)
	f.awaitLog("Which colour?")
	until(f.Project, "the question", func() bool { return strings.Contains(f.Must(0, "interact", "list"), "Which colour?") })
	f.Must(0, "interact", "respond", onlyQuestion(f.Project, policy.StoryAmbiguity), "--action", "input", "--value", "Vermilion")
	f.finish(run, 0)
	if !slices.ContainsFunc(model.Requests(), func(r agenttest.Request) bool {
		return strings.Contains(r.Prompts, "failed: tests/A_test.sh") && strings.Contains(r.Body, "Vermilion") && strings.Contains(r.Body, "echo 'grep -q mended")
	}) {
		t.Error("no request held the answer, the first attempt's conversation and why it was refused")
	}
	if out := run.output.String(); !strings.Contains(out, "2 agent calls") || spent(f) <= 0 {
		t.Errorf("it cost $%v, and should have taken two calls", spent(f))
	}
}
