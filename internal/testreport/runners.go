package testreport

import (
	"embed"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed reporters
var reporters embed.FS

// An instrument gives the edits that make one call of a runner, in dir, report each test, and notes where it will.
type instrument func(r *rewriter, a args, dir string) (edits []edit, ok bool)

// recognise gives the instrument for the runner that a calls, or nil.
func recognise(a args) instrument {
	switch name, _, _ := strings.Cut(a.program(), "@"); {
	case name == "go" && (a.at(1) == "test" || a.at(1) == "-C" && a.at(3) == "test"):
		return goTest
	case name == "cargo" && (a.at(1) == "test" || strings.HasPrefix(a.at(1), "+") && a.at(2) == "test"):
		return cargoTest
	case name == "bun" && a.at(1) == "test":
		return bunTest
	case (name == "node" || name == "tsx") && nodeOptions(a).has("--test"):
		return nodeTest
	case name == "vitest":
		return vitest
	case name == "jest", (name == "react-scripts" || name == "craco") && a.at(1) == "test",
		name == "node" && slices.Contains([]string{"jest", "jest.js"}, a[len(nodeOptions(a)):].program()):
		return jest
	case name == "pytest", name == "py.test", pythonModule(a) == "pytest":
		return pytest
	case pythonModule(a) == "unittest":
		return unittest
	}
	return nil
}

// nodeOptions cuts a before the first file, after which node passes flags on without reading them.
func nodeOptions(a args) args {
	files := a[1:].skipFlags("-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file", "-C", "--conditions",
		"--test-reporter", "--test-reporter-destination", "--test-name-pattern", "--test-concurrency", "--test-timeout", "--tsconfig")
	return a[:len(a)-len(files)]
}

func pythonModule(a args) string {
	if !strings.HasPrefix(a.program(), "python") && (a.program() != "coverage" || a.at(1) != "run") {
		return ""
	}
	for i := 1; i < len(a); i++ {
		if a.at(i) == "-m" && a.at(i+1) != "coverage" {
			return a.at(i + 1)
		}
	}
	return ""
}

// reporter writes one of the reporters, which all write the events that readEvents reads.
func (r *rewriter) reporter(runner, name string, none ...string) string {
	events := r.scratch("events.jsonl")
	common, _ := reporters.ReadFile("reporters/common" + path.Ext(name))
	own, _ := reporters.ReadFile("reporters/" + name)
	literal, _ := json.Marshal(events) // a string always encodes
	file := r.write(name, strings.Replace(string(common), `"EVENTS_FILE"`, string(literal), 1)+"\n"+string(own))
	r.sources = append(r.sources, source{runner: runner, none: none, file: func(res *results, output string) error {
		return readEventsFile(res, events, output)
	}})
	return file
}

func goTest(r *rewriter, a args, _ string) ([]edit, bool) {
	a = a.until("-args", "--args")
	if a.has("-c", "-list", "-n") {
		return nil, true
	}
	r.readOutput("go test", newGoReader)
	if a.has("-json", "--json") {
		return nil, true
	}
	return []edit{a.add("-json")}, true
}

func cargoTest(r *rewriter, a args, _ string) ([]edit, bool) {
	if a.has("--no-run", "--list") {
		return nil, true
	}
	if a.has("--format", "--message-format") {
		return nil, false
	}
	r.readOutput("cargo test", newCargoReader)
	// These only change what is shown: they hide the names, or mix them with what tests print.
	edits := a.drop("-q", "--quiet", "--nocapture", "--no-capture")
	if !a.has("--no-fail-fast") {
		edits = append(edits, a.add("--no-fail-fast"))
	}
	return edits, true
}

func bunTest(r *rewriter, a args, dir string) ([]edit, bool) {
	if a.has("--reporter-outfile") {
		return nil, false
	}
	r.wantsCI = true
	report := r.scratch("bun.xml")
	r.sources = append(r.sources, source{
		runner: "bun test",
		none:   []string{"No tests found!", "0 test files matching", "did not match any test files"},
		file:   func(res *results, _ string) error { return readBun(res, report, dir) },
	})
	return append(a.drop("--watch"), a.add("--reporter=junit", "--reporter-outfile="+report)), true
}

func nodeTest(r *rewriter, a args, _ string) ([]edit, bool) {
	// Node pairs reporters with destinations in order, and assumes one only where there is a single reporter.
	flags := []string{"--test-reporter=" + r.reporter("node --test", "node.mjs"), "--test-reporter-destination=stderr"}
	switch {
	case !a.has("--test-reporter") && !strings.Contains(lookup(r.req.Env, "NODE_OPTIONS"), "--test-reporter"):
		flags = append(flags, "--test-reporter=spec", "--test-reporter-destination=stdout")
	case !a.has("--test-reporter-destination") && !strings.Contains(lookup(r.req.Env, "NODE_OPTIONS"), "--test-reporter-destination"):
		flags = append(flags, "--test-reporter-destination=stdout")
	}
	add := after(a[0], flags...)
	if len(nodeOptions(a)) == len(a) && !a.has("--test-reporter", "--") {
		add = a.add(flags...)
	}
	return append(a.drop("--watch"), add), true
}

func vitest(r *rewriter, a args, _ string) ([]edit, bool) {
	if slices.Contains([]string{"bench", "list", "init"}, a.at(1)) {
		return nil, true
	}
	r.wantsCI = true
	flags := []string{"--reporter=" + r.reporter("vitest", "vitest.mjs", "No test files found")}
	if !a.has("--reporter") {
		flags = append(flags, "--reporter=default")
	}
	if !a.has("run", "--run") {
		flags = append(flags, "--run")
	}
	return append(a.drop("--watch", "-w"), a.add(flags...)), true
}

func jest(r *rewriter, a args, _ string) ([]edit, bool) {
	r.wantsCI = true
	flags := []string{"--reporters=" + r.reporter("jest", "jest.mjs", "No tests found, exiting with code")}
	if !a.has("--reporters") {
		flags = append(flags, "--reporters=default")
	}
	return append(a.drop("--watch", "--watchAll"), a.add(flags...)), true
}

func pytest(r *rewriter, a args, _ string) ([]edit, bool) {
	if a.has("--collect-only", "--co") {
		return nil, true
	}
	if a.until("-m").has("-I", "-E") {
		return nil, false // the plugin would not be found
	}
	plugin := strings.TrimSuffix(filepath.Base(r.reporter("pytest", "pytest.py")), ".py")
	// The path is extended at the last moment, since the command itself may set it.
	wrapper := r.write("path.sh", `PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${0%/*} exec "$@"`+"\n")
	return []edit{
		{a[0].start, a[0].start, "sh" + quote(wrapper) + " "},
		a.add("-p", plugin, "--continue-on-collection-errors"),
	}, true
}

func unittest(r *rewriter, a args, _ string) ([]edit, bool) {
	i := a.index("unittest")
	return []edit{{a[i-1].start, a[i].end, strings.TrimSpace(quote(r.reporter("unittest", "unittest.py")))}}, true
}
