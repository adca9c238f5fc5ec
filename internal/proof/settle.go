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

// account is what the runs have shown of one changed file.
type account struct {
	// fails is set if the suite fails on the new code with the file as it was.
	fails bool
	// broken are the tests that then fail, each with the status that it has there.
	broken []testreport.Test
	// deleted are gone, and replaced have given way to others that are not plainly the same.
	deleted, replaced []testreport.Test
	// heirs are the files to which its tests have moved.
	heirs      []*file
	holdsTests *bool
}

func (a *account) broke(test testreport.Test) { a.fails, a.broken = true, append(a.broken, test) }

func (t *trial) settleAll(ctx context.Context, accounts map[*file]*account, verdict *policy.Judgement) error {
	for _, f := range slices.SortedFunc(maps.Keys(accounts), func(a, b *file) int { return strings.Compare(a.Path, b.Path) }) {
		concern, err := t.settle(ctx, f, accounts[f])
		if err != nil {
			return err
		} else if concern.Kind != "" {
			verdict.Concerns = append(verdict.Concerns, concern)
		}
	}
	return nil
}

// settle picks the row of the table for one file. It gives no concern for a file that needs nobody's word.
func (t *trial) settle(ctx context.Context, f *file, a *account) (concern policy.Concern, err error) {
	if line := t.offSwitch(f, a); line != "" {
		return skipped(f.Path, "%s gains `%s`, which keeps a test from running or counting.", f.Path, plain.Line(line, 100)), nil
	}
	a.heirs = append(except(t.heirs(f), a.heirs), a.heirs...)
	lost := t.lostLines(f, a)
	switch {
	case len(a.deleted) > 0:
		return t.deletion(f, f.Path+" loses tests: "+names(a.deleted)+"."), nil
	case f.deleted() && len(a.heirs) == 0 && (a.fails || len(lost) > 0 && !isSupport(f.Path)):
		return t.deletion(f, f.Path+" is deleted."), nil
	case !a.fails && (len(lost) == 0 || f.deleted() && len(a.heirs) == 0):
		return concern, nil
	}

	concern = policy.Concern{Kind: policy.TestChanged, File: f.Path}
	failsOnOld, err := t.failsOnOld(ctx, f, a)
	concern.Quotable = failsOnOld || len(a.replaced) > 0 && t.deletesSource(f)
	concern.Adaptable = t.mayBeAdapted(f, a, failsOnOld)
	switch {
	case slices.ContainsFunc(a.broken, disappointed):
		concern.Message = fmt.Sprintf("%s changes what these tests expect, and they fail as they were: %s.", f.Path, names(a.broken))
	case len(a.broken) > 0:
		concern.Message = fmt.Sprintf("%s is changed, and these tests no longer run as they were: %s.", f.Path, names(a.broken))
	case a.fails:
		concern.Message = f.Path + " is changed, and the tests fail on the new code with it as it was."
	default:
		concern.Message = fmt.Sprintf("%s no longer checks `%s`.", f.Path, plain.Line(lost[0], 100))
	}
	if !concern.Adaptable && !concern.Quotable {
		concern.Message += " The new version passes on the old code too, so the story cannot have required it."
	}
	return concern, err
}

func skipped(file, format string, args ...any) policy.Concern {
	return policy.Concern{Kind: policy.TestSkipped, File: file, Message: fmt.Sprintf(format, args...)}
}

func (t *trial) deletion(f *file, message string) policy.Concern {
	return policy.Concern{Kind: policy.TestDeleted, File: f.Path, Message: message, Quotable: t.deletesSource(f)}
}

// deletesSource reports whether some file of code is gone, has shrunk in whole or in one definition, or has lost a
// function that the test file used. A line that is only rewritten is not deleted.
func (t *trial) deletesSource(tests *file) bool {
	used := callees(tests.inner.old)
	shorter := func(was, is string) bool { return len(meaningful(is)) < len(meaningful(was)) }
	return slices.ContainsFunc(t.source, func(f *file) bool {
		if slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(f.Path)) {
			return false
		}
		now, left := items(f.outer.new), identifier().FindAllString(f.outer.new, -1)
		dropped := func(name string) bool {
			return !slices.Contains(left, name) && (defines(f.outer.old, name) && strings.Contains(tests.inner.old, name) || slices.Contains(used, name))
		}
		return f.deleted() || shorter(f.outer.old, f.outer.new) || slices.ContainsFunc(items(f.outer.old), func(was string) bool {
			first, _, _ := strings.Cut(was, "\n")
			return slices.ContainsFunc(now, func(is string) bool { return strings.HasPrefix(is, first+"\n") && shorter(was, is) })
		}) || slices.ContainsFunc(identifier().FindAllString(strings.Join(f.outer.removed(), " "), -1), dropped)
	})
}

// mayBeAdapted reports whether a reviewer could rightly say that a file keeps every assertion. An old test that runs
// and fails speaks against that, unless only its calls or its mocks are different now.
func (t *trial) mayBeAdapted(f *file, a *account, failsOnOld bool) bool {
	now := f.inner.new
	for _, heir := range a.heirs {
		now += "\n" + heir.inner.new
	}
	switch {
	case !isSupport(f.Path) && asserts(f.inner.old) && !asserts(now):
		return false
	case a.fails && len(a.broken) == 0:
		// An exit status does not say why the old version fails.
		return keepsConstants(f.inner.old, now) && (failsOnOld || !isData(f.Path))
	}
	mocks := slices.ContainsFunc(f.inner.gained(), mocking) || mocking(f.Path)
	return !slices.ContainsFunc(a.broken, func(test testreport.Test) bool {
		was, is := body(f.inner.old, ownName(test)), body(now, ownName(test))
		if was == "" || gist(was) == gist(is) {
			was, is = f.inner.old, now
		}
		return disappointed(test) && (isData(f.Path) || !failsOnOld && !mocks || !keepsResults(was, is))
	})
}

// failsOnOld reports whether the new version of a file needs the new code. It is tried without the other new tests,
// whose failures prove nothing about it: once with the changed files that serve tests, and once without those too.
func (t *trial) failsOnOld(ctx context.Context, f *file, a *account) (bool, error) {
	own := append([]*file{f}, a.heirs...)
	support := pick(except(t.tests, own), func(other *file) bool { return !t.holdsTests(other) })
	tries := [][]*file{slices.Concat(own, support)}
	if t.holdsTests(f) {
		bare, err := t.withoutNewTests(f, a)
		if err != nil {
			return false, err
		}
		tries = append(tries, append([]*file{bare}, a.heirs...))
	}
	for _, files := range tries {
		r, err := t.onOldCode(ctx, f.Path+" on the old code", files)
		if err != nil || r.test.Status != step.Failed || len(t.faults(r, t.before)) == 0 {
			return false, err
		}
		if slices.ContainsFunc(a.broken, func(test testreport.Test) bool { return step.Red(test) && r.tests.passed(test.ID()) }) {
			return false, nil
		}
	}
	return true, nil
}

// withoutNewTests gives a file less the tests that were added to it, which may be all that keeps it from building.
func (t *trial) withoutNewTests(f *file, a *account) (_ *file, err error) {
	bare := *f
	for _, test := range t.after.tests {
		if name := ownName(test); len(a.replaced) == 0 && defines(bare.inner.new, name) && !defines(f.inner.old, name) {
			bare.inner.new = without(bare.inner.new, name)
		}
	}
	if bare.inner.new != f.inner.new {
		bare.New, err = t.rewrite(f.New, bare.inner.new)
	}
	return &bare, err
}
