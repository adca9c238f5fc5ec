// Package runnertest gives tests the real test runners that .ci/tools/runners.sh installs.
package runnertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func tools() string { return os.Getenv("NAXOS_TEST_TOOLS") }

// Path is a value for PATH that finds the pinned tools first.
func Path() string {
	if tools() == "" {
		return os.Getenv("PATH")
	}
	return filepath.Join(tools(), "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
}

// Need gives the full path of a program on Path. Without NAXOS_TEST_TOOLS, a test that needs more than Go and a shell
// is skipped: the machine's own copy may be any version, or a stand-in that needs the user's home folder.
func Need(t testing.TB, program string) string {
	t.Helper()
	if tools() == "" && program != "go" && program != "sh" {
		missing(t, program)
	}
	for _, dir := range filepath.SplitList(Path()) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	missing(t, program)
	return ""
}

// LinkNodeModules gives the project in dir a node_modules that holds Vitest, Jest and the package managers.
// It is a link, so git ignores it under the pattern "node_modules" and not under "node_modules/".
func LinkNodeModules(t testing.TB, dir string) {
	t.Helper()
	modules := filepath.Join(tools(), "runners", "node_modules")
	if _, err := os.Stat(modules); tools() == "" || err != nil {
		missing(t, "node_modules")
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
}

func missing(t testing.TB, what string) {
	t.Helper()
	if tools() == "" {
		t.Skipf("needs %s: run .ci/tools/runners.sh DIR and set NAXOS_TEST_TOOLS=DIR", what)
	}
	t.Fatalf("%s is missing: run .ci/tools/runners.sh %s", what, tools())
}
