package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"naxos/internal/control"
	"naxos/internal/plain"
	"naxos/internal/store"
	"naxos/internal/view"
)

// viaCommand marks the answers and commands that come from the command line.
const viaCommand = "command"

func init() {
	register(pauseCommand, resumeCommand, abortCommand, skipCommand, retryCommand, acceptCommand, unlockCommand)
}

// steered is what a steering command prints as JSON.
type steered struct {
	Feature string `json:"feature"`
	// Live says whether a run is there to act on it now.
	Live    bool   `json:"live"`
	Message string `json:"message"`
}

// steerCommand completes a command that steers a feature. do gives what to say once it has worked.
func (a *app) steerCommand(cmd *cobra.Command, do func(c control.Control, args []string) (string, error)) *cobra.Command {
	var feature string
	a.featureFlag(cmd, &feature)
	if cmd.GroupID = groupSteer; cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	} else {
		cmd.ValidArgsFunction = a.storyCompletion(&feature)
	}
	cmd.RunE = a.withProject(func(_ *cobra.Command, p *project, args []string) error {
		r, err := p.reader(p.orLive(feature))
		if err != nil {
			return err
		}
		message, err := do(control.Control{Reader: r, By: os.Getenv("USER"), Via: viaCommand}, args)
		if errors.Is(err, control.ErrRefused) {
			return &exitError{exitFailed, err}
		} else if err != nil || message == "" {
			return err
		}
		done := steered{r.Feature, r.Store.Live(r.Feature), message}
		return show(a, done, func(w io.Writer) error {
			if say(w, "%s", message); !done.Live && cmd.Name() != "abort" {
				say(w, "No run is live: `%s` goes on from here.", view.GoOn(r.Store, r.Feature))
			}
			return nil
		})
	})
	return cmd
}

// orLive gives the feature that -f names, or else the only one that is running, if there is just one.
func (p *project) orLive(feature string) string {
	if feature == "" {
		if live, _ := p.liveRuns(""); len(live) == 1 {
			return live[0].Feature
		}
	}
	return feature
}

func (p *project) liveRuns(feature string) ([]store.Run, error) {
	st, err := p.storeOf(feature)
	if err != nil {
		return nil, err
	}
	runs, err := st.Runs(feature, -1)
	live := []store.Run{}
	for _, run := range runs {
		if run.Status.Live() {
			live = append(live, run)
		}
	}
	return live, err
}

func (a *app) storyCompletion(feature *string) cobra.CompletionFunc {
	return a.completion(func(p *project) (ids []string) {
		if _, loaded, err := p.plan(p.orLive(*feature)); err == nil {
			for _, s := range loaded.Stories {
				ids = append(ids, cobra.CompletionWithDesc(plain.Line(s.ID, 200), plain.Line(s.Title, 60)))
			}
		}
		return ids
	})
}

func pauseCommand(a *app) *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use: "pause", Short: "Start no more agent calls until resume", Example: "  naxos pause -f login",
	}, func(c control.Control, _ []string) (string, error) {
		return fmt.Sprintf("Paused: the calls under way finish, and no others start until `naxos resume -f %s`.", c.Reader.Feature), c.Pause()
	})
}

func resumeCommand(a *app) *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use: "resume", Short: "Let a paused run go on", Example: "  naxos resume -f login",
	}, func(c control.Control, _ []string) (string, error) { return "Resumed.", c.Resume() })
}

func abortCommand(a *app) *cobra.Command {
	var reason string
	cmd := a.steerCommand(&cobra.Command{
		Use: "abort", Short: "Stop the live run, with everything kept", Example: `  naxos abort -f login --reason "the spec has changed"`,
	}, func(c control.Control, _ []string) (string, error) {
		return fmt.Sprintf("The run is stopping. Everything is kept, for `naxos run -f %s`.", c.Reader.Feature), c.Abort(reason)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the log")
	return cmd
}

func skipCommand(a *app) *cobra.Command {
	var reason string
	cmd := a.steerCommand(&cobra.Command{
		Use: "skip STORY", Args: cobra.ExactArgs(1),
		Short: "Give a story up, with its work kept", Example: `  naxos skip US-004 --reason "waits for the new API"`,
	}, func(c control.Control, args []string) (string, error) {
		return fmt.Sprintf("%s is skipped. `naxos retry` takes it up again.", args[0]), c.Skip(args[0], reason)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the report")
	return cmd
}

func retryCommand(a *app) *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use: "retry STORY", Args: cobra.ExactArgs(1),
		Short: "Start a failed or skipped story afresh", Example: "  naxos retry US-004",
	}, func(c control.Control, args []string) (string, error) {
		return args[0] + " starts afresh.", c.Retry(args[0])
	})
}

func acceptCommand(a *app) *cobra.Command {
	var criterion, reason string
	cmd := a.steerCommand(&cobra.Command{
		Use: "accept", Short: "List the acceptance criteria, or waive one",
		Example: `  naxos accept -f login
  naxos accept -f login --override AC-3 --reason "needs the staging server"`,
	}, func(c control.Control, _ []string) (string, error) {
		if criterion != "" {
			return criterion + " is waived.", c.Waive(criterion, reason)
		}
		report, err := c.Reader.Report()
		if err != nil {
			return "", err
		}
		return "", showText(a, report.Criteria, func(color view.Color) string { return view.CriteriaText(report.Criteria, color) })
	})
	cmd.Flags().StringVar(&criterion, "override", "", "the `criterion` to waive, such as AC-3")
	cmd.Flags().StringVarP(&reason, "reason", "r", "", "why, for the report")
	cmd.MarkFlagsRequiredTogether("override", "reason")
	return cmd
}

func unlockCommand(a *app) *cobra.Command {
	var feature string
	cmd := &cobra.Command{
		Use: "unlock", GroupID: groupSteer, Args: cobra.NoArgs,
		Short: "Say whether a run is live; there is no lock file to remove", Example: "  naxos unlock",
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			live, err := p.liveRuns(feature)
			if err != nil {
				return err
			}
			return show(a, live, func(w io.Writer) error {
				if len(live) == 0 {
					say(w, "No run is live, and nothing is locked: a run's lock ends with its process.")
				}
				for _, run := range live {
					say(w, "%s is running as process %d. `naxos abort -f %[1]s` stops it.", run.Feature, run.PID)
				}
				return nil
			})
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().Bool("force", false, "nax's flag, which changes nothing")
	_ = cmd.Flags().MarkHidden("force")
	return cmd
}
