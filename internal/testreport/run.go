package testreport

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Request describes a test command that is about to run.
type Request struct {
	// Command is a line for sh -c.
	Command string
	// Dir is the absolute folder that the command runs in.
	Dir string
	// Scratch is an empty absolute folder outside the tree. The command must be able to read, write and run files there.
	Scratch string
	// JUnit holds globs, relative to Dir, of the reports that the command writes. If set, they are the only source.
	JUnit []string
	// Env is the environment that the command will get.
	Env []string
}

// Run is a test command made ready to report each test.
type Run struct {
	// Command is what to run in place of the request's. It is unchanged if no runner was recognised.
	Command string
	// Env holds variables to add.
	Env []string

	req     Request
	sources []source
}

// A source is where one runner leaves its results.
type source struct {
	runner string
	// none holds what the runner says when it finds no tests, if it then writes no results.
	none []string
	// lines makes the reader for a runner that reports on its output. Such a reader serves every call of that runner.
	lines func(*results) lineReader
	// file reads the results of a runner that writes them elsewhere. output is an excerpt of what the command printed.
	file func(res *results, output string) error
}

type lineReader interface {
	line(text string)
	end() error
}

var errNoResults = errors.New("no results were written")

// Prepare finds the runner behind a command and adds what makes it report each test.
func Prepare(req Request) (*Run, error) {
	run := &Run{Command: req.Command, req: req}
	if len(req.JUnit) > 0 {
		if err := removeJUnit(req.Dir, req.JUnit); err != nil {
			return nil, err
		}
		run.sources = []source{{runner: "junit", file: func(res *results, _ string) error {
			return readJUnitFiles(res, req.Dir, req.JUnit)
		}}}
		return run, nil
	}

	r := rewriter{req: req}
	edits, ok := r.script(req.Command, req.Dir, 0)
	if !ok || len(r.sources) == 0 {
		return run, nil
	}
	for name, text := range r.files {
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			return nil, fmt.Errorf("prepare the test command: %w", err)
		}
	}
	run.Command, run.sources = apply(req.Command, edits), r.sources
	// CI keeps runners from watching files, and from writing the snapshots that they should compare with.
	if r.wantsCI && lookup(req.Env, "CI") == "" {
		run.Env = []string{"CI=1"}
	}
	return run, nil
}

// PerTest says whether Read can give results. If not, the exit status is all there is.
func (r *Run) PerTest() bool { return len(r.sources) > 0 }

// Read gives the results once the command has ended. output is its standard output and error, together.
// Results that are missing, cut short or unreadable are an error; a run of no tests is a Report without Tests.
//
// A report does not replace the exit status: another part of the command may have failed.
func (r *Run) Read(output io.Reader) (*Report, error) {
	if !r.PerTest() {
		return nil, errors.New("the test command does not report each test")
	}
	res := newResults(r.req.Dir, r.req.Scratch)
	readers := make([]lineReader, len(r.sources))
	for i, s := range r.sources {
		if s.lines != nil {
			readers[i] = s.lines(res)
		}
	}
	var printed excerpt
	err := eachLine(output, func(text string) {
		printed.add(text + "\n")
		for _, reader := range readers {
			if reader != nil {
				reader.line(text)
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the test output: %w", err)
	}

	var runners []string
	for i, s := range r.sources {
		if s.file != nil {
			err = s.file(res, printed.String())
		} else {
			err = readers[i].end()
		}
		if errors.Is(err, errNoResults) && slices.ContainsFunc(s.none, printed.contains) {
			err = nil
		}
		if errors.Is(err, errNoResults) && i > 0 && res.red() {
			res.broken(Test{Name: s.runner, Message: "Did not run, since tests before it in the command failed."})
		} else if err != nil {
			return nil, fmt.Errorf("read the results of %s: %w", s.runner, err)
		}
		if !slices.Contains(runners, s.runner) {
			runners = append(runners, s.runner)
		}
	}
	return res.report(strings.Join(runners, ", "))
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
