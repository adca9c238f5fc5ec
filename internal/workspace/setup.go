package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/toolchain"
)

// Setup is a command that prepares a workspace.
type Setup struct {
	Dir, Command string
	// Digest changes when the command must run again.
	Digest string
}

// Setups gives what prepares a tree for work in workdir: the user's command at the root, or else the installs
// that the lock files of the root and of workdir imply.
func Setups(repo *git.Repo, tree oid.ID, workdir string, settings config.Workspace) ([]Setup, error) {
	var setups []Setup
	for _, dir := range slices.Compact([]string{"", workdir}) {
		command, inputs := toolchain.Setup(git.FS{Repo: repo, Tree: tree, Dir: dir})
		if settings.Setup != nil {
			command = *settings.Setup
		}
		if command == "" || dir != "" && settings.Setup != nil {
			continue
		}
		for i, input := range inputs {
			inputs[i] = path.Join(dir, input)
		}
		digest, err := digest(repo, tree, command, append(inputs, settings.SetupInputs...))
		if err != nil {
			return nil, err
		}
		setups = append(setups, Setup{dir, command, digest})
	}
	return setups, nil
}

func digest(repo *git.Repo, tree oid.ID, command string, inputs []string) (string, error) {
	root, err := repo.Entries(tree)
	if err != nil {
		return "", err
	}
	for name := range root {
		if toolchain.IsManifest(name) {
			inputs = append(inputs, name)
		}
	}
	slices.Sort(inputs)
	text := []byte(command)
	for _, pattern := range slices.Compact(inputs) {
		files, err := doublestar.Glob(git.FS{Repo: repo, Tree: tree}, path.Clean(pattern))
		if err != nil {
			return "", fmt.Errorf("workspace.setupInputs %q: %w", pattern, err)
		}
		for _, file := range files {
			entry, err := repo.Lookup(tree, file)
			if err != nil {
				return "", err
			}
			text = fmt.Appendf(text, "\x00%s %s", file, entry.ID)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(text)), nil
}

// fit scores how little work the workspace needs.
func (w *Workspace) fit(tree oid.ID, setups []Setup) (score int) {
	for _, s := range setups {
		if w.extras.Setups[s.Dir] == s.Digest {
			score += 2
		}
	}
	if w.tree == tree {
		score++
	}
	return score
}

func (w *Workspace) setUp(ctx context.Context, c Contents) error {
	stale := slices.DeleteFunc(slices.Clone(c.Setups), func(s Setup) bool { return w.extras.Setups[s.Dir] == s.Digest })
	if len(stale) == 0 {
		return nil
	}
	for _, s := range stale {
		// A setup that is cut short leaves neither the old install nor the new.
		delete(w.extras.Setups, s.Dir)
		if err := w.saveExtras(); err != nil {
			return err
		}
		if err := c.RunSetup(s); err != nil {
			return err
		}
		w.extras.Setups[s.Dir] = s.Digest
	}
	var err error
	if w.extras.Made, err = w.files.Untracked(ctx); err != nil {
		return err
	}
	// The checkout undoes what setup did to tracked files.
	return errors.Join(w.saveExtras(), w.files.Checkout(ctx, c.Tree), w.makePrivate(c.Head))
}

// Unsettle has the next Fill run setup again, after an agent may have installed something else.
func (w *Workspace) Unsettle() error {
	clear(w.extras.Setups)
	return w.saveExtras()
}

func (w *Workspace) saveExtras() error {
	data, err := json.Marshal(w.extras)
	return errors.Join(err, os.WriteFile(w.file("extras"), data, 0o600))
}

// copyIn copies files of the user's checkout that the tree does not have, afresh for each use.
func (w *Workspace) copyIn(patterns []string, tree oid.ID) error {
	checkout := os.DirFS(w.pool.repo.Root)
	for _, pattern := range patterns {
		matches, err := doublestar.Glob(checkout, path.Clean(pattern))
		if err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		for _, match := range matches {
			if entry, err := w.pool.repo.Lookup(tree, match); err != nil {
				return err
			} else if entry.Exists() {
				continue
			}
			if !w.extra(match) {
				w.extras.Made = append(w.extras.Made, match)
				err = w.saveExtras()
			}
			if err := errors.Join(err, w.copy(checkout, match)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copy writes through os.Root, since a link in the tree could otherwise lead the file out of the workspace.
func (w *Workspace) copy(checkout fs.FS, name string) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return fs.WalkDir(checkout, name, func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if err := root.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if d.Type() == fs.ModeSymlink {
			target, err := fs.ReadLink(checkout, file)
			return errors.Join(err, root.Symlink(target, file))
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(checkout, file)
		return errors.Join(err, root.WriteFile(file, data, info.Mode().Perm()))
	})
}
