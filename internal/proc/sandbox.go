package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// With returns a sandbox that has the paths of both. Where one path is in two lists, the stricter wins.
func (s Sandbox) With(more Sandbox) *Sandbox {
	return &Sandbox{
		Writable: slices.Concat(s.Writable, more.Writable),
		ReadOnly: slices.Concat(s.ReadOnly, more.ReadOnly),
		Hidden:   slices.Concat(s.Hidden, more.Hidden),
	}
}

// access is what a process may do with a path; more is greater.
type access int

const (
	hidden access = iota
	readOnly
	writable
)

// rule gives access to a path and all beneath it.
type rule struct {
	location
	access access
}

// rules start with one for "/" and are sorted by path, so that each follows those above it.
type rules []rule

func (s Sandbox) rules() rules {
	var all rules
	seen := locations{}
	add := func(a access, paths ...string) {
		for _, path := range paths {
			if abs, err := filepath.Abs(path); err == nil && path != "" {
				all = append(all, rule{seen.locate(abs, 0), a})
			}
		}
	}
	add(hidden, s.Hidden...)
	add(readOnly, s.ReadOnly...)
	add(writable, s.Writable...)
	add(writable, devices()...)
	add(readOnly, "/")
	slices.SortStableFunc(all, func(a, b rule) int { return strings.Compare(a.path, b.path) })
	unique := func(rs rules) rules { return slices.CompactFunc(rs, func(a, b rule) bool { return a.path == b.path }) }

	// A process could plant a link where it may write, so that the next one is let into the link's target.
	trusting := unique(slices.Clone(all))
	return unique(slices.DeleteFunc(all, func(r rule) bool {
		return r.access == writable && slices.ContainsFunc(r.linkFolders, trusting.canCreateIn)
	}))
}

// at returns the access that the longest matching rule gives to path.
func (rs rules) at(path string) access {
	for _, r := range slices.Backward(rs) {
		if within(path, r.path) {
			return r.access
		}
	}
	return readOnly
}

// least returns the access that holds for path and everything beneath it.
func (rs rules) least(path string) access {
	least := rs.at(path)
	for _, r := range rs {
		if within(r.path, path) {
			least = min(least, r.access)
		}
	}
	return least
}

// within reports whether path is folder or lies beneath it. Both are clean and absolute.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

// location is where a path leads.
type location struct {
	// path is absolute and has no symbolic link in it. It need not exist.
	path string
	// linkFolders hold the symbolic links on the way.
	linkFolders []string
}

// locations remembers where paths lead, since those of a sandbox share most of their folders.
type locations map[string]location

func (seen locations) locate(path string, depth int) location {
	const mostLinks = 40
	if path == "/" {
		return location{path: path}
	}
	if found, ok := seen[path]; ok {
		return found
	}
	parent := seen.locate(filepath.Dir(path), depth)
	found := location{filepath.Join(parent.path, filepath.Base(path)), parent.linkFolders}
	if target, err := os.Readlink(found.path); err == nil && depth < mostLinks {
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent.path, target)
		}
		found = seen.locate(filepath.Clean(target), depth+1)
		found.linkFolders = slices.Concat(parent.linkFolders, []string{parent.path}, found.linkFolders)
	}
	seen[path] = found
	return found
}
