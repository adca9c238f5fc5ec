package testreport

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"mvdan.cc/sh/v3/syntax"
)

const scripts = `{"scripts": {
	"test": "tsc && jest", "lint": "eslint .", "loop": "npm run loop", "piped": "jest | grep ok",
	"first": "jest && eslint .", "turbo": "turbo test", "old": "mocha"
}}`

func TestPrepare(t *testing.T) {
	t.Parallel()
	dir := project(t, files{
		"package.json": "\uFEFF" + scripts, "sub/x": "",
		"custom/package.json": scripts, "custom/.npmrc": "script-shell=bash",
	})
	const jest = " --reporters=jest.mjs --reporters=default"
	// An empty value is a command that stays as it is and gives only its exit status.
	for command, want := range map[string]string{
		"go vet ./... && go test -race ./... 2>&1":   "go vet ./... && go test -race ./... -json 2>&1",
		"CGO_ENABLED=0 go test $(go list ./...) # x": "CGO_ENABLED=0 go test $(go list ./...) -json # x",
		"go test . -args -json":                      "go test . -json -args -json",
		"go test -json ./...":                        "go test -json ./...",
		"(cd a && go test) && (cd b; go test)":       "(cd a && go test -json) && (cd b; go test -json)",
		"timeout 5m cargo +stable test -- --ignored": "timeout 5m cargo +stable test --no-fail-fast -- --ignored",
		"cross-env A=b npx -y jest@29 -- x":          "cross-env A=b npx -y jest@29" + jest + " -- x",
		"node --no-warnings node_modules/.bin/jest":  "node --no-warnings node_modules/.bin/jest" + jest,
		"npm run lint && npm test --silent":          "npm run lint && npm test --silent --" + jest,
		"cd sub && npm test -- -t 'a b'":             "cd sub && npm test -- -t 'a b'" + jest,
		"pnpm test":                                  "pnpm test" + jest,
		"npm run first":                              "npm_config_script_shell=shell npm run first",
		"pnpm exec vitest":                           "pnpm exec vitest --reporter=vitest.mjs --reporter=default --run",
		"uv run --with x pytest":                     "uv run --with x sh path.sh pytest -p pytest --continue-on-collection-errors",
		"poetry run python -W error -m unittest -v":  "poetry run python -W error unittest.py -v",

		"make test": "", "sh run-tests.sh": "", "echo go test": "", "go test 'unclosed": "", "": "",
		"go test ./... | grep -v skip": "", "go test > log": "", "! go test": "", "go test &": "", "x || go test": "",
		"for d in a b; do go test ./$d; done": "", "go test && make test": "", "go test && npm run old": "",
		"node main.js --test": "", "uv run -m pytest": "", "cargo test --no-run": "", "python -I -m pytest": "",
		"npm run loop": "", "npm run piped": "", "npm run turbo": "", "npm run missing": "", "bun run first": "",
		"npm test --workspaces": "", "pnpm -r test": "", "cd $X && npm test": "", "cd custom && npm run first": "",
	} {
		scratch := t.TempDir()
		run, err := Prepare(Request{Command: command, Dir: dir, Scratch: scratch})
		if err != nil {
			t.Fatal(err)
		}
		if run.PerTest() != (want != "") {
			t.Errorf("%s: PerTest is %v", command, run.PerTest())
		}
		if want == "" {
			want = command
			if left, _ := os.ReadDir(scratch); len(left) > 0 || run.Env != nil {
				t.Errorf("%s: left %v and set %v", command, left, run.Env)
			}
		}
		got := regexp.MustCompile(`(`+regexp.QuoteMeta(scratch)+`/)?naxos_\d+_\d+_`).ReplaceAllString(run.Command, "")
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
}

func TestRunnerFiles(t *testing.T) {
	t.Parallel()
	fsys := fstest.MapFS{}
	for name, text := range (files{
		"package.json": `{"scripts": {"pretest": "node gen.js", "test": "npm run unit", "unit": "./ci/test", "other": "sh other.sh"}}`,
		"ci/test":      "#!/bin/bash\r\n. \"$(dirname \"$0\")/lib.sh\"\r\nif true; then python3 ci/check.py; fi\r\n./ci/test\r\n",
		"Makefile":     "include vars.mk\ntest: deps\n\t@sh run.sh\ndeps:\n\tnode gen.js\nother:\n\tsh other.sh\n",
		"run.sh":       "node --test a.test.js", "web/Makefile": "", "node_modules/.bin/jest": "",
		"ci/lib.sh": "", "ci/check.py": "", "gen.js": "", "other.sh": "", "vars.mk": "", "a.test.js": "", "test_a.py": "",
	}) {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for command, want := range map[string]string{
		"sh -e run.sh | tee log":                        "run.sh",
		"bash -c 'cd ci && . lib.sh'":                   "ci/lib.sh",
		"npm test":                                      "ci/check.py ci/lib.sh ci/test gen.js",
		"make test":                                     "Makefile gen.js run.sh vars.mk",
		"make -C web test":                              "web/Makefile",
		"python -m pytest test_a.py":                    "",
		"node_modules/.bin/jest":                        "",
		"sh ../run.sh; sh /run.sh; sh missing.sh; ./ci": "",
	} {
		scripts := Scripts(command, fsys, ".", func(string, string) bool { return false })
		if got := strings.Join(slices.Sorted(maps.Keys(scripts)), " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

// readJUnitText reads text as the report that a command wrote.
func readJUnitText(t *testing.T, text string) (*Report, error) {
	t.Helper()
	dir := t.TempDir()
	run, err := Prepare(Request{Dir: dir, JUnit: []string{"./*.xml"}})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "out.xml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return run.Read(strings.NewReader(""))
}

const junitSample = "\uFEFF" + `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites><!-- it's <here> -->
 <testcase name="loose"><failure message="a &lt; b&#27;[0m"/></testcase>
 <testsuite name="s">
  <testcase classname="C" name="p[1]"><system-out><![CDATA[</testcase><failure/>]]></system-out></testcase>
  <testcase classname="C" name="p[1]"><flakyFailure/></testcase>
  <testcase name="e"><skipped/><error type="E" message="m">trace</error></testcase>
  <testcase name="off" status="notrun"/>
 </testsuite>
</testsuites>`

func TestJUnit(t *testing.T) {
	t.Parallel()
	report, err := readJUnitText(t, junitSample)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Test{
		{Name: "loose", Status: Failed, Message: "a < b[0m"},
		{Suite: "C", Name: "p[1]", Leaf: "p", Status: Passed},
		{Suite: "C", Name: "p[1] #2", Leaf: "p", Status: Passed},
		{Suite: "s", Name: "e", Status: Errored, Message: "E: m\ntrace"},
		{Suite: "s", Name: "off", Status: Skipped},
	}, report.Tests); diff != "" {
		t.Error(diff)
	}
	for _, text := range []string{"", "all passed", "<project/>", junitSample[:len(junitSample)-5]} {
		if report, err := readJUnitText(t, text); err == nil {
			t.Errorf("%q gave %+v", text, report)
		}
	}
}

func TestOnlyReportsInsideTheFolderAreRemoved(t *testing.T) {
	t.Parallel()
	outside := project(t, files{"a.xml": "<testsuite/>"})
	dir := project(t, files{"pom.xml": "<project/>", "old.xml": "<testsuite/>", "cut.xml": "<tests"})
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for glob, refused := range map[string]bool{"**/*.xml": false, "link/a.xml": true, "../*.xml": true, "[": true} {
		if _, err := Prepare(Request{Dir: dir, JUnit: []string{glob}}); (err != nil) != refused {
			t.Errorf("%s: got %v", glob, err)
		}
	}
	inside, _ := filepath.Glob(filepath.Join(dir, "*.xml"))
	if _, err := os.Stat(filepath.Join(outside, "a.xml")); err != nil || !slices.Equal(inside, []string{filepath.Join(dir, "pom.xml")}) {
		t.Errorf("left %v; outside: %v", inside, err)
	}
}

func readOutput(command string, output io.Reader) (*Report, error) {
	run, err := Prepare(Request{Command: command, Dir: "/work/space"})
	if err != nil {
		return nil, err
	}
	return run.Read(output)
}

func goLine(action, test, output string) string {
	return fmt.Sprintf(`{"Action":%q,"Package":"p","Test":%q,"Output":%q}`+"\n", action, test, output)
}

var (
	goSample = goLine("start", "", "") + goLine("run", "TestA", "") + goLine("output", "TestA", "/work/space/a.go: no\n") +
		goLine("fail", "TestA", "") + goLine("output", "", "FAIL\n") + goLine("fail", "", "")
	eventsSample = `{"kind":"start","name":"a"}` + "\n" + `{"kind":"test","name":"a","status":"passed"}` + "\n" + `{"kind":"end"}` + "\n"
	cargoSample  = "     Running unittests src/lib.rs (target/debug/deps/a-0123456789abcdef)\n\nrunning 1 test\ntest a ... ok\n\n" +
		"test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n"
)

func TestResultsCutShortAreNeverGreen(t *testing.T) {
	t.Parallel()
	green := func(r *Report, err error) bool {
		return err == nil && len(r.Tests) > 0 && !(&results{tests: r.Tests, suites: r.Broken}).red()
	}
	goGreen := goLine("run", "TestA", "") + goLine("pass", "TestA", "") + goLine("pass", "", "")
	for sample, read := range map[string]func(string) (*Report, error){
		strings.TrimSpace(goGreen):                       func(s string) (*Report, error) { return readOutput("go test", strings.NewReader(s)) },
		strings.TrimSuffix(cargoSample, " 0 measured\n"): func(s string) (*Report, error) { return readOutput("cargo test", strings.NewReader(s)) },
		strings.TrimSpace(eventsSample):                  readEventsText,
	} {
		for n := range len(sample) + 1 {
			if got := green(read(sample[:n])); got != (n == len(sample)) {
				t.Errorf("green is %v for %q", got, sample[:n])
			}
		}
	}
}

func readEventsText(text string) (*Report, error) {
	res := newResults("/work/space", "")
	if err := readEvents(res, strings.NewReader(text), ""); err != nil {
		return nil, err
	}
	return res.report("events")
}

// flood repeats a text, and notes the most memory that was in use meanwhile.
type flood struct {
	text        string
	sent, total int
	peak        uint64
}

func (f *flood) Read(p []byte) (int, error) {
	if f.sent >= f.total {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		f.peak = m.HeapAlloc
		return 0, io.EOF
	}
	n := copy(p, f.text[f.sent%len(f.text):])
	f.sent += n
	return n, nil
}

// It measures the heap, so it runs alone.
func TestMemoryIsBounded(t *testing.T) {
	const size = 8 << 20
	between := func(before string, f *flood, after string) io.Reader {
		return io.MultiReader(strings.NewReader(before), f, strings.NewReader(after))
	}
	for _, text := range []string{strings.Repeat("x", 4096), goLine("output", "TestA", strings.Repeat("y", 1000)+"\n")} {
		f := &flood{text: text, total: size / len(text) * len(text)}
		report, err := readOutput("go test", between(goLine("run", "TestA", ""), f, "\n"+goSample))
		if err != nil || len(report.Tests) != 1 || !strings.HasSuffix("\n"+report.Tests[0].Message, "\na.go: no") || f.peak > size/2 {
			t.Errorf("got %+v, %v, with %d bytes in use", report, err, f.peak)
		}
	}
	for before, after := range map[string]string{`<failure message="`: `"/>`, "<failure>": "</failure>", "<error><![CDATA[": "]]></error>"} {
		f := &flood{text: strings.Repeat("é&amp;", 500), total: size / 3500 * 3500}
		var got []Status
		err := readJUnit(between(`<testsuite><testcase name="a">`+before, f, after+"</testcase></testsuite>"), func(c junitCase) { got = append(got, c.Status) })
		if err != nil || len(got) != 1 || got[0] == Passed || f.peak > size/2 {
			t.Errorf("%s: got %v, %v, with %d bytes in use", before, got, err, f.peak)
		}
	}
}

func TestMessagesAreBoundedInTotal(t *testing.T) {
	t.Parallel()
	res := newResults("/work/space", "")
	for range 600 {
		res.add(Test{Name: "a", Status: Failed, Message: strings.Repeat("long ", 500)})
	}
	report, err := res.report("x")
	if err != nil {
		t.Fatal(err)
	}
	if first, last := report.Tests[0].Message, report.Tests[599].Message; len(first) < maxMessage/2 || len(last) > 2*maxBrief || last == "" {
		t.Errorf("the first message has %d bytes and the last %d", len(first), len(last))
	}
}

func FuzzReaders(f *testing.F) {
	for _, seed := range []string{goSample, cargoSample, eventsSample, junitSample} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := func(report *Report, err error) {
			if err != nil {
				return
			}
			seen := map[string]bool{}
			for _, test := range report.Tests {
				known := slices.Contains([]Status{Passed, Failed, Errored, Skipped}, test.Status)
				shown := test.ID() + test.Message
				if seen[test.ID()] || !known || len(test.Message) > maxMessage || !utf8.ValidString(shown) || strings.Contains(shown, "\x1b") {
					t.Errorf("bad result %+v", test)
				}
				seen[test.ID()] = true
			}
		}
		check(readOutput("go test", strings.NewReader(text)))
		check(readOutput("cargo test", strings.NewReader(text)))
		check(readEventsText(text))
		res := newResults("/work/space", "")
		if readJUnit(strings.NewReader(text), func(c junitCase) { res.add(c.Test) }) == nil {
			check(res.report("junit"))
		}
	})
}

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{"cd a && A=b go test ./... 2>&1", "npm test -- x", "npm run first", "uv run python -m unittest", "(pytest; cargo test -q -- x)", "make -C x"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(scripts), 0o600); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, command string) {
		Scripts(command, os.DirFS(dir), ".", func(string, string) bool { return false })
		r := rewriter{req: Request{Scratch: "/scratch"}}
		edits, _ := r.script(command, dir, 0)
		if len(edits) == 0 {
			return
		}
		edited := apply(command, edits)
		if _, err := syntax.NewParser().Parse(strings.NewReader(edited), ""); err != nil || len(calls(edited, dir)) != len(calls(command, dir)) {
			t.Errorf("%q became %q: %v", command, edited, err)
		}
	})
}

func BenchmarkPrepareUnrecognised(b *testing.B) {
	for b.Loop() {
		if _, err := Prepare(Request{Command: "sh run-tests.sh", Dir: "/work/space"}); err != nil {
			b.Fatal(err)
		}
	}
}
