package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"naxos/internal/engine"
	"naxos/internal/store"
)

type runOptions struct {
	feature string
	overrides
	headless, wait, noWait    bool
	retryFailed, skipPrecheck bool
	deadline                  time.Duration
}

func init() { register(runCommand) }

func runCommand(a *app) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use: "run", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Land each story of a feature as a tested commit",
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			return p.run(cmd.Context(), o)
		}),
	}
	a.featureFlag(cmd, &o.feature)
	flags := cmd.Flags()
	flags.IntVar(&o.parallel, "parallel", 0, "")
	flags.StringVarP(&o.agent, "agent", "a", "", "")
	flags.BoolVar(&o.headless, "headless", false, "")
	flags.BoolVar(&o.wait, "wait", false, "")
	flags.BoolVar(&o.noWait, "no-wait", false, "")
	flags.BoolVar(&o.retryFailed, "retry-failed", false, "")
	flags.BoolVar(&o.skipPrecheck, "skip-precheck", false, "")
	flags.DurationVar(&o.deadline, "deadline", 0, "")
	return cmd
}

func (p *project) run(ctx context.Context, o runOptions) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	l := p.inspectPlan(o.feature, o.overrides)
	if p.warn(l.Warnings); l.err() != nil {
		return l.err()
	}
	s, err := p.open(ctx, l.sessionOptions)
	if err != nil {
		return err
	}
	defer s.close()
	if err = s.connect(ctx, asking{prompt: p.interactive(), wait: o.wait, noWait: o.noWait, status: func() string { return "" }}); err != nil {
		_, endErr := s.End(err, "")
		return errors.Join(err, endErr)
	}
	stopPrinting := s.follow(store.Info, func(e store.Event) error {
		if p.json {
			return json.NewEncoder(s.out).Encode(e)
		}
		_, err := fmt.Fprintln(s.out, e.Time.Format("15:04:05.000"), e.Story, e.Message)
		return err
	})
	err = s.Run(ctx, engine.Job{Plan: l.plan, Graph: l.graph, RetryFailed: o.retryFailed, SkipPrecheck: o.skipPrecheck})
	_, endErr := s.End(err, "")
	stopPrinting()
	return exitFor(errors.Join(err, endErr))
}
