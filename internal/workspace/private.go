package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"naxos/internal/oid"
	"naxos/internal/toolchain"
)

// makePrivate gives the workspace a repository of its own, at head, with nothing left of what was done to the last.
// Its files are overwritten in place: making a file costs far more than writing one, and every check needs them.
func (w *Workspace) makePrivate(head oid.ID) error {
	if err := w.writeExcludes(); err != nil {
		return err
	}
	files, err := w.files.Private(head)
	if err != nil {
		return err
	}
	wanted := map[string]fs.FileMode{}
	for name := range files {
		wanted[".git/"+name] = 0o600
		for dir := path.Dir(".git/" + name); dir != "."; dir = path.Dir(dir) {
			wanted[dir] = fs.ModeDir | 0o700
		}
	}
	if err := w.prune(".git", wanted); err != nil {
		return err
	}
	for name, data := range files {
		err = errors.Join(err, overwrite(filepath.Join(w.Dir, ".git", name), data))
	}
	// Git trusts an index only for files older than the index itself.
	index, statErr := os.Stat(w.files.Index)
	if err := errors.Join(err, statErr); err != nil {
		return err
	}
	return os.Chtimes(filepath.Join(w.Dir, ".git", "index"), index.ModTime(), index.ModTime())
}

// prune removes name, or what it holds, unless that is wanted and has the wanted mode. No link stays to be written through.
func (w *Workspace) prune(name string, wanted map[string]fs.FileMode) error {
	file := filepath.Join(w.Dir, name)
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || info.Mode() != wanted[name] || wanted[name] == 0 || !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return remove(file)
	}
	if info.IsDir() {
		for inner := range list(file) {
			err = errors.Join(err, w.prune(name+"/"+inner, wanted))
		}
	}
	return err
}

// overwrite never empties the file, which would make some file systems flush it.
func overwrite(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Close())
}

func (w *Workspace) writeExcludes() error {
	var patterns strings.Builder
	patterns.Write(w.pool.ignores())
	for _, name := range toolchain.Installed {
		patterns.WriteString(name + "\n")
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, "\n", "?")
	for _, path := range w.extras.Made {
		patterns.WriteString("/" + literal.Replace(path) + "\n")
	}
	if patterns.String() != w.excludes {
		if err := os.WriteFile(w.files.Excludes, []byte(patterns.String()), 0o600); err != nil {
			return err
		}
		w.excludes = patterns.String()
	}
	return nil
}
