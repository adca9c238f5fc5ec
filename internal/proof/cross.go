package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/step"
	"naxos/internal/testreport"
)

func (t *trial) runOnOld(ctx context.Context) (err error) {
	if len(t.writtenTests()) == 0 || t.story.Routing.Strategy == plan.NoTest {
		t.onOld = t.before
		return nil
	}
	t.onOld, err = t.onOldCode(ctx, "the new tests on the old code", t.tests)
	return err
}

// runOldTests is spared where each test is reported and none was touched: the ledger then says the same.
func (t *trial) runOldTests(ctx context.Context) (err error) {
	touched := len(t.existingTests())+len(t.runner)+len(t.newSupport()) > 0
	switch status := t.before.test.Status; {
	case t.before.tests != nil && !touched && !slices.ContainsFunc(t.tests, reachesOut):
		return nil
	case status == "", status != step.Passed && t.untested(t.before):
		return nil
	}
	t.oldTests, err = t.onNewCode(ctx, "the old tests on the new code", slices.Concat(t.tests, t.runner))
	return err
}

var (
	patching   = pattern(`(?m)^(func (init|TestMain)\(|\S*(setattr|patch|mock\.module)\b)|sys\.modules|\.start\(\)`)
	assignment = compile(`(?m)^\s*(\w+)(?:\.\w+)+ *=[^=]`)
)

// reachesOut reports whether a test file may change what other files' tests see, where they share a process.
func reachesOut(f *file) bool {
	text := f.inner.new
	if isData(f.Path) {
		return false
	}
	return patching(text) || slices.ContainsFunc(assignment().FindAllStringSubmatch(text, -1), func(match []string) bool {
		return strings.HasPrefix(match[1], "global") || slices.ContainsFunc(lines(text), func(line string) bool {
			return (strings.Contains(line, "import") || strings.Contains(line, "require(")) && slices.Contains(identifier().FindAllString(line, -1), match[1])
		})
	})
}

// onOldCode runs the suite on the base with some of the new tests, and what the new runner needs.
func (t *trial) onOldCode(ctx context.Context, purpose string, tests []*file) (_ run, err error) {
	edits := map[string]git.Entry{}
	for _, f := range slices.Concat(t.manifests, t.runner) {
		edits[f.Path] = f.New
	}
	for _, f := range tests {
		if f.join == nil {
			edits[f.Path] = f.New
		} else if !f.added() && !f.deleted() {
			if edits[f.Path], err = t.rewrite(f.Old, f.join(f.outer.old, f.inner.new)); err != nil {
				return run{}, err
			}
		}
	}
	return t.runEdited(ctx, purpose, t.base, edits, t.suite.test(), func(r check.Result) bool { return t.mayBeChance(r, tests) })
}

// onNewCode runs the suite on the work, with some of its test and runner files put back as they were.
func (t *trial) onNewCode(ctx context.Context, purpose string, restored []*file) (_ run, err error) {
	edits := map[string]git.Entry{}
	for _, f := range restored {
		if f.join == nil {
			edits[f.Path] = f.Old
		} else if !f.added() && !f.deleted() {
			if edits[f.Path], err = t.rewrite(f.New, f.join(f.outer.new, f.inner.old)); err != nil {
				return run{}, err
			}
		}
	}
	unexpected := t.beyond(t.before)
	return t.runEdited(ctx, purpose, t.work.Tree, edits, t.suite.test(), func(r check.Result) bool {
		return r.Name.RunsTests() && (r.Report == nil || len(failures(r.Report)) > 0) && unexpected(r)
	})
}

func (t *trial) runEdited(ctx context.Context, purpose string, tree oid.ID, edits map[string]git.Entry, command step.Command, doubt doubt) (run, error) {
	tree, err := t.repo.Edit(tree, edits)
	if err != nil {
		return run{}, fmt.Errorf("make %s: %w", purpose, err)
	}
	return t.run(ctx, t.at(purpose, tree), t.suite.only(command), doubt)
}

// rewrite gives a file other contents.
func (t *trial) rewrite(entry git.Entry, text string) (_ git.Entry, err error) {
	entry.ID, err = t.repo.WriteBlob([]byte(text))
	return entry, err
}

// mayBeChance reports whether a failure on the old code could be a flaky test's or another suite's doing, and so no
// proof. The sign of that is a failure of a test that passes on the base, and that nobody has touched.
func (t *trial) mayBeChance(r check.Result, tests []*file) bool {
	switch {
	case !r.Name.RunsTests():
		return false
	case r.Crowded && (r.Collides || r.Status == step.Unknown || collision(r.Output)):
		return true
	case r.Report == nil || len(r.Report.Broken)+len(failures(r.Report)) == 0:
		if blames(r.Output, pathsOf(pick(tests, (*file).added))) {
			return false
		}
		return r.Crowded || !blames(r.Output, pathsOf(tests)) && blames(r.Output, t.testFiles(t.base))
	}
	failing := failures(r.Report)
	return slices.ContainsFunc(failing, func(test testreport.Test) bool {
		newCase := func(sub testreport.Test) bool { return isCaseOf(sub, test) && !t.before.tests.passed(sub.ID()) }
		return t.before.tests.passed(test.ID()) && !t.edited(test) && !slices.ContainsFunc(failing, newCase)
	})
}

// proof names the tests that pass on the new code and not on the old.
func (t *trial) proof() []string {
	switch {
	case t.story.Routing.Strategy == plan.NoTest, t.after.test.Status == "":
		return nil
	case t.after.tests == nil:
		return t.proofByExitStatus()
	case t.onOld.tests == nil && t.onOld.test.Status != step.Failed && !t.untested(t.before):
		return nil // without a report, only a plain failure or a project with no tests shows that a test did not pass
	}
	var sure, likely []string
	for _, test := range t.after.tests.sorted() {
		id := test.ID()
		old, listed := t.onOld.tests[id]
		switch {
		case test.Status != testreport.Passed, listed && !step.Red(old):
		case listed && t.before.tests.passed(id) && len(t.existingTests()) == 0 && !slices.ContainsFunc(t.tests, isFixture):
			// It fails beside the new tests, and says nothing new itself.
		case listed:
			sure = append(sure, id)
		case t.onOld.tests.passed(parentID(test)):
			// The code names this case, which no run of the old code has failed.
		case t.before.tests.passed(id):
			if t.home(test, newSide) != nil {
				likely = append(likely, id) // its file changed, and does not build on the old code
			}
		case !t.showsNothing(test):
			sure = append(sure, id)
		}
	}
	if len(sure) == 0 {
		return likely
	}
	return sure
}

func isFixture(f *file) bool { return isSupport(f.Path) }

func (t *trial) proofByExitStatus() []string {
	if t.onOld.test.Status != step.Failed || t.onOld.tree == t.base && t.untested(t.before) {
		return nil
	}
	if written := t.writtenTests(); len(written) > 0 {
		return pathsOf(firstOf(pick(written, func(f *file) bool { return !isFixture(f) }), written))
	}
	return []string{t.after.test.Line}
}

// showsNothing is for the tests in a new source file, which the old code is never tried with. It reports whether one
// has only moved there, or names nothing in the code.
func (t *trial) showsNothing(test testreport.Test) bool {
	if !slices.ContainsFunc(t.tests, func(f *file) bool { return f.join != nil && f.added() }) {
		return false
	}
	home, name := t.home(test, newSide), ownName(test)
	if home == nil || home.join == nil || !home.added() {
		return false
	}
	steps := body(home.inner.new, name)
	moved := slices.ContainsFunc(t.existingTests(), func(f *file) bool { return gist(body(f.inner.old, name)) == gist(steps) })
	return moved || steps != "" && !slices.ContainsFunc(identifier().FindAllString(steps, -1), func(word string) bool {
		return slices.ContainsFunc(t.source, func(f *file) bool { return strings.Contains(f.outer.new, word) })
	})
}
