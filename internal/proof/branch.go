package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// Health is what the checks say of a commit that stories are to start from, or have led to.
type Health struct {
	// Faults are the checks that fail, with their output. Problems say the same of a base, each with its fix.
	Faults   []string
	Problems []error
	// Red are the failing tests that quality.knownFailures does not name.
	Red []string
	// Untested is set if some package has no tests yet.
	Untested bool
}

// Survey runs the checks of some packages on a commit.
func (j *Judge) Survey(ctx context.Context, commit oid.ID, workdirs []string) (Health, error) {
	tree, err := j.Repo.TreeOf(commit)
	if err != nil {
		return Health{}, err
	}
	runs := make([]run, len(workdirs))
	group, ctx := errgroup.WithContext(ctx)
	for i, dir := range workdirs {
		p := j.project(dir)
		group.Go(func() (err error) {
			runs[i], err = p.baseline(ctx, target{"", "the branch" + p.where(), tree, commit}, p.suite(tree))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Health{}, err
	}
	var health Health
	for i, r := range runs {
		p := j.project(workdirs[i])
		untested := p.untested(r)
		health.Untested = health.Untested || untested
		health.Red = append(health.Red, ids(p.fresh(r.test.Report, func(id string) bool { return !r.tests.red(id) }))...)
		if r.test.Status == "" && len(r.results) == len(p.suite(tree)) && !untested && !slices.ContainsFunc(r.results, isSetup) {
			fault := "there are tests" + p.where() + " but no command to run them: set quality.commands.test in the settings, " +
				"or give each story the workdir of a package that has one"
			health.Faults, health.Problems = append(health.Faults, fault), append(health.Problems, errors.New(fault))
		}
		for _, f := range p.faults(r, r) {
			if !untested || !p.bare(tree) || f.Category == string(step.Setup) {
				health.Faults, health.Problems = append(health.Faults, withOutput(f)), append(health.Problems, baseProblem(f, commit))
			}
		}
	}
	return health, nil
}

func isSetup(r check.Result) bool { return r.Name == step.Setup }

func withOutput(f policy.Finding) string {
	return strings.ReplaceAll(f.Message+"\n"+strings.TrimSpace(plain.Clip(f.Detail, 1500)), "\n", "\n  | ")
}

func baseProblem(f policy.Finding, commit oid.ID) error {
	verb := "change or empty"
	if f.Category == string(step.Test) {
		verb = "set another" // with none, the one that the project's files imply is used
	}
	fix := fmt.Sprintf("Commit a fix, or %s quality.commands.%s, or pass --skip-precheck to have a story turn it green.", verb, f.Category)
	if f.Category == string(step.Setup) {
		fix = "Commit a fix, or set workspace.setup to a command that works (\"\" for none)."
	}
	return errors.New(strings.Join([]string{
		fmt.Sprintf("before any story, on a clean copy of %s: %s", commit.Short(), withOutput(f)),
		fix,
		"If it passes in your checkout, it may need an ignored file (workspace.copy), an install (workspace.setup), " +
			"a submodule that is not checked out, or a place to write (sandbox.writable).",
	}, "\n"))
}

// Merged checks a story's work as it would land: as the commit candidate, on top of parent.
// judged is what was found when the work was checked by itself.
func (j *Judge) Merged(ctx context.Context, story plan.Story, judged *policy.Judgement, parent, candidate oid.ID) ([]policy.Finding, error) {
	was, wasErr := j.Repo.TreeOf(parent)
	is, isErr := j.Repo.TreeOf(candidate)
	changes, err := j.Repo.Diff(was, is)
	if err := errors.Join(wasErr, isErr, err); err != nil {
		return nil, err
	}
	// Work that is merged with nothing was checked as exactly this tree, unless it changed nothing.
	if is == judged.Work.Tree && parent == judged.Work.Base && len(changes) > 0 {
		return nil, nil
	}

	projects := j.touched(story, git.Paths(changes))
	parts := make([][]policy.Finding, len(projects)+1)
	group, ctx := errgroup.WithContext(ctx)
	for i, p := range projects {
		group.Go(func() (err error) {
			parts[i], err = p.merged(ctx, judged,
				target{story.ID, "the branch" + p.where(), was, parent}, target{story.ID, "the merge" + p.where(), is, candidate})
			return err
		})
	}
	if j.Hook != "" && len(changes) > 0 {
		group.Go(func() error {
			r, err := projects[0].run(ctx, target{story.ID, "the merge", is, parent}, j.hook(), projects[0].unexpected)
			parts[len(projects)] = projects[0].faults(r, run{})
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(parts...), err
}

func (p *project) merged(ctx context.Context, judged *policy.Judgement, parent, candidate target) ([]policy.Finding, error) {
	commands := p.suite(parent.tree, candidate.tree)
	after, err := p.run(ctx, candidate, commands, p.unexpected)
	if err != nil || after.tests == nil && len(p.faults(after, after)) == 0 {
		return nil, err
	}
	before, err := p.baseline(ctx, parent, commands)
	if err != nil {
		return nil, err
	}
	if findings := p.faults(after, before); len(findings) > 0 {
		if inherited := p.faults(before, before); len(inherited) > 0 && !p.judge.RedBase && !p.untested(before) {
			return nil, fmt.Errorf("the branch itself fails its checks, at %s: %s Commit a fix to it, and run again",
				parent.head.Short(), policy.Summary(inherited))
		}
		return findings, nil
	}

	var silenced []string
	for _, id := range slices.Sorted(maps.Keys(before.tests)) {
		if before.tests.passed(id) && !after.tests.ran(id) && before.tests[id].Parent == "" && !slices.Contains(judged.Gone, id) {
			silenced = append(silenced, id)
		}
	}
	for _, id := range judged.Proof {
		if _, listed := after.tests[id]; listed && !after.tests.passed(id) {
			silenced = append(silenced, id)
		}
	}
	if len(silenced) > 0 {
		return []policy.Finding{blocker("test", "", "These tests no longer run: "+plain.List(silenced, 8)+".", "")}, nil
	}
	return nil, nil
}

// Regression runs a monorepo's root checks on the finished branch, which began at origin.
func (j *Judge) Regression(ctx context.Context, story string, origin, tip oid.ID) (*policy.Judgement, error) {
	was, wasErr := j.Repo.TreeOf(origin)
	is, isErr := j.Repo.TreeOf(tip)
	if err := errors.Join(wasErr, isErr); err != nil {
		return nil, err
	}
	p := j.project("")
	commands := p.suite(is)
	after, err := p.run(ctx, target{story, "the finished branch", is, tip}, commands, p.unexpected)
	before := run{tree: was}
	if err == nil && len(failures(after.test.Report)) > 0 {
		before, err = p.baseline(ctx, target{story, "the base", was, origin}, commands)
	}
	verdict := &policy.Judgement{Stage: policy.StageRegression}
	for _, f := range p.faults(after, before) {
		verdict.Unmet = append(verdict.Unmet, policy.Unmet{Message: strings.TrimSpace(f.Message + "\n" + f.Detail)})
	}
	return verdict, err
}
