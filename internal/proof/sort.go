package proof

import (
	"path"
	"slices"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/testreport"
	"naxos/internal/toolchain"
)

// newTrial sorts files, which are the change's or some of them. Those outside the project are code that it may
// depend on, unless they are part of its runner.
func newTrial(p *project, c *change, files []*file) *trial {
	t := &trial{project: p, change: c, suite: p.suite(c.base, c.work.Tree)}
	scripts := t.scripts()
	for _, f := range files {
		_, inside := t.local(f.Path)
		above := path.Dir(f.Path) == "." || strings.HasPrefix(t.dir, path.Dir(f.Path)+"/")
		isTest, isScript := scripts[f.Path]
		switch {
		case inside && onlyFixtures(f):
			t.tests = append(t.tests, f)
		case isScript && !isTest, (inside || above) && toolchain.IsRunnerSetting(f.Path):
			t.runner = append(t.runner, f)
		case isTest, inside && t.isTest(f.Path):
			t.tests = append(t.tests, f)
		case inside && (t.preloaded(f) || listsTests(f) && strings.Contains(t.commandText(scripts), path.Base(f.Path))):
			t.runner = append(t.runner, f)
		case toolchain.IsManifest(f.Path):
			f = split(f, t.commandText(scripts))
			if t.manifests = append(t.manifests, f); inside && f.inner.changed() {
				t.runner = append(t.runner, f)
			}
		default:
			f = split(f, "")
			if t.source = append(t.source, f); inside && f.inner.changed() {
				t.tests = append(t.tests, f)
			}
		}
	}
	return t
}

// scripts gives the files that the test command runs by name, before or after the change, and which of them are tests.
// A script is what it was on the base, so that no edit can turn the runner into a test.
func (t *trial) scripts() map[string]bool {
	all := map[string]bool{}
	for _, tree := range []oid.ID{t.work.Tree, t.base} {
		for file, isTest := range testreport.Scripts(t.suite.test().Line, git.FS{Repo: t.repo, Tree: tree}, t.dir, t.isTestScript) {
			all[file] = isTest
		}
	}
	return all
}

// isTestScript tells a script that checks something from one that runs others.
func (t *trial) isTestScript(file, text string) bool {
	if discovering(text) {
		return false
	}
	return t.isTest(file) && !isSupport(file) && !strings.Contains(path.Base(file), "run") ||
		asserts(text) && len(t.testFiles(t.base)) == 0 && !slices.ContainsFunc(t.paths(), t.isTest)
}

func (t *trial) commandText(scripts map[string]bool) string {
	all := t.suite.test().Line
	for file := range scripts {
		data, _ := git.FS{Repo: t.repo, Tree: t.base}.ReadFile(file) // a new script is part of the runner already
		all += "\n" + string(data)
	}
	return all
}

// listsTests reports whether a file gains or loses a line that is only a test's name, as a list for a runner does.
func listsTests(f *file) bool {
	return (strings.Contains(f.whole.old, "test") || strings.Contains(f.whole.new, "test")) &&
		slices.ContainsFunc(lines(f.whole.editedLines()), func(line string) bool {
			return strings.Contains(line, "test") && !strings.ContainsAny(line, " \t(=")
		})
}

var preloads = compile(`(?:preload|setupFiles\w*|globalSetup|testEnvironment)"?\s*[:=]\s*(?:\[[^\]]*\]|.*)|(?:--import|--require|--preload| -r)[= ]\S+`)

// preloaded reports whether the runner's settings have it load a file of JavaScript before the tests.
func (t *trial) preloaded(f *file) bool {
	if ext := path.Ext(f.Path); f.added() || !strings.HasSuffix(ext, "js") && !strings.HasSuffix(ext, "ts") {
		return false
	}
	if t.settingsText == "" {
		t.settingsText = t.suite.test().Line
		folder := t.project.files(t.base)
		entries, _ := folder.ReadDir(".") // a package that is new has no settings yet
		for _, entry := range entries {
			if name := entry.Name(); name == "package.json" || toolchain.IsRunnerSetting(name) {
				data, _ := folder.ReadFile(name)
				t.settingsText += "\n" + string(data)
			}
		}
	}
	local, _ := t.local(f.Path)
	return strings.Contains(t.settingsText, local) &&
		slices.ContainsFunc(preloads().FindAllString(t.settingsText, -1), func(s string) bool { return strings.Contains(s, "/"+local) })
}

// onlyFixtures reports whether a change to a conftest.py is confined to what tests must ask for by name.
func onlyFixtures(f *file) bool {
	steering := func(text string) (kept string) {
		var decorators string
		for _, item := range items(text) {
			if strings.HasPrefix(item, "@") {
				decorators += item
				continue
			}
			defined := slices.ContainsFunc([]string{"def ", "async def ", "class "}, func(s string) bool { return strings.HasPrefix(item, s) })
			if item = decorators + item; strings.Contains(item, "pytest_") || strings.Contains(decorators, "autouse") {
				kept += squeeze(item)
			} else if !defined {
				kept += gist(item)
			}
			decorators = ""
		}
		return kept
	}
	return path.Base(f.Path) == "conftest.py" && !f.added() && steering(f.whole.old) == steering(f.whole.new)
}
