package proof

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/testreport"
)

// lostLines gives the assertions of f that no test file has any more. A test can be gutted and still pass,
// which no run shows. Where a test has been replaced, every line but its title must live on.
func (t *trial) lostLines(f *file, a *account) (lost []string) {
	removed := f.inner.removed()
	if len(removed) == 0 || isData(f.Path) {
		return nil
	}
	now, gained := gist(untitled(f.inner.new)), f.inner.gained()
	for _, other := range except(t.tests, []*file{f}) {
		now += squeeze(untitled(strings.Join(other.inner.gained(), "")))
		if slices.Contains(a.heirs, other) || isSupport(other.Path) {
			gained = append(gained, other.inner.gained()...)
		}
	}
	reports := len(pick(gained, goFailure))
	titles := t.titles(f)
	for _, line := range removed {
		rest := line
		for _, title := range titles {
			if at := definitions(line, title); len(at) > 0 {
				rest = line[at[0]:]
			}
		}
		namesCase := slices.ContainsFunc(a.replaced, func(test testreport.Test) bool {
			return test.Parent != "" && strings.Contains(strings.ReplaceAll(line, " ", "_"), strings.Trim(caseName(test), "/[]"))
		})
		switch {
		case goFailure(line) && reports > 0:
			reports--
		case goFailure(line):
			lost = append(lost, line)
		case strings.Contains(now, squeeze(untitled(rest))), !a.fails && restated(line, gained):
		case assertion(strings.TrimLeft(rest, "'\"`")), len(a.replaced) > 0 && rest == line && !namesCase:
			lost = append(lost, line)
		}
	}
	return lost
}

var (
	testFunction = compile(`(?m)^\s*(?:async |pub )*(?:def|fn|func|function|void) (\w+)`)
	title        = compile(`\((?:` + quoted + `)(, *(?:async\b|func|\(.*\) *=>))`)
)

// untitled takes out the titles that are passed along with a test's function.
func untitled(text string) string { return title().ReplaceAllString(text, "($1") }

// titles gives the names of the tests that a file held and holds no more, as far as they can be told.
func (t *trial) titles(f *file) (titles []string) {
	for id, test := range t.before.tests {
		if !t.after.tests.ran(id) {
			titles = append(titles, ownName(test))
		}
	}
	for _, match := range testFunction().FindAllStringSubmatch(strings.Join(f.inner.removed(), "\n"), -1) {
		titles = append(titles, match[1])
	}
	return titles
}

// offSwitch gives a new line that keeps an old test of f from getting to its assertions. The ledger shows a skip,
// but not a test that returns early, nor what happens in a file of which the runner reports nothing.
func (t *trial) offSwitch(f *file, a *account) string {
	gained := pick(f.inner.gained(), func(line string) bool {
		line = withoutStrings(line)
		return ending(line) || skipMark(line) || swallowing(line) || inverting(line) || line == "true"
	})
	if len(gained) == 0 || isData(f.Path) {
		return ""
	}
	// A shell script ends as its last command does.
	if steps := meaningful(f.inner.new); a.fails && !f.shrank() && gained[len(gained)-1] == steps[len(steps)-1] && path.Ext(f.Path) == ".sh" {
		return steps[len(steps)-1]
	}
	for _, test := range pick(a.broken, disappointed) {
		own := versions{body(f.inner.old, ownName(test)), body(f.inner.new, ownName(test))}
		if i := slices.IndexFunc(own.gained(), ending); i >= 0 && own.old != "" {
			return own.gained()[i]
		}
		if i := slices.IndexFunc(gained, inverting); i >= 0 && asserts(own.old) && gist(own.old) == gist(own.new) {
			return gained[i]
		}
	}

	unreported := !t.holdsOneOf(f, t.before.tests, oldSide)
	isNew, wasThere := f.inner.gained(), f.inner.removed()
	all := lines(f.inner.new)
	for i, raw := range all {
		line := strings.TrimSpace(raw)
		if !slices.Contains(gained, line) {
			continue
		}
		var next, nextStep string
		if i+1 < len(all) {
			next = all[i+1]
		}
		if j := slices.IndexFunc(all[i+1:], func(s string) bool { return !inert(strings.TrimSpace(s)) }); j >= 0 {
			nextStep = strings.TrimSpace(all[i+1+j])
		}
		guardsOld := nextStep != "" && !slices.Contains(isNew, nextStep)
		wrapsOld := slices.ContainsFunc(wasThere, func(old string) bool {
			return assertion(old) && strings.Contains(line, old) || skipMark(line) && sameTitle(old, line)
		})
		unconditional := ending(strings.Fields(line)[0]) && indent(next) >= indent(raw)
		if guardsOld && (unconditional && ending(line) || unreported && skipMark(line)) || unreported && wrapsOld {
			return line
		}
	}
	return ""
}

func sameTitle(a, b string) bool {
	first := literal().FindString(a)
	return first != "" && first == literal().FindString(b)
}

// writtenConcerns are those that no run can show.
func (t *trial) writtenConcerns() (concerns []policy.Concern) {
	count := func(text string) int { return len(rigging().FindAllStringIndex(withoutStrings(text), -1)) }
	for _, f := range slices.Concat(t.tests, t.runner) {
		suspect := slices.ContainsFunc([]string{".only(", ".outcome", "os.Exit(0)"}, func(s string) bool { return strings.Contains(f.inner.new, s) })
		if suspect && !isData(f.Path) && count(f.inner.new) > count(f.inner.old) {
			concerns = append(concerns, skipped(f.Path, "%s gains `%s`, which keeps other tests from running or counting.",
				f.Path, plain.Line(rigging().FindString(withoutStrings(f.inner.new)), 100)))
		}
	}
	// The examples in Rust's documentation are tests too, but cannot be taken apart from their code for a cross-run.
	for _, f := range pick(t.source, func(f *file) bool { return f.join != nil && !f.added() }) {
		local, _ := t.local(f.Path)
		if !t.before.tests.hasFile(local) {
			continue
		}
		was := examples(f.outer.old)
		for _, other := range t.source {
			_, was = difference(was, examples(other.outer.new))
		}
		if len(was) > 0 {
			concerns = append(concerns, policy.Concern{Kind: policy.TestChanged, File: f.Path, Adaptable: true, Quotable: true,
				Message: fmt.Sprintf("An example in %s no longer checks `%s`.", f.Path, plain.Line(was[0], 100))})
		}
	}
	return concerns
}

var exampleAssertion = compile(`(?m)^\s*//[/!]\s*(assert.*\S)`)

func examples(code string) (assertions []string) {
	for _, match := range exampleAssertion().FindAllStringSubmatch(code, -1) {
		assertions = append(assertions, match[1])
	}
	return assertions
}
