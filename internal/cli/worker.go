package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"naxos/internal/git"
	"naxos/internal/step"
	"naxos/internal/step/remote"
	"naxos/internal/workspace"
)

func init() { register(workerCommand) }

func workerCommand(a *app) *cobra.Command {
	var w remote.Worker
	cmd := &cobra.Command{
		Use: "worker --temporal HOST:PORT", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Run agents and checks on this machine, for runs on others",
		Long: `Worker takes the steps of every run that uses the same Temporal server and task queue, until it is stopped.
It calls agents with this machine's logins, and needs its own access to each run's git remote. It needs no checkout:
the files that workspace.copy names are taken from the folder it starts in, or from --dir.

Whoever can reach the task queue can run commands here.`,
		Example: "  naxos worker --temporal temporal.internal:7233 --slots 8",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if w.Slots < 1 || w.Slots > mostAgents {
				return fmt.Errorf("--slots %d: the limit is 1,000 agents at once, and the least is 1", w.Slots)
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if err := a.work(ctx, w); !errors.Is(err, errInterrupted) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&w.Address, "temporal", "", "the Temporal server's `HOST:PORT`")
	cmd.Flags().IntVar(&w.Slots, "slots", 4, "how many agents work at once; as many checks run beside them")
	_ = cmd.MarkFlagRequired("temporal") // it is defined just above
	return cmd
}

func (a *app) work(ctx context.Context, w remote.Worker) error {
	loaded, err := a.anyConfig()
	if err != nil {
		return err
	}
	a.warn(loaded.Warnings)
	state, err := workspace.Home()
	if err == nil {
		w.Files, err = filepath.Abs(a.dir)
	}
	if err = cmp.Or(err, (&git.Repo{Root: w.Files}).CheckVersion()); err != nil {
		return err
	}
	if w.Home, err = remote.ClaimHome(state); err != nil {
		return fmt.Errorf("make the worker's folder: %w", err)
	}
	defer w.Home.Release()
	mark, release, err := a.ownProcesses(w.Home.Dir)
	if err != nil {
		return err
	}
	defer release()

	redactor := redactorFor(loaded)
	w.Settings = loaded.Settings
	w.Local = func(clone *git.Repo) (*step.Local, error) {
		return (&project{app: a, repo: clone}).localRunner(loaded, mark, redactor, nil)
	}
	w.Say = func(line string) { say(a.stdout, "%s", line) }
	return w.Serve(ctx)
}
