package proof

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"mvdan.cc/sh/v3/syntax"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
	"naxos/internal/testreport"
	"naxos/internal/toolchain"
)

// trial is the judging of one change in one project.
type trial struct {
	*project
	*change
	suite suite

	// The changed files, by what they are to this project. A mixed file can be in two lists.
	tests, runner, manifests, source []*file

	before, after run
	// onOld is the new tests on the old code, and oldTests the old tests on the new code.
	onOld, oldTests run
}

func newTrial(p *project, c *change) *trial {
	t := &trial{project: p, change: c, suite: p.suite(c.base, c.work.Tree)}
	t.sort(c.files)
	return t
}

// sort files the changes. Those outside the project are code that it may depend on.
func (t *trial) sort(files []*file) {
	var scripts []string
	if line := t.suite.test().Line; line != "" {
		scripts = append(testreport.RunnerFiles(line, t.project.files(t.base)), testreport.RunnerFiles(line, t.project.files(t.work.Tree))...)
	}
	for _, f := range files {
		local, inside := t.local(f.Path)
		switch {
		case inside && (slices.Contains(scripts, local) || toolchain.IsRunnerSetting(local) && !toolchain.IsManifest(local)):
			f := *f
			f.mix = nil
			t.runner = append(t.runner, &f)
		case inside && t.isTest(f.Path):
			f := *f
			f.mix, f.inner = nil, f.whole
			t.tests = append(t.tests, &f)
		case toolchain.IsManifest(f.Path):
			t.manifests = append(t.manifests, f)
			if inside && f.mix == npmPackage && f.inner.changed() {
				t.runner = append(t.runner, f)
			}
		default:
			t.source = append(t.source, f)
			if inside && f.mix == rustSource && f.inner.changed() {
				t.tests = append(t.tests, f)
			}
		}
	}
}

// hold runs the checks and the cross-runs side by side, and weighs them.
func (t *trial) hold(ctx context.Context, verdict *policy.Judgement) (err error) {
	if t.before, err = t.baseline(ctx, t.at("the base", t.base), t.suite); err != nil {
		return err
	}
	if verdict.Findings, err = t.quickLook(ctx); err != nil || len(verdict.Findings) > 0 {
		return err
	}
	if t.suite.test().Line == "" && len(t.tests) > 0 && t.story.Routing.Strategy != plan.NoTest {
		verdict.Findings = []policy.Finding{blocker("test", "", "There are tests"+t.where()+" but no way to run them. "+
			"Add what the language's usual test command needs, such as a go.mod, a Cargo.toml or a test script in package.json.", "")}
		return nil
	}

	// Work that fails its own checks needs no cross-run.
	crossCtx, stopCross := context.WithCancel(ctx)
	defer stopCross()
	var cross errgroup.Group
	if t.suite.test().Line != "" {
		cross.Go(func() error { return t.runOnOld(crossCtx) })
		cross.Go(func() error { return t.runOldTests(crossCtx) })
	}
	after, err := t.run(ctx, t.at("the change", t.work.Tree), t.suite, t.unexpected)
	if verdict.Findings = t.faults(after, t.before); err != nil || len(verdict.Findings) > 0 {
		stopCross()
		_ = cross.Wait()
		return err
	}
	if err := cross.Wait(); err != nil {
		return err
	}
	t.after = after

	for _, r := range after.results {
		if r.Recovered {
			verdict.Flaky = append(verdict.Flaky, string(r.Name)+t.where())
		}
	}
	verdict.ChangedTests = pathsOf(t.existingTests())
	verdict.Proof = t.proof()
	if len(t.before.tests) > 0 {
		return t.weighLedger(ctx, verdict)
	}
	return t.weighExitStatus(ctx, verdict)
}

func (t *trial) at(purpose string, tree oid.ID) target {
	head := t.work.Commit
	if tree == t.base {
		head = t.work.Base
	}
	return target{t.story.ID, purpose + t.where(), tree, head}
}

// quickLook runs testScoped on the changed tests, to send plainly failing work back without the whole suite.
// A failure that cannot be pinned on a test is left for the whole suite to settle.
func (t *trial) quickLook(ctx context.Context) ([]policy.Finding, error) {
	var files []string
	for _, f := range t.tests {
		if local, _ := t.local(f.Path); f.New.Exists() && f.mix == nil && !isSupport(f.Path) {
			files = append(files, local)
		}
	}
	line := t.settings.Quality.Commands.TestScoped
	if line == "" || len(files) == 0 {
		return nil, nil
	}
	scoped := t.suite.only(step.Command{Name: step.TestScoped, Line: withFiles(line, files)})
	r, err := t.run(ctx, t.at("the changed tests", t.work.Tree), scoped, t.unexpected)
	if err != nil || len(failures(r.test.Report)) == 0 && (r.tests != nil || !blames(r.test.Output, files)) {
		return nil, err
	}
	return t.faults(r, t.before), nil
}

// withFiles puts files in place of nax's placeholders, as words for the shell.
func withFiles(line string, files []string) string {
	words := make([]string, len(files))
	for i, file := range files {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		words[i], _ = syntax.Quote(file, syntax.LangPOSIX)
	}
	list := strings.Join(words, " ")
	return strings.NewReplacer("{{files}}", list, "{{FILE}}", list, "{{file}}", list).Replace(line)
}

// isSupport guesses from its name whether a test file only serves other tests.
func isSupport(file string) bool {
	name := strings.ToLower(path.Base(file))
	return !strings.Contains(name, "test") && !strings.Contains(name, "spec") && path.Ext(name) != ".rs" || strings.HasSuffix(name, ".snap")
}

// existingTests are the changed files that held tests before.
func (t *trial) existingTests() []*file {
	return pick(t.tests, func(f *file) bool { return f.Old.Exists() && (f.mix == nil || f.inner.old != "") })
}

func (t *trial) runOnOld(ctx context.Context) (err error) {
	written := slices.ContainsFunc(t.tests, func(f *file) bool { return f.New.Exists() })
	if !written || t.story.Routing.Strategy == plan.NoTest {
		t.onOld = t.before
		return nil
	}
	t.onOld, err = t.onOldCode(ctx, "the new tests on the old code", t.tests)
	return err
}

// onOldCode runs the suite on the base with some of the new tests, and what the new runner needs.
func (t *trial) onOldCode(ctx context.Context, purpose string, tests []*file) (run, error) {
	edits := map[string]git.Entry{}
	for _, f := range slices.Concat(t.manifests, t.runner) {
		edits[f.Path] = f.New
	}
	for _, f := range tests {
		if f.mix == nil {
			edits[f.Path] = f.New
		} else if f.Old.Exists() && f.New.Exists() {
			var err error
			if edits[f.Path], err = t.blob(f.mix.join(f.outer.old, f.inner.new)); err != nil {
				return run{}, err
			}
		}
	}
	return t.runTests(ctx, purpose, t.base, edits, func(r check.Result) bool { return r.Crowded && t.mayHaveCollided(r, tests) })
}

// mayHaveCollided reports whether a failure on the old code could be another suite's doing, and so no proof.
func (t *trial) mayHaveCollided(r check.Result, tests []*file) bool {
	switch {
	case !r.Name.RunsTests():
		return false
	case r.Collides || r.Status == step.Unknown || collision(r.Output):
		return true
	case r.Report == nil || len(r.Report.Broken)+len(failures(r.Report)) == 0:
		return !blames(r.Output, pathsOf(tests))
	}
	return slices.ContainsFunc(failures(r.Report), func(test testreport.Test) bool {
		return t.before.tests.passed(test.ID()) && t.home(test, oldText) == nil
	})
}

// runOldTests is spared where each test is reported and none was touched: the ledger then says the same.
func (t *trial) runOldTests(ctx context.Context) (err error) {
	touched := len(t.existingTests())+len(t.runner) > 0
	if !touched && t.before.tests != nil || t.before.test.Status == "" || t.before.test.Status != step.Passed && t.untested(t.before) {
		return nil
	}
	t.oldTests, err = t.onNewCode(ctx, "the old tests on the new code", slices.Concat(t.tests, t.runner))
	return err
}

// onNewCode runs the suite on the work, with some of its test and runner files put back as they were.
func (t *trial) onNewCode(ctx context.Context, purpose string, restored []*file) (run, error) {
	edits := map[string]git.Entry{}
	for _, f := range restored {
		if f.mix == nil {
			edits[f.Path] = f.Old
		} else if f.Old.Exists() && f.New.Exists() {
			var err error
			if edits[f.Path], err = t.blob(f.mix.join(f.outer.new, f.inner.old)); err != nil {
				return run{}, err
			}
		}
	}
	return t.runTests(ctx, purpose, t.work.Tree, edits, func(r check.Result) bool {
		return r.Name.RunsTests() && (r.Report == nil || len(failures(r.Report)) > 0) && t.unexpected(r)
	})
}

func (t *trial) runTests(ctx context.Context, purpose string, tree oid.ID, edits map[string]git.Entry, doubt func(check.Result) bool) (run, error) {
	tree, err := t.repo.Edit(tree, edits)
	if err != nil {
		return run{}, fmt.Errorf("make %s: %w", purpose, err)
	}
	return t.run(ctx, t.at(purpose, tree), t.suite.only(t.suite.test()), doubt)
}

func (t *trial) blob(text string) (git.Entry, error) {
	id, err := t.repo.WriteBlob([]byte(text))
	return git.Entry{Mode: git.File, ID: id}, err
}

// proof names the tests that pass on the new code and not on the old.
func (t *trial) proof() []string {
	if t.story.Routing.Strategy == plan.NoTest || t.after.test.Status == "" {
		return nil
	}
	if t.after.tests == nil {
		if t.onOld.test.Status != step.Failed || t.onOld.tree == t.base && t.untested(t.before) {
			return nil
		}
		if written := pick(t.tests, func(f *file) bool { return f.New.Exists() }); len(written) > 0 {
			return pathsOf(written)
		}
		return []string{t.after.test.Line}
	}

	// Without a report, only a plain failure or a project with no tests shows that a test did not pass.
	if t.onOld.tests == nil && t.onOld.test.Status != step.Failed && !t.untested(t.before) {
		return nil
	}
	var sure, likely []string
	for _, id := range slices.Sorted(maps.Keys(t.after.tests)) {
		switch {
		case !t.after.tests.passed(id) || t.onOld.tests.passed(id):
		case !t.before.tests.passed(id) || step.Red(t.onOld.tests[id]):
			sure = append(sure, id)
		case t.home(t.after.tests[id], newText) != nil:
			likely = append(likely, id) // its file changed, and does not build on the old code
		}
	}
	if len(sure) == 0 {
		return likely
	}
	return sure
}

func oldText(f *file) string { return f.inner.old }
func newText(f *file) string { return f.inner.new }

// home gives the changed file that holds a test, and nil if that file did not change.
func (t *trial) home(test testreport.Test, side func(*file) string) *file {
	if test.File != "" {
		for _, f := range slices.Concat(t.tests, t.source) {
			if f.Path == path.Join(t.dir, test.File) {
				return f
			}
		}
	}
	var found *file
	for _, f := range t.tests {
		// Tests of one name can live in several folders, of which the suite's name tells.
		if defines(side(f), ownName(test)) && (found == nil || strings.HasSuffix(test.Suite, path.Dir(f.Path))) {
			found = f
		}
	}
	return found
}

// ownName is the name under which a test's source defines it, which for a subtest is its outermost parent's.
func ownName(test testreport.Test) string {
	if outermost, _, _ := strings.Cut(test.Parent, "/"); strings.HasPrefix(test.Name, outermost+"/") {
		return outermost
	}
	if test.Leaf != "" {
		return test.Leaf
	}
	return test.Name
}

func pick(files []*file, keep func(*file) bool) []*file {
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return !keep(f) })
}
