// Package proof judges a change by running the project's checks on it, and by two cross-runs: its tests on the old
// code, which must fail, and the old tests on its code, which must pass. It says what it found; who must vouch
// for what, and what goes back to an agent, is left to policy.
package proof

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/secret"
)

// Judge judges the changes of one run. It is safe for concurrent use.
type Judge struct {
	Repo    *git.Repo
	Checker *check.Checker
	Config  *config.Loaded
	Feature string
	// Workdirs are a monorepo's packages.
	Workdirs []string
	// Hook is the path of the repository's pre-commit hook, if it has one.
	Hook string
	// RedBase lets a check be red on the branch, for a story to turn green.
	RedBase bool

	projects sync.Map // workdir to *project
}

// Change judges a story's work, at the tests or the change stage.
func (j *Judge) Change(ctx context.Context, story plan.Story, work policy.Work, ask policy.Judge) (*policy.Judgement, error) {
	verdict := &policy.Judgement{Stage: ask.Stage, Work: work}
	c, err := j.read(story, work)
	if err != nil {
		return nil, err
	}
	if verdict.Findings, err = j.admissible(c, ask); err != nil || len(verdict.Findings) > 0 {
		return verdict, err
	}
	if len(c.files) > 0 {
		if verdict.Work, verdict.Findings, err = j.tidy(ctx, c, ask.Stage); err != nil || len(verdict.Findings) > 0 {
			return verdict, err
		}
		if verdict.Work != work {
			if c, err = j.read(story, verdict.Work); err != nil {
				return nil, err
			}
		}
	}
	if ask.Stage == policy.StageTests {
		return verdict, j.failingTests(ctx, c, verdict)
	}
	if len(c.files) == 0 {
		verdict.Concerns = []policy.Concern{{Kind: policy.NoChange, Message: "Nothing was changed."}}
		return verdict, nil
	}
	if verdict.Findings = append(c.missingFiles(), j.builtPrograms(c)...); len(verdict.Findings) > 0 {
		return verdict, nil
	}
	return verdict, j.examine(ctx, c, verdict)
}

// examine runs the checks and the cross-runs of every package that the change touches.
func (j *Judge) examine(ctx context.Context, c *change, verdict *policy.Judgement) error {
	trials := j.trials(c)
	parts := make([]policy.Judgement, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	for i, t := range trials {
		group.Go(func() error { return t.hold(ctx, &parts[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, part := range parts {
		verdict.Findings = append(verdict.Findings, part.Findings...)
		verdict.Proof = append(verdict.Proof, part.Proof...)
		verdict.Flaky = append(verdict.Flaky, part.Flaky...)
		verdict.Gone = append(verdict.Gone, part.Gone...)
		for _, concern := range part.Concerns {
			if !slices.Contains(verdict.Concerns, concern) {
				verdict.Concerns = append(verdict.Concerns, concern)
			}
		}
		verdict.ChangedTests = append(verdict.ChangedTests, part.ChangedTests...)
	}
	slices.Sort(verdict.ChangedTests)
	verdict.ChangedTests = slices.Compact(verdict.ChangedTests)
	if len(verdict.Findings) > 0 {
		verdict.Concerns, verdict.Proof = nil, nil
		return nil
	}

	// A story that takes a feature out shows it by the tests that go with it.
	removal := slices.ContainsFunc(verdict.Concerns, func(c policy.Concern) bool { return c.Kind == policy.TestDeleted && c.Quotable })
	if len(verdict.Proof) == 0 && c.story.Routing.Strategy != plan.NoTest && !removal {
		verdict.Concerns = append(verdict.Concerns, policy.Concern{
			Kind: policy.Unproven, Message: "No test fails on the old code and passes on the new, so nothing shows that the story is done.",
		})
	}
	verdict.Concerns = append(verdict.Concerns, c.secrets()...)
	return nil
}

// trials gives one for each package that a change touches, and for the root if its runner is changed.
func (j *Judge) trials(c *change) (trials []*trial) {
	projects := j.touched(c.story, c.paths())
	for _, p := range projects {
		trials = append(trials, newTrial(p, c, c.files))
	}
	if root := j.project(""); !slices.Contains(projects, root) && slices.ContainsFunc(c.files, func(f *file) bool { return j.owner(f.Path) == "" }) {
		if t := newTrial(root, c, c.files); slices.ContainsFunc(slices.Concat(t.runner, t.tests), t.owns) {
			trials = append(trials, t)
		}
	}
	return trials
}

// touched gives the story's own package, and every other that holds one of the paths. The root counts as another
// only for its tests: the rest of it is checked once all stories have landed.
func (j *Judge) touched(story plan.Story, paths []string) []*project {
	dirs := []string{story.Workdir}
	for _, file := range paths {
		if dir := j.owner(file); !slices.Contains(dirs, dir) && (dir != "" || j.project("").isTest(file)) {
			dirs = append(dirs, dir)
		}
	}
	projects := make([]*project, len(dirs))
	for i, dir := range dirs {
		projects[i] = j.project(dir)
	}
	return projects
}

// owner gives the innermost package that holds a file.
func (j *Judge) owner(file string) (dir string) {
	for _, workdir := range j.Workdirs {
		if len(workdir) > len(dir) && strings.HasPrefix(file, workdir+"/") {
			dir = workdir
		}
	}
	return dir
}

// IsTest reports whether a file is a test file, by the settings of the package that holds it.
func (j *Judge) IsTest(file string) bool { return file != "" && j.project(j.owner(file)).isTest(file) }

func (c *change) missingFiles() (findings []policy.Finding) {
	for _, file := range c.story.ExpectedFiles {
		// Plans name these from the story's folder or from the root.
		if !slices.ContainsFunc([]string{path.Join(c.story.Workdir, file), file}, func(file string) bool {
			entry, _ := c.repo.Lookup(c.work.Tree, file)
			return entry.Exists()
		}) {
			findings = append(findings, blocker("expectedFiles", file, "The story expects "+file+", which is missing or ignored by git.", ""))
		}
	}
	return findings
}

// builtPrograms finds what a build left behind in a project that does not ignore it.
func (j *Judge) builtPrograms(c *change) (findings []policy.Finding) {
	for _, f := range c.files {
		expected := slices.ContainsFunc(c.story.ExpectedFiles, func(file string) bool { return file == f.Path || path.Join(c.story.Workdir, file) == f.Path })
		if !f.added() || f.New.Mode != git.Executable || f.whole.new != "" || expected || j.IsTest(f.Path) {
			continue
		}
		if data, err := c.repo.Blob(f.New.ID); len(data) > 0 || err != nil {
			findings = append(findings, blocker("files", f.Path, f.Path+" is a compiled program: delete it, or add it to .gitignore. "+
				"It lands only if the story's expectedFiles name it.", ""))
		}
	}
	return findings
}

func (c *change) secrets() (concerns []policy.Concern) {
	for _, f := range c.files {
		for _, leak := range secret.Find(f.Path, f.whole.addedLines()) {
			concern := policy.Concern{Kind: policy.Secret, File: f.Path, Message: fmt.Sprintf("%s gains what looks like a secret (%s).", f.Path, leak.Rule)}
			if !slices.Contains(concerns, concern) {
				concerns = append(concerns, concern)
			}
		}
	}
	return concerns
}

func blocker(category, file, message, detail string) policy.Finding {
	return policy.Finding{Severity: policy.Blocker, Category: category, File: file, Message: message, Detail: detail}
}
