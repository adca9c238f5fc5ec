// Package claude drives Claude Code.
package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/money"
	"naxos/internal/proc"
)

// Agent is the program, with any arguments of the user's.
type Agent struct {
	Argv []string
	// Prices serve until Claude Code reports the cost itself, which it does only if it ends normally.
	Prices money.Prices
}

// Call runs one turn.
func (a Agent) Call(ctx context.Context, call agent.Call) agent.Result {
	ctx, turn := agent.Begin(ctx, call)
	questions, err := askhuman.Serve(ctx, call, turn, true)
	if err != nil {
		return turn.End(ctx, err)
	}
	defer questions.Close()

	spec := Process(ctx, call)
	// Leaving out the repository's settings, which may hold hooks, would also leave out its CLAUDE.md.
	spec.Env = append(spec.Env, "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1")
	args := slices.Concat(a.Argv, []string{
		"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--setting-sources", "user", "--strict-mcp-config", "--add-dir", call.Process.Dir,
	}, options(call), protection(call, questions != nil))
	if questions != nil {
		spec.Env = append(spec.Env, questions.Env(spec.Env)...)
		args = append(args, "--permission-prompt-tool", mcpTool(askhuman.PermissionTool), "--mcp-config", fmt.Sprintf(
			`{"mcpServers":{%q:{"type":"http","url":%q,"headers":{"Authorization":"Bearer ${%s}"},"timeout":%d,"alwaysLoad":true}}}`,
			askhuman.Name, questions.URL, askhuman.TokenVariable, askhuman.Timeout.Milliseconds()))
	}

	return turn.End(ctx, turn.Converse(ctx, "claude", func(from agent.Session, prompt string) error {
		spec.Argv, spec.Stdin = args, strings.NewReader(prompt)
		if from.ID != "" {
			spec.Argv = slices.Concat(args, []string{"--resume", from.ID})
		}
		return turn.Run(ctx, spec, agent.Listener{Event: newStream(turn, a.Prices, from).event})
	}))
}

func mcpTool(name string) string { return "mcp__" + askhuman.Name + "__" + name }

func options(call agent.Call) (args []string) {
	if call.Model != "" {
		args = append(args, "--model", call.Model)
	}
	if call.Budget > 0 {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(float64(call.Budget), 'f', -1, 64))
	}
	if len(call.Schema) > 0 {
		args = append(args, "--json-schema", string(call.Schema))
	}
	return args
}

// protection says what the agent may do unasked. Anything else is a request for permission.
func protection(call agent.Call, mayAsk bool) []string {
	if !call.Role.Edits() {
		return []string{"--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"}
	}
	allowed := []string{"Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch"}
	sandbox := map[string]any{"enabled": false}
	if call.Process.Sandbox == nil {
		// Where its own sandbox cannot start, Claude Code goes by the list of commands.
		allowed = nil
		for _, command := range agent.BuildCommands() {
			allowed = append(allowed, "Bash("+command+" *)")
		}
		sandbox = map[string]any{
			"enabled": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false,
			"filesystem": map[string]any{"allowWrite": proc.DefaultSandbox().Writable},
		}
	}
	if mayAsk {
		allowed = append(allowed, mcpTool(askhuman.QuestionTool))
	}
	settings, _ := json.Marshal(map[string]any{"sandbox": sandbox})
	return []string{
		"--permission-mode", "acceptEdits", "--settings", string(settings), "--add-dir", call.Workspace(),
		"--allowedTools", strings.Join(allowed, ","),
		// These wait for someone at a keyboard, leave the workspace or outlive the call.
		"--disallowedTools", "AskUserQuestion,EnterPlanMode,ExitPlanMode,EnterWorktree,CronCreate,ScheduleWakeup",
	}
}
