package proof

import (
	"errors"
	"slices"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// change is the difference that a story's work makes.
type change struct {
	repo  *git.Repo
	story plan.Story
	work  policy.Work
	base  oid.ID // the tree of work.Base
	files []*file
}

// file is one changed file. Its text is empty where it is absent, binary or huge.
type file struct {
	git.Change
	whole versions
	// inner is the part that belongs with the tests or their runner, and outer is the rest. A trial sets them.
	inner, outer versions
	// join puts a mixed file together again, and is nil for a file that is all of one kind.
	join func(outer, inner string) string
}

func (f *file) added() bool   { return !f.Old.Exists() }
func (f *file) deleted() bool { return !f.New.Exists() }

// shrank reports whether the file has lost a line that does something, and rewritten whether it has lost any.
func (f *file) shrank() bool { return !f.added() && (f.inner.new == "" || len(f.inner.removed()) > 0) }

func (f *file) rewritten() bool {
	_, removed := difference(lines(f.inner.old), lines(f.inner.new))
	return len(removed) > 0
}

type versions struct{ old, new string }

func (v versions) changed() bool { return !slices.Equal(strings.Fields(v.old), strings.Fields(v.new)) }

// gained and removed give the meaningful lines that only one version has.
func (v versions) gained() []string {
	added, _ := difference(meaningful(v.old), meaningful(v.new))
	return added
}

func (v versions) removed() []string { return versions{v.new, v.old}.gained() }

// addedLines and editedLines count comments and layout too.
func (v versions) addedLines() []string {
	added, _ := difference(lines(v.old), lines(v.new))
	return added
}

func (v versions) editedLines() string {
	added, removed := difference(lines(v.old), lines(v.new))
	return strings.Join(append(added, removed...), "\n")
}

func (j *Judge) read(story plan.Story, work policy.Work) (*change, error) {
	base, err := j.Repo.TreeOf(work.Base)
	if err != nil {
		return nil, err
	}
	files, err := readFiles(j.Repo, base, work.Tree)
	return &change{repo: j.Repo, story: story, work: work, base: base, files: files}, err
}

func readFiles(repo *git.Repo, from, to oid.ID) ([]*file, error) {
	changes, err := repo.Diff(from, to)
	files := make([]*file, len(changes))
	for i, c := range changes {
		before, oldErr := text(repo, c.Old)
		after, newErr := text(repo, c.New)
		err = errors.Join(err, oldErr, newErr)
		files[i] = &file{Change: c, whole: versions{before, after}, inner: versions{before, after}}
	}
	return files, err
}

func text(repo *git.Repo, entry git.Entry) (string, error) {
	if !entry.IsFile() {
		return "", nil
	}
	data, err := repo.Blob(entry.ID)
	if errors.Is(err, git.ErrTooLarge) || slices.Contains(data, 0) {
		return "", nil
	}
	return string(data), err
}

func (c *change) paths() []string { return pathsOf(c.files) }

func pathsOf(files []*file) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

func pick[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func except(files, unwanted []*file) []*file {
	return pick(files, func(f *file) bool { return !slices.Contains(unwanted, f) })
}

// firstOf gives the first list that has files in it.
func firstOf(lists ...[]*file) []*file {
	for _, files := range lists {
		if len(files) > 0 {
			return files
		}
	}
	return nil
}
