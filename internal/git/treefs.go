package git

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"naxos/internal/oid"
)

// FS is a folder of a tree, as a file system.
type FS struct {
	Repo *Repo
	Tree oid.ID
	Dir  string
}

func (f FS) lookup(op, name string) (Entry, error) {
	entry, err := f.Repo.Lookup(f.Tree, path.Join(f.Dir, name))
	if err == nil && !entry.Exists() {
		err = &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return entry, err
}

// Stat implements fs.StatFS. It gives no size.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	entry, err := f.lookup("stat", name)
	return info{path.Base(name), entry}, err
}

// ReadFile implements fs.ReadFileFS.
func (f FS) ReadFile(name string) ([]byte, error) {
	entry, err := f.lookup("read", name)
	if err != nil {
		return nil, err
	}
	if !entry.IsFile() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	}
	return f.Repo.Blob(entry.ID)
}

// ReadDir implements fs.ReadDirFS.
func (f FS) ReadDir(name string) ([]fs.DirEntry, error) {
	entry, err := f.lookup("readdir", name)
	if err != nil {
		return nil, err
	}
	entries, err := f.Repo.Entries(entry.subtree())
	var list []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, fs.FileInfoToDirEntry(info{name, entries[name]}))
	}
	return list, err
}

// Open implements fs.FS, for files.
func (f FS) Open(name string) (fs.File, error) {
	data, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openFile{bytes.NewReader(data), info{path.Base(name), Entry{Mode: File}}}, nil
}

type openFile struct {
	*bytes.Reader
	info info
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (openFile) Close() error                 { return nil }

type info struct {
	name  string
	entry Entry
}

func (i info) Name() string     { return i.name }
func (i info) IsDir() bool      { return i.entry.Mode == Directory }
func (info) Size() int64        { return 0 }
func (info) ModTime() time.Time { return time.Time{} }
func (info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir
	}
	return 0
}
