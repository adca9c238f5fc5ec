package git

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"naxos/internal/oid"
)

// Entry is what a tree holds under a name. The zero value is nothing.
type Entry struct {
	Mode Mode
	ID   oid.ID
}

// Mode is git's word for the type of an entry.
type Mode string

// The modes that need telling apart.
const (
	Directory  Mode = "40000"
	File       Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
)

// Exists reports whether e is anything.
func (e Entry) Exists() bool { return e.ID != "" }

// IsFile reports whether e is a regular file.
func (e Entry) IsFile() bool { return strings.HasPrefix(string(e.Mode), "100") }

// subtree is the tree that e names, if it is a directory.
func (e Entry) subtree() oid.ID {
	if e.Mode == Directory {
		return e.ID
	}
	return ""
}

// leaf is e, unless it is a directory.
func (e Entry) leaf() Entry {
	if e.Mode == Directory {
		return Entry{}
	}
	return e
}

// treeCache keeps parsed trees in two generations, so that those in use survive and memory stays bounded.
type treeCache struct {
	mu         sync.Mutex
	young, old map[oid.ID]map[string]Entry
	size       int
}

func (c *treeCache) get(id oid.ID) (map[string]Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, ok := c.young[id]
	if !ok {
		if entries, ok = c.old[id]; ok {
			c.add(id, entries)
		}
	}
	return entries, ok
}

func (c *treeCache) put(id oid.ID, entries map[string]Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(id, entries)
}

func (c *treeCache) add(id oid.ID, entries map[string]Entry) {
	const generation = 30_000 // entries
	if c.young == nil || c.size > generation {
		c.old, c.young, c.size = c.young, map[oid.ID]map[string]Entry{}, 0
	}
	c.young[id] = entries
	c.size += len(entries) + 1
}

// Entries gives what a tree holds directly. The map is shared: do not change it. No tree holds nothing.
func (r *Repo) Entries(tree oid.ID) (map[string]Entry, error) {
	if entries, ok := r.trees.get(tree); ok || tree == "" {
		return entries, nil
	}
	const limit = 1 << 30
	_, data, err := r.read(string(tree), limit)
	if err != nil {
		return nil, err
	}
	idSize := len(tree) / 2
	entries := make(map[string]Entry, len(data)/(2*idSize))
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < idSize {
			return nil, fmt.Errorf("%s is not a tree", tree)
		}
		entries[name] = Entry{Mode(strings.TrimPrefix(mode, "0")), oid.ID(hex.EncodeToString(rest[:idSize]))}
		data = rest[idSize:]
	}
	r.trees.put(tree, entries)
	return entries, nil
}

// Lookup gives what a tree holds at a path, where "" and "." are the tree itself.
func (r *Repo) Lookup(tree oid.ID, file string) (Entry, error) {
	found := Entry{Directory, tree}
	if file = path.Clean(file); file == "." {
		return found, nil
	}
	for name := range strings.SplitSeq(file, "/") {
		entries, err := r.Entries(found.subtree())
		if err != nil {
			return Entry{}, err
		}
		found = entries[name]
	}
	return found, nil
}

// Change is one file's difference between two trees.
type Change struct {
	Path     string
	Old, New Entry
}

// Diff gives the files that differ between two trees, sorted by path. A renamed file is two changes.
func (r *Repo) Diff(from, to oid.ID) ([]Change, error) {
	var changes []Change
	err := r.diff("", from, to, &changes)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func (r *Repo) diff(prefix string, from, to oid.ID, changes *[]Change) error {
	if from == to {
		return nil
	}
	before, err := r.Entries(from)
	if err != nil {
		return err
	}
	after, err := r.Entries(to)
	compare := func(name string, was, is Entry) {
		if was.leaf() != is.leaf() {
			*changes = append(*changes, Change{prefix + name, was.leaf(), is.leaf()})
		}
		err = errors.Join(err, r.diff(prefix+name+"/", was.subtree(), is.subtree(), changes))
	}
	for name, was := range before {
		if is := after[name]; is != was {
			compare(name, was, is)
		}
	}
	for name, is := range after {
		if _, ok := before[name]; !ok {
			compare(name, Entry{}, is)
		}
	}
	return err
}

// Files lists every file in a tree, sorted.
func (r *Repo) Files(tree oid.ID) ([]string, error) {
	changes, err := r.Diff("", tree)
	return Paths(changes), err
}

// Paths gives the path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// Edit gives the tree with the files at these paths replaced, and with those removed whose entry is nothing.
func (r *Repo) Edit(tree oid.ID, edits map[string]Entry) (oid.ID, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	edited, err := r.edit(tree, edits)
	if edited == "" && err == nil {
		return r.writeTree(nil)
	}
	return edited, err
}

// edit gives "" for a tree that is left empty.
func (r *Repo) edit(tree oid.ID, edits map[string]Entry) (oid.ID, error) {
	shared, err := r.Entries(tree)
	if err != nil {
		return "", err
	}
	entries := make(map[string]Entry, len(shared)+len(edits))
	maps.Copy(entries, shared)
	below := map[string]map[string]Entry{}
	for file, entry := range edits {
		if dir, rest, nested := strings.Cut(file, "/"); nested {
			if below[dir] == nil {
				below[dir] = map[string]Entry{}
			}
			below[dir][rest] = entry
		} else if entry.Exists() {
			entries[file] = entry
		} else if entries[file].Mode != Directory {
			delete(entries, file)
		}
	}
	for dir, edits := range below {
		subtree, err := r.edit(entries[dir].subtree(), edits)
		if err != nil {
			return "", err
		} else if subtree != "" {
			entries[dir] = Entry{Directory, subtree}
		} else if entries[dir].Mode == Directory {
			delete(entries, dir)
		}
	}
	if len(entries) == 0 {
		return "", nil
	}
	return r.writeTree(entries)
}

func (r *Repo) writeTree(entries map[string]Entry) (oid.ID, error) {
	var request strings.Builder
	for name, e := range entries {
		kind := " blob "
		switch e.Mode {
		case Directory:
			kind = " tree "
		case Submodule:
			kind = " commit "
		}
		request.WriteString(string(e.Mode) + kind + string(e.ID) + "\t" + name + "\x00")
	}
	id, err := r.treeWriter.lines(r, request.String()+"\x00", 1)
	if err == nil {
		r.trees.put(oid.ID(id), entries)
	}
	return oid.ID(id), err
}
