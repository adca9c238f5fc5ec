package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"naxos/internal/demo"
	"naxos/internal/proc"
)

func init() { register(demoCommand, replayCommand) }

func demoCommand(a *app) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use: "demo", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "See a run on a small Go project, with no key and no network",
		Long: "Demo makes a small Go project in a temporary folder, and runs the real engine on its plan of four stories. " +
			"Unless --agent names a real one, the agent replays prepared edits, of which one is dishonest.",
		Example: "  naxos demo\n  naxos demo --agent claude",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), o) },
	}
	cmd.Flags().StringVarP(&o.agent, "agent", "a", "", "run the same plan with this `agent`, for real, at its real cost")
	o.output.flags(cmd)
	return cmd
}

func (a *app) demo(ctx context.Context, o runOptions) error {
	if _, err := proc.LookPath("go"); err != nil {
		return errors.New("the demo is a Go project, and go is not installed: get it from https://go.dev/dl")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if a.dir, err = os.MkdirTemp("", "naxos-demo-"); err != nil {
		return err
	}
	// Prepared edits need no sandbox, and none of the user's own channels or hooks.
	replayed := o.agent == ""
	a.impersonal, o.agent, o.feature = replayed, cmp.Or(o.agent, "replay"), demo.Feature
	if err := demo.Create(ctx, a.dir, []string{self, "replay"}, !replayed || proc.SandboxAvailable() == nil); err != nil {
		return fmt.Errorf("make the demo's project: %w", err)
	}
	if replayed {
		say(a.stderr, "No model is called: this agent replays prepared edits. The engine, the checks and the commits are real.\n"+
			"Watch US-3, whose first attempt skips the test that it broke.\n")
	}
	p, err := a.project()
	if err != nil {
		return err
	}
	defer p.close()
	o.throwaway = true
	err = p.run(ctx, o)
	say(a.stderr, "\nThe project is in %s. Try:\n  git -C %[1]s log --stat naxos/%s\n  naxos report -d %[1]s\n  naxos serve -d %[1]s", a.dir, demo.Feature)
	return err
}

func replayCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "replay", Short: "Be the demo's agent", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return demo.Replay(cmp.Or(os.Getenv("NAX_STORY_ID"), os.Getenv("NAX_ROLE")), a.stdout)
		},
	}
}
