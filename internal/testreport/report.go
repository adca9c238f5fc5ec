// Package testreport gets a result for each test from the runners that can give one.
// It reads what a runner wrote; running it, and judging the results, are left to its callers.
package testreport

// Status is how one test ended.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	// Failed is a test that ran and whose expectation did not hold. Where the runner cannot tell, it is this one.
	Failed Status = "failed"
	// Errored is a test that could not get to its expectation: a missing name, a wrong call, a broken fixture.
	Errored Status = "errored"
	// Skipped also covers todo, ignored and expected-to-fail tests.
	Skipped Status = "skipped"
)

// Test is one test's result. Suite and Name identify it, and are the same in every workspace.
type Test struct {
	// Suite is the package, module, class or file.
	Suite string `json:"suite,omitempty"`
	// Name is the full name within Suite, with any enclosing groups or parent tests.
	Name string `json:"name"`
	// Leaf is the test's own name as its source spells it, without groups or parameters. Empty if that is Name.
	Leaf string `json:"leaf,omitempty"`
	// Parent is the Name of the test that this one is a subtest or a parameter set of.
	Parent string `json:"parent,omitempty"`
	// File is relative to the folder that the command ran in, where the runner tells.
	File    string `json:"file,omitempty"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`
}

// ID names the test to people, and is unique within a Report.
func (t Test) ID() string {
	if t.Suite == "" {
		return t.Name
	}
	return t.Suite + "::" + t.Name
}

// Report is what one run of a test command said.
type Report struct {
	Runner string `json:"runner"`
	Tests  []Test `json:"tests,omitempty"`
	// Broken lists the suites that did not build, load or finish, with the reason in Message.
	Broken []Test `json:"broken,omitempty"`
}
