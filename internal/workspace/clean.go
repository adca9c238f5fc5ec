package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
)

// warm names the folders in which tools keep installs and caches that they check for themselves.
// Every other file that is not in the tree goes, ignored or not: a stale build could pass a test for code that is gone.
var warm = []string{"node_modules", ".venv", "target", ".gradle", ".turbo", ".mypy_cache", ".ruff_cache"}

// checkout makes a folder hold exactly the tree, with its submodules.
func (w *Workspace) checkout(ctx context.Context, files git.Worktree, tree oid.ID) error {
	// Cleaning comes first, so that git puts back whatever a disk that folds case or accents makes it remove.
	submodules := map[string]oid.ID{}
	if err := w.clean(files, tree, "", submodules); err != nil {
		return err
	}
	if err := files.Checkout(ctx, tree); err != nil && ctx.Err() == nil {
		// Start over, in case it is the index or a file's permissions that are at fault.
		if err := errors.Join(remove(files.Index), remove(files.Index+".lock"), empty(files.Dir), files.Checkout(ctx, tree)); err != nil {
			return err
		}
		w.extras = extras{Setups: map[string]string{}}
	} else if err != nil {
		return err
	}
	for dir, commit := range submodules {
		if err := w.fillSubmodule(ctx, files, dir, commit); err != nil {
			return fmt.Errorf("submodule %s: %w", dir, err)
		}
	}
	return nil
}

// clean removes what the tree does not have from a folder, and notes the tree's submodules and Python projects.
func (w *Workspace) clean(files git.Worktree, tree oid.ID, dir string, submodules map[string]oid.ID) error {
	wanted, err := files.Repo.Entries(tree)
	if err != nil {
		return err
	}
	if files.Dir == w.Dir && isPythonProject(wanted) {
		w.python = append(w.python, dir)
	}
	for name, found := range list(filepath.Join(files.Dir, dir)) {
		entry := wanted[name]
		isDir := entry.Mode == git.Directory || entry.Mode == git.Submodule
		if entry.Exists() && isDir == found.IsDir() {
			continue
		}
		file := path.Join(dir, name)
		switch {
		case file == ".git" && files.Dir == w.Dir: // left to makePrivate
		case !entry.Exists() && (w.extra(file) || found.IsDir() && slices.Contains(warm, name)):
		case !entry.Exists() && found.IsDir() && slices.ContainsFunc(w.extras.Made, func(made string) bool { return strings.HasPrefix(made, file+"/") }):
			err = errors.Join(err, w.clean(files, "", file, submodules))
		default:
			err = errors.Join(err, remove(filepath.Join(files.Dir, file)))
		}
	}
	for name, entry := range wanted {
		switch entry.Mode {
		case git.Directory:
			err = errors.Join(err, w.clean(files, entry.ID, path.Join(dir, name), submodules))
		case git.Submodule:
			submodules[path.Join(dir, name)] = entry.ID
		}
	}
	return err
}

// list yields the names and types of what a folder holds, unsorted. One that cannot be read holds nothing.
func list(dir string) func(yield func(string, fs.FileMode) bool) {
	return func(yield func(string, fs.FileMode) bool) {
		folder, err := os.Open(dir)
		if err != nil {
			return
		}
		entries, _ := folder.ReadDir(-1)
		_ = folder.Close()
		for _, e := range entries {
			if !yield(e.Name(), e.Type()) {
				return
			}
		}
	}
}

// fillSubmodule takes a submodule's files from the user's copy, which may hold commits that no remote has.
// One that the user has not checked out stays empty, as it is for them.
func (w *Workspace) fillSubmodule(ctx context.Context, parent git.Worktree, dir string, commit oid.ID) error {
	local := filepath.Join(parent.Repo.Root, dir)
	if _, err := os.Stat(filepath.Join(local, ".git")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	repo, err := git.Open(local)
	if err != nil {
		return err
	}
	defer repo.Close()
	tree, err := repo.TreeOf(commit)
	if err != nil {
		return fmt.Errorf("%w: run `git submodule update --init --recursive`", err)
	}
	files := parent
	files.Repo, files.Dir = repo, filepath.Join(parent.Dir, dir)
	files.Index = w.file(fmt.Sprintf("index-%x", sha256.Sum256([]byte(files.Dir))))
	return w.checkout(ctx, files, tree)
}

// empty leaves an empty folder at dir.
func empty(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	for name := range list(dir) {
		err = errors.Join(err, remove(filepath.Join(dir, name)))
	}
	return err
}

// remove is os.RemoveAll, also for the read-only folders that some tools make.
func remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(dir string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(dir, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
