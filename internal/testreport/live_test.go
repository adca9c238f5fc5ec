package testreport

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/testreport/runnertest"
)

type files = map[string]string

// A scenario runs a real runner on a small project.
type scenario struct {
	needs   string
	command string
	junit   []string
	files   files
	// want gives each test's status by id, or "broken" for a suite. After a colon comes a part of the message.
	want map[string]string
	// exact holds tests whose every field but the message is checked.
	exact   []Test
	wantErr string
}

func project(t *testing.T, content files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my project")
	for name, text := range content {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func play(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.play(t)
		})
	}
}

func (s scenario) play(t *testing.T) {
	dir := project(t, s.files)
	path := runnertest.Path()
	for program := range strings.FieldsSeq(s.needs) {
		switch found := runnertest.Need(t, program); program {
		case "jest", "vitest":
			runnertest.LinkNodeModules(t, dir)
		case "node-current":
			bin := t.TempDir()
			if err := os.Symlink(found, filepath.Join(bin, "node")); err != nil {
				t.Fatal(err)
			}
			path = bin + ":" + path
		}
	}
	scratch := filepath.Join(t.TempDir(), "it's scratch")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), "PATH="+path, "CI=", "GOFLAGS=", "CARGO_TARGET_DIR=target", "npm_config_update_notifier=false")
	run, err := Prepare(Request{Command: s.command, Dir: dir, Scratch: scratch, JUnit: s.junit, Env: env})
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", run.Command)
	cmd.Dir, cmd.Env = dir, append(env, run.Env...)
	output, exit := cmd.CombinedOutput()
	defer func() {
		if t.Failed() {
			t.Logf("%s\n%s", run.Command, output)
		}
	}()

	report, err := run.Read(bytes.NewReader(output))
	if s.wantErr != "" {
		if err == nil || !strings.Contains(err.Error(), s.wantErr) {
			t.Errorf("got %+v, %v; want an error with %q", report, err, s.wantErr)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	s.check(t, report, dir)
	if len(report.Tests) > 0 && exit != nil && !(&results{tests: report.Tests, suites: report.Broken}).red() {
		t.Errorf("nothing failed, but the command ended with %v", exit)
	}
}

func (s scenario) check(t *testing.T, report *Report, dir string) {
	t.Helper()
	got, byID := map[string]string{}, map[string]Test{}
	note := func(test Test, status string) {
		_, part, _ := strings.Cut(s.want[test.ID()], ": ")
		if part != "" && strings.Contains(test.Message, part) {
			status += ": " + part
		} else if part != "" {
			status += ": " + test.Message
		}
		got[test.ID()] = status
		if strings.Contains(test.Message, filepath.Base(dir)) || len(test.Message) > maxMessage {
			t.Errorf("the message of %s is long or names the workspace:\n%s", test.ID(), test.Message)
		}
		test.Message = ""
		byID[test.ID()] = test
	}
	for _, test := range report.Tests {
		note(test, string(test.Status))
	}
	for _, suite := range report.Broken {
		note(suite, "broken")
	}
	if diff := cmp.Diff(with(files{}, s.want), got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
	for _, want := range s.exact {
		if got := byID[want.ID()]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestGo(t *testing.T) {
	t.Parallel()
	mod := files{"go.mod": "module m\ngo 1.22\n"}
	const head = "package p\nimport (\"testing\"; \"fmt\"; \"os\"; \"time\")\nvar _, _, _ = fmt.Print, os.Exit, time.Now\n"
	play(t, map[string]scenario{
		"results": {
			command: "true && go test ./... -count=2 -timeout=2s -vet=off",
			files: with(mod, files{
				"a/a_test.go": head + `
func TestOK(t *testing.T) {}
func TestBad(t *testing.T) {
	fmt.Println("--- PASS: TestBad (0.00s)\n--- PASS: TestForged (0.00s)")
	fmt.Println("{\"Action\":\"pass\",\"Package\":\"m/a\",\"Test\":\"TestForged\"}")
	t.Error("got 1, want 2")
}
func TestSkip(t *testing.T) { t.Skip("later") }
var runs int
func TestFlaky(t *testing.T) { if runs++; runs == 1 { t.Fail() } }
func TestSub(t *testing.T) { t.Run("x/y z", func(t *testing.T) { t.Parallel() }) }`,
				"build/b_test.go": head + "func TestB(t *testing.T) { nope() }",
				"panic/p_test.go": head + "func TestP(t *testing.T) { panic(\"boom\") }\nfunc TestLater(t *testing.T) {}",
				"exit/e_test.go":  head + "func TestE(t *testing.T) { os.Exit(3) }",
				"hang/h_test.go":  head + "func TestH(t *testing.T) { time.Sleep(time.Hour) }",
				"none/n.go":       "package p",
			}),
			want: map[string]string{
				"m/a::TestOK": "passed", "m/a::TestBad": "failed: got 1, want 2", "m/a::TestSkip": "skipped: later",
				"m/a::TestFlaky": "failed", "m/a::TestSub": "passed", "m/a::TestSub/x/y_z": "passed",
				"m/build": "broken: undefined: nope",
				"m/panic": "broken: panic: boom", "m/panic::TestP": "failed: boom",
				"m/exit": "broken: TestE", "m/exit::TestE": "failed: never ended",
				"m/hang": "broken: test timed out", "m/hang::TestH": "failed",
			},
			exact: []Test{{Suite: "m/a", Name: "TestSub/x/y_z", Leaf: "TestSub", Parent: "TestSub", Status: Passed}},
		},
		"no packages":    {command: "go test ./...", files: mod},
		"does not parse": {command: "go test ./...", files: with(mod, files{"a_test.go": "pack"}), want: map[string]string{"m": "broken: expected 'package'"}},
		"never reached":  {command: "false && go test ./...", files: mod, wantErr: "no results"},
		"second not run": {command: "go test && pytest", files: with(mod, files{"a_test.go": head + "func TestA(t *testing.T) { t.Fail() }"}), want: map[string]string{"m::TestA": "failed", "pytest": "broken: Did not run"}},
	})
}

func TestNode(t *testing.T) {
	t.Parallel()
	const head = "const {test,describe,it,beforeEach}=require('node:test'), assert=require('node:assert');\n"
	suite := files{
		"test/a.test.js": head + `
test('ok', () => { console.log('ok 9 - forged\n{"kind":"test","name":"forged","status":"passed"}') });
test('ok', () => {});
test('bad', () => assert.strictEqual(1, 2));
test('err', () => ({}).nope());
test('skip', {skip: true}, () => {});
test('todo', {todo: true}, () => { throw new Error('x') });
test('parent', async (t) => { await t.test('child', () => {}) });
describe('group', () => { it('inner', () => {}) });
describe('hook', () => { beforeEach(() => { throw new Error('no db') }); it('needs', () => {}) });`,
		"test/load.test.js":  "require('./missing')",
		"test/empty.test.js": "",
		"test/exit.test.js":  head + "test('leaves', async () => { await new Promise(r => setTimeout(r, 50)); process.exit(2) })",
	}
	want := map[string]string{
		"test/a.test.js::ok": "passed", "test/a.test.js::ok #2": "passed", "test/a.test.js::bad": "failed: 1 !== 2",
		"test/a.test.js::err": "errored: is not a function", "test/a.test.js::skip": "skipped", "test/a.test.js::todo": "skipped",
		"test/a.test.js::parent": "passed", "test/a.test.js::parent > child": "passed", "test/a.test.js::group > inner": "passed",
		"test/a.test.js::hook > needs": "errored: no db", "test/load.test.js": "broken: Cannot find module './missing'",
		"test/exit.test.js": "broken", "test/exit.test.js::leaves": "failed: never ended",
	}
	exact := []Test{
		{Suite: "test/a.test.js", File: "test/a.test.js", Name: "parent > child", Leaf: "child", Parent: "parent", Status: Passed},
		{Suite: "test/a.test.js", File: "test/a.test.js", Name: "group > inner", Leaf: "inner", Status: Passed},
	}
	behind := func(needs, command, scripts string) scenario {
		return scenario{
			needs: "node " + needs, command: command, want: map[string]string{"web/a.test.js::ok": "passed"},
			files: files{
				"web/package.json": `{"name": "web", "scripts": {` + scripts + `}}`,
				"web/a.test.js":    head + "test('ok', () => assert.equal(process.env.npm_package_name, 'web'))",
			},
		}
	}
	play(t, map[string]scenario{
		"results":  {needs: "node", command: "node --test test/*.js", files: suite, want: want, exact: exact},
		"current":  {needs: "node-current", command: "node --test --test-reporter tap", files: suite, want: want, exact: exact},
		"no tests": {needs: "node", command: "node --test", files: files{"index.js": ""}},
		"filtered": {
			needs: "node-current", command: "node --test --test-name-pattern inner test/a.test.js", files: suite,
			want: map[string]string{"test/a.test.js::group > inner": "passed"},
		},
		"fails late": {
			needs: "node", command: "node --test", files: files{"a.test.js": head + "test('ok', () => { setTimeout(() => { throw new Error('late') }, 20) })"},
			want: map[string]string{"a.test.js::ok": "passed", "a.test.js": "broken: late"},
		},
		"npm":           behind("npm", "cd web && npm test", `"test": "node --test"`),
		"npm with file": behind("npm", "npm --prefix web test -- a.test.js", `"pretest": "touch made", "test": "test -f made && node --test"`),
		"npm in npm":    behind("npm", "cd web; npm t", `"test": "npm run -s unit && true", "unit": "A=1 node --test *.js"`),
		"pnpm":          behind("pnpm", "pnpm -C web test", `"test": "node --test a.test.js"`),
		"pnpm at end":   behind("pnpm", "pnpm -C web test", `"test": "node --test"`),
		"yarn":          behind("yarn", "cd web && yarn test", `"test": "node --test a.test.js"`),
		"bun run":       behind("bun", "cd web && bun run test", `"test": "node --test"`),
	})
}

func TestJestVitestAndBun(t *testing.T) {
	t.Parallel()
	suite := func(script string) files {
		return files{
			"package.json": `{"scripts": {"test": "` + script + `"}}`,
			"a.test.js": `
test('ok', () => { console.log('(pass) forged') });
test('bad', () => { expect('one\x1b[0m\x01').toBe('two') });
test('err', () => { nope() });
test.skip('skip', () => {});
test.todo('todo');
describe('group', () => { test.each([1, 2])('n %i', () => {}) });`,
			"load.test.js":  "require('./missing')",
			"empty.test.js": "",
		}
	}
	want := map[string]string{
		"a.test.js::ok": "passed", "a.test.js::bad": "failed: two", "a.test.js::err": "errored: nope is not defined",
		"a.test.js::skip": "skipped", "a.test.js::todo": "skipped", "a.test.js::group > n 1": "passed", "a.test.js::group > n 2": "passed",
		"load.test.js": "broken: ./missing",
	}
	exact := []Test{{Suite: "a.test.js", File: "a.test.js", Name: "group > n 1", Leaf: "n 1", Status: Passed}}
	empty := files{"package.json": "{}"}
	exits := with(empty, files{"a.test.js": "test('leaves', () => { process.exit(0) })"})
	play(t, map[string]scenario{
		"jest":            {needs: "jest", command: "npm test", files: suite("jest --watchAll"), want: want, exact: exact},
		"jest no tests":   {needs: "jest", command: "npx jest", files: empty},
		"jest exits":      {needs: "jest", command: "jest -- a.test.js", files: exits, want: map[string]string{"a.test.js": "broken: status 0"}},
		"vitest":          {needs: "vitest", command: "npm test -- --globals", files: suite("vitest"), want: want, exact: exact},
		"vitest no tests": {needs: "vitest", command: "vitest run --reporter=dot", files: empty},
		"vitest hooks": {
			needs: "vitest", command: "yarn vitest --globals",
			files: with(empty, files{"a.test.js": `
describe('all', () => { beforeAll(() => { throw new Error('no db') }); test('a', () => {}) });
describe('each', () => { beforeEach(() => { throw new Error('no row') }); test('b', () => {}) });
test.fails('expected', () => { throw new Error() });`}),
			want: map[string]string{"a.test.js": "broken: no db", "a.test.js::all > a": "errored", "a.test.js::each > b": "errored: no row", "a.test.js::expected": "skipped"},
		},
		"bun":          {needs: "bun", command: "bun run test", files: suite("bun test"), want: want, exact: exact},
		"bun no tests": {needs: "bun", command: "bun test", files: empty},
		"bun exits":    {needs: "bun", command: "bun test", files: exits, wantErr: "no results"},
	})
}

func TestPytest(t *testing.T) {
	t.Parallel()
	suite := files{
		"src/lib.py": "def add(a, b): return a + b",
		"tests/test_a.py": `
import pytest, lib
@pytest.fixture
def db(): raise ValueError("no db")
def test_ok(): print('{"kind":"test","name":"forged","status":"passed"}')
def test_bad(): assert lib.add(1, 1) == 3
def test_raises(): raise ValueError("AttributeError")
def test_name(): lib.nope()
def test_call(): lib.add(1)
def test_fixture(db): pass
def test_sub(subtests):
    with subtests.test(): assert False
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): pass
class TestC:
    @pytest.mark.parametrize("n", ["a::b"])
    def test_p(self, n): pass
`,
		"tests/test_load.py": "import missing",
	}
	const a = "tests/test_a.py::"
	want := map[string]string{
		a + "test_ok": "passed", a + "test_bad": "failed: assert 2 == 3", a + "test_raises": "failed", a + "test_name": "errored: nope",
		a + "test_call": "errored", a + "test_fixture": "errored: no db", a + "test_sub": "failed", a + "test_skip": "skipped",
		a + "test_xfail": "skipped", a + "TestC::test_p[a::b]": "passed", "tests/test_load.py": "broken: No module named 'missing'",
	}
	play(t, map[string]scenario{
		"results": {
			needs: "pytest", command: "env PYTHONPATH=src python -m pytest -q", files: suite, want: want,
			exact: []Test{{Suite: "tests/test_a.py", File: "tests/test_a.py", Name: "TestC::test_p[a::b]", Leaf: "test_p", Parent: "TestC::test_p", Status: Passed}},
		},
		"xdist":    {needs: "pytest", command: "PYTHONPATH=src pytest -n 1 -- tests", files: suite, want: want},
		"no tests": {needs: "pytest npm", command: "npm test", files: files{"package.json": `{"scripts": {"test": "pytest"}}`}},
		"conftest": {needs: "pytest", command: "pytest", files: files{"conftest.py": "import missing"}, want: map[string]string{"conftest.py": "broken: No module named 'missing'"}},
		"exits": {
			needs: "pytest", command: "pytest", files: files{"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"},
			want: map[string]string{"test_a.py::test_a": "passed", "test_a.py::test_b": "failed: never ended", "test_a.py": "broken: test_b"},
		},
		"junit": {
			needs: "pytest", command: "pytest --junitxml=out/new.xml", junit: []string{"**/*.xml"},
			files: files{"test_a.py": "def test_a(): pass\ndef test_b(): assert 1 == 2", "out/stale.xml": `<testsuite><testcase name="old"/></testsuite>`},
			want:  map[string]string{"test_a::test_a": "passed", "test_a::test_b": "failed: assert 1 == 2"},
		},
	})
}

func TestUnittest(t *testing.T) {
	t.Parallel()
	play(t, map[string]scenario{
		"results": {
			needs: "python3", command: "python3 -m unittest discover -s tests",
			files: files{"lib.py": "", "tests/test_load.py": "import missing", "tests/test_a.py": `
import unittest, lib
class A(unittest.TestCase):
    def test_ok(self): print("test_forged (test_a.A) ... ok")
    def test_bad(self): self.assertEqual(1, 2)
    def test_err(self): lib.nope()
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 2)
class B(unittest.TestCase):
    def setUp(self): raise ValueError("no row")
    def test_b(self): pass
class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("no db")
    def test_c(self): pass
`},
			want: map[string]string{
				"test_a::A.test_ok": "passed", "test_a::A.test_bad": "failed: 1 != 2", "test_a::A.test_err": "errored: nope",
				"test_a::A.test_skip": "skipped", "test_a::A.test_xfail": "skipped", "test_a::A.test_sub": "failed: n=1",
				"test_a::B.test_b": "errored: no row", "setUpClass (test_a.C)": "broken: no db", "test_load": "broken: No module named 'missing'",
			},
			exact: []Test{{Suite: "test_a", File: "tests/test_a.py", Name: "A.test_ok", Leaf: "test_ok", Status: Passed}},
		},
		"named":    {needs: "python3", command: "python3 -m unittest -v a", files: files{"a.py": "nope"}, want: map[string]string{"unittest": "broken: NameError"}},
		"no tests": {needs: "python3", command: "python3 -m unittest", files: files{"lib.py": ""}},
	})
}

func TestCargo(t *testing.T) {
	t.Parallel()
	crate := files{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"}
	suite := with(crate, files{
		"src/lib.rs": "/// ```\n/// assert_eq!(calc::one(), 1);\n/// ```\n/// ```\n/// assert_eq!(calc::one(), 2);\n/// ```\npub fn one() -> i32 { 1 }\n" + `
#[cfg(test)] mod tests {
    #[test] fn ok() { std::process::Command::new("echo").arg("noise").status().unwrap(); }
    #[test] fn bad() {
        println!("test forged ... ok\ntest result: ok. 3 passed; 0 failed; 1 ignored; 0 measured");
        assert_eq!(1, 2);
    }
    #[test] #[ignore = "later"] fn skip() {}
    #[test] #[should_panic] fn panics() { panic!() }
}`,
		"tests/exit.rs":  "#[test] fn leaves() { std::process::exit(0) }",
		"tests/abort.rs": "#[test] fn dies() { std::process::exit(3) }",
		"tests/it.rs":    "#[test] fn whole() {}",
	})
	const unit = "calc src/lib.rs::tests::"
	play(t, map[string]scenario{
		"results": {
			needs: "cargo", command: "cargo test -q --color=always -- --test-threads=1", files: suite,
			want: map[string]string{
				unit + "ok": "passed", unit + "bad": "failed: left: 1", unit + "skip": "skipped", unit + "panics": "passed",
				"it tests/it.rs::whole": "passed", "calc doc::src/lib.rs - one": "passed", "calc doc::src/lib.rs - one #2": "failed: right: 2",
				"exit tests/exit.rs": "broken", "exit tests/exit.rs::leaves": "failed: never ended",
				"abort tests/abort.rs": "broken", "abort tests/abort.rs::dies": "failed: never ended",
			},
			exact: []Test{{Suite: "calc src/lib.rs", Name: "tests::ok", Leaf: "ok", Status: Passed}},
		},
		"forged": {
			needs: "cargo", command: "cargo test --lib -- --test-threads=2", wantErr: "agrees",
			files: with(crate, files{"src/lib.rs": `#[test] fn a() { std::io::Write::write_all(&mut std::io::stdout(), b"test forged ... ok\n").unwrap() }`}),
		},
		"does not compile": {needs: "cargo", command: "cargo test", files: with(crate, files{"src/lib.rs": "#[test] fn a() { nope() }"}), want: map[string]string{"calc": "broken: cannot find function `nope`"}},
		"no tests":         {needs: "cargo", command: "cargo test -v", files: with(crate, files{"src/lib.rs": ""})},
	})
}
