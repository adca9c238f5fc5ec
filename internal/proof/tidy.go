package proof

import (
	"context"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// tidy lets the fixers and the pre-commit hook edit the work, so that no agent is paid for what they can do.
func (j *Judge) tidy(ctx context.Context, c *change, stage policy.Stage) (policy.Work, []policy.Finding, error) {
	tree := c.work.Tree
	var err error
	for _, p := range j.touched(c.story, c.paths()) {
		if tree, err = p.fix(ctx, c, tree); err != nil {
			return c.work, nil, err
		}
	}
	var findings []policy.Finding
	switch {
	case j.Hook == "":
	case stage == policy.StageTests:
		// The hook may well fail without the code. But its edits to the tests must not be taken for the implementer's.
		tree, err = j.project(c.story.Workdir).mend(ctx, c, tree, c.work.Base, j.hook())
	default:
		tree, findings, err = j.preCommit(ctx, c, tree)
	}
	if err != nil {
		return c.work, nil, err
	}
	work := c.work
	if tree != work.Tree {
		work.Tree = tree
		work.Commit, err = j.Repo.Commit(tree, "Work in progress, tidied", work.Base)
	}
	return work, findings, err
}

// fix runs lintFix and formatFix. What they cannot mend, the checks then report.
func (p *project) fix(ctx context.Context, c *change, tree oid.ID) (oid.ID, error) {
	commands := p.settings.Quality.Commands
	fixers := slices.DeleteFunc([]step.Command{{Name: step.LintFix, Line: commands.LintFix}, {Name: step.FormatFix, Line: commands.FormatFix}},
		func(c step.Command) bool { return c.Line == "" })
	if fixers = slices.CompactFunc(fixers, func(a, b step.Command) bool { return a.Line == b.Line }); len(fixers) == 0 {
		return tree, nil
	}
	return p.mend(ctx, c, tree, c.work.Commit, fixers)
}

// mend runs commands for their edits. Those to files that the story did not touch are dropped, being no part of it.
func (p *project) mend(ctx context.Context, c *change, tree, head oid.ID, fixers suite) (oid.ID, error) {
	at := target{c.story.ID, "the change" + p.where(), tree, head}
	_, fixed, err := p.judge.Checker.Edit(ctx, p.request(at, fixers, func(check.Result) bool { return false }))
	if err != nil {
		return "", err
	}
	changes, err := c.repo.Diff(tree, fixed)
	if err != nil {
		return "", err
	}
	own := c.paths()
	edits := map[string]git.Entry{}
	for _, change := range changes {
		if _, ok := slices.BinarySearch(own, change.Path); ok {
			edits[change.Path] = change.New
		}
	}
	return c.repo.Edit(tree, edits)
}

// preCommit runs the hook with the change staged. If the hook edits files, the edits are kept and it runs once more.
func (j *Judge) preCommit(ctx context.Context, c *change, tree oid.ID) (oid.ID, []policy.Finding, error) {
	p := j.project(c.story.Workdir)
	attempt := func(tree oid.ID) ([]check.Result, oid.ID, error) {
		at := target{c.story.ID, "the change", tree, c.work.Base}
		return j.Checker.Edit(ctx, p.request(at, j.hook(), func(check.Result) bool { return true }))
	}
	results, edited, err := attempt(tree)
	if err == nil && edited != tree {
		tree = edited
		results, _, err = attempt(tree)
	}
	if err != nil || results[0].Status == step.Passed {
		return tree, nil, err
	}
	return tree, []policy.Finding{p.commandFinding(results[0])}, nil
}

func (j *Judge) hook() suite {
	word, _ := syntax.Quote(j.Hook, syntax.LangPOSIX)
	return suite{{Name: step.Hook, Line: word}}
}
