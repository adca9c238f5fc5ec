package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"naxos/internal/config"
	"naxos/internal/control"
	"naxos/internal/money"
	"naxos/internal/tui"
	"naxos/internal/view"
)

func init() { register(statusCommand) }

func statusCommand(a *app) *cobra.Command {
	var feature string
	var cost, watch bool
	cmd := &cobra.Command{
		Use: "status", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "Show where each story stands, before, during or after a run",
		Example: `  naxos status                    every feature, or the only one
  naxos status -f login --watch   follow and steer a run from another terminal
  naxos status -f login --cost    cost by story, tier, model and run`,
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			if watch {
				return p.watch(cmd.Context(), p.orLive(feature))
			}
			if names, _ := p.nax.Features(); feature == "" && len(names) > 1 && !cost {
				return p.overview(names)
			}
			r, err := p.reader(feature)
			if err != nil {
				return err
			}
			status, err := r.Status()
			if err != nil {
				return err
			}
			if !cost {
				return showText(a, status, status.Text)
			}
			costs, err := r.Costs()
			if err != nil {
				return err
			}
			return showText(a, struct {
				*view.Status
				Costs *view.Costs `json:"costs"`
			}{status, costs}, func(color view.Color) string { return costs.Text(status.Cost, color) })
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().BoolVar(&cost, "cost", false, "show the cost by story, tier, model and run")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "open the terminal view; without a terminal, print each change until the run ends")
	cmd.MarkFlagsMutuallyExclusive("cost", "watch")
	return cmd
}

func (p *project) watch(ctx context.Context, feature string) error {
	r, err := p.reader(feature)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if p.canDraw() {
		return p.draw(ctx, r, tui.Options{})
	}
	var last *view.Status
	return r.Follow(ctx, time.Second, func(s *view.Status) (err error) {
		if !s.Run.Status.Live() && s.Run.Status != view.NotStarted {
			stop()
		}
		if last != nil && s.Run.Status == last.Run.Status && s.Progress == last.Progress && s.Iterations == last.Iterations {
			return nil
		}
		if last = s; p.json {
			return json.NewEncoder(p.stdout).Encode(s)
		}
		_, err = fmt.Fprintln(p.stdout, s.Text(p.color()))
		return err
	})
}

// canDraw reports whether the terminal view can be shown. The system would stop a background job that tried.
func (a *app) canDraw() bool {
	owner, err := unix.IoctlGetInt(int(a.stdin.Fd()), unix.TIOCGPGRP)
	background := err == nil && owner != unix.Getpgrp()
	return a.interactive() && !background && !a.json && os.Getenv("TERM") != "dumb"
}

// draw shows the terminal view on the command's own terminal.
func (a *app) draw(ctx context.Context, r *view.Reader, o tui.Options) error {
	o.Control = control.Control{Reader: r, By: os.Getenv("USER"), Via: "cli"}
	o.In, o.Out, o.Color = a.stdin, a.stdout, a.color()
	return tui.Run(ctx, o)
}

// overview shows each feature that has a plan. One that cannot be read does not hide the others.
func (p *project) overview(features []string) error {
	all := []*view.Status{}
	for _, feature := range features {
		r, err := p.newReader(feature)
		if err != nil {
			return err
		}
		if status, err := r.Status(); err == nil {
			all = append(all, status)
		} else if !errors.Is(err, fs.ErrNotExist) {
			p.warn([]string{err.Error()})
		}
	}
	return showText(p.app, all, func(color view.Color) string { return view.Overview(all, color) })
}

// reader gives the read model of the feature that -f names, which must have a plan.
func (p *project) reader(name string) (*view.Reader, error) {
	feature, err := p.feature(name)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(p.nax.PlanPath(feature)); err != nil {
		if _, _, err := p.plan(feature); err != nil { // which says how to get one
			return nil, err
		}
	}
	return p.newReader(feature)
}

func (p *project) newReader(feature string) (*view.Reader, error) {
	st, err := p.store()
	return &view.Reader{Repo: p.repo, Store: st, Dir: p.nax, Feature: feature, Limit: sync.OnceValue(func() money.USD {
		// Settings that cannot be read are for precheck to explain.
		if c, err := p.config(); err == nil && c.Settings.Execution.CostLimit != nil {
			return *c.Settings.Execution.CostLimit
		}
		return config.DefaultCostLimit
	})}, err
}

// color says whether standard output shows colours.
func (a *app) color() view.Color {
	return view.Color(isTerminal(a.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// showText is show for data that a view renders.
func showText[T any](a *app, data T, text func(view.Color) string) error {
	return show(a, data, func(w io.Writer) error {
		_, err := io.WriteString(w, text(a.color()))
		return err
	})
}
