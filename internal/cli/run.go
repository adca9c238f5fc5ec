package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/store"
	"naxos/internal/view"
)

type runOptions struct {
	feature string
	overrides
	output
	fleet        fleet
	job          engine.Job
	dryRun       bool
	wait, noWait bool
	deadline     time.Duration
	merge, pr    bool
	// plan makes the plan first, as planning says.
	plan     bool
	planning planOptions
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
	flags.Float64Var(&o.maxCost, "max-cost", 0, "the feature's cost limit in `dollars` (default execution.costLimit, 30)")
	flags.BoolVar(&o.merge, "merge", false, "merge the finished feature into the branch that it started from")
	flags.BoolVar(&o.pr, "pr", false, "push the branch, and create or update its pull request")
	flags.BoolVar(&o.plan, "plan", false, "first make the plan from a spec, unless it was made from that spec already")
	flags.StringVar(&o.planning.from, "from", "", "with --plan, the spec's `file`")
	flags.BoolVar(&o.planning.auto, "auto", false, "with --plan, ask no questions about the spec")
	flags.BoolVar(&o.planning.auto, "one-shot", false, "the same as --auto")
	flags.BoolVar(&o.planning.force, "force", false, "with --plan, replace the feature's plan")
	flags.BoolVar(&o.job.RetryFailed, "retry-failed", false, "start the failed stories afresh")
	flags.BoolVar(&o.job.SkipPrecheck, "skip-precheck", false, "run although the checks fail already; a story must turn them green to land")
	flags.BoolVar(&o.job.NoContext, "no-context", false, "quote none of the project's files in prompts")
	flags.Int64VarP(&o.job.MaxCalls, "max-iterations", "m", 0, "make at most this many calls for stories")
	flags.Bool("no-batch", false, "accepted for nax's sake: stories are never batched")
	o.output.flags(cmd)
	o.fleet.flags(cmd)
	cmd.MarkFlagsMutuallyExclusive("wait", "no-wait")
	cmd.MarkFlagsMutuallyExclusive("merge", "pr")
	cmd.MarkFlagsMutuallyExclusive("plan", "dry-run")
	return cmd
}

const mostAgents = 1000

func (o runOptions) validate() error {
	switch {
	case o.parallel < 0 || o.parallel > mostAgents:
		return fmt.Errorf("--parallel %d: the limit is 1,000 agents at once, and the least is 1", o.parallel)
	case o.deadline < 0 || o.job.MaxCalls < 0 || !(o.maxCost >= 0):
		return errors.New("--deadline, --max-iterations and --max-cost cannot be negative")
	case (o.fleet.address == "") != (o.fleet.remote == ""):
		return errors.New("workers need both --temporal HOST:PORT and --remote GIT_URL")
	case !o.plan && o.planning.from != "":
		return errors.New("--from names the spec for --plan: pass both")
	}
	return o.output.validate()
}

func (p *project) run(ctx context.Context, o runOptions) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	if o.deadline > 0 {
		ctx, stop = context.WithTimeoutCause(ctx, o.deadline, &engine.Stop{Status: store.Aborted, Reason: fmt.Sprintf("the deadline of %s has passed", o.deadline)})
		defer stop()
	}
	if o.plan {
		planning := o.planning
		planning.feature, planning.overrides, planning.wait, planning.noWait, planning.thenRun = o.feature, o.overrides, o.wait, o.noWait, true
		if err := p.makePlan(ctx, planning); err != nil {
			return err
		}
	}
	o.elsewhere = o.fleet.address != ""
	l := p.inspectPlan(o.feature, o.overrides)
	if o.elsewhere {
		l.runner = o.fleet.runner(l, o.overrides)
	}
	if l.config != nil && l.plan != nil {
		l.block(p.deliveryBlockers(l, o.merge, o.pr)...)
	}
	if p.warn(l.Warnings); l.err() != nil {
		return l.err()
	} else if o.dryRun {
		return p.dryRun(l)
	}
	if l.again = []string{"run"}; o.merge {
		l.again = append(l.again, "--merge")
	} else if o.pr {
		l.again = append(l.again, "--pr")
	}
	s, err := p.open(ctx, l.sessionOptions)
	if err != nil {
		return err
	}
	defer s.close()
	if o.throwaway {
		defer func() {
			s.local.Close()
			_, _ = s.local.DeleteWorkspaces() // they only take up room
		}()
	}
	return exitFor(s.runPlan(ctx, l, o))
}

// runPlan runs the engine, with all that watches it, and shows how it ended.
func (s *session) runPlan(ctx context.Context, l *launch, o runOptions) error {
	p := s.project
	reader, err := p.newReader(l.feature)
	if err != nil {
		return err
	}
	summary := func() string {
		text, err := reader.Summary(false)
		if err != nil {
			return err.Error()
		}
		return text
	}
	screen := o.usesScreen(p.app)
	err = s.connect(ctx, asking{
		prompt: p.interactive() && !screen && !p.json, screen: screen, watched: o.web, wait: o.wait, noWait: o.noWait, status: summary,
	})
	stopShowing := func() {}
	if err == nil {
		stopShowing, err = s.show(ctx, o.output, reader)
	}
	if err != nil {
		_, endErr := s.End(err)
		return &engine.PrecheckError{Problems: []error{err, endErr}}
	}
	stopHooks := s.startHooks(l.hooks)

	o.job.Plan, o.job.Graph = l.plan, l.graph
	err = s.deliver(ctx, l, o.merge, o.pr, s.Run(ctx, o.job))
	run, endErr := s.End(err)
	if _, nothingRan := errors.AsType[*engine.PrecheckError](err); nothingRan {
		stopHooks()
		stopShowing()
		return errors.Join(err, endErr)
	}
	s.tell(run, reader, summary)
	stopHooks()
	stopShowing()
	if !p.json && !o.silent {
		text, _ := reader.Summary(p.color()) // the exit code and the error say enough without it
		_, _ = fmt.Fprint(s.out, "\n"+text)
	}
	return errors.Join(err, endErr)
}

// tell gives the end of a run to the channels and to the reporter plugins. Their failures change nothing about it.
func (s *session) tell(run store.Run, reader *view.Reader, summary func() string) {
	var err error
	if len(s.Config.Settings.Interaction.Channels) > 0 {
		err = s.Notify(fmt.Sprintf("%s: run %s", s.Feature, run.Status), summary())
	}
	if s.plugins.Has(config.ReporterPlugin) && run.Status != store.Interrupted {
		ctx, stop := interruptible(context.Background())
		defer stop()
		report, readErr := reader.Report()
		data, _ := json.Marshal(report) // it holds only plain data
		err = errors.Join(err, cmp.Or(readErr, s.plugins.Report(ctx, data)))
	}
	if err != nil {
		s.Notice(store.Warn, "", "%v", err)
	}
}
