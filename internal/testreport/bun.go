package testreport

import (
	"errors"
	"slices"
	"strings"
)

// readBun reads the JUnit file of a bun test that ran in dir.
func readBun(res *results, report, dir, output string) error {
	err := readJUnitFile(report, func(c junitCase) {
		t := c.Test
		if dir != unknown {
			t.File = within(dir, t.File)
		}
		if t.Name == "(unhandled error)" && t.Status != Passed {
			res.broken(Test{Name: t.File, File: t.File, Message: t.Message})
			return
		}
		// The outermost suite is the file.
		groups := c.suites[min(1, len(c.suites)):]
		t.Suite, t.Leaf, t.Name = t.File, t.Name, strings.Join(slices.Concat(groups, []string{t.Name}), " > ")
		res.add(t)
	})
	// With no test files Bun writes no report.
	says := func(text string) bool { return strings.Contains(output, text) }
	if errors.Is(err, errNoResults) && slices.ContainsFunc([]string{"\nNo tests found!", "0 test files matching", "did not match any test files"}, says) {
		return nil
	}
	return err
}
