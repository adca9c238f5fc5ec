// Package gemini drives Google's Gemini CLI.
package gemini

import (
	"context"
	"errors"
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
	return turn.End(ctx, a.run(ctx, call, turn))
}

func (a Agent) run(ctx context.Context, call agent.Call, turn *agent.Turn) error {
	questions, err := askhuman.Serve(ctx, call, turn, false)
	if err != nil {
		return err
	}
	defer questions.Close()

	env := agent.Env(call.Process.Env)
	own := userFolder(env)
	home, err := os.MkdirTemp(env.Get("TMPDIR"), "gemini")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := furnish(home, own, call, questions); err != nil {
		return fmt.Errorf("prepare Gemini CLI's settings: %w", err)
	}

	spec := call.WithState(own, stateFolder)
	// Without the relaunch there is one process to stop, and it starts sooner.
	spec.Env = append(spec.Env, "GEMINI_CLI_HOME="+home, "GEMINI_CLI_NO_RELAUNCH=true")
	if spec.Sandbox != nil {
		spec.Sandbox = spec.Sandbox.With(proc.Sandbox{Writable: []string{home, filepath.Join(own, "oauth_creds.json")}})
		spec.Env = append(spec.Env, "GEMINI_SANDBOX=false")
	}
	if questions != nil {
		spec.Env = append(spec.Env, questions.Env(env)...)
	}
	mode := []string{"--approval-mode", "default"}
	if call.Role.Edits() {
		mode = []string{"--approval-mode", "auto_edit", "--include-directories", call.Workspace()}
	}
	args := slices.Concat(a.Argv, mode, []string{
		"-o", "stream-json", "--skip-trust", "--policy", filepath.Join(home, policyFile), "--allowed-mcp-server-names", askhuman.Name,
	})
	if call.Model != "" {
		args = append(args, "-m", call.Model)
	}

	return turn.Converse(ctx, "gemini", func(from agent.Session, prompt string) error {
		spec.Argv, spec.Stdin = args, strings.NewReader(call.WithSchema(prompt))
		if from.ID != "" { // --resume works only in the folder where the conversation began
			files, _ := filepath.Glob(chatPattern(own, from.ID))
			if len(files) == 0 {
				return errors.New("the conversation's file is gone")
			}
			spec.Argv = slices.Concat(args, []string{"--session-file", files[0]})
		}
		s := stream{turn: turn, ledger: turn.NewLedger(a.Prices, readUsage), folder: own}
		err := turn.Run(ctx, spec, agent.Listener{Event: s.event, Complaint: complaint})
		s.flush()
		s.ledger.Close(s.model, s.total)
		return err
	})
}

// Subscription is true for a Google login.
func (Agent) Subscription() bool {
	settings, _ := readSettings(userFolder(os.Environ()))
	return section(section(settings, "security"), "auth")["selectedType"] == "oauth-personal"
}
