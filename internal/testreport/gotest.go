package testreport

import (
	"cmp"
	"encoding/json"
	"strings"
)

// goReader reads go test -json. What tests print arrives wrapped in output events, so it is never taken for a result.
type goReader struct {
	res      *results
	packages map[string]*goPackage
	builds   map[string]*excerpt
	// stray is what is not JSON, which before Go 1.24 includes the compiler's messages.
	stray excerpt
	seen  bool
}

type goPackage struct {
	tests  map[string]*goCase
	order  []*goCase
	output excerpt
	// crash is the output from the last line that starts a panic.
	crash *excerpt
	// finished is set by the line that package testing prints after the last test.
	finished bool
}

type goCase struct {
	Test
	running bool
	output  excerpt
}

type goEvent struct {
	Action, Package, Test, Output, ImportPath, FailedBuild string
}

func newGoReader(res *results) lineReader {
	return &goReader{res: res, packages: map[string]*goPackage{}, builds: map[string]*excerpt{}}
}

func (g *goReader) line(text string) {
	var e goEvent
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &e) != nil || e.Action == "" {
		g.seen = g.seen || text == "no packages to test"
		g.stray.add(text + "\n")
		return
	}
	if g.res.full(len(g.packages) + len(g.builds)) {
		return
	}
	if e.Action == "build-output" {
		g.builds[e.ImportPath] = cmp.Or(g.builds[e.ImportPath], &excerpt{})
		g.builds[e.ImportPath].add(e.Output)
	}
	if e.Package == "" {
		return
	}
	g.seen = true
	p := g.packages[e.Package]
	if p == nil {
		p = &goPackage{tests: map[string]*goCase{}}
		g.packages[e.Package] = p
	}
	switch {
	case e.Action == "output":
		p.print(e)
	case e.Test != "":
		g.test(p, e)
	case e.Action == "pass", e.Action == "fail", e.Action == "skip":
		g.finish(p, e)
		delete(g.packages, e.Package)
	}
}

func (p *goPackage) print(e goEvent) {
	if strings.HasPrefix(e.Output, "panic: ") || strings.HasPrefix(e.Output, "fatal error: ") {
		p.crash = &excerpt{}
	}
	if p.crash != nil {
		p.crash.add(e.Output)
	}
	text := strings.TrimLeft(e.Output, " ")
	switch t := p.tests[e.Test]; {
	case e.Test == "" && (text == "PASS\n" || text == "FAIL\n"):
		p.finished = true
	case strings.HasPrefix(text, "=== "), strings.HasPrefix(text, "--- ") && strings.HasSuffix(text, "s)\n"):
	case t != nil && t.running:
		t.output.add(strings.TrimPrefix(e.Output, "    "))
	default:
		p.output.add(e.Output)
	}
}

func (g *goReader) test(p *goPackage, e goEvent) {
	t := p.tests[e.Test]
	if t == nil {
		if e.Action != "run" || g.res.full(len(p.order)) {
			return
		}
		t = &goCase{Test: Test{Suite: e.Package, Name: e.Test}}
		t.Leaf, _, _ = strings.Cut(e.Test, "/")
		// A subtest's own name may hold slashes.
		for name := e.Test; t.Parent == "" && strings.Contains(name, "/"); {
			if name = name[:strings.LastIndexByte(name, '/')]; p.tests[name] != nil {
				t.Parent = name
			}
		}
		p.tests[e.Test], p.order = t, append(p.order, t)
	}
	// With -count or -cpu a test ends several times, and its worst result stands.
	switch e.Action {
	case "run":
		t.running = true
		return
	case "fail":
		t.Status, t.Message = Failed, g.res.message(Failed, t.output.String())
	case "skip":
		if t.Status != Failed {
			t.Status, t.Message = Skipped, g.res.message(Skipped, t.output.String())
		}
	case "pass":
		t.Status = cmp.Or(t.Status, Passed)
	default:
		return
	}
	t.running, t.output = false, excerpt{}
}

func (g *goReader) finish(p *goPackage, e goEvent) {
	var failed bool
	var stopped excerpt
	for _, t := range p.order {
		if t.running {
			if strings.HasPrefix(t.Name, "Benchmark") {
				continue // only a failure ends one
			}
			t.Status, t.Message = Failed, g.res.message(Failed, neverEnded+"\n"+t.output.String())
			stopped.add("The run stopped in " + t.Name + ".\n" + t.output.String())
		}
		failed = failed || t.Status == Failed
		g.res.addShortened(t.Test)
	}
	if stopped.String() == "" && (e.Action != "fail" || failed && p.finished) {
		return
	}
	message := stopped.String() + p.output.String()
	switch {
	case g.builds[e.FailedBuild] != nil:
		message = g.builds[e.FailedBuild].String()
	case p.crash != nil:
		message = p.crash.String()
	case len(p.order) == 0:
		message = g.stray.String() + message
	}
	g.res.broken(Test{Name: e.Package, Message: message})
}

func (g *goReader) end() error {
	switch {
	case !g.seen:
		return errNoResults
	case len(g.packages) > 0:
		return errCutShort
	}
	return nil
}
