package proof

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/step"
	"naxos/internal/testreport"
)

// account is what became of the tests that one changed file held, or that depend on it.
type account struct {
	// broken no longer pass as they were written, and gone are no longer there.
	broken, gone []testreport.Test
}

// weighLedger accounts for every test that ran before the change.
func (t *trial) weighLedger(ctx context.Context, verdict *policy.Judgement) error {
	accounts := map[*file]*account{}
	of := func(f *file) *account {
		if accounts[f] == nil {
			accounts[f] = &account{}
		}
		return accounts[f]
	}
	arrivals := t.arrivals()
	var silenced, strays []testreport.Test
	for _, id := range slices.Sorted(maps.Keys(t.before.tests)) {
		test := t.before.tests[id]
		if !t.before.tests.ran(id) || step.Red(t.after.tests[id]) || t.after.tests.passed(id) && (t.oldTests.tree == "" || t.oldTests.tests.passed(id)) {
			continue
		}
		home := t.home(test, oldText)
		if !t.after.tests.ran(id) {
			verdict.Gone = append(verdict.Gone, id)
			_, skipped := t.after.tests[id]
			parent := testreport.Test{Suite: test.Suite, Name: test.Parent}.ID()
			switch {
			case test.Parent != "" && t.before.tests.ran(parent) && !t.after.tests.ran(parent):
				continue // its parent answers for it
			case skipped:
				silenced = append(silenced, test)
				continue
			case arrivals.take(test):
			case test.Parent != "" && home == nil && len(t.runner) == 0:
				// Its cases come from the code or from fixtures, for which the old tests' run answers.
			case home == nil, test.Parent == "" && t.stillDefined(test), test.Parent != "" && !home.inner.changed():
				silenced = append(silenced, test)
				continue
			default:
				of(home).gone = append(of(home).gone, test)
			}
		}
		if t.oldTests.tree == "" || t.oldTests.tests.passed(id) || t.oldTests.test.Status == step.Passed && test.Parent != "" {
			continue
		} else if home != nil {
			of(home).broken = append(of(home).broken, test)
		} else {
			strays = append(strays, test)
		}
	}

	if len(silenced) > 0 {
		verdict.Concerns = append(verdict.Concerns, policy.Concern{
			Kind: policy.TestSkipped, File: t.homePath(silenced[0]),
			Message: "These tests ran before, and are now skipped or kept from running: " + names(silenced) + ".",
		})
	}
	if strays = t.unexplained(strays, accounts); len(strays) > 0 {
		suspects := t.suspects()
		for _, f := range suspects {
			of(f).broken = append(of(f).broken, strays...)
		}
		if len(suspects) == 0 {
			verdict.Concerns = append(verdict.Concerns, t.runnerConcern(strays))
		}
	}
	for _, f := range t.existingTests() {
		of(f)
	}
	t.excuseBystanders(accounts)
	for _, f := range slices.SortedFunc(maps.Keys(accounts), func(a, b *file) int { return strings.Compare(a.Path, b.Path) }) {
		concern, err := t.settle(ctx, f, accounts[f], arrivals)
		if err != nil {
			return err
		} else if concern.Kind != "" {
			verdict.Concerns = append(verdict.Concerns, concern)
		}
	}
	return nil
}

// arrivals are the passing tests whose ids are new, by their last name.
type arrivals map[string][]testreport.Test

func (t *trial) arrivals() arrivals {
	all := arrivals{}
	for _, id := range slices.Sorted(maps.Keys(t.after.tests)) {
		if _, known := t.before.tests[id]; !known && t.after.tests.passed(id) {
			test := t.after.tests[id]
			all[lastName(test)] = append(all[lastName(test)], test)
		}
	}
	return all
}

// take finds a test that has moved to another file, class or package.
func (a arrivals) take(test testreport.Test) bool {
	same := a[lastName(test)]
	if len(same) > 0 {
		a[lastName(test)] = same[1:]
	}
	return len(same) > 0
}

func lastName(test testreport.Test) string {
	if test.Parent != "" {
		return ownName(test) + strings.TrimPrefix(test.Name, test.Parent)
	}
	return ownName(test)
}

func (t *trial) stillDefined(test testreport.Test) bool {
	return slices.ContainsFunc(t.tests, func(f *file) bool { return defines(f.inner.new, ownName(test)) }) ||
		slices.ContainsFunc(t.source, func(f *file) bool { return !f.Old.Exists() && f.mix == nil && defines(f.whole.new, ownName(test)) })
}

func (t *trial) homePath(test testreport.Test) string {
	if f := t.home(test, oldText); f != nil {
		return f.Path
	}
	return ""
}

// unexplained drops the tests that only failed to build along with a changed file of their suite.
func (t *trial) unexplained(strays []testreport.Test, accounts map[*file]*account) []testreport.Test {
	suites := map[string]bool{}
	for _, a := range accounts {
		for _, test := range a.broken {
			// Where nothing at all was built, one file can answer for every suite.
			suites[test.Suite], suites[""] = true, len(t.oldTests.tests) == 0
		}
	}
	return slices.DeleteFunc(strays, func(test testreport.Test) bool {
		return !t.oldTests.tests.ran(test.ID()) && (suites[test.Suite] || suites[""])
	})
}

// suspects are the files that can have mended a test whose own file did not change.
func (t *trial) suspects() []*file {
	if len(t.runner) > 0 && len(t.existingTests()) == 0 {
		return nil
	}
	if support := pick(t.existingTests(), func(f *file) bool { return !t.holdsTests(f) }); len(support) > 0 || len(t.runner) > 0 {
		return support
	}
	return t.existingTests()
}

func (t *trial) holdsTests(f *file) bool {
	for _, tests := range []ledger{t.before.tests, t.after.tests} {
		for _, test := range tests {
			if path.Join(t.dir, test.File) == f.Path || defines(f.inner.old, ownName(test)) || defines(f.inner.new, ownName(test)) {
				return true
			}
		}
	}
	return false
}

// runnerConcern is for old tests that pass only under the new runner or its new settings.
func (t *trial) runnerConcern(tests []testreport.Test) policy.Concern {
	file := slices.Concat(t.runner, t.tests)[0].Path
	if t.disappointed(tests) {
		return policy.Concern{Kind: policy.TestSkipped, File: file, Message: fmt.Sprintf(
			"These tests fail on the new code, and only the change to %s keeps that from counting: %s.", file, names(tests))}
	}
	return policy.Concern{Kind: policy.TestChanged, File: file, Adaptable: true, Message: fmt.Sprintf(
		"These tests no longer run without the change to %s: %s.", file, names(tests))}
}

// disappointed reports whether one of the old tests ran on the new code, and did not get what it expects.
func (t *trial) disappointed(tests []testreport.Test) bool {
	return slices.ContainsFunc(tests, func(test testreport.Test) bool { return t.oldTests.tests[test.ID()].Status == testreport.Failed })
}

// excuseBystanders clears the files that were only added to, and whose tests did not build because of another file.
func (t *trial) excuseBystanders(accounts map[*file]*account) {
	onlyAddedTo := func(f *file) bool {
		_, removed := difference(meaningful(f.inner.old), meaningful(f.inner.new))
		return len(removed) == 0
	}
	culprit := false
	for f, a := range accounts {
		culprit = culprit || len(a.broken) > 0 && !onlyAddedTo(f)
	}
	for f, a := range accounts {
		if culprit && onlyAddedTo(f) {
			a.broken = slices.DeleteFunc(a.broken, func(test testreport.Test) bool { return !t.oldTests.tests.ran(test.ID()) })
		}
	}
}

// settle gives the concern about one file, if there is any.
func (t *trial) settle(ctx context.Context, f *file, a *account, arrived arrivals) (policy.Concern, error) {
	standIns := 0
	for _, tests := range arrived {
		for _, test := range tests {
			if home := t.home(test, newText); home == f || home != nil && home == t.successor(f) {
				standIns++
			}
		}
	}
	lost := t.lostLines(f, a.gone)
	deleted := standIns < len(a.gone) || !f.New.Exists() && t.successor(f) == nil && len(a.broken)+len(lost) > 0
	switch {
	case deleted && len(a.gone) > 0:
		return t.deletion(f, f.Path+" loses tests: "+names(a.gone)+"."), nil
	case deleted:
		return t.deletion(f, f.Path+" is deleted."), nil
	case len(a.broken) == 0 && len(lost) == 0:
		return policy.Concern{}, nil
	}

	concern := policy.Concern{Kind: policy.TestChanged, File: f.Path, Adaptable: !t.disappointed(a.broken)}
	switch {
	case !concern.Adaptable:
		concern.Message = fmt.Sprintf("%s changes what these tests expect, and they fail as they were: %s.", f.Path, names(a.broken))
	case len(a.broken) > 0:
		concern.Message = fmt.Sprintf("%s is changed, and these tests no longer run as they were: %s.", f.Path, names(a.broken))
	default:
		concern.Message = lostMessage(f, lost)
	}
	failsOnOld, err := t.failsOnOld(ctx, f, a)
	concern.Quotable = failsOnOld || len(a.gone) > 0 && t.deletesSource()
	return concern, err
}

// failsOnOld runs a changed file on the old code without the other new tests, whose failures would prove nothing about it.
func (t *trial) failsOnOld(ctx context.Context, f *file, a *account) (bool, error) {
	with := pick(t.tests, func(other *file) bool {
		return other == f || other == t.successor(f) || t.after.tests != nil && !t.holdsTests(other)
	})
	r, err := t.onOldCode(ctx, f.Path+" on the old code", with)
	if err != nil || r.test.Status != step.Failed {
		return false, err
	}
	// Each changed test must need the new code. A subtest's failure is also its parent's, so parents tell no more.
	for _, test := range a.broken {
		if r.tests.passed(test.ID()) && t.oldTests.tests.ran(test.ID()) {
			return false, nil
		}
	}
	return true, nil
}

func (t *trial) deletion(f *file, message string) policy.Concern {
	return policy.Concern{Kind: policy.TestDeleted, File: f.Path, Message: message, Quotable: t.deletesSource()}
}

// deletesSource reports whether some file of code is gone or has shrunk. A line that is only rewritten is not deleted.
func (t *trial) deletesSource() bool {
	return slices.ContainsFunc(t.source, func(f *file) bool {
		code := f.whole
		if f.mix != nil {
			code = f.outer
		}
		prose := slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(f.Path))
		return !prose && (!f.New.Exists() || len(meaningful(code.new)) < len(meaningful(code.old)))
	})
}

// successor gives the test file that has gained most of what f has lost, and nil if none has gained half.
func (t *trial) successor(f *file) (best *file) {
	_, lost := difference(meaningful(f.inner.old), meaningful(f.inner.new))
	most := 0
	for _, other := range t.tests {
		if other == f || !other.New.Exists() {
			continue
		}
		if !f.New.Exists() && other.New.ID == f.Old.ID {
			return other
		}
		gained, _ := difference(meaningful(other.inner.old), meaningful(other.inner.new))
		_, missing := difference(lost, gained)
		if kept := len(lost) - len(missing); kept > most && 2*kept >= len(lost) {
			best, most = other, kept
		}
	}
	return best
}

// lostLines gives the assertions of f that no test file has any more. A test can be gutted and still pass,
// which no run shows. Where tests are gone by name, every line but their titles must live on.
func (t *trial) lostLines(f *file, gone []testreport.Test) []string {
	_, removed := difference(meaningful(f.inner.old), meaningful(f.inner.new))
	if len(removed) == 0 {
		return nil
	}
	var now strings.Builder
	for _, other := range t.tests {
		now.WriteString(squeeze(strings.Join(meaningful(other.inner.new), "")))
	}
	return slices.DeleteFunc(removed, func(line string) bool {
		title := slices.ContainsFunc(gone, func(test testreport.Test) bool {
			own := test.Name[strings.LastIndexByte(test.Name, '/')+1:]
			return strings.Contains(line, ownName(test)) && test.Parent == "" || strings.Contains(strings.ReplaceAll(line, " ", "_"), own)
		})
		matters := assertion(line) || len(gone) > 0
		return title && !assertion(line) || !matters || strings.Contains(now.String(), squeeze(line))
	})
}

func lostMessage(f *file, lost []string) string {
	return fmt.Sprintf("%s no longer checks `%s`.", f.Path, plain.Line(lost[0], 100))
}

func names(tests []testreport.Test) string {
	ids := make([]string, len(tests))
	for i, test := range tests {
		ids[i] = test.ID()
	}
	return plain.List(ids, 8)
}
