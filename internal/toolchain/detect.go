// Package toolchain knows what each language's conventions imply: the commands that check a project, the install
// that prepares it, and which files are tests. It reads a few well-known paths and runs nothing, so whether a
// command works is for the caller to find out.
package toolchain

import (
	"io/fs"
	"slices"
	"strings"

	"naxos/internal/config"
)

// Project is what a folder's files say about how to check it.
type Project struct {
	// Language is empty if none was recognised.
	Language string
	Commands config.Commands
	Setup    string
}

// Detect reads the conventions of the project at the root of fsys. Where several languages meet, the first that
// has a test command wins, since the others are usually tooling.
func Detect(fsys fs.FS) Project {
	dir := folder{fsys}
	var found Project
	for _, detect := range []func(folder) Project{detectGo, detectRust, detectNode, detectPython} {
		p := detect(dir)
		if found.Language == "" || p.Commands.Test != "" {
			found = p
		}
		if found.Commands.Test != "" {
			break
		}
	}
	if found.Commands.Test == "" && hasMakeTarget(dir, "test") {
		found.Commands.Test = "make test"
	}
	found.Setup, _ = Setup(fsys)
	return found
}

// Packages gives the folders, up to two deep, that have a test command of their own.
func Packages(fsys fs.FS) (dirs []string) {
	for _, pattern := range []string{"*", "*/*"} {
		found, _ := fs.Glob(fsys, pattern)
		for _, dir := range found {
			top, _, _ := strings.Cut(dir, "/")
			if top[0] == '.' || top == "node_modules" || top == "vendor" || slices.Contains(dirs, top) {
				continue
			}
			// A folder of Python tests implies a command too, but is no package.
			sub, err := fs.Sub(fsys, dir)
			if err == nil && (folder{sub}).has("go.mod", "Cargo.toml", "package.json", "pyproject.toml", "setup.py", "requirements.txt", "Makefile") &&
				Detect(sub).Commands.Test != "" {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// Setup gives the install that the project's lock files imply, which never rewrites them, and the files whose
// change calls for it again. The command is empty where the tools fetch what they need themselves, as Go's and
// Rust's do.
func Setup(fsys fs.FS) (command string, inputs []string) {
	var commands []string
	for _, setup := range []func(folder) (string, []string){nodeSetup, pythonSetup} {
		install, files := setup(folder{fsys})
		if install != "" {
			commands = append(commands, install)
		}
		inputs = append(inputs, files...)
	}
	return strings.Join(commands, " && "), inputs
}

func detectGo(dir folder) Project {
	p := Project{Language: "Go"}
	packages := "./..."
	switch {
	case dir.has("go.mod"):
	case dir.has("go.work"):
		packages = "work" // ./... matches nothing at a workspace's root
	default:
		return Project{}
	}
	// No build command: go vet compiles everything, and go build would leave a program in the tree.
	p.Commands = config.Commands{Typecheck: "go vet " + packages, Test: "go test " + packages}
	if packages != "work" && dir.has(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") {
		p.Commands.Lint = "golangci-lint run"
	}
	return p
}

func detectRust(dir folder) Project {
	if !dir.has("Cargo.toml") {
		return Project{}
	}
	scope := ""
	if strings.Contains(dir.text("Cargo.toml"), "[workspace]") {
		scope = " --workspace"
	}
	return Project{Language: "Rust", Commands: config.Commands{
		Lint: "cargo clippy" + scope + " --all-targets -- -D warnings",
		Test: "cargo test" + scope,
	}}
}

func hasMakeTarget(dir folder, target string) bool {
	for line := range strings.Lines(dir.text(dir.first("GNUmakefile", "makefile", "Makefile"))) {
		targets, rest, isRule := strings.Cut(line, ":")
		if !isRule || strings.ContainsAny(targets, "\t#=") || strings.HasPrefix(strings.TrimLeft(rest, ":"), "=") {
			continue
		}
		for name := range strings.FieldsSeq(targets) {
			if name == target {
				return true
			}
		}
	}
	return false
}

// folder treats a file that cannot be read as one that is not there: every answer here is only a convention.
type folder struct{ fsys fs.FS }

// first gives the first of names that exists, or "".
func (d folder) first(names ...string) string {
	for _, name := range names {
		if _, err := fs.Stat(d.fsys, name); err == nil {
			return name
		}
	}
	return ""
}

func (d folder) has(names ...string) bool { return d.first(names...) != "" }

// text gives the named files' contents, one after another.
func (d folder) text(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if data, err := fs.ReadFile(d.fsys, name); err == nil {
			all.WriteString(strings.TrimPrefix(string(data), "\uFEFF") + "\n")
		}
	}
	return all.String()
}
