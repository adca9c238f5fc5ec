package testreport

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"naxos/internal/plain"
)

// cargoReader reads what cargo test prints, since stable Rust offers nothing else. A test can print there too, so each
// suite's lines must agree with the counts before and after them, and the run is unreadable if they do not.
type cargoReader struct {
	res *results
	// suite and file name the program that cargo last started.
	suite, file string
	// open is set from then until its summary.
	open  bool
	block *cargoBlock
	// output is the text since the last suite ended, and errors the compiler's errors within it.
	output, errors excerpt
	inError, seen  bool
	err            error

	running, docTest *regexp.Regexp
}

// A cargoBlock runs from "running 3 tests" to the summary.
type cargoBlock struct {
	want   int
	tests  []*cargoCase
	byName map[string]*cargoCase
	// details is set once the results are over, and current is the test whose output is being shown.
	details bool
	// summed is set by a summary that did not agree.
	summed  bool
	current *cargoCase
}

type cargoCase struct {
	Test
	output excerpt
}

func newCargoReader(res *results) lineReader {
	return &cargoReader{
		res:     res,
		running: regexp.MustCompile("^ +Running (?:(?:unittests )?(.+) \\(|`(?:\\S+=\\S* )*).*/deps/([^/]+)-[0-9a-f]{16}\\b"),
		docTest: regexp.MustCompile(`^(.+?) - (.*?) ?\(line (\d+)\)`),
	}
}

func (c *cargoReader) line(text string) {
	if strings.Contains(text, "\x1b") {
		text = plain.Text(text)
	}
	// A test program that dies may leave its line unfinished, for cargo to go on with.
	if at := c.resumes(text); at >= 0 {
		if c.block != nil && at > 0 {
			c.result(text[:at])
		}
		c.crashed()
		text = text[at:]
	}
	if c.block != nil {
		c.blockLine(text)
		return
	}

	var want int
	if m := c.running.FindStringSubmatch(text); m != nil {
		c.start(strings.TrimSpace(m[2]+" "+m[1]), m[1])
	} else if crate, ok := strings.CutPrefix(text, "   Doc-tests "); ok {
		c.start(crate+" doc", "")
	} else if _, err := fmt.Sscanf(text, "running %d test", &want); err == nil && c.suite != "" {
		c.block, c.open = &cargoBlock{want: want, byName: map[string]*cargoCase{}}, true
	} else if strings.HasPrefix(text, "test result: ") {
		c.err = fmt.Errorf("a summary of %s has no tests before it; does a test print results of its own?", c.suite)
	} else {
		c.buildLine(text)
	}
}

// resumes gives the place in text where cargo speaks again although a program has not reported its end, or -1.
func (c *cargoReader) resumes(text string) int {
	if !c.open || c.block != nil && c.block.details {
		return -1
	}
	if at := strings.Index(text, "error: test failed, to rerun"); at >= 0 || c.block == nil {
		return at // without a block it may be a program with a harness of its own, which only fails
	}
	if at := strings.Index(text, "     Running "); at >= 0 && c.running.MatchString(text[at:]) {
		return at
	}
	return strings.Index(text, "   Doc-tests ")
}

func (c *cargoReader) start(suite, file string) {
	c.suite, c.file, c.open, c.seen = suite, file, true, true
	c.output, c.errors = excerpt{}, excerpt{}
}

func (c *cargoReader) buildLine(text string) {
	c.output.add(text + "\n")
	if rest, ok := strings.CutPrefix(text, "error: could not compile `"); ok {
		crate, _, _ := strings.Cut(rest, "`")
		if message := c.errors.String(); message != "" || !c.seen {
			c.res.broken(Test{Name: crate, Message: cmp.Or(message, c.output.String())})
		}
		c.errors, c.inError, c.seen = excerpt{}, false, true
		return
	}
	c.inError = strings.HasPrefix(text, "error") || c.inError && !strings.HasPrefix(text, "warning")
	if c.inError {
		c.errors.add(text + "\n")
	}
}

func (c *cargoReader) blockLine(text string) {
	b := c.block
	var verdict string
	var passed, failed, ignored int
	if _, err := fmt.Sscanf(text, "test result: %s %d passed; %d failed; %d ignored;", &verdict, &passed, &failed, &ignored); err == nil {
		if b.agrees(passed, failed, ignored) {
			c.close()
			return
		}
		b.summed = true
	}
	switch name, header := strings.CutSuffix(strings.TrimPrefix(text, "---- "), " stdout ----"); {
	case (text == "failures:" || text == "successes:") && len(b.tests) >= b.want:
		b.details, b.current = true, nil
	case !b.details:
		c.result(text)
	case header && b.byName[name] != nil:
		b.current = b.byName[name]
	case text == "stack backtrace:":
		b.current = nil
	case b.current != nil && b.current.Status != Passed && !strings.HasPrefix(text, "note: run with `RUST_BACKTRACE"):
		b.current.output.add(text + "\n")
	}
}

// result reads "test NAME ... ok". On one thread the name comes before the test runs, so output may split the line.
func (c *cargoReader) result(text string) {
	b := c.block
	before, verdict, ok := strings.Cut(text, " ... ")
	_, name, named := strings.Cut(before, "test ")
	if ok && named && !c.res.full(len(b.tests)) {
		for _, mode := range []string{" - should panic", " - compile fail", " - compile"} {
			name = strings.TrimSuffix(name, mode)
		}
		t := &cargoCase{Test: Test{Suite: c.suite, Name: strings.Clone(name)}}
		b.tests, b.byName[t.Name] = append(b.tests, t), t
	} else {
		c.output.add(text + "\n")
		verdict = text
	}
	if len(b.tests) == 0 || b.tests[len(b.tests)-1].Status != "" {
		return
	}
	switch t := b.tests[len(b.tests)-1]; {
	case strings.HasPrefix(verdict, "ignored"):
		t.Status = Skipped
	case strings.HasSuffix(verdict, "FAILED"):
		t.Status = Failed
	case strings.HasSuffix(verdict, "ok"):
		t.Status = Passed
	}
}

func (b *cargoBlock) agrees(passed, failed, ignored int) bool {
	count := map[Status]int{}
	for _, t := range b.tests {
		count[t.Status]++
	}
	return len(b.tests) == b.want && len(b.byName) == b.want && count[""] == 0 &&
		count[Passed] == passed && count[Failed] == failed && count[Skipped] == ignored
}

func (c *cargoReader) crashed() {
	if c.block != nil {
		c.close()
	}
	c.open = false
	c.res.broken(Test{Name: c.suite, File: c.file, Message: "The tests stopped before their end.\n" + c.output.String()})
}

func (c *cargoReader) close() {
	// Doc tests are told apart by their lines, which move; their order does not.
	lines := map[*cargoCase]string{}
	for _, t := range c.block.tests {
		t.Message = t.output.String()
		t.Leaf = lastSegment(t.Name)
		if m := c.docTest.FindStringSubmatch(t.Name); m != nil {
			t.File, t.Name, t.Leaf = m[1], strings.TrimSuffix(m[1]+" - "+m[2], " - "), lastSegment(m[2])
			lines[t] = fmt.Sprintf("%9s", m[3])
		}
	}
	slices.SortStableFunc(c.block.tests, func(a, b *cargoCase) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(lines[a], lines[b]))
	})
	for _, t := range c.block.tests {
		if t.Status == "" {
			t.Status, t.Message = Failed, neverEnded
		} else if t.Status == Failed && strings.Contains(t.Message, "Couldn't compile the test.") {
			t.Status = Errored
		}
		c.res.add(t.Test)
	}
	c.block, c.open = nil, false
}

func lastSegment(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

func (c *cargoReader) end() error {
	switch {
	case !c.seen:
		return errNoResults
	case c.block != nil && len(c.block.tests) <= c.block.want && !c.block.summed:
		c.crashed() // the last program left without a word
	case c.block != nil:
		return fmt.Errorf("the tests of %s have no summary that agrees with them; does a test print results of its own?", c.suite)
	}
	return c.err
}
