package testreport

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"naxos/internal/plain"
)

const (
	maxMessage  = 2 << 10
	maxMessages = 512 << 10 // for a whole report; past it, a failure keeps only its first words, and past twice it, none
	maxBrief    = 120
	maxName     = 1 << 10
	maxLine     = 64 << 10
	maxTests    = 500_000
)

// results gathers what the readers find, and makes it short, plain and the same in every workspace.
type results struct {
	paths    *strings.Replacer
	tests    []Test
	suites   []Test
	spent    int
	overflow bool
}

func newResults(dir, scratch string) *results {
	var pairs []string
	hide := func(path, as string) {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, p := range []string{resolved, path} {
			if len(p) > 1 {
				pairs = append(pairs, "file://"+p+"/", as, p+"/", as, p, cmp.Or(strings.TrimSuffix(as, "/"), "."))
			}
		}
	}
	hide(scratch, "")
	hide(dir, "")
	// In a monorepo the workspace starts above dir.
	for root, up := dir, ""; root != filepath.Dir(root); root, up = filepath.Dir(root), up+"../" {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			hide(root, up)
			break
		}
	}
	return &results{paths: strings.NewReplacer(pairs...)}
}

func (r *results) add(t Test) {
	t.Message = r.message(t.Status, t.Message)
	r.addShortened(t)
}

// addShortened adds a test whose message has been through message already.
func (r *results) addShortened(t Test) { r.tests = r.keep(r.tests, t) }

func (r *results) broken(t Test) {
	t.Status, t.Message = Errored, r.message(Errored, t.Message)
	r.suites = r.keep(r.suites, t)
}

func (r *results) keep(list []Test, t Test) []Test {
	if r.full(len(list)) {
		return list
	}
	for _, field := range []*string{&t.Suite, &t.Name, &t.Leaf, &t.Parent, &t.File} {
		text := plain.Clip(plain.Text(r.paths.Replace(*field)), maxName)
		*field = strings.Clone(strings.ReplaceAll(text, "\n", " "))
	}
	if t.Leaf == t.Name {
		t.Leaf = ""
	}
	return append(list, t)
}

// full says whether a collection of n tests may not grow, which fails the report.
func (r *results) full(n int) bool {
	r.overflow = r.overflow || n >= maxTests
	return r.overflow
}

func (r *results) message(status Status, text string) string {
	if status == Passed || r.spent > 2*maxMessages {
		return ""
	}
	text = plain.Clip(strings.TrimSpace(r.paths.Replace(plain.Text(text))), maxMessage)
	if status == Skipped {
		return strings.Clone(plain.Line(text, maxBrief))
	}
	if r.spent > maxMessages {
		text = plain.Line(text, maxBrief)
	}
	r.spent += len(text)
	return strings.Clone(text)
}

func (r *results) red() bool {
	return len(r.suites) > 0 || slices.ContainsFunc(r.tests, func(t Test) bool { return t.Status == Failed || t.Status == Errored })
}

func (r *results) report(runner string) (*Report, error) {
	if r.overflow {
		return nil, fmt.Errorf("the results of %s list more than %d tests", runner, maxTests)
	}
	for _, list := range [][]Test{r.tests, r.suites} {
		// Suites finish in any order; the tests of one keep theirs.
		slices.SortStableFunc(list, func(a, b Test) int { return cmp.Compare(a.Suite, b.Suite) })
		numberRepeats(list)
	}
	return &Report{Runner: runner, Tests: r.tests, Broken: r.suites}, nil
}

func numberRepeats(tests []Test) {
	seen := make(map[string]int, len(tests))
	for i := range tests {
		t := &tests[i]
		id, name := t.ID(), t.Name
		for seen[t.ID()] > 0 {
			seen[id]++
			t.Name, t.Leaf = fmt.Sprintf("%s #%d", name, seen[id]), cmp.Or(t.Leaf, name)
		}
		seen[t.ID()]++
	}
}

// wrongCall matches the errors with which a language refuses a name or a call, as against those that a program raises.
var wrongCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[\w.]+\.)?(?:` +
		`(?:ReferenceError|NameError|AttributeError|ImportError|ModuleNotFoundError|NoSuchMethodError|NoClassDefFoundError)\b` +
		`|TypeError\b.*(?:is not (?:a function|a constructor|an object|iterable|callable)|Cannot (?:read|destructure)|argument)` +
		`|SyntaxError\b.*export|\w*Error\b[^:]*: (?:Cannot find (?:module|package)|Failed to (?:load|resolve)))`)
})

// failure tells from a message that starts with the error's type how a test failed.
func failure(message string) Status {
	first, _, _ := strings.Cut(strings.TrimSpace(plain.Text(message)), "\n")
	if wrongCall().MatchString(first) {
		return Errored
	}
	return Failed
}

// excerpt keeps the start and the end of a text of any length.
type excerpt struct {
	head, tail []byte
	cut        bool
}

func (e *excerpt) add(text string) {
	const headSize, tailSize = maxMessage / 2, maxMessage/2 - 16
	n := min(len(text), headSize-len(e.head))
	e.head, text = append(e.head, text[:n]...), text[n:]
	e.cut = e.cut || len(e.tail)+len(text) > tailSize
	e.tail = append(e.tail, text[max(len(text)-tailSize, 0):]...)
	e.tail = e.tail[max(len(e.tail)-tailSize, 0):]
}

func (e *excerpt) contains(text string) bool { return strings.Contains(plain.Text(e.String()), text) }

func (e *excerpt) String() string {
	if !e.cut {
		return string(e.head) + string(e.tail)
	}
	// Whole lines only, since half a path could not be recognised and removed.
	head, tail := string(e.head), string(e.tail)
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i < len(tail)/2 {
		tail = tail[i+1:]
	}
	return head + "\n[…]\n" + tail
}

// eachLine calls visit with each line, without its ending, and cut to maxLine.
func eachLine(r io.Reader, visit func(string)) error {
	lines := bufio.NewReaderSize(r, maxLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !continued {
			visit(string(line))
		}
		continued = more
	}
}
