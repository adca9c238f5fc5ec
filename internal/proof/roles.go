package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"naxos/internal/check"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// admissible gives what is wrong with a change on its face: conflict markers, or edits outside the author's role.
func (j *Judge) admissible(c *change, ask policy.Judge) (findings []policy.Finding, err error) {
	for _, f := range c.files {
		if slices.Contains(ask.Conflicts, f.Path) && slices.ContainsFunc(f.whole.addedLines(), isConflictMarker) {
			findings = append(findings, blocker("conflict", f.Path, f.Path+" still holds conflict markers.", ""))
		}
	}
	strategy := c.story.Routing.Strategy
	if len(findings) > 0 || strategy != plan.ThreeSession && strategy != plan.ThreeSessionLite {
		return findings, nil
	}

	edits, err := readFiles(j.Repo, ask.Boundary, c.work.Tree)
	if err != nil {
		return nil, err
	}
	var trespass []string
	for _, f := range edits {
		if t := newTrial(j.project(j.owner(f.Path)), c, []*file{f}); !t.mayEdit(ask.Author, strategy == plan.ThreeSessionLite) {
			trespass = append(trespass, f.Path)
		}
	}
	if len(trespass) == 0 {
		return nil, nil
	}
	rule := "may only write tests"
	if ask.Author == policy.Implementer {
		rule = "may not change the tests or how they run"
	}
	patch, err := j.Repo.Patch(ask.Boundary, c.work.Tree, 8<<10, trespass...)
	message := fmt.Sprintf("The %s %s. Undo the edits to %s.", ask.Author, rule, plain.List(trespass, 10))
	return []policy.Finding{blocker(policy.CategoryRole, trespass[0], message, patch)}, err
}

func isConflictMarker(line string) bool {
	return strings.HasPrefix(line, "<<<<<<< ") || strings.HasPrefix(line, ">>>>>>> ")
}

// mayEdit reports whether a role of a three-session story may make the one change that the trial has sorted.
func (t *trial) mayEdit(role policy.Role, lite bool) bool {
	switch {
	case role == policy.Resolver:
	case len(t.runner) > 0:
		return t.mayEditRunner(role, t.runner[0])
	case role == policy.TestWriter:
		return lite || !slices.ContainsFunc(t.source, func(f *file) bool {
			local, _ := t.local(f.Path)
			allowed := slices.ContainsFunc(t.settings.TDD.TestWriterAllowedPaths, func(pattern string) bool {
				return doublestar.MatchUnvalidated(pattern, local)
			})
			return !allowed && (f.join == nil || f.outer.changed())
		})
	case role == policy.Implementer:
		return !slices.ContainsFunc(t.tests, func(f *file) bool {
			switchesOff := func(line string) bool { return skipMark(line) || ending(line) }
			return !lite || !f.added() && (f.shrank() || slices.ContainsFunc(f.inner.gained(), switchesOff))
		})
	}
	return true
}

// mayEditRunner lets the first story bring the runner, the test-writer set up its tests, and the implementer build its code.
func (t *trial) mayEditRunner(role policy.Role, f *file) bool {
	builds := isMakefile(f.Path) || stem(f.Path) == "vite"
	switch {
	case role == policy.TestWriter && (t.isTest(f.Path) || builds):
	case role == policy.Implementer && builds && !aboutTests(f.whole.editedLines()) && !swallows(f):
	default:
		return len(t.testFiles(t.base)) == 0
	}
	return true
}

// failingTests judges a test-writer's work: some test must fail, with no code for it yet.
func (j *Judge) failingTests(ctx context.Context, c *change, verdict *policy.Judgement) error {
	for _, t := range j.trials(c) {
		if len(t.tests) == 0 {
			continue
		} else if t.suite.test().Line == "" {
			return nil // the implementer brings the runner, and the whole change is then tried on the old code
		}
		var err error
		if t.before, err = t.baseline(ctx, t.at("the base", t.base), t.suite); err != nil {
			return err
		}
		r, err := t.run(ctx, t.at("the new tests, before their code", c.work.Tree), t.suite.only(t.suite.test()), func(r check.Result) bool {
			return t.mayBeChance(r, t.tests)
		})
		if err != nil || r.test.Status == step.Failed && len(t.faults(r, t.before)) > 0 {
			return err
		}
	}
	verdict.Concerns = []policy.Concern{{
		Kind: policy.Unproven, Message: "No new test fails. The tests must fail until the story is implemented.",
	}}
	return nil
}
