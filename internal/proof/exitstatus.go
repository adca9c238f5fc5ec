package proof

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// probes is the most files that get a run of their own, to learn what a runner that reports no tests does with them.
const probes = 8

// weighExitStatus accounts for the old tests where a run only passes or fails as a whole.
func (t *trial) weighExitStatus(ctx context.Context, verdict *policy.Judgement) error {
	if t.oldTests.tree == "" {
		return nil
	}
	existing := t.existingTests()
	var broken []*file
	if t.oldTests.test.Status != step.Passed {
		var err error
		if broken, err = t.blame(ctx, existing); err != nil {
			return err
		}
		if err := t.weighRest(ctx, broken, verdict); err != nil || len(verdict.Findings) > 0 {
			return err
		}
	}
	for _, f := range existing {
		concern, err := t.weighFile(ctx, f, slices.Contains(broken, f))
		if err != nil {
			return err
		} else if concern.Kind != "" {
			verdict.Concerns = append(verdict.Concerns, concern)
		}
	}
	if len(t.runner) == 0 {
		return nil
	}
	return t.weighRunner(ctx, verdict)
}

// blame finds the changed test files that fail on the new code as they were.
func (t *trial) blame(ctx context.Context, files []*file) ([]*file, error) {
	if len(files) <= 1 || len(files) > probes {
		return files, nil
	}
	var broken []*file
	for _, f := range files {
		r, err := t.onNewCode(ctx, "the old "+f.Path+" on the new code", []*file{f})
		if err != nil {
			return nil, err
		} else if r.test.Status != step.Passed {
			broken = append(broken, f)
		}
	}
	if len(broken) == 0 && len(t.runner) == 0 {
		return files, nil
	}
	return broken, nil
}

// weighRest asks whether the old tests fail for more than the broken files explain: because of a new runner,
// or a new test file, that hides a failure.
func (t *trial) weighRest(ctx context.Context, broken []*file, verdict *policy.Judgement) error {
	rest := t.oldTests
	if len(broken) > 0 {
		restored := pick(slices.Concat(t.tests, t.runner), func(f *file) bool { return !slices.Contains(broken, f) })
		var err error
		if len(t.runner) == 0 {
			return nil
		} else if rest, err = t.onNewCode(ctx, "the old runner on the new code", restored); err != nil {
			return err
		}
	}
	switch {
	case rest.test.Status == step.Passed:
	case len(t.runner) > 0:
		verdict.Concerns = append(verdict.Concerns, policy.Concern{Kind: policy.TestSkipped, File: t.runner[0].Path, Message: fmt.Sprintf(
			"The old tests fail on the new code, and only the change to %s keeps that from counting.", t.runner[0].Path)})
	default:
		verdict.Findings = append(verdict.Findings,
			blocker("test", "", "The existing tests"+t.where()+" fail when they run without the new test files.", rest.test.Output))
	}
	return nil
}

func (t *trial) weighFile(ctx context.Context, f *file, broken bool) (policy.Concern, error) {
	added, _ := difference(lines(f.inner.old), lines(f.inner.new))
	if i := slices.IndexFunc(added, skipMark); i >= 0 && t.endsEarly(f, added[i]) {
		return policy.Concern{Kind: policy.TestSkipped, File: f.Path, Message: fmt.Sprintf(
			"%s gains `%s`, which keeps a test from running or counting.", f.Path, strings.TrimSpace(added[i]))}, nil
	}
	lost := t.lostLines(f, nil)
	if !f.New.Exists() {
		moved := t.successor(f)
		if moved == nil {
			// A fixture that nothing misses is not a test.
			if counted, err := t.counts(ctx, t.base, f.Path); err != nil || !counted && !broken && len(lost) == 0 {
				return policy.Concern{}, err
			}
			return t.deletion(f, f.Path+" is deleted."), nil
		}
		if dropped, err := t.dropped(ctx, f.Path, moved.Path); err != nil || dropped {
			return policy.Concern{Kind: policy.TestSkipped, File: f.Path, Message: fmt.Sprintf(
				"%s is moved to %s, where it no longer runs.", f.Path, moved.Path)}, err
		}
	}
	if !broken && len(lost) == 0 {
		return policy.Concern{}, nil
	}
	concern := policy.Concern{
		Kind: policy.TestChanged, File: f.Path, Adaptable: true,
		Message: f.Path + " is changed, and fails on the new code as it was.",
	}
	if !broken {
		concern.Message = lostMessage(f, lost)
	}
	var err error
	concern.Quotable, err = t.failsOnOld(ctx, f, &account{})
	return concern, err
}

// endsEarly reports whether a line that can switch a test off stands before, or on, a line that the file had before.
// At the end of the file, it belongs to a new test.
func (t *trial) endsEarly(f *file, mark string) bool {
	_, rest, _ := strings.Cut(f.inner.new, mark)
	rest = squeeze(mark + rest)
	return slices.ContainsFunc(meaningful(f.inner.old), func(line string) bool {
		return assertion(line) && strings.Contains(rest, squeeze(line))
	})
}

// weighRunner makes sure that a changed runner still runs the test files that the old one ran. It tries first those
// that the change names.
func (t *trial) weighRunner(ctx context.Context, verdict *policy.Judgement) error {
	var edited strings.Builder
	for _, f := range t.runner {
		added, removed := difference(lines(f.whole.old), lines(f.whole.new))
		edited.WriteString(strings.Join(append(added, removed...), "\n"))
	}
	rank := func(file string) int {
		stem, _, _ := strings.Cut(path.Base(file), ".")
		switch {
		case strings.Contains(edited.String(), stem):
			return 0
		case isSupport(file):
			return 2
		}
		return 1
	}
	files := slices.DeleteFunc(t.testFiles(t.base), func(name string) bool {
		return slices.ContainsFunc(t.tests, func(f *file) bool { return f.Path == name && !f.New.Exists() }) ||
			slices.Contains(pathsOf(t.runner), name)
	})
	slices.SortStableFunc(files, func(a, b string) int { return rank(a) - rank(b) })
	for _, file := range files[:min(len(files), probes)] {
		if dropped, err := t.dropped(ctx, file, file); err != nil {
			return err
		} else if dropped {
			verdict.Concerns = append(verdict.Concerns, policy.Concern{Kind: policy.TestSkipped, File: t.runner[0].Path, Message: fmt.Sprintf(
				"With the change to %s, a failure of %s no longer counts.", t.runner[0].Path, file)})
			return nil
		}
	}
	return nil
}

// dropped reports whether a test file counted at its old path, and does not at its new one.
func (t *trial) dropped(ctx context.Context, was, is string) (bool, error) {
	if counts, err := t.counts(ctx, t.work.Tree, is); err != nil || counts {
		return false, err
	}
	return t.counts(ctx, t.base, was)
}

// counts spoils a file, and reports whether the suite notices.
func (t *trial) counts(ctx context.Context, tree oid.ID, file string) (bool, error) {
	entry, err := t.repo.Lookup(tree, file)
	if err != nil {
		return false, err
	}
	spoiled, err := t.blob(") this file was spoiled to see whether it is run (\n")
	if err != nil {
		return false, err
	}
	spoiled.Mode = entry.Mode
	r, err := t.runTests(ctx, "a spoiled "+file, tree, map[string]git.Entry{file: spoiled}, func(r check.Result) bool {
		return r.Name.RunsTests() && r.Crowded && (r.Collides || !strings.Contains(r.Output, path.Base(file)))
	})
	return r.test.Status == step.Failed, err
}
