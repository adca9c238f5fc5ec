package claude

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/proc"
)

// Process gives the call's process with Claude Code's state writable, and as a rule not its settings.
func Process(ctx context.Context, call agent.Call) proc.Spec {
	env := agent.Env(call.Process.Env)
	home := env.Folder("CLAUDE_CONFIG_DIR", ".claude")
	folders := []string{"projects", "sessions", "session-env", "shell-snapshots", "todos", "tasks", "file-history", "debug", "rm-guard"}
	// Renewing a login takes a lock in the folder itself, and Landlock cannot allow that and protect a file in it.
	onMac := runtime.GOOS == "darwin"
	if onMac || loginMayExpire(ctx, home) {
		folders = []string{"."}
	}
	spec := call.WithState(home, folders...)
	if onMac && spec.Sandbox != nil {
		for _, name := range []string{"settings.json", "settings.local.json", "CLAUDE.md", "hooks", "plugins", "skills", "commands", "agents", "local"} {
			spec.Sandbox = spec.Sandbox.With(proc.Sandbox{ReadOnly: []string{filepath.Join(home, name)}})
		}
	}
	if tmp := env.Get("TMPDIR"); tmp != "" {
		spec.Env = append(spec.Env, "CLAUDE_CODE_TMPDIR="+tmp)
	}
	return spec
}

func loginMayExpire(ctx context.Context, home string) bool {
	const renewsEarly = 15 * time.Minute
	var credentials struct{ ClaudeAiOauth struct{ ExpiresAt int64 } }
	if readJSON(filepath.Join(home, ".credentials.json"), &credentials); credentials.ClaudeAiOauth.ExpiresAt == 0 {
		return false
	}
	deadline, limited := ctx.Deadline()
	return !limited || time.UnixMilli(credentials.ClaudeAiOauth.ExpiresAt).Before(deadline.Add(renewsEarly))
}

// Subscription is true for a Claude login that no key or cloud provider overrides. In doubt it is false,
// so that the cost limit applies.
func (Agent) Subscription() bool {
	env := agent.Env(os.Environ())
	var settings struct {
		APIKeyHelper string
		Env          map[string]any
	}
	readJSON(filepath.Join(env.Folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"), &settings)
	metered := slices.ContainsFunc([]string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	}, func(name string) bool { return env.Get(name) != "" || settings.Env[name] != nil })
	if metered || settings.APIKeyHelper != "" {
		return false
	}
	var account struct {
		PrimaryAPIKey string
		OauthAccount  struct{ BillingType string }
	}
	readJSON(filepath.Join(env.Folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), &account)
	return env.Get("CLAUDE_CODE_OAUTH_TOKEN") != "" ||
		account.PrimaryAPIKey == "" && strings.Contains(account.OauthAccount.BillingType, "subscription")
}

// readJSON leaves into as it is where the file is missing or broken.
func readJSON(path string, into any) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, into)
}
