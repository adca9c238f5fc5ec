package agenttest

import (
	"os"
	"path/filepath"
	"testing"

	"naxos/internal/config"
)

// Program is one of the pinned agent programs.
type Program string

// The programs. The last two speak ACP.
const (
	Claude      Program = "claude"
	Codex       Program = "codex"
	Gemini      Program = "gemini"
	OpenCode    Program = "opencode"
	ClaudeACP   Program = "claude-acp"
	OpenCodeACP Program = "opencode-acp"
)

// Connect gives the settings entry for a program, and the whole environment that points it at the server.
// It writes the program's settings into home, a scratch folder. Without NAXOS_TEST_TOOLS it skips the test.
func (s *Server) Connect(t testing.TB, program Program, home string) (config.Agent, []string) {
	t.Helper()
	tools := os.Getenv("NAXOS_TEST_TOOLS")
	if tools == "" {
		t.Skip("NAXOS_TEST_TOOLS is not set; .ci/tools/agents.sh installs the agents")
	}
	bin := filepath.Join(tools, "agents", "bin")
	env := []string{"HOME=" + home, "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	entry := config.Agent{Type: config.AgentType(program), Command: []string{filepath.Join(bin, string(program))}}

	switch program {
	case Claude, ClaudeACP:
		env = append(env, "ANTHROPIC_BASE_URL="+s.URL, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		if program == ClaudeACP {
			entry = config.Agent{Type: config.ACP, Command: []string{filepath.Join(bin, "claude-agent-acp")}}
			env = append(env, "CLAUDE_CODE_MAX_RETRIES=0")
		}
	case Codex:
		env = append(env, "SCRIPTED_KEY=made-up")
		save(t, filepath.Join(home, ".codex", "config.toml"), `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "`+s.URL+`/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
`)
	case Gemini:
		env = append(env, "GOOGLE_GEMINI_BASE_URL="+s.URL, "GEMINI_API_KEY=made-up")
		save(t, filepath.Join(home, ".gemini", "settings.json"), `{"security": {"auth": {"selectedType": "gemini-api-key"}},
"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}`)
	case OpenCode, OpenCodeACP:
		env = append(env, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
		save(t, filepath.Join(home, ".config", "opencode", "opencode.json"), `{"$schema": "https://opencode.ai/config.json",
"model": "anthropic/claude-sonnet-4-5", "enabled_providers": ["anthropic"],
"provider": {"anthropic": {"options": {"baseURL": "`+s.URL+`/v1", "apiKey": "made-up"}}}}`)
		if program == OpenCodeACP {
			entry = config.Agent{Type: config.ACP, Command: []string{filepath.Join(bin, "opencode"), "acp"}}
		}
	}
	if _, err := os.Stat(entry.Command[0]); err != nil {
		t.Fatalf("%v: run .ci/tools/agents.sh %s", err, tools)
	}
	return entry, env
}

func save(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
