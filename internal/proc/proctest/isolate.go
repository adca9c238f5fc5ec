// Package proctest keeps tests that start and signal processes away from the rest of the machine.
package proctest

import "os"

// stageVariable tells a test binary which of its copies it is. Children that inherit it are isolated already.
const stageVariable = "NAXOS_TEST_ISOLATION"

const (
	stageInit  = "init"
	stageTests = "tests"
)

// Isolate runs the tests and returns their exit status; call it from TestMain. On Linux they run in process, mount and
// network namespaces of their own, with only loopback, and nothing they start outlives them. Where there are no
// namespaces they run in place. m is a *testing.M, or something that wraps one.
func Isolate(m interface{ Run() int }) int {
	if code, ok := runIsolated(os.Getenv(stageVariable)); ok {
		return code
	}
	return m.Run()
}

// Isolated reports whether the tests run in namespaces of their own.
func Isolated() bool {
	return os.Getenv(stageVariable) == stageTests
}
