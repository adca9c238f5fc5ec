package proof

import (
	"path"
	"slices"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/testreport"
)

// side is the base or the work.
type side bool

const oldSide, newSide side = false, true

func (v versions) on(s side) string {
	if s == newSide {
		return v.new
	}
	return v.old
}

func (c *change) tree(s side) oid.ID {
	if s == newSide {
		return c.work.Tree
	}
	return c.base
}

// home gives the changed file that holds a test on one side, and nil if that file did not change.
func (t *trial) home(test testreport.Test, s side) *file {
	if name := path.Join(t.dir, test.File); test.File != "" {
		for _, f := range slices.Concat(t.tests, t.source) {
			if f.Path == name {
				return f
			}
		}
		if entry, _ := t.repo.Lookup(t.tree(s), name); entry.Exists() {
			return nil
		}
	}
	var found *file
	for _, f := range t.tests {
		if !isData(f.Path) && defines(f.inner.on(s), ownName(test)) && t.mayHold(f, test, s) &&
			(found == nil || strings.Contains(test.ID(), stem(f.Path))) {
			found = f
		}
	}
	return found
}

// mayHold tells apart tests of one name for the runners that name a package or a module, and no file.
func (t *trial) mayHold(f *file, test testreport.Test, s side) bool {
	switch path.Ext(f.Path) {
	case ".go":
		return t.importPath(path.Dir(f.Path), s) == test.Suite
	case ".rs":
		return strings.Contains(test.ID(), stem(f.Path)) || slices.Contains([]string{"lib", "main", "mod"}, stem(f.Path))
	}
	return true
}

func (t *trial) importPath(dir string, s side) string {
	manifest, _ := git.FS{Repo: t.repo, Tree: t.tree(s)}.ReadFile(path.Join(dir, "go.mod"))
	for _, line := range lines(string(manifest)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
			return strings.Trim(words[1], `"`)
		}
	}
	if dir == "." {
		return ""
	}
	return path.Join(t.importPath(path.Dir(dir), s), path.Base(dir))
}

// edited reports whether a test's own text has changed. Where that cannot be found, any change to its file counts.
func (t *trial) edited(test testreport.Test) bool {
	home := t.home(test, oldSide)
	if home == nil {
		return false
	}
	was := body(home.inner.old, ownName(test))
	return was == "" || gist(was) != gist(body(home.inner.new, ownName(test)))
}

// holdsTests reports whether a file has tests of its own, as against serving others.
func (t *trial) holdsTests(f *file) bool {
	if len(t.after.tests) == 0 || isData(f.Path) {
		return !isSupport(f.Path)
	}
	return t.holdsOneOf(f, t.before.tests, oldSide) || t.holdsOneOf(f, t.after.tests, newSide)
}

func (t *trial) holdsOneOf(f *file, tests ledger, s side) bool {
	for _, test := range tests {
		if path.Join(t.dir, test.File) == f.Path || defines(f.inner.on(s), ownName(test)) && t.home(test, s) == f {
			return true
		}
	}
	return false
}

// heirs gives the test files that have gained what f has lost, and none unless they have half of it between them.
func (t *trial) heirs(f *file) (heirs []*file) {
	lost := f.inner.removed()
	left := lost
	for _, other := range except(t.writtenTests(), []*file{f}) {
		if f.deleted() && other.New.ID == f.Old.ID {
			return []*file{other}
		}
		// A line or two that any test has makes no heir.
		gained := other.inner.gained()
		if _, rest := difference(left, gained); 4*(size(left)-size(rest)) > min(size(lost), size(gained)) {
			heirs, left = append(heirs, other), rest
		}
	}
	if 2*size(left) > size(lost) {
		return nil
	}
	return heirs
}

func size(lines []string) int { return len(strings.Join(lines, "")) }

// ownName is the name under which a test's source defines it, which for a subtest is its outermost parent's.
func ownName(test testreport.Test) string {
	if outermost, _, _ := strings.Cut(test.Parent, "/"); strings.HasPrefix(test.Name, outermost+"/") {
		return outermost
	}
	if test.Leaf != "" {
		return test.Leaf
	}
	return test.Name
}

// caseName is what a subtest or a set of parameters adds to its parent's name.
func caseName(test testreport.Test) string {
	if test.Parent == "" {
		return ""
	}
	return strings.TrimPrefix(test.Name, test.Parent)
}

func parentID(test testreport.Test) string {
	return testreport.Test{Suite: test.Suite, Name: test.Parent}.ID()
}

func isCaseOf(sub, test testreport.Test) bool {
	return sub.Suite == test.Suite && sub.Parent == test.Name
}
