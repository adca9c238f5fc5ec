package proof

import (
	"maps"
	"slices"

	"naxos/internal/step"
	"naxos/internal/testreport"
)

// ledger holds each test's result by id. It is nil where the exit status is all there is.
type ledger map[string]testreport.Test

func newLedger(report *testreport.Report) ledger {
	if report == nil {
		return nil
	}
	tests := make(ledger, len(report.Tests))
	for _, t := range report.Tests {
		tests[t.ID()] = t
	}
	return tests
}

func (l ledger) passed(id string) bool { return l[id].Status == testreport.Passed }

func (l ledger) red(id string) bool { return step.Red(l[id]) }

// ran reports whether the test passed or failed.
func (l ledger) ran(id string) bool { return l.passed(id) || l.red(id) }

func (l ledger) sorted() []testreport.Test {
	tests := make([]testreport.Test, 0, len(l))
	for _, id := range slices.Sorted(maps.Keys(l)) {
		tests = append(tests, l[id])
	}
	return tests
}

// hasFile reports whether some test is reported as being in a file.
func (l ledger) hasFile(file string) bool {
	for _, test := range l {
		if test.File == file {
			return true
		}
	}
	return false
}

func failures(report *testreport.Report) (failing []testreport.Test) {
	if report == nil {
		return nil
	}
	for _, t := range report.Tests {
		if step.Red(t) {
			failing = append(failing, t)
		}
	}
	return failing
}
