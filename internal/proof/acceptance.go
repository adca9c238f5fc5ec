package proof

import (
	"context"
	"slices"
	"strings"

	"naxos/internal/check"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
	"naxos/internal/testreport"
)

// Feature is a finished feature, to be tried against its acceptance tests.
type Feature struct {
	Story plan.Story
	// Work is the acceptance-writer's. Only the test files that it adds count.
	Work policy.Work
	// Origin is where the feature's branch began, and Tip is where it is.
	Origin, Tip oid.ID
	// Criteria holds every criterion's id, and Waived those that need not be met.
	Criteria, Waived []string
}

// Acceptance runs the acceptance tests on the branch, and on its origin, where they must fail.
func (j *Judge) Acceptance(ctx context.Context, feature Feature) (*policy.Judgement, error) {
	verdict := &policy.Judgement{Stage: policy.StageAcceptance}
	written, err := j.read(feature.Story, feature.Work)
	if err != nil {
		return nil, err
	}
	files := pick(written.files, func(f *file) bool {
		return f.added() && (j.IsTest(f.Path) || j.project(j.owner(f.Path)).settings.Acceptance.Command != "")
	})
	if len(files) == 0 {
		verdict.Findings = []policy.Finding{blocker("acceptance", "", "No test file was added. Only new test files count.", "")}
		return verdict, nil
	}
	c, err := j.onTip(feature, files)
	if err != nil {
		return nil, err
	}
	verdict.Work = c.work

	fails := false
	var failing []*file
	for _, p := range j.holders(c.files) {
		t := newTrial(p, c, nil)
		t.tests = pick(c.files, func(f *file) bool { return j.owner(f.Path) == p.dir })
		onBase, err := t.acceptOn(ctx, feature.Origin, true)
		if err != nil {
			return nil, err
		}
		onTip, err := t.acceptOn(ctx, feature.Tip, false)
		if err != nil {
			return nil, err
		}
		if idle := pick(t.after.tests.sorted(), t.idles); len(idle) > 0 {
			verdict.Findings = []policy.Finding{blocker("acceptance", "", "These acceptance tests are skipped: "+names(idle)+".", "")}
			return verdict, nil
		}
		fails = fails || len(onBase) > 0
		for _, miss := range onTip {
			if len(feature.Criteria) == 1 {
				miss.Criterion = feature.Criteria[0]
			}
			if failing = append(failing, miss.files...); !slices.Contains(feature.Waived, miss.Criterion) {
				verdict.Unmet = addUnmet(verdict.Unmet, miss.Unmet)
			}
		}
	}
	switch {
	case !fails:
		verdict.Unmet, verdict.Findings = nil, []policy.Finding{blocker("acceptance", "",
			"The acceptance tests pass without the feature, or do not run. They must fail on the code as it was before it.", "")}
		return verdict, nil
	case len(verdict.Unmet) > 0:
		return verdict, nil
	}

	// A test that may fail cannot land, since every commit is green.
	if c, err = j.onTip(feature, except(c.files, failing)); err != nil {
		return nil, err
	}
	if verdict.Work = c.work; len(c.files) == 0 {
		return verdict, nil
	}
	c.story.Routing.Strategy = plan.NoTest
	if verdict.Work, verdict.Findings, err = j.tidy(ctx, c, policy.StageAcceptance); err != nil || len(verdict.Findings) > 0 {
		return verdict, err
	}
	if c, err = j.read(c.story, verdict.Work); err != nil {
		return nil, err
	}
	err = j.examine(ctx, c, verdict)
	verdict.Proof = c.paths()
	return verdict, err
}

// idles reports whether a test is one of the new ones, and is skipped.
func (t *trial) idles(test testreport.Test) bool {
	return test.Status == testreport.Skipped && t.home(test, newSide) != nil
}

// onTip gives the change that adds files to the branch as it now is.
func (j *Judge) onTip(feature Feature, files []*file) (*change, error) {
	work := policy.Work{Base: feature.Tip, Commit: feature.Tip}
	var err error
	if work.Tree, err = j.with(feature.Tip, files); err == nil && len(files) > 0 {
		work.Commit, err = j.Repo.Commit(work.Tree, "Acceptance tests", feature.Tip)
	}
	if err != nil {
		return nil, err
	}
	return j.read(feature.Story, work)
}

func (j *Judge) with(commit oid.ID, files []*file) (oid.ID, error) {
	tree, err := j.Repo.TreeOf(commit)
	if err != nil {
		return "", err
	}
	edits := map[string]git.Entry{}
	for _, f := range files {
		edits[f.Path] = f.New
	}
	return j.Repo.Edit(tree, edits)
}

func (j *Judge) holders(files []*file) (projects []*project) {
	for _, f := range files {
		if p := j.project(j.owner(f.Path)); !slices.Contains(projects, p) {
			projects = append(projects, p)
		}
	}
	return projects
}

// miss is a failure of the acceptance tests, and the files that may hold the failing test.
type miss struct {
	policy.Unmet
	files []*file
}

// acceptOn runs the acceptance tests on a commit, and gives what fails that did not fail without them.
func (t *trial) acceptOn(ctx context.Context, commit oid.ID, origin bool) ([]miss, error) {
	var files []string
	for _, f := range t.tests {
		local, _ := t.local(f.Path)
		files = append(files, local)
	}
	command := t.suite.test()
	if line := t.settings.Acceptance.Command; line != "" {
		command = step.Command{Name: step.Acceptance, Line: withFiles(line, files), JUnit: command.JUnit}
	}
	tree, err := t.judge.with(commit, t.tests)
	if err != nil || command.Line == "" {
		return nil, err
	}
	purpose := "the acceptance tests on the branch"
	if origin {
		purpose = "the acceptance tests on the base"
	}
	r, err := t.run(ctx, t.at(purpose, tree), t.suite.only(command), func(r check.Result) bool { return r.Crowded || !origin })
	if !origin {
		t.after = r
	}
	if err != nil || r.test.Status == step.Passed || origin && r.test.Status == step.Unknown {
		return nil, err
	}
	if r.test.Report == nil || len(failures(r.test.Report))+len(r.test.Report.Broken) == 0 {
		return t.missesIn(r.results[len(r.results)-1].Output), nil
	}

	var before run
	if slices.ContainsFunc(failures(r.test.Report), func(test testreport.Test) bool { return t.home(test, newSide) == nil }) {
		if tree, err = t.repo.TreeOf(commit); err == nil {
			before, err = t.baseline(ctx, target{t.story.ID, "the code without the acceptance tests", tree, commit}, t.suite)
		}
		if err != nil {
			return nil, err
		}
	}
	var misses []miss
	for _, test := range t.fresh(r.test.Report, before.tests.red) {
		home := t.home(test, newSide)
		if ids := criteriaIn(test.ID()); len(ids) > 0 && home != nil {
			misses = append(misses, miss{policy.Unmet{Criterion: ids[0], Message: t.withoutSource(test.Message)}, []*file{home}})
		} else {
			misses = append(misses, t.missesIn(test.ID()+"\n"+test.Message)...)
		}
	}
	return misses, nil
}

// missesIn pins a failure on the criteria that its output names, or else on those of the files that it names.
func (t *trial) missesIn(output string) (misses []miss) {
	files := pick(t.tests, func(f *file) bool { return blames(output, []string{f.Path}) })
	if len(files) == 0 {
		files = t.tests
	}
	failed := slices.DeleteFunc(lines(output), func(line string) bool { return !failWord(line) })
	ids := criteriaIn(strings.Join(failed, "\n"))
	if len(ids) == 0 && len(files) == 1 {
		if ids = criteriaIn(files[0].whole.new); len(ids) > 1 {
			ids = nil
		}
	}
	if len(ids) == 0 {
		ids = []string{""}
	}
	for _, id := range ids {
		misses = append(misses, miss{policy.Unmet{Criterion: id, Message: t.withoutSource(output)}, files})
	}
	return misses
}

// withoutSource takes out the lines in which a runner quotes the test, which a fixer must not see.
func (t *trial) withoutSource(message string) string {
	const shortest = 8
	var source []string
	for _, f := range t.tests {
		source = append(source, slices.DeleteFunc(meaningful(f.whole.new), func(line string) bool { return len(line) < shortest })...)
	}
	kept := slices.DeleteFunc(lines(message), func(line string) bool {
		return slices.ContainsFunc(source, func(code string) bool { return strings.Contains(line, code) })
	})
	return plain.Clip(strings.Join(kept, "\n"), 4<<10)
}

var criterionID = compile(`(?:AC|(?:^|[^a-z])ac)[-_ ]?0*([1-9]\d*)`)

func criteriaIn(text string) (ids []string) {
	for _, match := range criterionID().FindAllStringSubmatch(text, -1) {
		if id := "AC-" + match[1]; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// addUnmet keeps one entry for each criterion.
func addUnmet(all []policy.Unmet, more policy.Unmet) []policy.Unmet {
	i := slices.IndexFunc(all, func(u policy.Unmet) bool { return u.Criterion == more.Criterion })
	if i < 0 {
		return append(all, more)
	}
	all[i].Message = plain.Clip(all[i].Message+"\n"+more.Message, 8<<10)
	return all
}
