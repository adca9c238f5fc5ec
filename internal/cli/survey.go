package cli

import (
	"context"
	"fmt"
	"slices"

	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/land"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/proc"
	"naxos/internal/store"
)

// withChecker lets fn run checks as a run would, in the same workspaces and sandbox, while no run is recorded.
func (p *project) withChecker(c *config.Loaded, fn func(*check.Checker) error) error {
	mark := proc.Mark("checks").Instance()
	defer proc.Sweep(mark)
	local, err := p.localRunner(c, mark, redactorFor(c), nil)
	if err != nil {
		return err
	}
	defer local.Close()
	return fn(check.New(local, c.Settings.Execution.MaxParallelChecks, "logs/.precheck/", func(check.Request, check.Result) {}))
}

// outset says where a run of the feature would start.
func (p *project) outset(l *launch) (land.Outset, error) {
	st, err := p.store()
	if err != nil {
		return land.Outset{}, err
	}
	known, _, err := store.BranchOf(l.feature).Get(st)
	if err != nil {
		return land.Outset{}, err
	}
	return land.Start(p.repo, l.branch, known, known.Tip != known.Origin)
}

// survey adds what the project's checks say of the commit that a run would start from, if they can be run at all.
func (p *project) survey(ctx context.Context, l *launch) error {
	head, _ := p.repo.Resolve("HEAD")
	if l.config == nil || head == "" || p.repo.CheckIdentity() != nil || l.config.Settings.Sandbox.Enabled && proc.SandboxAvailable() != nil {
		return nil
	}
	stories, workdirs := &plan.Plan{}, []string{""}
	if l.graph != nil {
		outset, err := p.outset(l)
		if err != nil {
			return err
		} else if outset.Note != "" {
			l.Warnings = append(l.Warnings, outset.Note)
		}
		stories, head, workdirs = l.plan, outset.Branch.Tip, engine.Workdirs(l.plan.Stories)
	}
	return p.withChecker(l.config, func(checker *check.Checker) error {
		health, err := engine.NewJudge(p.repo, checker, l.config, l.feature, stories).Survey(ctx, head, slices.Clip(workdirs))
		if l.block(health.Problems...); len(health.Red) > 0 {
			l.Warnings = append(l.Warnings, fmt.Sprintf(
				"these tests already fail, so a run will end with exit 1 unless they are mended or in quality.knownFailures: %s", plain.List(health.Red, 10)))
		}
		return err
	})
}
