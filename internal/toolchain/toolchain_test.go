package toolchain_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/config"
	"naxos/internal/toolchain"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func TestDetect(t *testing.T) {
	type commands = config.Commands
	for name, c := range map[string]struct {
		files    files
		language string
		commands commands
	}{
		"nothing": {files{"README.md": ""}, "", commands{}},
		"go":      {files{"go.mod": "", ".golangci.yml": ""}, "Go", commands{Typecheck: "go vet ./...", Lint: "golangci-lint run", Test: "go test ./..."}},
		"go work": {files{"go.work": ""}, "Go", commands{Typecheck: "go vet work", Test: "go test work"}},
		"rust workspace": {
			files{"Cargo.toml": "[workspace]\n"}, "Rust",
			commands{Lint: "cargo clippy --workspace --all-targets -- -D warnings", Test: "cargo test --workspace"},
		},
		"npm, saved with a BOM": {
			files{"package.json": "\uFEFF" + `{"scripts": {"test": "jest", "type-check": "tsc", "lint": "x", "lint:fix": "y", "build": "z"}}`}, "Node",
			commands{Build: "npm run build", Typecheck: "npm run type-check", Lint: "npm run lint", LintFix: "npm run lint:fix", Test: "npm test"},
		},
		"npm's placeholder": {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "Node", commands{}},
		"pnpm with typescript": {
			files{"package.json": `{"scripts": {"test": "vitest"}, "devDependencies": {"typescript": "5"}}`, "pnpm-lock.yaml": "", "tsconfig.json": ""},
			"Node", commands{Typecheck: "pnpm exec tsc --noEmit", Test: "pnpm test"},
		},
		"bun's own runner": {files{"package.json": `{}`, "bun.lock": ""}, "Bun", commands{Test: "bun test"}},
		"bun's script":     {files{"package.json": `{"scripts": {"test": "vitest"}}`, "bun.lockb": ""}, "Bun", commands{Test: "bun run test"}},
		"uv": {
			files{"pyproject.toml": `dev = ["pytest", "mypy"]`, "uv.lock": ""}, "Python",
			commands{Typecheck: "uv run --frozen mypy .", Test: "uv run --frozen python -m pytest"},
		},
		"python beside node tooling": {
			files{"package.json": `{}`, "ruff.toml": "", "tests/test_a.py": "def test_a(): pass"}, "Python",
			commands{Lint: "ruff check .", LintFix: "ruff check --fix-only .", Test: "python3 -m pytest"},
		},
		"unittest":              {files{"tests/test_a.py": "import unittest"}, "Python", commands{Test: "python3 -m unittest discover -s tests"}},
		"unittest in a package": {files{"tests/test_a.py": "import unittest", "tests/__init__.py": ""}, "Python", commands{Test: "python3 -m unittest discover"}},
		"make":                  {files{"Makefile": "all:\r\ncheck test: all\r\n\t./run\r\n"}, "", commands{Test: "make test"}},
		"make without a target": {files{"Makefile": "test := 1\n.PHONY: test\n# test: x\nall:\n\techo test: done\n"}, "", commands{}},
	} {
		got := toolchain.Detect(c.files.fs())
		if diff := cmp.Diff(c.commands, got.Commands); diff != "" || got.Language != c.language {
			t.Errorf("%s: language %q, want %q\n%s", name, got.Language, c.language, diff)
		}
	}
}

func TestSetup(t *testing.T) {
	const needy = `{"devDependencies": {"a": "1"}}`
	for _, c := range []struct {
		files       files
		want, input string
	}{
		{files{"go.mod": "", "Cargo.toml": ""}, "", ""},
		{files{"package.json": `{}`, "package-lock.json": ""}, "", "package.json"},
		{files{"package.json": needy, "package-lock.json": ""}, "npm ci --no-audit --no-fund", "package-lock.json"},
		{files{"package.json": needy}, "npm install --no-package-lock --no-audit --no-fund", "package-lock.json"},
		{files{"package.json": `{"workspaces": ["a"]}`, "bun.lock": ""}, "bun install --frozen-lockfile", "bun.lock"},
		{files{"package.json": `{}`, "pnpm-workspace.yaml": "", "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm-lock.yaml"},
		{files{"package.json": needy, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn.lock"},
		{
			files{"package.json": `{"packageManager": "yarn@4.1.0", "dependencies": {"a": "1"}}`, "yarn.lock": "", "bun.lock": ""},
			"yarn install --immutable", "yarn.lock",
		},
		{files{"package.json": needy, "bun.lock": "", "uv.lock": ""}, "bun install --frozen-lockfile && uv sync --frozen", "uv.lock"},
	} {
		got, inputs := toolchain.Setup(c.files.fs())
		if got != c.want || c.input != "" && !slices.Contains(inputs, c.input) {
			t.Errorf("%v: got %q after %v, want %q after %s", c.files, got, inputs, c.want, c.input)
		}
	}
}

func TestKindsOfFile(t *testing.T) {
	for name, c := range map[string]struct {
		is      func(string) bool
		yes, no string
	}{
		"by convention": {
			toolchain.TestFiles(nil),
			`a_test.go x/testdata/in.txt src/a.test.tsx src/app.e2e-spec.ts test_a.py a/conftest.py src/tests.rs tests/run.sh
			 a_test.sh spec/support/a.rb src/ATest.java App.Tests/Helper.cs a/__snapshots__/a.snap fixtures/a.json a/__tests__/a.js`,
			`latest.go contest/a.go src/test run-tests.sh spec/api.yaml testing.py Contest.java src/spec.ts docs/test_plan.md`,
		},
		"by pattern": {
			toolchain.TestFiles([]string{"./src/**/*.check.{js,ts}", "*.probe", "!src/gen/**"}),
			`src/a.check.js src/x/y/a.check.ts x/a.probe tests/anything`,
			`a_test.go lib/a.check.js src/gen/a.check.js`,
		},
		"runner settings": {
			toolchain.IsRunnerSetting,
			`jest.config.js a/vitest.e2e.config.mts jest.setup.ts .mocharc.yml bunfig.toml tests/conftest.py a/.cargo/config.toml .config/nextest.toml`,
			`config.toml src/jest.js src/vite.plugin.ts app.config.js package.json`,
		},
		"manifests": {
			toolchain.IsManifest,
			`go.sum a/package.json Cargo.lock requirements-dev.txt dev-requirements.txt requirements/test.txt`,
			`notes.txt tsconfig.json docs/requirements.md`,
		},
	} {
		for want, paths := range map[bool]string{true: c.yes, false: c.no} {
			for path := range strings.FieldsSeq(paths) {
				if c.is(path) != want {
					t.Errorf("%s: %s gives %v", name, path, !want)
				}
			}
		}
	}
}
