package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"naxos/internal/textfile"
)

// ignoreList is .naxignore, which is written like .gitignore.
type ignoreList []ignoreRule

type ignoreRule struct {
	pattern             string
	negated, folderOnly bool
}

func loadIgnoreList(root string) (list ignoreList, err error) {
	path := filepath.Join(root, ".naxignore")
	text, err := textfile.Read(path, maxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var r ignoreRule
		r.pattern, r.negated = strings.CutPrefix(line, "!")
		r.pattern, r.folderOnly = strings.CutSuffix(r.pattern, "/")
		if !strings.Contains(r.pattern, "/") {
			r.pattern = "**/" + r.pattern
		}
		r.pattern = strings.TrimPrefix(strings.TrimPrefix(r.pattern, "./"), "/")
		if strings.HasSuffix(r.pattern, "/**") {
			r.pattern += "/*" // git means what is in the folder, and doublestar the folder too
		}
		if !doublestar.ValidatePattern(r.pattern) {
			return nil, fmt.Errorf("%s: line %d: %q is not a pattern; close its brackets", path, i+1, line)
		}
		list = append(list, r)
	}
	return list, nil
}

// has reports whether a file is ignored. As in git, the last rule that matches wins,
// and nothing comes back from an ignored folder.
func (l ignoreList) has(file string) bool {
	for i := range len(file) {
		if file[i] == '/' && l.matches(file[:i], true) {
			return true
		}
	}
	return l.matches(file, false)
}

func (l ignoreList) matches(path string, folder bool) (ignored bool) {
	for _, r := range l {
		if (folder || !r.folderOnly) && doublestar.MatchUnvalidated(r.pattern, path) {
			ignored = !r.negated
		}
	}
	return ignored
}
