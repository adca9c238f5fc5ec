package proof

import (
	"encoding/json"
	"errors"
	"maps"
	"path"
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
	// inner is the part of a mixed file that belongs with the tests, and outer is the rest.
	inner, outer versions
	mix          *mix
}

type versions struct{ old, new string }

func (v versions) changed() bool { return v.old != v.new }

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
		f := &file{Change: c, mix: mixOf(c.Path)}
		var oldErr, newErr error
		f.whole.old, oldErr = text(repo, c.Old)
		f.whole.new, newErr = text(repo, c.New)
		err = errors.Join(err, oldErr, newErr)
		if f.mix != nil {
			f.outer.old, f.inner.old = f.mix.split(f.whole.old)
			f.outer.new, f.inner.new = f.mix.split(f.whole.new)
		}
		files[i] = f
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

// mix is a kind of file that holds both code and tests, or both dependencies and the runner's settings.
// A cross-run takes one part from each side.
type mix struct {
	split func(text string) (outer, inner string)
	join  func(outer, inner string) string
}

var (
	rustSource = &mix{splitRust, func(code, tests string) string { return code + tests }}
	npmPackage = &mix{splitPackage, joinPackage}
)

func mixOf(file string) *mix {
	switch {
	case path.Ext(file) == ".rs":
		return rustSource
	case path.Base(file) == "package.json":
		return npmPackage
	}
	return nil
}

// splitRust takes out the items under a top-level #[cfg(test)]. As rustfmt lays code out, an item ends on its
// first line, or at a closing brace in the first column.
func splitRust(text string) (code, tests string) {
	var outer, inner strings.Builder
	inTest, inBlock := false, false
	for line := range strings.Lines(text) {
		if inTest = inTest || strings.HasPrefix(line, "#[cfg(test)]"); !inTest {
			outer.WriteString(line)
			continue
		}
		inner.WriteString(line)
		trimmed := strings.TrimSpace(line)
		switch {
		case inBlock && !strings.HasPrefix(line, "}"):
		case strings.HasSuffix(trimmed, "}"), strings.HasSuffix(trimmed, ";"), inBlock:
			inTest, inBlock = false, false
		case strings.Contains(line, "{"):
			inBlock = true
		}
	}
	if code = outer.String(); code != "" {
		code = strings.TrimRight(code, "\n") + "\n"
	}
	return code, inner.String()
}

// npmManifest is a package.json, in the parts that decide how tests run and the rest.
type npmManifest map[string]json.RawMessage

func splitPackage(text string) (rest, runner string) {
	var all npmManifest
	var scripts map[string]string
	if json.Unmarshal([]byte(text), &all) != nil || all == nil {
		return text, ""
	}
	_ = json.Unmarshal(all["scripts"], &scripts)
	picked := npmManifest{}
	for _, key := range []string{"jest", "vitest", "mocha", "ava"} {
		if value, ok := all[key]; ok {
			picked[key] = value
			delete(all, key)
		}
	}
	for name, script := range scripts {
		if strings.Contains(name, "test") {
			picked["scripts."+name] = encode(script)
			delete(scripts, name)
		}
	}
	all["scripts"] = encode(scripts)
	return string(encode(all)), string(encode(picked))
}

func joinPackage(rest, runner string) string {
	var all, picked npmManifest
	if json.Unmarshal([]byte(rest), &all) != nil || all == nil || json.Unmarshal([]byte(runner), &picked) != nil {
		return rest
	}
	var others npmManifest
	_ = json.Unmarshal(all["scripts"], &others)
	scripts := npmManifest{}
	maps.Copy(scripts, others)
	for key, value := range picked {
		if name, ok := strings.CutPrefix(key, "scripts."); ok {
			scripts[name] = value
		} else {
			all[key] = value
		}
	}
	all["scripts"] = encode(scripts)
	return string(encode(all))
}

func encode[T npmManifest | map[string]string | string](value T) json.RawMessage {
	data, _ := json.Marshal(value) // these types always encode
	return data
}
