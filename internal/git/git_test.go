package git

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"naxos/internal/oid"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newRepo(t *testing.T, initArgs ...string) *Repo {
	scratch := &Repo{Root: t.TempDir()}
	for _, args := range [][]string{
		append([]string{"init", "-q", "-b", "trunk"}, initArgs...), {"config", "user.name", "Test"}, {"config", "user.email", "test@example.invalid"},
	} {
		must(scratch.output(args...))(t)
	}
	r := must(Open(scratch.Root))(t)
	t.Cleanup(r.Close)
	return r
}

func (r *Repo) commitFiles(t failer, files map[string]string, parents ...oid.ID) oid.ID {
	edits := map[string]Entry{}
	for name, text := range files {
		edits[name] = Entry{File, must(r.WriteBlob([]byte(text)))(t)}
	}
	return must(r.Commit(must(r.Edit("", edits))(t), "Test", parents...))(t)
}

// Applying the difference between any two trees to the first gives the second, also where a file becomes a folder.
func TestDiffAndEditAgree(t *testing.T) {
	r := newRepo(t)
	name := rapid.SampledFrom([]string{"a", "b", "b c", "é\n\"", "a.b"})
	files := rapid.MapOfN(rapid.Map(rapid.SliceOfN(name, 1, 3), func(parts []string) string { return strings.Join(parts, "/") }),
		rapid.SampledFrom([]string{"one", "two"}), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		from := must(r.TreeOf(r.commitFiles(t, files.Draw(t, "from"))))(t)
		to := must(r.TreeOf(r.commitFiles(t, files.Draw(t, "to"))))(t)
		r.trees = treeCache{} // so that what git stored is read back
		changes := must(r.Diff(from, to))(t)
		edits := map[string]Entry{}
		for _, c := range changes {
			edits[c.Path] = c.New
		}
		if got := must(r.Edit(from, edits))(t); got != to {
			t.Fatalf("the edits %v give %s, not %s", edits, got, to)
		}
		want := split(must(r.output("diff-tree", "-r", "-z", "--name-only", string(from), string(to)))(t))
		if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Keys(edits)), want) {
			t.Fatalf("changed %q, where git says %q", Paths(changes), want)
		}
	})
}

func TestPickTakesOnlyTheCommitsOwnChange(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		r := newRepo(t, "--object-format="+format)
		start := r.commitFiles(t, map[string]string{"a": "1\n"})
		dropped := r.commitFiles(t, map[string]string{"a": "1\n", "dropped": ""}, start)
		work := r.commitFiles(t, map[string]string{"a": "2\n", "dropped": "", "new": ""}, dropped)

		merged := must(r.Pick(must(r.TreeOf(start))(t), dropped, work))(t)
		if got := must(r.Files(merged.Tree))(t); !slices.Equal(got, []string{"a", "new"}) || len(merged.Conflicts) > 0 {
			t.Errorf("%s: got %v, with conflicts %v", format, got, merged.Conflicts)
		}
		other := r.commitFiles(t, map[string]string{"a": "3\n"}, start)
		if merged := must(r.Pick(must(r.TreeOf(other))(t), dropped, work))(t); !slices.Equal(merged.Conflicts, []string{"a"}) {
			t.Errorf("%s: the conflicts are %v", format, merged.Conflicts)
		}
	}
}

func TestPickAgreesWithGitsOwnMerge(t *testing.T) {
	r := newRepo(t)
	names := rapid.SampledFrom([]string{"a", "b", "c", "a/x", "d/x", "d/y", "e/x", "e/y", "e/y/z"})
	// No text deletes a file, so that files and folders are also renamed.
	edits := rapid.MapOfN(names, rapid.SampledFrom([]string{"", "one\n", "two\n", "three\n"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		start := map[string]string{"a": "one\n", "d/x": "two\n", "untouched": "four\n"}
		base := r.commitFiles(t, start)
		side := func(label string) oid.ID {
			files := maps.Clone(start)
			maps.Copy(files, edits.Draw(t, label))
			maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
			return r.commitFiles(t, files, base)
		}
		onto, work := must(r.TreeOf(side("landed")))(t), side("own")
		got, want := must(r.Pick(onto, base, work))(t), must(r.pickByMerge(onto, base, work))(t)
		if !slices.Equal(got.Conflicts, want.Conflicts) || len(want.Conflicts) == 0 && got.Tree != want.Tree {
			t.Fatalf("got %v, where git gives %v", got, want)
		}
	})
}

func TestAdvance(t *testing.T) {
	r := newRepo(t)
	first := r.commitFiles(t, map[string]string{"a": "1"})
	second := r.commitFiles(t, map[string]string{"a": "2"}, first)
	if err := r.Advance("work", "", first); err != nil {
		t.Fatal(err)
	}
	if moved, ok := errors.AsType[*MovedError](r.Advance("work", second, second)); !ok || moved.To != first {
		t.Errorf("a branch that is elsewhere gives %v", moved)
	}

	if err := r.Run(context.Background(), Command{Args: []string{"checkout", "-q", "work"}}); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(r.Root, "a")
	if err := os.WriteFile(file, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, ok := errors.AsType[*InTheWayError](r.Advance("work", first, second)); !ok || string(must(os.ReadFile(file))(t)) != "mine" {
		t.Fatal("the user's edit did not stop the branch")
	}
	must(r.output("checkout", "a"))(t)
	if err := r.Advance("work", first, second); err != nil || string(must(os.ReadFile(file))(t)) != "2" {
		t.Errorf("the checkout did not follow: %v", err)
	}
}

func TestARefWriterThatFailedWorksAgain(t *testing.T) {
	r := newRepo(t)
	commit := r.commitFiles(t, map[string]string{"a": ""})
	if err := r.SetRef("refs/naxos/bad..name", commit); err == nil || !strings.Contains(err.Error(), "bad..name") {
		t.Fatalf("got %v", err)
	}
	if err := r.SetRef("refs/naxos/good", commit); err != nil || must(r.Resolve("refs/naxos/good"))(t) != commit {
		t.Fatalf("got %v", err)
	}
}
