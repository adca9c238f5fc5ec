package toolchain

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Installed names the folders that installs and test runs make. They belong in no commit, with or without a
// .gitignore. Names that a project might use for its own source, such as target and dist, are left out.
var Installed = []string{
	"node_modules", ".pnpm-store", ".turbo", ".nyc_output",
	".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox",
}

// TestFiles gives the function that tells whether a slash-separated path is a test file: one that matches patterns,
// or its language's convention if there are none, or that lies in a folder of tests, fixtures or snapshots.
// A pattern with no slash matches a file name at any depth, and one that starts with ! takes matches away.
func TestFiles(patterns []string) func(path string) bool {
	var include, exclude []string
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "./")
		if negated {
			exclude = append(exclude, pattern)
		} else {
			include = append(include, pattern)
		}
	}
	return func(file string) bool {
		dir, name := path.Split(file)
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) }
		switch {
		case inFolder(dir, isTestFolder) || strings.HasSuffix(name, ".snap") || strings.HasSuffix(name, ".golden"):
			return true
		case slices.ContainsFunc(exclude, matches):
			return false
		case len(include) > 0:
			return slices.ContainsFunc(include, matches)
		}
		return isTestName(name) || inTestProject(dir, name)
	}
}

func inFolder(dir string, is func(name string) bool) bool {
	for name := range strings.SplitSeq(dir, "/") {
		if is(name) {
			return true
		}
	}
	return false
}

func isTestFolder(name string) bool {
	switch name {
	case "test", "tests", "Tests", "testdata", "__tests__", "__mocks__", "fixtures", "__fixtures__", "__snapshots__":
		return true
	}
	return false
}

// inTestProject covers the folders that hold only tests in one language, and may hold anything in another.
func inTestProject(dir, name string) bool {
	switch path.Ext(name) {
	case ".rb":
		return inFolder(dir, func(name string) bool { return name == "spec" })
	case ".cs", ".fs":
		return inFolder(dir, func(name string) bool { return endsWith(name, "Tests", ".Test") })
	}
	return false
}

func isTestName(name string) bool {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	switch ext {
	case ".go", ".exs", ".dart", ".zig":
		return endsWith(stem, "_test")
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return stem == "test" || strings.HasPrefix(stem, "test-") ||
			endsWith(stem, ".test", "_test", "-test", ".spec", "_spec", "-spec", ".test-d", ".cy")
	case ".py":
		return stem == "conftest" || stem == "test" || stem == "tests" || strings.HasPrefix(stem, "test_") || endsWith(stem, "_test")
	case ".rs":
		return stem == "tests" || endsWith(stem, "_test", "_tests")
	case ".rb", ".sh", ".bash", ".lua", ".c", ".cc", ".cpp":
		return strings.HasPrefix(stem, "test_") || endsWith(stem, "_test", ".test", "_spec", "_unittest")
	case ".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".php", ".swift":
		return endsWith(stem, "Test", "Tests")
	case ".bats":
		return true
	}
	return false
}

func endsWith(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

// IsRunnerSetting reports whether a file can decide which tests run, or how their results count.
func IsRunnerSetting(file string) bool {
	dir, name := path.Split(file)
	switch name {
	case "bunfig.toml", ".npmrc", ".yarnrc", ".yarnrc.yml", ".taprc", "node.config.json", "turbo.json", "mocha.opts",
		"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py", "tox.ini", "setup.cfg", "noxfile.py",
		"sitecustomize.py", "nextest.toml", ".rspec", "phpunit.xml", "phpunit.xml.dist":
		return true
	case "config", "config.toml":
		return path.Base(dir) == ".cargo"
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	tool, rest, _ := strings.Cut(stem, ".")
	switch tool {
	case "jest", "vitest", "vite", "playwright", "cypress", "karma", "ava":
		// The part may stand anywhere, as in jest.config.base.js and vitest.e2e.config.ts.
		return slices.ContainsFunc(strings.Split(rest, "."), func(part string) bool {
			return part == "config" || part == "conf" || part == "setup" || part == "workspace" || part == "projects"
		})
	}
	return stem == ".mocharc" || stem == "setupTests" || endsWith(name, ".runsettings")
}

// IsManifest reports whether a file declares or locks a project's dependencies.
func IsManifest(file string) bool {
	dir, name := path.Split(file)
	switch name {
	case "go.mod", "go.sum", "go.work", "go.work.sum",
		"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml",
		"yarn.lock", "bun.lock", "bun.lockb", "Cargo.toml", "Cargo.lock",
		"pyproject.toml", "setup.py", "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock",
		"Gemfile", "Gemfile.lock", "composer.json", "composer.lock", "pom.xml", "build.gradle", "build.gradle.kts":
		return true
	}
	if stem, ok := strings.CutSuffix(name, ".txt"); ok {
		return strings.HasPrefix(stem, "requirements") || strings.HasSuffix(stem, "requirements") || path.Base(dir) == "requirements"
	}
	return path.Ext(name) == ".csproj"
}
