package command_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"naxos/internal/agent"
	"naxos/internal/agent/command"
	"naxos/internal/policy"
	"naxos/internal/proc"
	"naxos/internal/proc/proctest"
)

func TestMain(m *testing.M) { os.Exit(proctest.Isolate(m)) }

func run(ctx context.Context, t *testing.T, script string, call agent.Call) agent.Result {
	t.Helper()
	call.Process = proc.Spec{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}}
	return command.Agent{Argv: []string{"/bin/sh", "-c", script}}.Call(ctx, call)
}

func TestOutcomes(t *testing.T) {
	finished := agent.Result{Outcome: policy.Finished}
	for name, c := range map[string]struct {
		script string
		want   agent.Result
	}{
		"silence":              {`true`, finished},
		"cost":                 {`printf 'hi\n{"costUsd": 0.25}\r\n\n'`, agent.Result{Outcome: policy.Finished, Cost: 0.25}},
		"quoted cost":          {`echo '{"costUsd": "0.25"}'`, agent.Result{Outcome: policy.Finished, Cost: 0.25}},
		"negative cost":        {`echo '{"costUsd": -3}'`, finished},
		"infinite cost":        {`echo '{"costUsd": 1e999}'`, finished},
		"not the last line":    {`echo '{"question": "Which?"}'; echo bye`, finished},
		"half a line":          {`printf '{"costUsd": 0.5, "que'`, finished},
		"prose about limits":   {`echo 'Handled HTTP 429: usage limit reached'`, finished},
		"a 70 MB line":         {`printf '{'; head -c 70000000 /dev/zero; printf '\n{"costUsd": 0.5}'`, agent.Result{Outcome: policy.Finished, Cost: 0.5}},
		"the whole cap":        {`echo '{"costUsd": 0.999999}'`, agent.Result{Outcome: policy.OutOfBudget, Cost: 0.999999}},
		"limited":              {`echo slow down; exit 75`, agent.Result{Outcome: policy.Limited, Error: "slow down"}},
		"crash":                {`echo '{"costUsd": 0.5}'; echo broken >&2; exit 3`, agent.Result{Outcome: policy.Crashed, Error: "exit status 3: broken", Cost: 0.5}},
		"question, wrong cost": {`echo '{"costUsd": "one", "question": "Which?"}'`, agent.Result{Outcome: policy.Asked, Question: agent.Question{Text: "Which?"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := run(t.Context(), t, c.script, agent.Call{Role: policy.Implementer, Budget: 1})
			if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(got, "Text")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	before := time.Now()
	got := run(t.Context(), t, `echo '{"retryAfterSeconds": 90.5}'; exit 75`, agent.Call{})
	if from := got.RetryAt.Add(-90500 * time.Millisecond); got.Outcome != policy.Limited || from.Before(before) || from.After(time.Now()) {
		t.Errorf("got %+v", got)
	}
}

func TestTheWholePromptArrivesOnStandardInput(t *testing.T) {
	var transcript bytes.Buffer
	prompt := strings.Repeat("story ", 40_000)
	got := run(t.Context(), t, "cat", agent.Call{Prompt: prompt, FollowUp: "more", Session: "earlier", Transcript: &transcript})
	if transcript.String() != prompt || len(got.Text) > agent.MaxText {
		t.Errorf("transcript of %d bytes, text of %d", transcript.Len(), len(got.Text))
	}
}

func TestAnswerMustFitTheSchema(t *testing.T) {
	call := agent.Call{Role: policy.Reviewer, Schema: json.RawMessage(`{"type":"object","required":["findings"]}`)}
	for line, fits := range map[string]bool{`{"findings":[],"question":"Why?"}`: true, `{"costUsd":0}`: false, `so {"findings":[]}`: false} {
		got := run(t.Context(), t, "echo '"+line+"'", call)
		if got.Outcome != policy.Finished || (string(got.Answer) == line) != fits || (got.Answer != nil) != fits {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestInterruptionKeepsTheCost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := run(ctx, t, `echo '{"costUsd": 0.5}'; sleep 600`, agent.Call{Transcript: writerFunc(cancel)})
	if got.Outcome != policy.Interrupted || got.Cost != 0.5 {
		t.Errorf("got %+v", got)
	}
}
