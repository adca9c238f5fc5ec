package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"naxos/internal/git"
	"naxos/internal/oid"
)

// Workspace is one folder of a Pool. Only Dir and Temp are for the programs that run in it.
type Workspace struct {
	// ID is unique among the repository's workspaces, and small.
	ID        int
	Dir, Temp string

	pool     *Pool
	root     string
	lock     *flock.Flock
	files    git.Worktree
	tree     oid.ID
	excludes string
	extras   extras
	// python holds the folders of the tree's Python projects.
	python []string
}

// extras are what a workspace holds besides a tree. They stay from one use to the next, and reach no commit.
type extras struct {
	// Setups holds the Digest of the setup that last ran in each folder.
	Setups map[string]string `json:"setups"`
	// Made lists what setup made, and what was copied in.
	Made []string `json:"made"`
}

func open(pool *Pool, id int, root string, lock *flock.Flock) *Workspace {
	w := &Workspace{
		ID: id, Dir: filepath.Join(root, "work"), Temp: filepath.Join(root, "tmp"),
		pool: pool, root: root, lock: lock, extras: extras{Setups: map[string]string{}},
	}
	w.files = git.Worktree{Repo: pool.repo, Dir: w.Dir, Index: w.file("index"), Excludes: w.file("excludes"), Mark: pool.mark}
	// The lock is ours, so a lock on the index is that of a git that was killed. Unreadable extras only cost a setup.
	_ = os.Remove(w.files.Index + ".lock")
	if data, err := os.ReadFile(w.file("extras")); err == nil {
		_ = json.Unmarshal(data, &w.extras)
	}
	return w
}

func (w *Workspace) file(name string) string { return filepath.Join(w.root, name) }

// Contents says what a workspace must hold.
type Contents struct {
	Tree oid.ID
	// Head is the commit that the workspace's own repository is at.
	Head oid.ID
	// Copy names ignored files of the user's checkout, and may hold patterns.
	Copy   []string
	Setups []Setup
	// RunSetup runs a setup whose inputs have changed.
	RunSetup func(Setup) error
}

// Fill makes the workspace hold exactly the tree, and its extras.
func (w *Workspace) Fill(ctx context.Context, c Contents) error {
	if _, err := os.Stat(w.Dir); err != nil {
		w.extras = extras{Setups: map[string]string{}}
	}
	w.tree, w.python = "", nil
	if err := errors.Join(empty(w.Temp), os.MkdirAll(w.Dir, 0o755), w.checkout(ctx, w.files, c.Tree)); err != nil {
		return fmt.Errorf("fill the workspace: %w", err)
	}
	if err := w.copyIn(c.Copy, c.Tree); err != nil {
		return fmt.Errorf("workspace.copy: %w", err)
	}
	if err := w.makePrivate(c.Head); err != nil {
		return err
	}
	if err := w.setUp(ctx, c); err != nil {
		return err
	}
	w.tree = c.Tree
	return nil
}

// ErrGone is returned by Snapshot for a workspace that was deleted while in use.
var ErrGone = errors.New("the workspace was deleted")

// Snapshot gives the tree that the workspace now holds, which was filled with from.
// Changes to its extras, and to the paths that drop picks, are left out.
func (w *Workspace) Snapshot(from oid.ID, drop func(path string) bool) (oid.ID, error) {
	for _, path := range []string{w.Dir, w.files.Index} {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return "", ErrGone
		}
	}
	changes, tree, err := w.changes(from)
	added := slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool {
		return c.New.Mode != git.Submodule || c.Old.Mode == git.Submodule
	})
	if err != nil || len(added) > 0 {
		if err := w.flatten(git.Paths(added)); err != nil {
			return "", err
		}
		if changes, tree, err = w.changes(from); err != nil {
			return "", err
		}
	}
	undo := map[string]git.Entry{}
	for _, c := range changes {
		if drop(c.Path) || !c.Old.Exists() && w.extra(c.Path) {
			undo[c.Path] = c.Old
		}
	}
	return w.pool.repo.Edit(tree, undo)
}

func (w *Workspace) changes(from oid.ID) ([]git.Change, oid.ID, error) {
	tree, err := w.files.Snapshot()
	if err != nil {
		return nil, "", err
	}
	changes, err := w.pool.repo.Diff(from, tree)
	return changes, tree, err
}

// flatten turns the repositories that a scaffolding tool made inside the workspace into plain folders.
// Git would store each as a link to a commit that exists nowhere else, or refuse to.
func (w *Workspace) flatten(linked []string) error {
	if len(linked) > 0 {
		if err := w.files.Forget(linked); err != nil {
			return err
		}
	}
	for {
		nested, err := w.files.Nested()
		if err != nil || len(nested) == 0 {
			return err
		}
		for _, dir := range nested {
			if err := remove(filepath.Join(w.Dir, dir, ".git")); err != nil {
				return err
			}
		}
	}
}

func (w *Workspace) extra(path string) bool {
	return slices.ContainsFunc(w.extras.Made, func(made string) bool { return path == made || strings.HasPrefix(path, made+"/") })
}

// SetLease notes that the workspace is about to get edits, and what is needed to save them after a crash.
// Until the lease is set to nil, the workspace is given to nobody.
func (w *Workspace) SetLease(note []byte) error {
	if note == nil {
		return remove(w.file("lease"))
	}
	return os.WriteFile(w.file("lease"), note, 0o600)
}

// Lease gives the note of SetLease, and nil if there is none.
func (w *Workspace) Lease() []byte {
	if note, _ := os.ReadFile(w.file("lease")); len(note) > 0 {
		return note
	}
	return nil
}

// Delete removes the workspace from the disk.
func (w *Workspace) Delete() error { return remove(w.root) }
