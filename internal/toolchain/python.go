package toolchain

import (
	"io/fs"
	"strings"
)

var requirementFiles = []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt"}

func detectPython(dir folder) Project {
	manifests := append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile"}, requirementFiles...)
	testDir, sample := findPythonTest(dir)
	if sample == "" && !dir.has(manifests...) && !dir.has("pytest.ini") {
		return Project{}
	}
	declared := dir.text(manifests...)
	run, python := "", "python3"
	switch {
	case dir.has("uv.lock"):
		run, python = "uv run --frozen ", "python"
	case dir.has("poetry.lock"):
		run, python = "poetry run ", "python"
	}

	p := Project{Language: "Python"}
	switch {
	case strings.Contains(declared, "pytest") || dir.has("pytest.ini", "conftest.py", "tests/conftest.py"),
		sample != "" && !strings.Contains(dir.text(sample), "unittest"):
		p.Commands.Test = run + python + " -m pytest"
	case sample == "":
	case testDir == "." || dir.has(testDir+"/__init__.py"):
		p.Commands.Test = run + python + " -m unittest discover"
	default:
		// Discovery enters only folders that are packages.
		p.Commands.Test = run + python + " -m unittest discover -s " + testDir
	}
	if strings.Contains(declared, "ruff") || dir.has("ruff.toml", ".ruff.toml") {
		p.Commands.Lint, p.Commands.LintFix = run+"ruff check .", run+"ruff check --fix-only ."
	}
	if strings.Contains(declared, "mypy") || dir.has("mypy.ini", ".mypy.ini") {
		p.Commands.Typecheck = run + "mypy ."
	}
	return p
}

// findPythonTest gives one test file and its folder, looking in the usual places only.
func findPythonTest(dir folder) (testDir, file string) {
	for _, testDir := range []string{"tests", "test", "."} {
		entries, _ := fs.ReadDir(dir.fsys, testDir)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasSuffix(name, ".py") && isTestName(name) {
				return testDir, strings.TrimPrefix(testDir+"/"+name, "./")
			}
		}
	}
	return "", ""
}

// pythonSetup leaves requirements.txt alone: it does not say into which environment to install.
func pythonSetup(dir folder) (command string, inputs []string) {
	switch {
	case dir.has("uv.lock"):
		return "uv sync --frozen", []string{"pyproject.toml", "uv.lock"}
	case dir.has("poetry.lock"):
		// Inside the workspace, since Poetry's own place for environments is shared and may not be writable.
		return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction", []string{"pyproject.toml", "poetry.lock"}
	}
	return "", nil
}
