package testreport

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// errOtherXML marks a file that a wide glob caught, such as pom.xml or a coverage report. It is left alone.
var errOtherXML = errors.New("not a JUnit report")

func findJUnit(dir string, globs []string) ([]string, error) {
	var names []string
	for _, glob := range globs {
		if !fs.ValidPath(path.Clean(glob)) {
			return nil, fmt.Errorf("quality.testReport: %q must be a path inside the folder that the tests run in", glob)
		}
		found, err := doublestar.Glob(os.DirFS(dir), path.Clean(glob), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("quality.testReport: %q: %w", glob, err)
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// removeJUnit removes the reports of an earlier run, or those that the tree brought with it.
func removeJUnit(dir string, globs []string) error {
	names, err := findJUnit(dir, globs)
	if err != nil || len(names) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir) // no link in the tree can lead a removal out of it
	if err != nil {
		return fmt.Errorf("remove old test reports: %w", err)
	}
	defer func() { _ = root.Close() }()
	for _, name := range names {
		if errors.Is(readJUnitFile(filepath.Join(dir, name), func(junitCase) {}), errOtherXML) {
			continue
		}
		if err := root.Remove(name); err != nil {
			return fmt.Errorf("remove an old test report: %w", err)
		}
	}
	return nil
}

func readJUnitFiles(res *results, dir string, globs []string) error {
	names, err := findJUnit(dir, globs)
	if err != nil {
		return err
	}
	missing := fmt.Errorf("%w to %s, which quality.testReport names", errNoResults, strings.Join(globs, ", "))
	for _, name := range names {
		err := readJUnitFile(filepath.Join(dir, name), func(c junitCase) {
			t := c.Test
			t.Suite = cmp.Or(c.class, strings.Join(c.suites, " > "))
			if i := strings.IndexAny(t.Name, "[("); i > 0 && !strings.Contains(t.Name[:i], " ") {
				t.Leaf = t.Name[:i]
			}
			res.add(t)
		})
		if err == nil {
			missing = nil
		} else if !errors.Is(err, errOtherXML) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return missing
}

type junitCase struct {
	Test
	class string
	// suites name the enclosing testsuite elements, outermost first.
	suites []string
}

func readJUnitFile(name string, visit func(junitCase)) error {
	file, err := openResults(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return readJUnit(file, visit)
}

func readJUnit(r io.Reader, visit func(junitCase)) error {
	const maxNesting = 100
	d := xml.NewDecoder(&shortXML{r: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))})
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
	var (
		open, suites []string
		current      *junitCase
		text         excerpt
		rooted       bool
	)
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && rooted {
			return nil
		} else if errors.Is(err, io.EOF) {
			return errors.New("the report is empty, or is not XML")
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if open = append(open, token.Name.Local); len(open) > maxNesting {
				return fmt.Errorf("elements are nested more than %d deep", maxNesting)
			}
			if rooted = true; open[0] != "testsuites" && open[0] != "testsuite" {
				return errOtherXML
			}
			switch token.Name.Local {
			case "testsuite":
				suites = append(suites, attr(token, "name"))
			case "testcase":
				current, text = newJUnitCase(token, suites), excerpt{}
			default:
				current.outcome(token)
			}
		case xml.CharData:
			if len(open) > 0 && (open[len(open)-1] == "failure" || open[len(open)-1] == "error") {
				text.add(string(token))
			}
		case xml.EndElement:
			open = open[:len(open)-1]
			if token.Name.Local == "testsuite" {
				suites = suites[:len(suites)-1]
			} else if token.Name.Local == "testcase" && current != nil {
				if body := strings.TrimSpace(text.String()); strings.HasPrefix(body, current.Message) {
					current.Message = body
				} else {
					current.Message += "\n" + body
				}
				visit(*current)
				current = nil
			}
		}
	}
}

func newJUnitCase(e xml.StartElement, suites []string) *junitCase {
	c := &junitCase{Test{Name: attr(e, "name"), File: attr(e, "file"), Status: Passed}, attr(e, "classname"), suites}
	switch strings.ToLower(attr(e, "status")) { // GoogleTest and CTest
	case "notrun", "disabled", "skipped":
		c.Status = Skipped
	case "fail", "failed":
		c.Status = Failed
	}
	return c
}

// outcome reads an element inside a testcase. The first failure stands.
func (c *junitCase) outcome(e xml.StartElement) {
	if c == nil || c.Message != "" && c.Status != Skipped {
		return
	}
	message := attr(e, "message")
	if kind := attr(e, "type"); kind != "" && !strings.HasPrefix(message, kind) {
		message = strings.TrimSuffix(kind+": "+message, ": ")
	}
	switch e.Name.Local {
	case "failure":
		c.Status, c.Message = failure(message), message
	case "error":
		c.Status, c.Message = Errored, message
	case "skipped":
		if c.Status == Passed {
			c.Status, c.Message = Skipped, attr(e, "message")
		}
	}
}

func attr(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
