package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"naxos/internal/land"
	"naxos/internal/plan"
	"naxos/internal/planner"
	"naxos/internal/store"
	"naxos/internal/textfile"
)

// maxSpecBytes is more than any model's context holds.
const maxSpecBytes = 4 << 20

type planOptions struct {
	feature, from, branch string
	overrides
	auto, force  bool
	wait, noWait bool
	// thenRun is set where a run follows. A plan that was made from the same spec is then kept, so that the same
	// command resumes, and standard output is left to the run.
	thenRun bool
}

func init() { register(planCommand) }

func planCommand(a *app) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use: "plan", Aliases: []string{"analyze"}, GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Turn a spec into a plan of small stories",
		Long: `Plan has an agent read the spec and the repository, and write stories with criteria, dependencies and routing.
The agent may ask questions first. If they are left open, plan exits 3, and the same command goes on once they are answered.`,
		Example: `  naxos plan -f login --from spec.md
  naxos plan -f login --auto --force     plan the feature's own spec.md again, with no questions`,
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return p.makePlan(ctx, o)
		}),
	}
	a.featureFlag(cmd, &o.feature)
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "the spec's `file` (default the feature's spec.md)")
	flags.BoolVar(&o.auto, "auto", false, "ask no questions")
	flags.BoolVar(&o.auto, "one-shot", false, "the same as --auto")
	flags.StringVarP(&o.branch, "branch", "b", "", "land the stories on this `branch` (default naxos/FEATURE)")
	flags.BoolVar(&o.force, "force", false, "replace the feature's plan")
	flags.StringVarP(&o.agent, "agent", "a", "", "plan with this `agent`")
	flags.BoolVar(&o.wait, "wait", false, "wait for answers even with no terminal and no channel")
	flags.BoolVar(&o.noWait, "no-wait", false, "exit 3 instead of waiting for a person")
	cmd.MarkFlagsMutuallyExclusive("wait", "no-wait")
	return cmd
}

// makePlan writes a feature's plan from a spec. Its error is ready to be the command's.
func (p *project) makePlan(ctx context.Context, o planOptions) error {
	feature, err := p.featureToPlan(o.feature, true)
	if err != nil {
		return err
	}
	spec, err := p.readSpec(feature, o.from)
	if err != nil {
		return err
	}
	kept, _ := textfile.Read(p.nax.SpecPath(feature), maxSpecBytes) // saveSpec loses nothing that is there
	if _, err := p.featureToPlan(feature, o.force); err != nil && o.thenRun && bytes.Equal(kept, spec) {
		return nil
	} else if err != nil {
		return err
	}
	l := p.inspect(o.overrides)
	if !o.thenRun {
		p.warn(l.Warnings)
	}
	if o.branch != "" {
		l.block(p.repo.CheckBranchName(o.branch))
	}
	if l.err() != nil {
		return l.err()
	}
	old, err := plan.Load(p.nax.PlanPath(feature))
	if err != nil {
		old = &plan.Plan{}
	}
	l.feature, l.branch = feature, cmp.Or(o.branch, land.BranchName(feature, old))

	if l.planning, l.again = true, []string{"plan"}; o.from != "" {
		l.again = append(l.again, "--from", o.from)
	}
	if o.force {
		l.again = append(l.again, "--force")
	}

	var made *plan.Plan
	err = p.planInSession(ctx, l, o, string(spec), func(next *plan.Plan) error {
		made, next.BranchName = next, o.branch
		if _, err := p.featureToPlan(feature, o.force); err != nil { // the user may have written one meanwhile
			return err
		}
		if !bytes.Equal(kept, spec) {
			if err := p.saveSpec(feature, spec, o.force || string(kept) == specTemplate); err != nil {
				return err
			}
		}
		return p.savePlan(feature, made, false)
	})
	if err != nil {
		return err
	} else if o.thenRun {
		p.warn(made.Warnings)
		return nil
	}
	return p.showPlan(feature, made)
}

func (p *project) planInSession(ctx context.Context, l *launch, o planOptions, spec string, save func(*plan.Plan) error) error {
	s, err := p.open(ctx, l.sessionOptions)
	if err != nil {
		return err
	}
	defer s.close()
	status := func() string { return "Planning " + l.feature + "." }
	if err = s.connect(ctx, asking{prompt: p.interactive() && !p.json, wait: o.wait, noWait: o.noWait, status: status}); err != nil {
		_, endErr := s.End(err)
		return errors.Join(err, endErr)
	}
	if p.json {
		s.out = p.stderr
	}
	defer s.follow(store.Info, func(e store.Event) error {
		// exitFor leaves it to the caller to say why a Stop came.
		if e.Kind != store.RunEnded || e.Ref != string(store.Planned) && e.Ref != string(store.Failed) {
			say(s.out, "%s %s", e.Time.Format("15:04:05"), e.Message)
		}
		return nil
	})()
	err = planner.Make(ctx, s.Engine, spec, !o.auto, save)
	_, endErr := s.End(err)
	return exitFor(errors.Join(err, endErr))
}

func (p *project) readSpec(feature, from string) ([]byte, error) {
	file := p.nax.SpecPath(feature)
	if from != "" {
		file = p.input(from)
	}
	spec, err := textfile.Read(file, maxSpecBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no spec at %s: name the file that describes the feature with --from", p.relative(file))
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(spec)) == 0 || string(spec) == specTemplate:
		return nil, fmt.Errorf("%s says nothing yet: describe the feature there", p.relative(file))
	case bytes.IndexByte(spec, 0) >= 0:
		return nil, fmt.Errorf("%s is not text: save the spec as Markdown or plain text", p.relative(file))
	}
	return spec, nil
}

// saveSpec keeps the spec beside its plan. One that is there already is moved aside, unless it may be replaced.
func (p *project) saveSpec(feature string, spec []byte, replace bool) error {
	file := p.nax.SpecPath(feature)
	if _, err := os.Stat(file); err == nil && !replace {
		aside := filepath.Join(filepath.Dir(file), "spec.previous.md")
		if err := os.Rename(file, aside); err != nil {
			return err
		}
		p.warn([]string{"the feature had another spec, which is now " + p.relative(aside)})
	}
	return textfile.Write(file, spec, 0o644)
}
