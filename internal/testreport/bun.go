package testreport

import (
	"slices"
	"strings"
)

// readBun reads the JUnit file of a bun test that ran in dir.
func readBun(res *results, report, dir string) error {
	return readJUnitFile(report, func(c junitCase) {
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
}
