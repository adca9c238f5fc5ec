package agents_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"naxos/internal/agent"
	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

// play has a shell script stand in for a program. Every token costs a tenth of a cent.
func play(ctx context.Context, t *testing.T, kind config.AgentType, script string, call agent.Call) agent.Result {
	t.Helper()
	opened, err := agents.Open(&config.Settings{
		Agents: map[string]config.Agent{"it": {Type: kind, Command: []string{"/bin/sh", "-c", script, "it"}}},
		Prices: map[string]money.Price{"m": {Input: 1000, Output: 1000}},
	}, "it")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	call.Process = proc.Spec{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}}
	call.Role, call.Model = policy.Implementer, "m"
	return opened.Call(ctx, call)
}

func prints(lines ...string) string { return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND\n" }

const (
	hang       = "exec sleep 600"
	claudeInit = `{"type":"system","subtype":"init","session_id":"A"}`
	claudeEdit = `{"type":"assistant","message":{"id":"1","model":"m","usage":{"input_tokens":100},"content":[{"type":"tool_use","name":"Edit"}]}}`
	// acpOpen answers initialize and session/new, and reads session/prompt.
	acpOpen = `read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'
read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"A"}}'; read -r _
`
	acpChunk = `{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"x"}}}}`
)

func claudeResult(text string, cost float64) string {
	return fmt.Sprintf(`{"type":"result","subtype":"success","is_error":false,"session_id":"A","result":%q,"total_cost_usd":%g}`, text, cost)
}

func TestWhatOutputMeans(t *testing.T) {
	const notice = "You've hit your limit, resets Feb 2, 5pm"
	for name, c := range map[string]struct {
		kind   config.AgentType
		script string
		want   policy.Outcome
		cost   money.USD
		error  string
		resets bool
	}{
		"a notice alone, exit 0": {kind: config.Claude, script: prints(notice), want: policy.Limited, resets: true},
		"a notice alone, exit 1": {kind: config.Claude, script: prints(notice) + "exit 1", want: policy.Limited, resets: true},
		"a notice as the result": {kind: config.Claude, script: prints(claudeResult(notice, 0)), want: policy.Limited, resets: true},
		"a notice after work":    {kind: config.Claude, script: prints(claudeEdit, claudeResult(notice, 0.5)), want: policy.Finished, cost: 0.5},
		"prose about limits": {
			kind: config.Claude, script: prints(claudeResult("Added @upstash/ratelimit; it handles error 429.", 0.5)), want: policy.Finished, cost: 0.5,
		},
		"success with is_error": {
			kind: config.Claude, script: prints(`{"type":"result","subtype":"success","is_error":true,"api_error_status":429}`) + "exit 1",
			want: policy.Limited,
		},
		"a retry an hour off": {
			kind: config.Claude, script: prints(`{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":3600000}`) + hang,
			want: policy.Limited, resets: true,
		},
		"one short retry": {
			kind: config.Claude, script: prints(`{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":500}`, claudeResult("ok", 0)),
			want: policy.Finished,
		},
		"a 70 MB line": {
			kind: config.Claude, script: `printf '{"type":"user","x":"'; head -c 70000000 /dev/zero; echo; ` + prints(claudeResult("ok", 0.5)),
			want: policy.Finished, cost: 0.5,
		},
		"half a line and no result": {
			kind: config.Claude, script: prints(claudeEdit) + `printf '{"type":"resu'`, want: policy.Crashed, cost: 0.1, error: "without a result",
		},
		"a crash after work":   {kind: config.Claude, script: prints(claudeEdit) + "echo 'rate limit' >&2; exit 9", want: policy.Crashed, cost: 0.1, error: "rate limit"},
		"no login at start-up": {kind: config.Gemini, script: "echo 'Please set an Auth method' >&2; exit 41", want: policy.LoggedOut},

		"Codex without its record": {
			kind: config.Codex, script: prints(`{"type":"turn.completed","usage":{"input_tokens":300,"cached_input_tokens":100,"output_tokens":50}}`),
			want: policy.Finished, cost: 0.35,
		},
		"Codex at its usage limit": {
			kind: config.Codex, script: prints(`{"type":"turn.failed","error":{"message":"You've hit your usage limit. Try again in 2 hours."}}`),
			want: policy.Limited, resets: true,
		},
		"Gemini's thinking is output": {
			kind: config.Gemini, script: prints(`{"type":"init","model":"m"}`, `{"type":"result","status":"success","stats":{"total_tokens":400,"input_tokens":100,"output_tokens":1}}`),
			want: policy.Finished, cost: 0.4,
		},
		"Gemini in a loop": {
			kind: config.Gemini, script: prints(`{"type":"error","message":"Loop detected"}`, `{"type":"result","status":"success"}`),
			want: policy.Crashed, error: "Loop detected",
		},
		"OpenCode knows no price": {
			kind: config.OpenCode, script: prints(`{"type":"step_finish","part":{"reason":"stop","cost":0,"tokens":{"input":200}}}`),
			want: policy.Finished, cost: 0.2,
		},
		"OpenCode finishes with its last cent": {
			kind: config.OpenCode, script: prints(`{"type":"step_finish","part":{"reason":"stop","cost":1.5}}`), want: policy.Finished, cost: 1.5,
		},
		"OpenCode goes on past its budget": {
			kind: config.OpenCode, script: prints(`{"type":"step_finish","part":{"reason":"tool-calls","cost":1.5}}`) + hang, want: policy.OutOfBudget, cost: 1.5,
		},

		"ACP with a flood of updates": {
			kind: config.ACP, script: acpOpen + "yes '" + acpChunk + "' | head -n 5000\n" +
				prints(`{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":150,"outputTokens":50,"totalTokens":200}}}`) + hang,
			want: policy.Finished, cost: 0.2,
		},
		"ACP without usage is not free": {
			kind: config.ACP, script: acpOpen + prints(acpChunk, `{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}`), want: policy.Finished, cost: 0.002,
		},
		"ACP wants a login": {
			kind: config.ACP, script: "read -r _\n" + prints(`{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"Who are you?"}}`), want: policy.LoggedOut,
		},
		"ACP dies":            {kind: config.ACP, script: acpOpen + "echo boom >&2; exit 3", want: policy.Crashed, error: "boom"},
		"ACP that is not ACP": {kind: config.ACP, script: "echo usage: it FILE; exit 2", want: policy.Crashed, error: "usage: it FILE"},
	} {
		t.Run(name, func(t *testing.T) {
			got := play(t.Context(), t, c.kind, c.script, agent.Call{Budget: 1})
			if got.Outcome != c.want || math.Abs(float64(got.Cost-c.cost)) > 1e-9 || !strings.Contains(got.Error, c.error) || c.resets == got.RetryAt.IsZero() {
				t.Errorf("got %+v at a cost of %f", got, got.Cost)
			}
		})
	}
}

func TestAnInterruptedCallKeepsItsCostAndIsResumedByItsID(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := play(ctx, t, config.Claude, prints(claudeInit, claudeEdit)+`printf '{"type":'; `+hang, agent.Call{Progress: func(p agent.Progress) {
		if p.Activity == "Edit" {
			cancel()
		}
	}})
	if first.Outcome != policy.Interrupted || !near(first.Cost, 0.1) {
		t.Fatalf("got %+v", first)
	}

	var seen strings.Builder
	echo := `echo "$*"; cat; echo; `
	retry := agent.Call{Prompt: "everything", FollowUp: "one more thing", Session: first.Session, Transcript: &seen}
	second := play(t.Context(), t, config.Claude, echo+prints(claudeResult("ok", 0.5)), retry)
	if !near(second.Cost, 0.4) || !strings.Contains(seen.String(), "--resume A\nYour files have moved") || strings.Contains(seen.String(), retry.Prompt) {
		t.Errorf("got %+v after:\n%s", second, &seen)
	}

	seen.Reset()
	play(t.Context(), t, config.Codex, echo, retry)
	if strings.Contains(seen.String(), "resume") || !strings.Contains(seen.String(), retry.Prompt) {
		t.Errorf("another agent should start afresh:\n%s", &seen)
	}
}

func TestAnUnansweredPermissionEndsTheCallWithItsQuestion(t *testing.T) {
	request := prints(`{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"options":[],` +
		`"toolCall":{"toolCallId":"1","kind":"execute","title":"Run","rawInput":{"command":"go test; deploy"}}}}`)
	got := play(t.Context(), t, config.ACP, acpOpen+request+hang, agent.Call{
		Ask: func(context.Context, agent.Question) (agent.Reply, bool) { return agent.Reply{}, false },
	})
	if got.Outcome != policy.Asked || got.Question != (agent.Question{Text: "Run go test; deploy", Permission: true}) || got.Session == "" {
		t.Errorf("got %+v", got)
	}
}
