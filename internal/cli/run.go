package cli

import (
	"context"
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
	output
	job          engine.Job
	dryRun       bool
	wait, noWait bool
	deadline     time.Duration
	// throwaway deletes the workspaces afterwards.
	throwaway bool
}

func init() { register(runCommand) }

func runCommand(a *app) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use: "run", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Land each story of a feature as a tested commit",
		Long: `Run drives agents until each story of the plan is a tested commit on the feature's branch. Your checkout is left alone.
Stop it at any moment: the same command goes on from there.

It exits 0 if every story passed, 1 if not, 2 if nothing could run, 3 if it is left with open questions,
and 130 if it was interrupted.`,
		Example: `  naxos run -f login
  naxos run -f login --parallel 8 --deadline 6h --pr
  naxos run -f login --plan --from spec.md`,
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			return p.run(cmd.Context(), o)
		}),
	}
	a.featureFlag(cmd, &o.feature)
	flags := cmd.Flags()
	flags.IntVar(&o.parallel, "parallel", 0, "how many agents work at once (default execution.maxParallelSessions, 4)")
	flags.StringVarP(&o.agent, "agent", "a", "", "use this `agent` for every call")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the order, the routes and the expected cost, and run nothing")
	flags.BoolVar(&o.wait, "wait", false, "wait for answers even with no terminal and no channel")
	flags.BoolVar(&o.noWait, "no-wait", false, "exit 3 instead of waiting for a person")
	flags.DurationVar(&o.deadline, "deadline", 0, "stop after this long, such as 6h, with everything saved")
	flags.BoolVar(&o.job.RetryFailed, "retry-failed", false, "start the failed stories afresh")
	flags.BoolVar(&o.job.SkipPrecheck, "skip-precheck", false, "run although the checks fail already; a story must turn them green to land")
	flags.BoolVar(&o.job.NoContext, "no-context", false, "quote none of the project's files in prompts")
	flags.Int64VarP(&o.job.MaxCalls, "max-iterations", "m", 0, "make at most this many calls for stories")
	flags.Bool("no-batch", false, "accepted for nax's sake: stories are never batched")
	o.output.flags(cmd)
	cmd.MarkFlagsMutuallyExclusive("wait", "no-wait")
	return cmd
}

func (o runOptions) validate() error {
	const mostAgents = 1000
	switch {
	case o.parallel < 0 || o.parallel > mostAgents:
		return fmt.Errorf("--parallel %d: the limit is 1,000 agents at once, and the least is 1", o.parallel)
	case o.deadline < 0 || o.job.MaxCalls < 0:
		return errors.New("--deadline and --max-iterations cannot be negative")
	}
	return nil
}

func (p *project) run(ctx context.Context, o runOptions) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	if o.deadline > 0 {
		ctx, stop = context.WithTimeoutCause(ctx, o.deadline, &engine.Stop{Status: store.Aborted, Reason: fmt.Sprintf("the deadline of %s has passed", o.deadline)})
		defer stop()
	}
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
	stopPrinting := s.follow(o.level(), func(e store.Event) error {
		_, err := fmt.Fprintln(s.out, e.Time.Format("15:04:05.000"), e.Story, e.Message)
		return err
	})
	o.job.Plan, o.job.Graph = l.plan, l.graph
	err = s.Run(ctx, o.job)
	_, endErr := s.End(err, "")
	stopPrinting()
	return exitFor(errors.Join(err, endErr))
}
