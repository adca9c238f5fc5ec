package testreport

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A packageScript is a call of a script in package.json.
type packageScript struct {
	manager, name string
	// dir holds the package.json, which has these scripts.
	dir     string
	scripts map[string]string
	// rest follows the name, and passed is the part of it that reaches the script.
	rest, passed args
}

// findScript reads a as a package manager running one script of one package. If the package has no such script,
// rest is the program that the manager would run instead, if any.
func findScript(a args, dir string, fsys fs.FS) (s packageScript, ok bool) {
	s.manager = a.program()
	if !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, s.manager) {
		return s, false
	}
	a, dir = managerFlags(a[1:], dir)
	switch sub := a.at(0); {
	case sub == "run", sub == "run-script":
		a, dir = managerFlags(a[1:], dir)
	case s.manager == "npm" && sub != "test" && sub != "t", s.manager == "bun" && sub == "test":
		return s, false
	}
	if len(a) == 0 || strings.HasPrefix(a.at(0), "-") {
		return s, false
	}
	s.name, s.rest, s.passed = a.at(0), a[1:], a[1:]
	if s.manager == "npm" {
		// npm takes for itself the flags before "--", wherever they stand.
		s.passed, dir = managerFlags(s.rest, dir)
		if slices.ContainsFunc(s.passed.until("--"), func(w word) bool { return w.text != "--" && strings.HasPrefix(w.text, "-") }) &&
			s.passed.at(0) != "--" {
			return s, false
		}
		if i := s.passed.index("--"); i >= 0 {
			s.passed = slices.Concat(s.passed[:i], s.passed[i+1:])
		}
	} else if s.passed.at(0) == "--" && s.manager != "pnpm" {
		s.passed = s.passed[1:]
	}
	s.dir, s.scripts = nearestPackage(fsys, dir)
	if s.name == "t" && s.scripts["t"] == "" {
		s.name = "test"
	}
	if s.scripts[s.name] == "" {
		if s.rest = a; s.manager == "npm" {
			s.rest = nil
		}
		return packageScript{rest: s.rest}, false
	}
	return s, true
}

// managerFlags cuts off the flags that leave a package manager running one script once.
func managerFlags(a args, dir string) (args, string) {
	for len(a) > 0 {
		switch _, value, joined := strings.Cut(a.at(0), "="); {
		case a[0].is("-s", "--silent", "-q", "--quiet", "--if-present", "--ignore-scripts", "--bun"), joined && a[0].is("--loglevel"):
			a = a[1:]
		case !a[0].is("--prefix", "-C", "--dir", "--cwd"):
			return a, dir
		case joined:
			a, dir = a[1:], within(dir, value)
		default:
			a, dir = a[min(2, len(a)):], within(dir, a.at(1))
		}
	}
	return a, dir
}

func nearestPackage(fsys fs.FS, dir string) (string, map[string]string) {
	for dir != unknown {
		if data := readSmall(fsys, path.Join(dir, "package.json")); data != nil {
			var pkg struct{ Scripts map[string]string }
			// What the package manager cannot read either, it will report itself.
			_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &pkg)
			return dir, pkg.Scripts
		}
		if dir == path.Dir(dir) {
			break
		}
		dir = path.Dir(dir)
	}
	return unknown, nil
}

// readSmall gives a regular file of a size that a person could have written, or nil.
func readSmall(fsys fs.FS, name string) []byte {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	data, _ := fs.ReadFile(fsys, name)
	return data
}
