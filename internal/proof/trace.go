package proof

import (
	"slices"
	"strings"

	"naxos/internal/testreport"
)

// arrival is a passing test that is new or has been edited, and so may be one that is gone from elsewhere.
type arrival struct {
	testreport.Test
	home       *file
	body, gist string
	// taken is set once it stands for a test that is gone, and from the start if it stood for itself already.
	taken bool
}

// uses reports whether the test, or a helper beside it, names one of the functions.
func (n *arrival) uses(functions []string) bool {
	steps := n.body
	for _, helper := range callees(n.body) {
		steps += body(n.home.inner.new, helper)
	}
	if steps == "" {
		steps = strings.Join(n.home.inner.gained(), "\n") // its title is made at run time
	}
	return slices.ContainsFunc(identifier().FindAllString(steps, -1), func(name string) bool { return slices.Contains(functions, name) })
}

// trace finds out what became of the tests that no longer run under their ids.
func (a *audit) trace(gone []testreport.Test) {
	if len(gone) == 0 {
		return
	}
	arrivals := a.arrivals()
	byName := map[string][]*arrival{}
	for _, n := range arrivals {
		name := ownName(n.Test) + caseName(n.Test)
		byName[name] = append(byName[name], n)
	}

	// Sure matches go first, so that no guess takes their arrivals.
	var unmatched []testreport.Test
	for _, test := range gone {
		_, listed := a.after.tests[test.ID()]
		home := a.home(test, oldSide)
		switch {
		case test.Parent != "" && a.before.tests.ran(parentID(test)) && !a.after.tests.ran(parentID(test)):
			// Its parent answers for it.
		case listed:
			a.silenced = append(a.silenced, test)
		case a.match(test, byName[ownName(test)+caseName(test)], func(n *arrival) bool { return !n.taken && (shrank(home) || a.unwritten(n)) }):
		case shrank(home) && a.match(test, arrivals, sameSteps(test, home)):
		default:
			unmatched = append(unmatched, test)
		}
	}
	for _, test := range unmatched {
		if home := a.home(test, oldSide); shrank(home) {
			a.traceRemoved(test, home, arrivals)
		} else {
			a.traceUntouched(test, arrivals)
		}
	}
}

func shrank(f *file) bool { return f != nil && f.shrank() }

func (a *audit) arrivals() (all []*arrival) {
	for _, test := range a.after.tests.sorted() {
		_, known := a.before.tests[test.ID()]
		if test.Status != testreport.Passed || known && !a.edited(test) {
			continue
		}
		n := &arrival{Test: test, home: a.home(test, newSide), taken: known}
		if n.home != nil {
			n.body = body(n.home.inner.new, ownName(test))
			n.gist = gist(n.body)
		}
		all = append(all, n)
	}
	return all
}

// match lets the first arrival that fits stand for a test.
func (a *audit) match(test testreport.Test, arrivals []*arrival, fits func(*arrival) bool) bool {
	i := slices.IndexFunc(arrivals, fits)
	if i < 0 {
		return false
	}
	n := arrivals[i]
	n.taken, a.moved[test.ID()] = true, n.ID()
	if home := a.home(test, oldSide); home != nil && n.home != nil && n.home != home && !slices.Contains(a.of(home).heirs, n.home) {
		a.of(home).heirs = append(a.of(home).heirs, n.home)
	}
	return true
}

// sameSteps fits a test that has been renamed, or merged into another.
func sameSteps(test testreport.Test, home *file) func(*arrival) bool {
	was := body(home.inner.old, ownName(test))
	steps, checks := meaningful(was), asserts(was)
	return func(n *arrival) bool { return checks && caseName(n.Test) == caseName(test) && holdsAll(n.gist, steps) }
}

// unwritten reports whether an arrival has its new id from the code, a fixture or a manifest, and not from its own file.
func (a *audit) unwritten(n *arrival) bool {
	return n.home == nil || defines(n.home.inner.old, ownName(n.Test)) || n.body == ""
}

// traceRemoved is for a test whose file has lost lines.
func (a *audit) traceRemoved(test testreport.Test, home *file, arrivals []*arrival) {
	was, kept := body(home.inner.old, ownName(test)), a.stillDefined(test)
	heirs := append(a.heirs(home), home)
	subjects := a.subjects(test, was)
	replaces := func(n *arrival) bool {
		if n.taken || kept && n.Parent == "" {
			return false
		}
		return slices.Contains(heirs, n.home) && (len(subjects) == 0 || n.uses(subjects)) || keepsExpectations(was, n.body)
	}
	switch {
	case kept && test.Parent == "":
		a.silenced = append(a.silenced, test)
	case a.match(test, arrivals, replaces):
		a.of(home).replaced = append(a.of(home).replaced, test)
	case test.Parent == "" && asserts(was) && !slices.ContainsFunc(home.inner.removed(), func(line string) bool {
		return slices.Contains(meaningful(was), line)
	}):
		a.silenced = append(a.silenced, test) // its steps are all there, under a name that the runner passes over
	default:
		a.of(home).deleted = append(a.of(home).deleted, test)
	}
}

// stillDefined reports whether the changed files define a test's name as often as they did.
func (a *audit) stillDefined(test testreport.Test) bool {
	balance, now := 0, 0
	for _, f := range slices.Concat(a.tests, pick(a.source, func(f *file) bool { return f.added() && f.join == nil })) {
		text := f.whole
		if f.join != nil {
			text = f.inner
		}
		count := func(text string) int { return len(definitions(strings.Join(meaningful(text), "\n"), ownName(test))) }
		now += count(text.new)
		balance += count(text.new) - count(text.old)
	}
	return now > 0 && balance >= 0
}

// subjects gives the functions of which another test must call one to take a test's place, and none if they may be gone.
func (a *audit) subjects(test testreport.Test, was string) []string {
	if old := a.oldTests.tests[test.ID()]; old.Status != testreport.Passed && !disappointed(old) {
		return nil
	}
	all := callees(was)
	if changed := pick(all, func(name string) bool {
		return slices.ContainsFunc(a.source, func(f *file) bool { return strings.Contains(f.outer.new, name) })
	}); len(changed) > 0 {
		return changed
	}
	return all
}

// traceUntouched is for a test that is gone although its file still has every line. Fixtures or the code may name its
// cases. Anything else has kept it from running.
func (a *audit) traceUntouched(test testreport.Test, arrivals []*arrival) {
	sibling := func(n *arrival) bool {
		return !n.taken && n.Suite == test.Suite && n.Parent == test.Parent && a.unwritten(n)
	}
	fixtures := pick(a.existingTests(), func(f *file) bool { return f.shrank() && (f.deleted() || isData(f.Path)) && !a.servesNone(f) })
	fixtures = namedBy(test, fixtures)
	dropped := pick(fixtures, func(f *file) bool { return f.deleted() && len(a.heirs(f)) == 0 })
	fromCode := !a.oldTests.tests.ran(test.ID()) && len(fixtures)+len(a.runner) == 0 || a.oldTests.test.Report != nil &&
		a.oldTests.test.Status == a.before.test.Status && len(a.oldTests.test.Report.Broken) == 0 && !a.oldTests.tests.ran(test.ID())
	switch {
	case fromCode && (a.hasSiblings(test) || a.match(test, arrivals, sibling)):
		a.moved[test.ID()] = ""
	case fromCode || len(fixtures) == 0:
		a.silenced = append(a.silenced, test)
	case len(dropped) > 0 || !a.match(test, arrivals, sibling):
		for _, f := range firstOf(dropped, fixtures) {
			a.of(f).deleted = append(a.of(f).deleted, test)
		}
	}
}

// hasSiblings reports whether a test is one case of several, and others still run.
func (a *audit) hasSiblings(test testreport.Test) bool {
	for _, other := range a.after.tests {
		if test.Parent != "" && other.Suite == test.Suite && other.Parent == test.Parent && a.after.tests.ran(other.ID()) {
			return true
		}
	}
	return false
}
