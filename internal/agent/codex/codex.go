// Package codex drives OpenAI's Codex CLI.
package codex

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/money"
	"naxos/internal/proc"
)

// Agent is the program, with any arguments of the user's.
type Agent struct {
	Argv   []string
	Prices money.Prices
}

// Call runs one turn.
func (a Agent) Call(ctx context.Context, call agent.Call) agent.Result {
	ctx, turn := agent.Begin(ctx, call)
	questions, err := askhuman.Serve(ctx, call, turn, false)
	if err != nil {
		return turn.End(ctx, err)
	}
	defer questions.Close()

	spec := process(call)
	// Subagents are off because their usage is recorded where it is not metered.
	args := slices.Concat(a.Argv, []string{
		"exec", "--json", "--skip-git-repo-check", "-C", call.Process.Dir,
		"-c", `approval_policy="never"`, "-c", "features.multi_agent=false", "-c", "skills.bundled.enabled=false",
	}, protection(call))
	if call.Model != "" {
		args = append(args, "-m", call.Model)
	}
	if questions != nil {
		spec.Env = append(spec.Env, questions.Env(spec.Env)...)
		args = append(args,
			"-c", fmt.Sprintf(`mcp_servers.%s={url=%q,bearer_token_env_var=%q,required=true,tool_timeout_sec=%.0f,default_tools_approval_mode="approve"}`,
				askhuman.Name, questions.URL, askhuman.TokenVariable, askhuman.Timeout.Seconds()),
			// Called from a script, the tool would hand control back before the answer came.
			"-c", `features.code_mode.direct_only_tool_namespaces=["mcp__`+askhuman.Name+`"]`)
	}

	return turn.End(ctx, turn.Converse(ctx, "codex", func(from agent.Session, prompt string) error {
		// --output-schema is not used: it is strict, and refuses schemas with optional keys.
		spec.Argv, spec.Stdin = slices.Concat(args, []string{"-"}), strings.NewReader(call.WithSchema(prompt))
		if from.ID != "" {
			spec.Argv = slices.Concat(args, []string{"resume", from.ID, "-"})
		}
		s := stream{turn: turn, ledger: turn.NewLedger(a.Prices, readUsage), home: home(spec.Env), from: from}
		err := turn.Run(ctx, spec, agent.Listener{Event: s.event})
		used := s.ledger.Close(call.Model, s.total.Since(from.Tokens))
		turn.Remember(s.id, 0, from.Tokens.Plus(used))
		return err
	}))
}

func protection(call agent.Call) []string {
	switch {
	case call.Process.Sandbox != nil:
		return []string{"-s", "danger-full-access"}
	case !call.Role.Edits():
		return []string{"-s", "read-only"}
	}
	args := []string{"-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true", "--add-dir", call.Workspace()}
	for _, cache := range proc.DefaultSandbox().Writable {
		if info, err := os.Stat(cache); err == nil && info.IsDir() {
			args = append(args, "--add-dir", cache)
		}
	}
	return args
}

func home(env agent.Env) string { return env.Folder("CODEX_HOME", ".codex") }

// process gives the call's process with Codex's state and login writable, and not its settings.
func process(call agent.Call) proc.Spec {
	root := home(call.Process.Env)
	const databases = "naxos" // they would otherwise be made beside the settings
	spec := call.WithState(root, "sessions", "shell_snapshots", "thread-writer-locks", "log", "tmp", ".tmp", databases)
	if spec.Sandbox == nil {
		return spec
	}
	spec.Env = append(spec.Env, "CODEX_SQLITE_HOME="+filepath.Join(root, databases))
	installation := filepath.Join(root, "installation_id")
	if file, err := os.OpenFile(installation, os.O_CREATE, 0o600); err == nil { // Codex will not start without it
		_ = file.Close()
	}
	spec.Sandbox = spec.Sandbox.With(proc.Sandbox{
		Writable: []string{installation, filepath.Join(root, "auth.json"), filepath.Join(root, "models_cache.json")},
	})
	return spec
}

// Subscription is true for a ChatGPT login that no key or other provider overrides. In doubt it is false,
// so that the cost limit applies.
func (Agent) Subscription() bool {
	env := agent.Env(os.Environ())
	var auth struct {
		Mode string `json:"auth_mode"`
	}
	data, _ := os.ReadFile(filepath.Join(home(env), "auth.json"))
	settings, _ := os.ReadFile(filepath.Join(home(env), "config.toml"))
	return json.Unmarshal(data, &auth) == nil && auth.Mode == "chatgpt" &&
		env.Get("CODEX_API_KEY") == "" && !bytes.Contains(settings, []byte("model_provider"))
}
