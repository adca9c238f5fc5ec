package proof

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/step"
	"naxos/internal/testreport"
	"naxos/internal/toolchain"
)

// project is a folder with checks of its own: the root, or a package of a monorepo.
type project struct {
	judge    *Judge
	dir      string
	settings *config.Settings
	site     step.Site
	matches  func(path string) bool
	// red holds the ids of the tests that have been confirmed to fail before some change.
	red sync.Map
}

func (j *Judge) project(dir string) *project {
	p, ok := j.projects.Load(dir)
	if !ok {
		settings := j.Config.For(dir)
		p, _ = j.projects.LoadOrStore(dir, &project{
			judge: j, dir: dir, settings: settings, site: step.SiteFor(settings, j.Feature, dir),
			matches: toolchain.TestFiles(settings.Execution.SmartTestRunner.TestFilePatterns),
		})
	}
	return p.(*project)
}

// local gives a path as seen from the project's folder, and whether it lies inside.
func (p *project) local(file string) (string, bool) {
	if p.dir == "" {
		return file, true
	}
	return strings.CutPrefix(file, p.dir+"/")
}

func (p *project) isTest(file string) bool {
	local, _ := p.local(file)
	return p.matches(local)
}

func (p *project) files(tree oid.ID) git.FS {
	return git.FS{Repo: p.judge.Repo, Tree: tree, Dir: p.dir}
}

// testFiles lists the project's test files. It reads the whole tree, so it is for the rare paths.
func (p *project) testFiles(tree oid.ID) []string {
	folder, _ := p.judge.Repo.Lookup(tree, p.dir)
	if folder.Mode != git.Directory {
		return nil
	}
	files, _ := p.judge.Repo.Files(folder.ID)
	files = slices.DeleteFunc(files, func(file string) bool { return !p.matches(file) || strings.HasPrefix(path.Base(file), ".") })
	for i, file := range files {
		files[i] = path.Join(p.dir, file)
	}
	return files
}

// suite is the commands that check a project.
type suite []step.Command

// suite gives the project's checks. Where the settings name no test command, the first tree to imply one does.
func (p *project) suite(trees ...oid.ID) suite {
	commands := p.settings.Quality.Commands
	for _, tree := range trees {
		if commands.Test == "" {
			commands.Test = toolchain.Detect(p.files(tree)).Commands.Test
		}
	}
	return slices.DeleteFunc(suite{
		{Name: step.Build, Line: commands.Build},
		{Name: step.Typecheck, Line: commands.Typecheck},
		{Name: step.Lint, Line: commands.Lint},
		{Name: step.Test, Line: commands.Test, JUnit: p.settings.Quality.TestReport},
	}, func(c step.Command) bool { return c.Line == "" })
}

// test gives the test command, which is empty if there is none.
func (s suite) test() step.Command {
	if len(s) > 0 && s[len(s)-1].Name == step.Test {
		return s[len(s)-1]
	}
	return step.Command{}
}

// only gives one command, after the build that it may need.
func (s suite) only(command step.Command) suite {
	if len(s) > 0 && s[0].Name == step.Build {
		return suite{s[0], command}
	}
	return suite{command}
}

// run is what a suite came to on one tree.
type run struct {
	tree    oid.ID
	results []check.Result
	// test is the result of the command that runs tests. Its Status is empty if there is none.
	test  check.Result
	tests ledger
}

// doubt picks the failures that must be confirmed alone before they are believed.
type doubt = func(check.Result) bool

// target names a tree to check, and who wants it checked.
type target struct {
	story, purpose string
	tree, head     oid.ID
}

func (p *project) request(at target, commands []step.Command, doubt doubt) check.Request {
	return check.Request{
		Story: at.story, Purpose: at.purpose, Site: p.site, Tree: at.tree, Head: at.head, Commands: commands, Doubt: doubt,
	}
}

func (p *project) run(ctx context.Context, at target, commands suite, doubt doubt) (run, error) {
	r := run{tree: at.tree}
	if folder, err := p.judge.Repo.Lookup(at.tree, p.dir); err != nil || !folder.Exists() || len(commands) == 0 {
		return r, err
	}
	var err error
	if r.results, err = p.judge.Checker.Run(ctx, p.request(at, commands, doubt)); err != nil {
		return r, err
	}
	if last := r.results[len(r.results)-1]; last.Name.RunsTests() {
		r.test, r.tests = last, newLedger(last.Report)
	}
	return r, nil
}

// baseline gives the results before a change. A test that fails there is confirmed once, as it excuses later failures.
func (p *project) baseline(ctx context.Context, at target, commands suite) (run, error) {
	before, err := p.run(ctx, at, commands, p.unexpected)
	for id, t := range before.tests {
		if step.Red(t) {
			p.red.Store(id, true)
		}
	}
	return before, err
}

// unexpected doubts any failure but those of the tests that have been confirmed to be red on some base.
func (p *project) unexpected(r check.Result) bool {
	return len(failures(r.Report)) == 0 || len(p.fresh(r.Report, func(id string) bool {
		_, red := p.red.Load(id)
		return red
	})) > 0
}

// beyond doubts any failure but those of the tests that were red before.
func (p *project) beyond(before run) doubt {
	return func(r check.Result) bool {
		return len(failures(r.Report)) == 0 || len(p.fresh(r.Report, before.tests.red)) > 0
	}
}

// fresh gives the failing tests that were not red before, and the broken suites, less the known failures.
func (p *project) fresh(report *testreport.Report, wasRed func(id string) bool) []testreport.Test {
	if report == nil {
		return nil
	}
	failing := failures(report)
	fresh := pick(failing, func(t testreport.Test) bool { return !wasRed(t.ID()) && !p.known(t) && !p.onlyKnownWithin(t, failing) })
	return append(fresh, pick(report.Broken, func(t testreport.Test) bool { return !p.known(t) })...)
}

// known reports whether quality.knownFailures names the test, or the test that it is part of.
func (p *project) known(t testreport.Test) bool {
	return slices.ContainsFunc(p.settings.Quality.KnownFailures, func(name string) bool {
		return name != "" && slices.Contains([]string{t.ID(), t.Name, t.Leaf, t.Parent, parentID(t), t.File}, name)
	})
}

// faults gives what is wrong with a run, other than the tests that already failed before it.
func (p *project) faults(after, before run) (findings []policy.Finding) {
	for _, r := range after.results {
		if r.Status == step.Passed {
			continue
		}
		switch fresh := p.fresh(r.Report, before.tests.red); {
		case len(fresh) > 0:
			findings = append(findings, p.testFinding(r, fresh))
		case r.Report != nil && len(failures(r.Report))+len(r.Report.Broken) > 0:
		case r.Name == step.Test && before.test.Status != step.Passed && p.untested(after) && p.untested(before):
		default:
			findings = append(findings, p.commandFinding(r))
		}
		// What follows a failed build mostly repeats it.
		if r.Name == step.Build {
			break
		}
	}
	return findings
}

// onlyKnownWithin reports whether a test fails only because known failures are among its subtests.
func (p *project) onlyKnownWithin(t testreport.Test, failing []testreport.Test) bool {
	within := pick(failing, func(sub testreport.Test) bool { return isCaseOf(sub, t) })
	return len(within) > 0 && !slices.ContainsFunc(within, func(sub testreport.Test) bool { return !p.known(sub) })
}

// untested reports whether the project has no tests yet.
func (p *project) untested(r run) bool {
	unbuilt := r.test.Status == step.Failed && r.test.Report != nil && len(r.test.Report.Broken) > 0
	return len(r.tests) == 0 && (!unbuilt || p.bare(r.tree)) && len(p.testFiles(r.tree)) == 0 && !p.hasInlineTests(r.tree)
}

// hasInlineTests is for the rare paths, as it reads every Rust file.
func (p *project) hasInlineTests(tree oid.ID) bool {
	files := p.files(tree)
	folder, _ := p.judge.Repo.Lookup(tree, p.dir)
	names, _ := p.judge.Repo.Files(folder.ID)
	return slices.ContainsFunc(names, func(name string) bool {
		if path.Ext(name) != ".rs" {
			return false
		}
		source, _ := files.ReadFile(name)
		return rustTestItem(string(source))
	})
}

// bare reports whether the project has not even chosen its language yet.
func (p *project) bare(tree oid.ID) bool { return toolchain.Detect(p.files(tree)).Language == "" }

func (p *project) commandFinding(r check.Result) policy.Finding {
	verb := "fails"
	if r.Status == step.Unknown {
		verb = "gives no clear result"
	}
	return blocker(string(r.Name), "", fmt.Sprintf("The %s command%s %s (`%s`: %s).", r.Name, p.where(), verb, r.Line, r.Why), r.Output)
}

func (p *project) testFinding(r check.Result, failing []testreport.Test) policy.Finding {
	const named, limit = 5, 16 << 10
	var ids []string
	var detail strings.Builder
	for _, t := range failing {
		ids = append(ids, strings.TrimSuffix(t.ID(), "::"))
		if detail.Len() < limit {
			fmt.Fprintf(&detail, "%s\n%s\n\n", ids[len(ids)-1], t.Message)
		}
	}
	return blocker(string(r.Name), "", fmt.Sprintf("Tests fail%s: %s.", p.where(), plain.List(ids, named)),
		plain.Clip(strings.TrimSpace(detail.String()), limit))
}

func (p *project) where() string {
	if p.dir == "" {
		return ""
	}
	return " in " + p.dir
}
