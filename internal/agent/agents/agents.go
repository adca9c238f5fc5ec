// Package agents turns a name from the settings into an agent. It is the only importer of the adapters.
package agents

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/agent"
	"naxos/internal/agent/acp"
	"naxos/internal/agent/claude"
	"naxos/internal/agent/codex"
	"naxos/internal/agent/command"
	"naxos/internal/agent/gemini"
	"naxos/internal/agent/opencode"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/proc"
)

// builtIn is what naxos knows of a program without being told.
type builtIn struct {
	npmPackage string
	models     map[plan.Tier]string
}

func builtIns() map[config.AgentType]builtIn {
	tiers := func(fast, balanced, powerful string) map[plan.Tier]string {
		return map[plan.Tier]string{plan.Fast: fast, plan.Balanced: balanced, plan.Powerful: powerful}
	}
	return map[config.AgentType]builtIn{
		config.Claude: {"@anthropic-ai/claude-code", tiers("haiku", "sonnet", "opus")},
		config.Codex:  {"@openai/codex", tiers("gpt-6-luna", "gpt-6.1-sol", "gpt-6.3-astra")},
		config.Gemini: {"@google/gemini-cli", tiers("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-3.1-pro-preview")},
		// OpenCode's models depend on the provider that the user has.
		config.OpenCode: {"opencode-ai", nil},
	}
}

// Open gives the named agent. It starts no process.
func Open(s *config.Settings, name string) (agent.Agent, error) {
	kind, argv, err := locate(s, name)
	if err != nil {
		return nil, err
	}
	switch kind {
	case config.Claude:
		return claude.Agent{Argv: argv, Prices: s.Prices}, nil
	case config.Codex:
		return codex.Agent{Argv: argv, Prices: s.Prices}, nil
	case config.Gemini:
		return gemini.Agent{Argv: argv, Prices: s.Prices}, nil
	case config.OpenCode:
		return opencode.Agent{Argv: argv, Prices: s.Prices}, nil
	case config.ACP:
		return acp.Agent{Argv: argv, Prices: s.Prices, Traits: traits(argv[0])}, nil
	case config.Command:
		return command.Agent{Argv: argv}, nil
	default:
		return nil, fmt.Errorf("agent %q has the unknown type %q: set agents.%s.type to \"command\" or \"acp\"", name, kind, name)
	}
}

// traits recognises the ACP programs that are a built-in agent underneath.
func traits(program string) acp.Traits {
	switch filepath.Base(program) {
	case "claude-agent-acp":
		return acp.Traits{Process: claude.Process, Moves: true}
	case "opencode":
		return acp.Traits{Process: opencode.Process, Complaint: opencode.Complaint}
	default:
		return acp.Traits{}
	}
}

// Model gives the model that the named agent uses for a tier, or "" for the agent's own default.
func Model(s *config.Settings, name string, tier plan.Tier) string {
	return cmp.Or(s.Models[name][tier], builtIns()[typeOf(s, name)].models[tier])
}

// Estimate is the rough cost of one call on a typical story.
func Estimate(s *config.Settings, name string, tier plan.Tier) money.USD {
	// Some twenty requests over a conversation that grows to 40,000 tokens.
	typical := money.Tokens{Input: 5_000, Output: 8_000, CacheRead: 450_000, CacheWrite: 35_000}
	// Where the model is not known, Claude's for the same tier stands in.
	model := cmp.Or(Model(s, name, tier), builtIns()[config.Claude].models[tier])
	return money.Prices(s.Prices).Of(model).Cost(typical)
}

func typeOf(s *config.Settings, name string) config.AgentType {
	return cmp.Or(s.Agents[name].Type, config.AgentType(name))
}

// locate gives an agent's type and its command, with the program as a full path.
func locate(s *config.Settings, name string) (config.AgentType, []string, error) {
	kind := typeOf(s, name)
	entry, configured := s.Agents[name]
	known, isBuiltIn := builtIns()[kind]
	argv := slices.Clone(entry.Command)
	switch {
	case !configured && !isBuiltIn:
		return kind, nil, fmt.Errorf("unknown agent %q: use one of %s, or define it under \"agents\" in .nax/config.json",
			name, strings.Join(Names(s), ", "))
	case len(argv) == 0 && !isBuiltIn:
		return kind, nil, fmt.Errorf("agent %q has no program: set agents.%s.command", name, name)
	case len(argv) == 0:
		argv = []string{string(kind)}
	}
	path, err := proc.LookPath(argv[0])
	if err != nil {
		fix := fmt.Sprintf("install it, or correct agents.%s.command", name)
		if len(entry.Command) == 0 {
			fix = fmt.Sprintf("run `npm install -g %s`, or choose another with --agent", known.npmPackage)
		}
		return kind, nil, fmt.Errorf("agent %q is not installed (there is no program %q): %s", name, argv[0], fix)
	}
	argv[0] = path
	return kind, argv, nil
}

// Names gives the built-in and the configured agents, in order.
func Names(s *config.Settings) []string {
	all := slices.Collect(maps.Keys(s.Agents))
	for kind := range builtIns() {
		all = append(all, string(kind))
	}
	slices.Sort(all)
	return slices.Compact(all)
}
