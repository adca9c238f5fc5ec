package proof

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"mvdan.cc/sh/v3/syntax"

	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// trial is the judging of one change in one project.
type trial struct {
	*project
	*change
	suite suite
	// settingsText is that of the runner's settings on the base, once it has been needed.
	settingsText string

	// The changed files, by what they are to this project. A mixed file can be in two lists.
	tests, runner, manifests, source []*file

	before, after run
	// onOld is the new tests on the old code, and oldTests the old tests on the new code.
	onOld, oldTests run
}

// hold runs the checks and the cross-runs side by side, and weighs them.
func (t *trial) hold(ctx context.Context, verdict *policy.Judgement) (err error) {
	if t.before, err = t.baseline(ctx, t.at("the base", t.base), t.suite); err != nil {
		return err
	}
	if verdict.Findings, err = t.quickLook(ctx); err != nil || len(verdict.Findings) > 0 {
		return err
	}
	if t.suite.test().Line == "" && t.story.Routing.Strategy != plan.NoTest && slices.ContainsFunc(t.tests, t.owns) {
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
	after, err := t.run(ctx, t.at("the change", t.work.Tree), t.suite, t.beyond(t.before))
	if verdict.Findings = t.faults(after, t.before); len(verdict.Findings) == 0 && t.failsInEarnest(after) {
		verdict.Findings = []policy.Finding{t.commandFinding(after.test)}
	}
	if err != nil || len(verdict.Findings) > 0 {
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
	// The change's own run has shown a collision, so the failure on the old code may have been one too.
	if after.test.Recovered {
		if err := t.runOnOld(ctx); err != nil {
			return err
		}
	}
	verdict.ChangedTests = pathsOf(t.existingTests())
	verdict.Proof = t.proof()
	weigh := t.weighExitStatus
	if len(t.before.tests) > 0 {
		weigh = t.weighLedger
	}
	if err := weigh(ctx, verdict); err != nil {
		return err
	}
	verdict.Concerns = append(verdict.Concerns, t.writtenConcerns()...)
	return nil
}

var findsNothing = pattern(`(?i)^\s*$|no tests?\b|\b0 (test|item)|no packages|missing script|no such file|not found|no rule to make|no module named|` +
	`not importable|(can.t|cannot|could not) (open|find)|main module`)

// failsInEarnest reports whether the test command failed as a whole, for some cause other than having nothing to run.
// A project may only seem to have no tests, because they follow no known convention.
func (t *trial) failsInEarnest(r run) bool {
	return r.test.Status == step.Failed && r.test.Report == nil && (len(t.writtenTests()) > 0 || !findsNothing(r.test.Output))
}

func (t *trial) owns(f *file) bool { return t.judge.owner(f.Path) == t.dir }

func (t *trial) at(purpose string, tree oid.ID) target {
	head := t.work.Commit
	if tree == t.base {
		head = t.work.Base
	}
	return target{t.story.ID, purpose + t.where(), tree, head}
}

// quickLook runs testScoped on the changed tests, to send plainly failing work back without the whole suite.
// A failure that cannot be pinned on a test, or that may be an old one, is left for the whole suite to settle.
func (t *trial) quickLook(ctx context.Context) ([]policy.Finding, error) {
	var files []string
	for _, f := range t.tests {
		if local, inside := t.local(f.Path); inside && !f.deleted() && f.join == nil && !isSupport(f.Path) {
			files = append(files, local)
		}
	}
	line := t.settings.Quality.Commands.TestScoped
	if line == "" || len(files) == 0 || len(failures(t.before.test.Report)) > 0 {
		return nil, nil
	}
	scoped := t.suite.only(step.Command{Name: step.TestScoped, Line: withFiles(line, files)})
	r, err := t.run(ctx, t.at("the changed tests", t.work.Tree), scoped, t.beyond(t.before))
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

// existingTests are the changed files that held tests, or served them, before.
func (t *trial) existingTests() []*file {
	return pick(t.tests, func(f *file) bool { return !f.added() && (f.join == nil || f.inner.old != "") })
}

// writtenTests are the changed files that hold tests, or serve them, now.
func (t *trial) writtenTests() []*file {
	return pick(t.tests, func(f *file) bool { return !f.deleted() })
}

// newSupport is the new code among the tests that is not a test. Old tests may load it, as a mock or in place of a module.
func (t *trial) newSupport() []*file {
	return pick(t.tests, func(f *file) bool { return f.added() && isSupport(f.Path) && !isData(f.Path) && f.inner.new != "" })
}
