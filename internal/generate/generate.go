// Package generate writes the instruction files that coding agents and editors read, from the project's context
// and rules. It never overwrites what a person wrote or edited. Reporting the results is left to callers.
package generate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/plan"
	"naxos/internal/textfile"
)

// Options choose what to write.
type Options struct {
	// Agents names the agents and editors; none means all.
	Agents []string
	// Package is a workdir whose files to write, in place of the root's.
	Package string
	// AllPackages writes those of the root and of every package that has a context.md.
	AllPackages bool
	// DryRun gives the results and writes nothing.
	DryRun bool
}

// File is one instruction file, by its path from the project's root.
type File struct {
	Path   string `json:"path"`
	Result Result `json:"result"`
}

// Result is what became of a file.
type Result string

// The results. The last two are left as they are: to have one generated, move its text to context.md and delete it.
const (
	Created     Result = "created"
	Updated     Result = "updated"
	Unchanged   Result = "unchanged"
	HandWritten Result = "hand-written"
	HandEdited  Result = "hand-edited"
)

// target is a file that some agents read.
type target struct {
	name    string
	readers []string
	// nested says that its readers also look for it in subfolders, so that a package can have one.
	nested bool
	// yaml, if set, is the whole of a settings file that points to the instructions.
	yaml string
}

var targets = []target{
	{name: "CLAUDE.md", readers: []string{"claude"}, nested: true},
	{name: "AGENTS.md", readers: []string{"codex", "opencode"}, nested: true},
	{name: "GEMINI.md", readers: []string{"gemini"}, nested: true},
	{name: ".cursorrules", readers: []string{"cursor"}},
	{name: ".windsurfrules", readers: []string{"windsurf"}},
	{name: "CONVENTIONS.md", readers: []string{"aider"}},
	{name: ".aider.conf.yml", readers: []string{"aider"}, yaml: "read: CONVENTIONS.md\n"},
	{name: ".github/copilot-instructions.md", readers: []string{"copilot"}},
}

// maxBytes bounds each file read or written.
const maxBytes = 16 << 20

// Run writes the files under root. It reads every source before it writes anything.
func Run(root string, dir plan.Dir, o Options) ([]File, error) {
	chosen, err := choose(o.Agents)
	if err != nil {
		return nil, err
	}
	sources, err := readSources(root, dir, o)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, s := range sources {
		for _, t := range chosen {
			if s.workdir != "" && !t.nested {
				continue
			}
			name := path.Join(s.workdir, t.name)
			result, err := write(filepath.Join(root, name), t.render(s), o.DryRun)
			if err != nil {
				return files, fmt.Errorf("write %s: %w", name, err)
			}
			files = append(files, File{name, result})
		}
	}
	if files == nil {
		return nil, fmt.Errorf("%s read instructions only at the root; for a package choose claude, codex, opencode or gemini", strings.Join(o.Agents, ", "))
	}
	return files, nil
}

func choose(agents []string) ([]target, error) {
	var known []string
	var chosen []target
	for _, t := range targets {
		known = append(known, t.readers...)
		if len(agents) == 0 || slices.ContainsFunc(agents, t.isFor) {
			chosen = append(chosen, t)
		}
	}
	for _, agent := range agents {
		if !slices.Contains(known, strings.ToLower(agent)) {
			return nil, fmt.Errorf("there is no instruction file for %q: choose from %s", agent, strings.Join(slices.Compact(known), ", "))
		}
	}
	return chosen, nil
}

func (t target) isFor(agent string) bool { return slices.Contains(t.readers, strings.ToLower(agent)) }

// stampWord precedes the digest, in a file's first line, of all that follows that line.
const stampWord = "naxos:"

func stamp(body string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(body)))
	return fmt.Sprintf("%s%x", stampWord, sum[:6])
}

func (t target) render(s source) string {
	body := cmp.Or(t.yaml, s.text)
	note := fmt.Sprintf("Written by `naxos generate` from %s: make changes there. %s", s.from, stamp(body))
	if t.yaml != "" {
		return "# " + note + "\n" + body
	}
	return "<!-- " + note + " -->\n\n" + body
}

func write(file, text string, dryRun bool) (Result, error) {
	result, err := judge(file, text)
	if err != nil || dryRun || result != Created && result != Updated {
		return result, err
	}
	return result, textfile.Write(file, []byte(text), 0o644)
}

// judge says what writing text to file would come to.
func judge(file, text string) (Result, error) {
	switch info, err := os.Lstat(file); {
	case errors.Is(err, fs.ErrNotExist):
		return Created, nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // such as CLAUDE.md linked to AGENTS.md
		return HandWritten, nil
	}
	saved, err := textfile.Read(file, maxBytes)
	if err != nil {
		return "", err
	}
	first, rest, _ := strings.Cut(string(saved), "\n")
	switch {
	case string(saved) == text:
		return Unchanged, nil
	case strings.Contains(first, stamp(rest)), strings.TrimSpace(string(saved)) == "", isFromNax(string(saved)):
		return Updated, nil
	case strings.Contains(string(saved), "Written by `naxos generate`"):
		return HandEdited, nil
	}
	return HandWritten, nil
}

// isFromNax knows the header that nax writes. It has no digest, but tells the reader not to edit.
func isFromNax(text string) bool {
	head := strings.ToLower(text[:min(len(text), 250)])
	return !strings.Contains(head, stampWord) && strings.Contains(head, "auto-generated from") &&
		strings.Contains(head, "`nax generate`") && strings.Contains(head, "do not edit manually")
}
