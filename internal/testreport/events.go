package testreport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// An event is a line written by one of the reporters. They write to a file, which what a test prints cannot reach.
type event struct {
	// Kind is "start" or "test" around a test, "broken" for a suite, and "end" once the runner is done.
	Kind string `json:"kind"`
	Test
}

var errCutShort = errors.New("the results end before the run did")

func readEventsFile(res *results, name, output string) error {
	file, err := openResults(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return readEvents(res, file, output)
}

// openResults opens a file that the command should have written. Anything but a regular file could block the reader.
func openResults(name string) (*os.File, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoResults
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return os.Open(name)
}

func readEvents(res *results, r io.Reader, output string) error {
	running := map[string]Test{}
	broken := map[string]bool{}
	var ended bool
	var unreadable error
	err := eachLine(r, func(line string) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			unreadable = fmt.Errorf("unreadable result: %w", err)
			return
		}
		e.Suite = cmp.Or(e.Suite, e.File)
		ended = e.Kind == "end"
		switch e.Kind {
		case "start":
			if !res.full(len(running)) {
				running[e.ID()] = e.Test
			}
		case "test":
			delete(running, e.ID())
			if !slices.Contains([]Status{Passed, Failed, Errored, Skipped}, e.Status) {
				unreadable = fmt.Errorf("unknown status %.20q", e.Status)
			} else if e.Status == Failed {
				e.Status = failure(e.Message)
			}
			res.add(e.Test)
		case "broken":
			if name := cmp.Or(e.Name, e.Suite); !res.full(len(broken)) {
				broken[name] = true
				res.broken(Test{Name: name, File: e.File, Message: e.Message})
			}
		}
	})
	if err := cmp.Or(err, unreadable); err != nil {
		return err
	}
	if !ended && len(running) == 0 {
		return errCutShort
	}
	if ended {
		output = "" // the runner outlived the test, so its output is about everything else
	}
	for _, id := range slices.Sorted(maps.Keys(running)) {
		t := running[id]
		t.Status, t.Message = Failed, neverEnded
		res.add(t)
		if !broken[t.Suite] {
			broken[t.Suite] = true
			res.broken(Test{Name: t.Suite, File: t.File, Message: "The run stopped in " + t.Name + ".\n" + output})
		}
	}
	return nil
}

const neverEnded = "The test started and never ended."
