// Package opencode drives OpenCode.
package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/money"
	"naxos/internal/proc"
)

// profile is the name of the OpenCode agent that naxos defines, so that the user's own keep their permissions.
const profile = "naxos"

type object = map[string]any

// Agent is the program, with any arguments of the user's.
type Agent struct {
	Argv []string
	// Prices serve for models that OpenCode prices at nothing.
	Prices money.Prices
}

// Subscription is false, since it depends on the provider of each call's model.
func (Agent) Subscription() bool { return false }

// Call runs one turn.
func (a Agent) Call(ctx context.Context, call agent.Call) agent.Result {
	ctx, turn := agent.Begin(ctx, call)
	questions, err := askhuman.Serve(ctx, call, turn, false)
	if err != nil {
		return turn.End(ctx, err)
	}
	defer questions.Close()

	spec := process(call, "deny", questions)
	// With a title it makes no unmetered request for one.
	args := slices.Concat(a.Argv, []string{"run", "--format", "json", "--agent", profile, "--title", "naxos " + string(call.Role)})
	if call.Model != "" {
		args = append(args, "-m", call.Model)
	}

	return turn.End(ctx, turn.Converse(ctx, "opencode", func(from agent.Session, prompt string) error {
		spec.Argv = args
		if from.ID != "" {
			if err := a.bring(ctx, spec, from); err != nil {
				return err
			}
			spec.Argv = slices.Concat(args, []string{"-s", from.ID})
		}
		spec.Stdin = strings.NewReader(call.WithSchema(prompt))
		s := stream{turn: turn, price: a.Prices.Of(call.Model)}
		return turn.Run(ctx, spec, agent.Listener{Event: s.event, Complaint: Complaint})
	}))
}

// bring moves a conversation to this workspace. OpenCode would otherwise run its tools in the old one, and hang.
func (a Agent) bring(ctx context.Context, spec proc.Spec, from agent.Session) error {
	if from.Dir == spec.Dir {
		return nil
	}
	file, err := os.CreateTemp(agent.Env(spec.Env).Get("TMPDIR"), "conversation*.json")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	spec.Argv, spec.Stdout = slices.Concat(a.Argv, []string{"export", from.ID}), file
	if err := errors.Join(proc.Run(ctx, spec), file.Close()); err != nil {
		return fmt.Errorf("export the conversation: %w", err)
	}
	spec.Argv, spec.Stdout = slices.Concat(a.Argv, []string{"import", file.Name()}), nil
	return proc.Run(ctx, spec)
}

// Process gives the call's process for `opencode acp`, which asks before it does what a role may not do unasked.
func Process(_ context.Context, call agent.Call) proc.Spec { return process(call, "ask", nil) }

// process makes OpenCode's state writable, and not its settings, over which it lays those of naxos.
func process(call agent.Call, otherwise string, questions *askhuman.Server) proc.Spec {
	env := agent.Env(call.Process.Env)
	for name, usual := range map[string]string{"XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CACHE_HOME": ".cache"} {
		call.Process = call.WithState(env.Folder(name, usual), "opencode")
	}
	spec := call.Process

	settings := object{}
	var own object
	_ = json.Unmarshal([]byte(env.Get("OPENCODE_CONFIG_CONTENT")), &own) // usually unset
	maps.Copy(settings, own)
	maps.Copy(settings, object{
		"share": "disabled", "snapshot": false, "autoupdate": false, "default_agent": profile,
		"experimental": object{"continue_loop_on_deny": true},
		"agent":        object{profile: object{"mode": "primary", "permission": permissions(call, otherwise)}},
	})
	if questions != nil {
		spec.Env = append(spec.Env, questions.Env(env)...)
		settings["mcp"] = object{askhuman.Name: object{
			"type": "remote", "url": questions.URL, "headers": object{"Authorization": "Bearer " + questions.Token},
			"oauth": false, "timeout": askhuman.Timeout.Milliseconds(),
		}}
	}
	data, _ := json.Marshal(settings)
	spec.Env = append(spec.Env, "OPENCODE_CONFIG_CONTENT="+string(data), "OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR")
	return spec
}

// permissions relies on sorted keys: the last rule that matches wins, and "*" sorts first.
// Subagents (task) are denied because their usage is not reported.
func permissions(call agent.Call, otherwise string) object {
	switch {
	case !call.Role.Edits():
		return object{"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "list": "allow"}
	case call.Process.Sandbox != nil:
		return object{"task": "deny", "external_directory": "allow"}
	}
	commands := object{"*": otherwise}
	for _, command := range agent.BuildCommands() {
		commands[command+" *"] = "allow"
	}
	return object{"task": "deny", "external_directory": otherwise, "bash": commands}
}
