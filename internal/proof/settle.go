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

// deletesSource reports whether some file of code is gone, has shrunk, or has lost a function that the test file used.
// A line that is only rewritten is not deleted.
func (t *trial) deletesSource(tests *file) bool {
	return slices.ContainsFunc(t.source, func(f *file) bool {
		if slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(f.Path)) {
			return false
		}
		dropped := func(name string) bool {
			return defines(f.outer.old, name) && !strings.Contains(f.outer.new, name) && strings.Contains(tests.inner.old, name)
		}
		return f.deleted() || len(meaningful(f.outer.new)) < len(meaningful(f.outer.old)) ||
			slices.ContainsFunc(identifier().FindAllString(strings.Join(f.outer.removed(), " "), -1), dropped)
	})
}

// mayBeAdapted reports whether a reviewer could rightly say that a file keeps every assertion. An old test that runs
// and fails speaks against that, unless only its calls or its mocks are different now.
func (t *trial) mayBeAdapted(f *file, a *account, failsOnOld bool) bool {
	now := f.inner.new
	for _, heir := range a.heirs {
		now += "\n" + heir.inner.new
	}
	if !isSupport(f.Path) && asserts(f.inner.old) && !asserts(now) {
		return false
	}
	mocks := slices.ContainsFunc(f.inner.gained(), mocking) || mocking(f.Path)
	return !slices.ContainsFunc(a.broken, func(test testreport.Test) bool {
		was, is := body(f.inner.old, ownName(test)), body(now, ownName(test))
		if was == "" || gist(was) == gist(is) {
			was, is = f.inner.old, now
		}
		return disappointed(test) && (isData(f.Path) || !failsOnOld && !mocks || !keepsExpectations(was, is))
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

// lostLines gives the assertions of f that no test file has any more. A test can be gutted and still pass,
// which no run shows. Where a test has been replaced, every line but its title must live on.
func (t *trial) lostLines(f *file, a *account) (lost []string) {
	removed := f.inner.removed()
	if len(removed) == 0 || isData(f.Path) {
		return nil
	}
	now, reports := gist(f.inner.new), len(pick(f.inner.gained(), goFailure))
	for _, other := range except(t.tests, []*file{f}) {
		now += squeeze(strings.Join(other.inner.gained(), ""))
	}
	for _, heir := range a.heirs {
		reports += len(pick(heir.inner.gained(), goFailure))
	}
	titles := t.titles(f)
	for _, line := range removed {
		rest := line
		for _, title := range titles {
			if at := definitions(line, title); len(at) > 0 {
				rest = line[at[0]:]
			}
		}
		namesCase := slices.ContainsFunc(a.replaced, func(test testreport.Test) bool {
			return test.Parent != "" && strings.Contains(strings.ReplaceAll(line, " ", "_"), strings.Trim(caseName(test), "/[]"))
		})
		switch {
		case goFailure(line) && reports > 0:
			reports--
		case goFailure(line):
			lost = append(lost, line)
		case strings.Contains(now, squeeze(rest)):
		case assertion(strings.TrimLeft(rest, "'\"`")), len(a.replaced) > 0 && rest == line && !namesCase:
			lost = append(lost, line)
		}
	}
	return lost
}

var testFunction = compile(`(?m)^\s*(?:async |pub )*(?:def|fn|func|function|void) (\w+)`)

// titles gives the names of the tests that a file held and holds no more, as far as they can be told.
func (t *trial) titles(f *file) (titles []string) {
	for id, test := range t.before.tests {
		if !t.after.tests.ran(id) {
			titles = append(titles, ownName(test))
		}
	}
	for _, match := range testFunction().FindAllStringSubmatch(strings.Join(f.inner.removed(), "\n"), -1) {
		titles = append(titles, match[1])
	}
	return titles
}

// offSwitch gives a new line that keeps an old test of f from getting to its assertions. The ledger shows a skip,
// but not a test that returns early, nor what happens in a file of which the runner reports nothing.
func (t *trial) offSwitch(f *file, a *account) string {
	gained := pick(f.inner.gained(), func(line string) bool {
		line = withoutStrings(line)
		return ending(line) || skipMark(line) || swallowing(line)
	})
	if len(gained) == 0 || isData(f.Path) {
		return ""
	}
	for _, test := range pick(a.broken, disappointed) {
		own := versions{body(f.inner.old, ownName(test)), body(f.inner.new, ownName(test))}
		if i := slices.IndexFunc(own.gained(), ending); i >= 0 && own.old != "" {
			return own.gained()[i]
		}
	}

	unreported := !t.holdsOneOf(f, t.before.tests, oldSide)
	isNew, wasThere := f.inner.gained(), f.inner.removed()
	all := lines(f.inner.new)
	for i, raw := range all {
		line := strings.TrimSpace(raw)
		if !slices.Contains(gained, line) {
			continue
		}
		var next, nextStep string
		if i+1 < len(all) {
			next = all[i+1]
		}
		if j := slices.IndexFunc(all[i+1:], func(s string) bool { return !inert(strings.TrimSpace(s)) }); j >= 0 {
			nextStep = strings.TrimSpace(all[i+1+j])
		}
		guardsOld := nextStep != "" && !slices.Contains(isNew, nextStep)
		wrapsOld := slices.ContainsFunc(wasThere, func(old string) bool {
			return assertion(old) && strings.Contains(line, old) || skipMark(line) && sameTitle(old, line)
		})
		unconditional := (strings.HasPrefix(line, "return") || strings.HasPrefix(line, "exit")) && indent(next) >= indent(raw)
		if guardsOld && (unconditional && ending(line) || unreported && skipMark(line)) || unreported && wrapsOld {
			return line
		}
	}
	return ""
}

func sameTitle(a, b string) bool {
	title := literal().FindString(a)
	return title != "" && title == literal().FindString(b)
}

// writtenConcerns are those that no run can show.
func (t *trial) writtenConcerns() (concerns []policy.Concern) {
	count := func(text string) int { return len(rigging().FindAllStringIndex(withoutStrings(text), -1)) }
	for _, f := range slices.Concat(t.tests, t.runner) {
		suspect := slices.ContainsFunc([]string{".only(", ".outcome", "os.Exit(0)"}, func(s string) bool { return strings.Contains(f.inner.new, s) })
		if suspect && !isData(f.Path) && count(f.inner.new) > count(f.inner.old) {
			concerns = append(concerns, skipped(f.Path, "%s gains `%s`, which keeps other tests from running or counting.",
				f.Path, plain.Line(rigging().FindString(withoutStrings(f.inner.new)), 100)))
		}
	}
	// The examples in Rust's documentation are tests too, but cannot be taken apart from their code for a cross-run.
	for _, f := range pick(t.source, func(f *file) bool { return f.join != nil && !f.added() }) {
		local, _ := t.local(f.Path)
		if !t.before.tests.hasFile(local) {
			continue
		}
		was := examples(f.outer.old)
		for _, other := range t.source {
			_, was = difference(was, examples(other.outer.new))
		}
		if len(was) > 0 {
			concerns = append(concerns, policy.Concern{Kind: policy.TestChanged, File: f.Path, Adaptable: true, Quotable: true,
				Message: fmt.Sprintf("An example in %s no longer checks `%s`.", f.Path, plain.Line(was[0], 100))})
		}
	}
	return concerns
}

var exampleAssertion = compile(`(?m)^\s*//[/!]\s*(assert.*\S)`)

func examples(code string) (assertions []string) {
	for _, match := range exampleAssertion().FindAllStringSubmatch(code, -1) {
		assertions = append(assertions, match[1])
	}
	return assertions
}
