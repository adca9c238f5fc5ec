package proof

import (
	"context"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/step"
	"naxos/internal/testreport"
)

// audit accounts for every test that ran before the change: first for where it is now, then for how it fares on the
// new code as it was written. What it cannot clear, it charges to a changed file.
type audit struct {
	*trial
	accounts map[*file]*account
	// moved gives the new id of each test that has one, and "" for those that need not run again.
	moved    map[string]string
	silenced []testreport.Test
	// propped are the tests that pass only because of the runner's settings or of new files.
	propped []testreport.Test
}

func (t *trial) weighLedger(ctx context.Context, verdict *policy.Judgement) error {
	a := &audit{trial: t, accounts: map[*file]*account{}, moved: map[string]string{}}
	ran := pick(t.before.tests.sorted(), func(test testreport.Test) bool { return t.before.tests.ran(test.ID()) })
	gone := pick(ran, func(test testreport.Test) bool { return !t.after.tests.ran(test.ID()) })
	verdict.Gone = ids(gone)
	a.trace(gone)
	if err := a.blame(ctx, pick(ran, a.failsAsItWas)); err != nil {
		return err
	}

	if len(a.silenced) > 0 {
		concern := skipped("", "These tests ran before, and are now skipped or kept from running: %s.", names(a.silenced))
		if causes := firstOf(pick([]*file{t.home(a.silenced[0], oldSide)}, exists), t.runner); len(causes) > 0 {
			concern.File = causes[0].Path
		}
		verdict.Concerns = append(verdict.Concerns, concern)
	}
	if len(a.propped) > 0 {
		verdict.Concerns = append(verdict.Concerns, a.proppedConcerns()...)
	}
	for _, f := range t.existingTests() {
		a.of(f)
	}
	if err := t.settleAll(ctx, a.accounts, verdict); err != nil || len(a.silenced) > 0 {
		return err
	}
	// naxos reads each test's result, but whoever else runs the command goes by its exit status.
	if slices.ContainsFunc(t.runner, swallows) {
		return t.weighRunner(ctx, t.runner, 1, verdict)
	}
	return nil
}

func exists(f *file) bool { return f != nil }

func (a *audit) of(f *file) *account {
	if a.accounts[f] == nil {
		a.accounts[f] = &account{}
	}
	return a.accounts[f]
}

// failsAsItWas reports whether a test, as it was written, no longer passes, and has not been accounted for otherwise.
func (a *audit) failsAsItWas(test testreport.Test) bool {
	id, old := test.ID(), a.oldTests.tests
	now, moved := a.moved[id]
	switch {
	case a.oldTests.tree == "", old.passed(id), step.Red(a.after.tests[id]):
		return false
	case moved && !old.ran(id):
		return now != "" && !old.passed(now) && !a.movedVerbatim(a.home(test, oldSide))
	}
	return moved || a.after.tests.ran(id)
}

// movedVerbatim reports whether a file of tests is only somewhere else, as when it has gone with its code.
func (t *trial) movedVerbatim(f *file) bool {
	return f != nil && f.deleted() && slices.ContainsFunc(t.tests, func(other *file) bool {
		return other.added() && other.inner.new == f.inner.old
	})
}

// blame charges each test that fails as it was to the files whose change has mended it.
func (a *audit) blame(ctx context.Context, tests []testreport.Test) error {
	var unbuilt []testreport.Test
	for _, test := range tests {
		if test.Status = a.oldTests.tests[test.ID()].Status; step.Red(test) {
			a.charge(test, a.existingTests())
		} else {
			unbuilt = append(unbuilt, test)
		}
	}
	if len(unbuilt) == 0 {
		return nil
	}

	// One file that does not build keeps a whole suite from running, so the likeliest causes answer for the rest.
	rest := unbuilt
	for _, likely := range []func(*file) bool{(*file).shrank, (*file).rewritten} {
		explained := map[string]bool{}
		for _, test := range rest {
			if home := a.home(test, oldSide); home != nil && likely(home) {
				a.of(home).broke(test)
				explained[test.Suite] = true
			}
		}
		nothingBuilt := len(explained) > 0 && len(a.oldTests.tests) == 0
		rest = pick(rest, func(test testreport.Test) bool { return !explained[test.Suite] && !nothingBuilt })
	}
	for _, test := range rest {
		a.charge(test, a.existingTests())
	}
	return a.lookBehind(ctx, unbuilt)
}

// lookBehind keeps a failure from hiding behind a file that did not build. It leaves the files that must answer for
// that as they are now, and puts back the others.
func (a *audit) lookBehind(ctx context.Context, unbuilt []testreport.Test) error {
	var restored []*file
	for _, f := range a.existingTests() {
		switch {
		case len(a.of(f).broken) > 0, f.deleted():
		case f.shrank() && !isData(f.Path) && !a.holdsTests(f):
			a.of(f).broke(unbuilt[0])
		case !f.shrank() || isData(f.Path):
			restored = append(restored, f)
		}
	}
	if len(a.propped) > 0 || len(restored)+len(a.runner) == 0 {
		return nil
	}
	r, err := a.onNewCode(ctx, "the adapted tests, with the others as they were", slices.Concat(restored, a.runner))
	for _, test := range unbuilt {
		test.Status = r.tests[test.ID()].Status
		if home := a.home(test, oldSide); step.Red(test) {
			a.charge(test, restored)
		} else if test.Status != testreport.Passed && slices.Contains(restored, home) && (home.rewritten() || a.edited(test)) {
			a.of(home).broke(test)
		}
	}
	return err
}

// charge charges a test to the likeliest of the suspects: its own file, the files that serve tests, and the runner.
func (a *audit) charge(test testreport.Test, suspects []*file) {
	own := pick(suspects, func(f *file) bool { return f == a.home(test, oldSide) })
	support := pick(suspects, func(f *file) bool { return !a.servesNone(f) })
	culprits := firstOf(
		pick(own, func(f *file) bool { return f.shrank() || a.edited(test) }),
		namedBy(test, pick(support, (*file).shrank)),
		pick(own, (*file).rewritten),
	)
	if len(culprits) == 0 && len(a.runner) == 0 {
		culprits = firstOf(pick(support, func(f *file) bool { return !isData(f.Path) }), own, support, suspects)
	}
	for _, f := range culprits {
		a.of(f).broke(test)
	}
	if len(culprits) == 0 {
		a.propped = append(a.propped, test)
	}
}

// servesNone is holdsTests, remembered.
func (a *audit) servesNone(f *file) bool {
	account := a.of(f)
	if account.holdsTests == nil {
		account.holdsTests = new(a.holdsTests(f))
	}
	return *account.holdsTests
}

// namedBy narrows fixtures to those that have the name of a test's case, if any has.
func namedBy(test testreport.Test, fixtures []*file) []*file {
	return firstOf(pick(fixtures, func(f *file) bool { return strings.Contains(test.ID(), stem(f.Path)) }), fixtures)
}

func (a *audit) proppedConcerns() (concerns []policy.Concern) {
	for _, f := range firstOf(a.runner, a.newSupport(), a.tests) {
		concern := policy.Concern{Kind: policy.TestChanged, File: f.Path, Adaptable: true,
			Message: "These tests no longer run without the change to " + f.Path + ": " + names(a.propped) + "."}
		if slices.ContainsFunc(a.propped, disappointed) {
			concern = skipped(f.Path, "These tests fail on the new code, and only the change to %s keeps that from counting: %s.",
				f.Path, names(a.propped))
		}
		concerns = append(concerns, concern)
	}
	return concerns
}

// disappointed reports whether a test ran, and did not get what it expects.
func disappointed(test testreport.Test) bool { return test.Status == testreport.Failed }

func ids(tests []testreport.Test) (ids []string) {
	for _, test := range tests {
		ids = append(ids, test.ID())
	}
	return ids
}

func names(tests []testreport.Test) string { return plain.List(ids(tests), 8) }
