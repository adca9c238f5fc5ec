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
func (j *Judge) tidy(ctx context.Context, c *change, hook bool) (policy.Work, []policy.Finding, error) {
	tree := c.work.Tree
	var err error
	for _, p := range j.touched(c.story, c.paths()) {
		if tree, err = p.fix(ctx, c, tree); err != nil {
			return c.work, nil, err
		}
	}
	var findings []policy.Finding
	if hook && j.Hook != "" {
		if tree, findings, err = j.preCommit(ctx, c, tree); err != nil {
			return c.work, nil, err
		}
	}
	work := c.work
	if tree != work.Tree {
		work.Tree = tree
		work.Commit, err = j.Repo.Commit(tree, "Work in progress, tidied", work.Base)
	}
	return work, findings, err
}

// fix runs lintFix and formatFix. What they cannot mend, the checks then report. Their edits to files that the story
// did not touch are dropped, as those would be no part of it.
func (p *project) fix(ctx context.Context, c *change, tree oid.ID) (oid.ID, error) {
	commands := p.settings.Quality.Commands
	fixers := slices.DeleteFunc([]step.Command{{Name: step.LintFix, Line: commands.LintFix}, {Name: step.FormatFix, Line: commands.FormatFix}},
		func(c step.Command) bool { return c.Line == "" })
	if fixers = slices.CompactFunc(fixers, func(a, b step.Command) bool { return a.Line == b.Line }); len(fixers) == 0 {
		return tree, nil
	}
	at := target{c.story.ID, "the change" + p.where(), tree, c.work.Commit}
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
