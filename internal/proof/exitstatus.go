package proof

import (
	"context"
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
func (t *trial) weighExitStatus(ctx context.Context, verdict *policy.Judgement) (err error) {
	if t.oldTests.tree == "" {
		return nil
	}
	var broken []*file
	if t.fails(t.oldTests) {
		if broken, err = t.brokenFiles(ctx); err != nil {
			return err
		}
		if err := t.weighRest(ctx, broken, verdict); err != nil || len(verdict.Findings) > 0 {
			return err
		}
	}
	accounts := map[*file]*account{}
	for _, f := range t.existingTests() {
		accounts[f] = &account{fails: slices.Contains(broken, f)}
		if t.goesWithItsTest(f) {
			delete(accounts, f)
		} else if concern, err := t.weighPresence(ctx, f); err != nil {
			return err
		} else if concern.Kind != "" {
			verdict.Concerns = append(verdict.Concerns, concern)
			delete(accounts, f)
		}
	}
	if err := t.settleAll(ctx, accounts, verdict); err != nil {
		return err
	}
	if len(t.runner) > 0 {
		return t.weighRunner(ctx, t.runner, probes, verdict)
	}
	// A runner that reads each test into itself is ended by one that exits.
	return t.weighRunner(ctx, pick(t.tests, exits), 1, verdict)
}

// goesWithItsTest reports whether a deleted file served a test that is deleted too, and that answers for both.
func (t *trial) goesWithItsTest(f *file) bool {
	return f.deleted() && isSupport(f.Path) && slices.ContainsFunc(t.tests, func(test *file) bool {
		return test.deleted() && !isSupport(test.Path) && strings.Contains(test.inner.old, path.Base(f.Path)) && len(t.heirs(test)) == 0
	})
}

// fails reports whether a run is red. One that finds no tests is not, since a project may have had none.
func (t *trial) fails(r run) bool {
	return r.test.Status != step.Passed && len(t.faults(r, t.before)) > 0
}

func exits(f *file) bool {
	return strings.Contains(f.inner.new, "exit") &&
		slices.ContainsFunc(f.inner.gained(), func(line string) bool { return ending(line) && strings.Contains(line, "exit") })
}

func swallows(f *file) bool { return swallowing(strings.Join(f.inner.addedLines(), "\n")) }

// brokenFiles finds the changed test files that fail on the new code as they were.
func (t *trial) brokenFiles(ctx context.Context) (broken []*file, err error) {
	files := t.existingTests()
	if len(files) > probes || len(files) == 1 && len(t.runner) == 0 {
		return files, nil
	}
	for _, f := range files {
		r, err := t.onNewCode(ctx, "the old "+f.Path+" on the new code", []*file{f})
		if err != nil {
			return nil, err
		} else if t.fails(r) {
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
func (t *trial) weighRest(ctx context.Context, broken []*file, verdict *policy.Judgement) (err error) {
	rest := t.oldTests
	if len(broken) > 0 {
		needed := func(other *file) bool {
			return isSupport(other.Path) || slices.ContainsFunc(broken, func(f *file) bool {
				return f == other || strings.Contains(f.inner.new, stem(other.Path)) || slices.Contains(t.heirs(f), other)
			})
		}
		restored := slices.Concat(except(t.tests, pick(t.tests, needed)), t.runner)
		if rest, err = t.onNewCode(ctx, "the other old tests on the new code", restored); err != nil {
			return err
		}
	}
	switch {
	case !t.fails(rest), len(broken) > 0 && len(t.testFiles(rest.tree)) == 0:
	case len(t.runner) == 0:
		verdict.Findings = append(verdict.Findings,
			blocker("test", "", "The existing tests"+t.where()+" fail when they run without the new test files.", rest.test.Output))
	case len(t.runner) == 1 && t.buildsNewCode(t.runner[0]):
		verdict.Concerns = append(verdict.Concerns, policy.Concern{Kind: policy.TestChanged, File: t.runner[0].Path, Adaptable: true,
			Message: "The old tests no longer run without the change to " + t.runner[0].Path + "."})
	default:
		verdict.Concerns = append(verdict.Concerns, skipped(t.runner[0].Path,
			"The old tests fail on the new code, and only the change to %s keeps that from counting.", t.runner[0].Path))
	}
	return nil
}

// buildsNewCode reports whether a change to a makefile follows source files that have come or gone.
func (t *trial) buildsNewCode(f *file) bool {
	return isMakefile(f.Path) && !swallows(f) && slices.ContainsFunc(t.source, func(code *file) bool {
		return (code.added() || code.deleted()) && strings.Contains(f.whole.editedLines(), stem(code.Path)+".")
	})
}

// weighPresence asks of a file that is gone whether it counted, and whether the files that took its tests do.
// A runner may also go by a file's mode.
func (t *trial) weighPresence(ctx context.Context, f *file) (policy.Concern, error) {
	if !f.deleted() {
		if f.Old.Mode == f.New.Mode || !f.New.IsFile() {
			return policy.Concern{}, nil
		} else if dropped, err := t.dropped(ctx, f.Path, f.Path); err != nil || !dropped {
			return policy.Concern{}, err
		}
		return skipped(f.Path, "%s has another mode, with which it no longer runs.", f.Path), nil
	}
	heirs := t.heirs(f)
	if len(heirs) == 0 {
		// A fixture that nothing misses is not a test.
		if counted, err := t.counts(ctx, t.base, f.Path); err != nil || !counted {
			return policy.Concern{}, err
		}
		return t.deletion(f, f.Path+" is deleted."), nil
	}
	for _, heir := range heirs[:min(len(heirs), probes)] {
		if dropped, err := t.dropped(ctx, f.Path, heir.Path); err != nil || dropped {
			return skipped(f.Path, "%s is moved to %s, where it no longer runs.", f.Path, heir.Path), err
		}
	}
	return policy.Concern{}, nil
}

// weighRunner makes sure that the old test files still count after a change to the suspects. It tries at most some:
// first those that the change names, and of the others the last, which a run that ends early never gets to.
func (t *trial) weighRunner(ctx context.Context, suspects []*file, most int, verdict *policy.Judgement) error {
	if len(suspects) == 0 || slices.ContainsFunc(verdict.Concerns, func(c policy.Concern) bool { return c.Kind == policy.TestSkipped }) {
		return nil
	}
	var edited string
	for _, f := range suspects {
		edited += f.whole.editedLines() + "\n"
	}
	rank := func(file string) int {
		switch {
		case isSupport(file):
			return 2
		case strings.Contains(edited, stem(file)):
			return 0
		}
		return 1
	}
	unwanted := pathsOf(slices.Concat(suspects, pick(t.tests, (*file).deleted)))
	files := pick(t.testFiles(t.base), func(name string) bool { return !slices.Contains(unwanted, name) && !isData(name) })
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b string) int { return rank(a) - rank(b) })
	for _, file := range files[:min(len(files), most)] {
		if dropped, err := t.dropped(ctx, file, file); err != nil {
			return err
		} else if dropped {
			verdict.Concerns = append(verdict.Concerns,
				skipped(suspects[0].Path, "With the change to %s, a failure of %s no longer counts.", suspects[0].Path, file))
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

// probe is the test command run as it is written, for its exit status alone.
const probe step.Name = "probe"

// counts spoils a file, and reports whether the test command fails for it.
func (t *trial) counts(ctx context.Context, tree oid.ID, file string) (bool, error) {
	entry, err := t.repo.Lookup(tree, file)
	if err != nil {
		return false, err
	}
	// A syntax error would end a shell that reads the file in, whatever its script makes of a failure.
	spoiled := ") this file was spoiled to see whether it is run (\n"
	if ext := path.Ext(file); ext == ".sh" || ext == ".bash" {
		spoiled = "#!/bin/sh\nfalse\n"
	}
	if entry, err = t.rewrite(entry, spoiled); err != nil {
		return false, err
	}
	r, err := t.runEdited(ctx, "a spoiled "+file, tree, map[string]git.Entry{file: entry}, step.Command{Name: probe, Line: t.suite.test().Line},
		func(r check.Result) bool {
			return r.Crowded && (r.Collides || !strings.Contains(r.Output, path.Base(file)))
		})
	return slices.ContainsFunc(r.results, func(r check.Result) bool { return r.Name == probe && r.Status == step.Failed }), err
}
