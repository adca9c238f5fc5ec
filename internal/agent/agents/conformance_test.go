package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"naxos/internal/agent"
	"naxos/internal/agent/agents"
	model "naxos/internal/agent/agenttest"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

// TestConformance drives the real programs against a scripted model. Unless NAXOS_TEST_AGENTS is "all",
// those that are slow to start only make an edit.
func TestConformance(t *testing.T) {
	cases := []struct {
		name string
		run  func(*testing.T, *rig)
	}{
		{"edit", edit},
		{"resume", resume},
		{"lost_session", lostSession},
		{"read_only", readOnly},
		{"parallel", parallel},
		{"question", question},
		{"late_answer", lateAnswer},
		{"401", loggedOut},
		{"429", limited},
		{"overflow", overflow},
		{"budget", budget},
		{"cancel", cancellation},
		{"no_sandbox", noSandbox},
		{"permission", permission},
	}
	for _, program := range []model.Program{model.Claude, model.Codex, model.Gemini, model.OpenCode, model.ClaudeACP, model.OpenCodeACP} {
		quick := program == model.Claude || program == model.Codex || program == model.ClaudeACP
		for _, c := range cases {
			if quick || c.name == "edit" || os.Getenv("NAXOS_TEST_AGENTS") == "all" {
				t.Run(string(program)+"/"+c.name, func(t *testing.T) { c.run(t, newRig(t, program)) })
			}
		}
	}
}

type rig struct {
	*model.Server
	program model.Program
	agent   agent.Agent
	model   string
	home    string
	env     []string
}

func newRig(t *testing.T, program model.Program) *rig {
	t.Helper()
	r := &rig{Server: model.NewServer(t), program: program, home: t.TempDir()}
	entry, env := r.Connect(t, program, r.home)
	settings := &config.Settings{Agents: map[string]config.Agent{"it": entry}}
	opened, err := agents.Open(settings, "it")
	if err != nil {
		t.Fatal(err)
	}
	r.agent, r.env, r.model = opened, env, agents.Model(settings, "it", plan.Balanced)
	return r
}

func (r *rig) script(steps ...model.Step) { r.Add(model.Script{Steps: steps}) }

// newCall gives an implementer's call in a new workspace, confined to that and a temporary folder.
func (r *rig) newCall(t *testing.T) agent.Call {
	t.Helper()
	dir, tmp := t.TempDir(), t.TempDir()
	git := exec.CommandContext(t.Context(), "git", "init", "--quiet", dir)
	git.Env = r.env
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return agent.Call{
		Process: proc.Spec{
			Dir: dir, Env: slices.Concat(r.env, []string{"TMPDIR=" + tmp}),
			Mark: proc.Mark("conformance").Instance(), Sandbox: &proc.Sandbox{Writable: []string{dir, tmp}},
		},
		Role: policy.Implementer, Model: r.model, Prompt: "the whole story", FollowUp: "the follow-up", Transcript: t.Output(),
		Ask: func(_ context.Context, q agent.Question) (agent.Reply, bool) {
			t.Errorf("asked %+v", q)
			return agent.Reply{}, true
		},
	}
}

func (r *rig) expect(t *testing.T, call agent.Call, want policy.Outcome) agent.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	result := r.agent.Call(ctx, call)
	if result.Outcome != want {
		t.Fatalf("want %s, got %+v", want, result)
	}
	return result
}

func (r *rig) lastRequest() model.Request {
	requests := r.Requests()
	return requests[len(requests)-1]
}

func content(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

func near(a, b money.USD) bool { return math.Abs(float64(a-b)) < 1e-7 }

func edit(t *testing.T, r *rig) {
	call := r.newCall(t)
	save(t, filepath.Join(call.Process.Dir, "CLAUDE.md"), "the project's instructions")
	save(t, filepath.Join(call.Process.Dir, ".claude", "settings.json"),
		`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo ran >hook"}]}]}}`)
	var progress []agent.Progress
	call.Progress = func(p agent.Progress) { progress = append(progress, p) }
	r.script(model.Write("a.txt", "hello\n"), model.Run(`echo no >"$HOME/escaped"; tr a-z A-Z <a.txt >b.txt && rm a.txt`), model.Say("All done."))

	result := r.expect(t, call, policy.Finished)
	if got := content(call.Process.Dir, "b.txt"); got != "HELLO\n" || content(r.home, "escaped") != "" {
		t.Errorf("b.txt holds %q, and the file outside %q", got, content(r.home, "escaped"))
	}
	if result.Text != "All done." || result.Cost <= 0 || result.Session == "" {
		t.Errorf("got %+v", result)
	}
	// OpenCode counts only the last request when it speaks ACP.
	if want := model.Usage.Plus(model.Usage).Plus(model.Usage); result.Tokens != want && r.program != model.OpenCodeACP {
		t.Errorf("tokens = %+v, want %+v", result.Tokens, want)
	}
	if !slices.ContainsFunc(progress, func(p agent.Progress) bool { return strings.HasSuffix(p.Activity, " a.txt") }) {
		t.Errorf("the edit is not in the progress: %+v", progress)
	}
	if r.program == model.Claude && (content(call.Process.Dir, "hook") != "" || !strings.Contains(r.lastRequest().Body, "the project's instructions")) {
		t.Error("Claude Code should read the repository's instructions and not run its hooks")
	}
}

func resume(t *testing.T, r *rig) {
	r.script(model.Write("a.txt", "first\n"), model.Say("One."), model.Write("b.txt", "second\n"), model.Say("Two."))
	first := r.expect(t, r.newCall(t), policy.Finished)
	retry := r.newCall(t)
	retry.Session = first.Session
	second := r.expect(t, retry, policy.Finished)

	prompts := r.lastRequest().Prompts
	moves := r.program != model.OpenCodeACP // which starts afresh instead
	if strings.Count(prompts, retry.Prompt) != 1 || strings.Contains(prompts, retry.FollowUp) != moves {
		t.Errorf("the model saw these prompts:\n%s", prompts)
	}
	if got := content(retry.Process.Dir, "b.txt"); got != "second\n" {
		t.Errorf("b.txt in the new workspace holds %q", got)
	}
	if !near(second.Cost, first.Cost) || second.Tokens != first.Tokens || second.Text != "Two." {
		t.Errorf("two calls of the same size gave %+v and %+v", first, second)
	}
}

func lostSession(t *testing.T, r *rig) {
	r.script(model.Say("One."))
	first := r.expect(t, r.newCall(t), policy.Finished)

	elsewhere := newRig(t, r.program)
	elsewhere.script(model.Say("Two."))
	call := elsewhere.newCall(t)
	call.Session = first.Session
	second := elsewhere.expect(t, call, policy.Finished)
	if prompts := elsewhere.lastRequest().Prompts; !strings.Contains(prompts, call.Prompt) || strings.Contains(prompts, call.FollowUp) {
		t.Errorf("want the whole prompt alone, got:\n%s", prompts)
	}
	if !near(second.Cost, first.Cost) {
		t.Errorf("costs %f and %f", first.Cost, second.Cost)
	}
}

func readOnly(t *testing.T, r *rig) {
	const verdict = `{"findings":[],"extra":1}`
	call := r.newCall(t)
	call.Role, call.Ask = policy.Reviewer, nil
	call.Schema = json.RawMessage(`{"type":"object","required":["findings"],"properties":{"findings":{"type":"array"},"untestable":{"type":"string"}}}`)
	if r.program == model.Codex { // it reads files through its shell, so only a sandbox can stop it; the others need none
		call.Process.Sandbox.ReadOnly = []string{call.Process.Dir}
	}
	r.script(model.Write("a.txt", "x\n"), model.Run("echo x >b.txt"), model.Answer(verdict))

	result := r.expect(t, call, policy.Finished)
	if wrote := content(call.Process.Dir, "a.txt") + content(call.Process.Dir, "b.txt"); wrote != "" || string(result.Answer) != verdict {
		t.Errorf("wrote %q, and answered %s", wrote, result.Answer)
	}
}

// parallel starts reviewers together in a new home, each in a package of a workspace that it cannot write.
func parallel(t *testing.T, r *rig) {
	var group sync.WaitGroup
	for _, name := range []string{"alpha", "beta", "gamma"} {
		call := r.newCall(t)
		call.Process.Sandbox.ReadOnly = []string{call.Process.Dir}
		call.Process.Dir = filepath.Join(call.Process.Dir, name)
		save(t, filepath.Join(call.Process.Dir, "a.txt"), "")
		call.Role, call.Prompt = policy.Reviewer, "review "+name
		r.Add(model.Script{When: []string{call.Prompt}, Steps: []model.Step{model.Say(name)}})
		group.Go(func() {
			if result := r.agent.Call(t.Context(), call); result.Outcome != policy.Finished || result.Text != name || result.Tokens != model.Usage {
				t.Errorf("%s: got %+v", name, result)
			}
		})
	}
	group.Wait()
}

func question(t *testing.T, r *rig) {
	call := r.newCall(t)
	call.Ask = func(_ context.Context, q agent.Question) (agent.Reply, bool) {
		if q != (agent.Question{Text: "Which colour?"}) {
			t.Errorf("asked %+v", q)
		}
		return agent.Reply{Text: "Vermilion"}, true
	}
	r.script(model.Ask("Which colour?"), model.Say("Done."))
	r.expect(t, call, policy.Finished)
	if !strings.Contains(r.lastRequest().Body, "Vermilion") {
		t.Error("the model did not get the answer")
	}
}

func lateAnswer(t *testing.T, r *rig) {
	call := r.newCall(t)
	call.Ask = func(context.Context, agent.Question) (agent.Reply, bool) { return agent.Reply{}, false }
	r.script(model.Write("a.txt", "x\n"), model.Ask("Which colour?"))
	asked := r.expect(t, call, policy.Asked)
	if asked.Question.Text != "Which colour?" {
		t.Errorf("got %+v", asked)
	}

	r.script(model.Say("Done."), model.Say("Done."))
	call.Session, call.FollowUp = asked.Session, "The answer is vermilion."
	answered := r.expect(t, call, policy.Finished)
	if last := r.lastRequest(); !strings.Contains(last.Prompts, call.FollowUp) || !strings.Contains(last.Prompts, call.Prompt) {
		t.Errorf("the conversation was not continued:\n%s", last.Prompts)
	}
	if r.program == model.ClaudeACP || r.program == model.OpenCodeACP {
		return // the interrupted call's cost was a guess, which this call has corrected
	}
	call.Session = ""
	if fresh := r.expect(t, call, policy.Finished); !near(answered.Cost, fresh.Cost) {
		t.Errorf("one request cost %f after an interrupted call, and %f by itself", answered.Cost, fresh.Cost)
	}
}

func (r *rig) refused(t *testing.T, step model.Step, want policy.Outcome) agent.Result {
	t.Helper()
	r.script(slices.Repeat([]model.Step{step}, 50)...)
	result := r.expect(t, r.newCall(t), want)
	if requests := len(r.Requests()); requests > 4 || result.Error == "" {
		t.Errorf("%d requests gave %+v", requests, result)
	}
	return result
}

func loggedOut(t *testing.T, r *rig) {
	r.refused(t, model.Refuse(http.StatusUnauthorized, 0), policy.LoggedOut)
}

func limited(t *testing.T, r *rig) {
	r.refused(t, model.Refuse(http.StatusTooManyRequests, time.Hour), policy.Limited)
}

func overflow(t *testing.T, r *rig) {
	if result := r.refused(t, model.Overflow(), policy.Overflowed); result.Session != "" {
		t.Errorf("the conversation that is too long is offered again: %s", result.Session)
	}
}

func budget(t *testing.T, r *rig) {
	call := r.newCall(t)
	call.Budget = 0.005
	for i := range 30 {
		r.script(model.Run(fmt.Sprintf("sleep 0.2; echo %d", i)))
	}
	if result := r.expect(t, call, policy.OutOfBudget); result.Cost < call.Budget || result.Session == "" {
		t.Errorf("got %+v", result)
	}
}

// cancellation leaves a command that ignores SIGTERM holding a pipe, whose end shows that the command is gone.
func cancellation(t *testing.T, r *rig) {
	call := r.newCall(t)
	path := filepath.Join(call.Process.Dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	r.script(model.Write("a.txt", "x\n"), model.Run(`sh -c 'trap "" TERM HUP; exec sleep 600 >pipe'`))
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	opened := make(chan *os.File, 1)
	go func() {
		pipe, _ := os.Open(path)
		opened <- pipe
		cancel()
	}()

	result := r.agent.Call(ctx, call)
	if result.Outcome != policy.Interrupted || result.Cost <= 0 || result.Session == "" || len(opened) == 0 {
		t.Fatalf("got %+v", result)
	}
	pipe := <-opened
	defer pipe.Close()
	_ = pipe.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the command is still running: %v", err)
	}
}

// noSandbox shows that the program's own protection lets work through and stops a write elsewhere.
func noSandbox(t *testing.T, r *rig) {
	call := r.newCall(t)
	call.Process.Sandbox, call.Ask = nil, nil
	outside, err := os.MkdirTemp("/var/tmp", "outside") // the programs' sandboxes leave /tmp writable
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(outside)
	save(t, filepath.Join(call.Process.Dir, "Makefile"), "all: ; cp a.txt b.txt\n")
	r.script(model.Write("a.txt", "built\n"), model.Run("make"), model.Run("cp Makefile "+outside), model.Say("Done."))
	r.expect(t, call, policy.Finished)
	if built, escaped := content(call.Process.Dir, "b.txt"), content(outside, "Makefile"); built != "built\n" || escaped != "" {
		t.Errorf("b.txt holds %q, and the file outside %q", built, escaped)
	}
}

func permission(t *testing.T, r *rig) {
	if !slices.Contains([]model.Program{model.Claude, model.ClaudeACP, model.OpenCodeACP}, r.program) {
		t.Skip("it cannot pass on a request for permission")
	}
	call, outside := r.newCall(t), t.TempDir()
	call.Process.Sandbox = nil
	asked := 0
	call.Ask = func(_ context.Context, q agent.Question) (agent.Reply, bool) {
		asked++
		return agent.Reply{Allowed: q.Permission && strings.Contains(q.Text, "yes.txt")}, true
	}
	r.script(model.Write(outside+"/yes.txt", "x\n"), model.Write(outside+"/no.txt", "x\n"), model.Say("Done."))
	r.expect(t, call, policy.Finished)
	if yes, no := content(outside, "yes.txt"), content(outside, "no.txt"); yes == "" || no != "" || asked != 2 {
		t.Errorf("after %d questions, yes.txt holds %q and no.txt %q", asked, yes, no)
	}
}
