package testreport

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Scripts lists the files in fsys that a test command, run in dir, consists of: the scripts and makefiles that it runs,
// also through package.json, and those that they run in turn. Each is mapped to what isTest says of it. What a test
// runs is the code under test, and is not followed. What a known runner is given as arguments is left out, and so is
// package.json.
func Scripts(command string, fsys fs.FS, dir string, isTest func(file, text string) bool) map[string]bool {
	f := fileFinder{fsys: fsys, isTest: isTest, found: map[string]bool{}}
	f.script(command, path.Clean(dir), path.Clean(dir), 0)
	return f.found
}

type fileFinder struct {
	fsys     fs.FS
	isTest   func(file, text string) bool
	found    map[string]bool
	followed int
}

// script follows the calls of a script that runs in dir and is kept in home.
func (f *fileFinder) script(text, dir, home string, depth int) {
	if f.followed++; depth > maxDepth || f.followed > maxScripts {
		return
	}
	for _, c := range calls(text, dir) {
		a := args(c.words).unwrap()
		if recognise(a) != nil {
			// A script of the tree may stand in for the runner.
			f.follow(f.locate(a.at(0), c.dir, home, true), c.dir, depth)
			continue
		}
		if s, ok := findScript(a, c.dir, f.fsys); ok {
			for _, name := range []string{"pre" + s.name, s.name, "post" + s.name} {
				f.script(s.scripts[name], s.dir, s.dir, depth+1)
			}
			continue
		}
		switch name := a.program(); {
		case name == "make", name == "gmake", name == "just", name == "task":
			f.makefile(a, c.dir, depth)
		case slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", ".", "source"}, name):
			rest := a[1:].skipFlags("-o", "-eo", "-euo")
			if slices.ContainsFunc(a[1:len(a)-len(rest)], func(w word) bool { return strings.HasSuffix(w.text, "c") }) {
				f.script(strings.ReplaceAll(rest.at(0), unknown, "$x"), c.dir, home, depth+1)
			} else {
				f.follow(f.locate(rest.at(0), c.dir, home, false), c.dir, depth)
			}
		case strings.HasPrefix(name, "python"), slices.Contains([]string{"node", "tsx", "ts-node", "bun", "deno", "ruby", "perl", "php"}, name):
			rest := a[1:].skipFlags("-r", "--require", "--import", "--loader", "--env-file", "-W", "-X")
			if rest.at(0) == "run" {
				rest = rest[1:].skipFlags()
			}
			f.read(f.locate(rest.at(0), c.dir, home, false))
		default:
			f.follow(f.locate(a.at(0), c.dir, home, true), c.dir, depth)
		}
	}
}

// locate gives the file that name stands for, or nothing. A program without a slash comes from PATH.
func (f *fileFinder) locate(name, dir, home string, program bool) string {
	if program && !strings.Contains(name, "/") {
		return ""
	}
	// After "$(dirname "$0")" or "$ROOT", in a name or a cd, the likely places are the script's folder and the root.
	bases := []string{dir}
	if _, rest, ok := strings.Cut(name, unknown+"/"); ok {
		name, bases = rest, []string{home, "."}
	} else if dir == unknown {
		bases = []string{home, "."}
	}
	for _, base := range bases {
		file := within(base, name)
		if info, err := fs.Stat(f.fsys, file); err == nil && info.Mode().IsRegular() && !installed(file) {
			return file
		}
	}
	return ""
}

func installed(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		return part == "node_modules" || part == ".venv" || part == "venv"
	})
}

// add says whether file is new.
func (f *fileFinder) add(file string) bool {
	if _, known := f.found[file]; known || file == "" {
		return false
	}
	f.found[file] = false
	return true
}

// read adds a script, and gives its text unless it is known already or is a test.
func (f *fileFinder) read(file string) string {
	if !f.add(file) {
		return ""
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(readSmall(f.fsys, file)), "\uFEFF"), "\r\n", "\n")
	if f.found[file] = f.isTest(file, text); f.found[file] {
		return ""
	}
	return text
}

func (f *fileFinder) follow(file, dir string, depth int) {
	text := f.read(file)
	if first, _, _ := strings.Cut(text, "\n"); text != "" && (!strings.HasPrefix(first, "#!") || strings.Contains(first, "sh")) {
		f.script(text, dir, path.Dir(file), depth+1)
	}
}

func (f *fileFinder) makefile(a args, dir string, depth int) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	switch a.program() {
	case "just":
		names = []string{"justfile", "Justfile", ".justfile"}
	case "task":
		names = []string{"Taskfile.yml", "Taskfile.yaml"}
	}
	if i := a.index("-C"); i > 0 {
		dir = within(dir, a.at(i+1))
	}
	if i := a.index("-f"); i > 0 {
		names = []string{a.at(i + 1)}
	}
	for _, name := range names {
		if file := f.locate(name, dir, dir, false); file != "" {
			f.add(file)
			f.recipes(string(readSmall(f.fsys, file)), a[1:], dir, depth)
			return
		}
	}
}

// recipes follows what a makefile includes, and the recipes of the targets that a names and of those that they need.
func (f *fileFinder) recipes(text string, a args, dir string, depth int) {
	recipes, needs := map[string]string{}, map[string][]string{}
	var targets, wanted []string
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		head, rest, isRule := strings.Cut(line, ":")
		switch {
		case len(fields) == 0:
		case line[0] == '\t':
			for _, target := range targets {
				recipes[target] += strings.TrimLeft(line, "\t@-+")
			}
		case strings.TrimPrefix(fields[0], "-") == "include":
			for _, name := range fields[1:] {
				f.add(f.locate(name, dir, dir, false))
			}
		case isRule && !strings.ContainsAny(head, "=#") && !strings.HasPrefix(rest, "="):
			targets = strings.Fields(head)
			for _, target := range targets {
				needs[target] = append(needs[target], strings.Fields(rest)...)
			}
		}
	}
	for _, w := range a {
		wanted = append(wanted, w.text)
	}
	for i := 0; i < len(wanted); i++ {
		target := wanted[i]
		if recipes[target] != "" {
			f.script(recipes[target], dir, dir, depth+1)
		}
		wanted = append(wanted, needs[target]...)
		delete(recipes, target)
		delete(needs, target)
	}
}
