package testreport

import (
	"path"
	"slices"
	"strings"
)

// args are the words of a call, from some program on.
type args []word

// at gives the text of word i, or nothing past the end.
func (a args) at(i int) string {
	if i < len(a) {
		return a[i].text
	}
	return ""
}

func (a args) program() string { return path.Base(a.at(0)) }

// index finds the first word that is one of names, alone or followed by =value.
func (a args) index(names ...string) int {
	return slices.IndexFunc(a, func(w word) bool { return w.is(names...) })
}

func (w word) is(names ...string) bool {
	name, _, _ := strings.Cut(w.text, "=")
	return slices.Contains(names, name)
}

func (a args) has(names ...string) bool { return a.index(names...) >= 0 }

// until cuts a before the first of names.
func (a args) until(names ...string) args {
	if i := a.index(names...); i > 0 {
		return a[:i]
	}
	return a
}

// add puts flags after the last option. Only there can a package manager pass them on to a script.
func (a args) add(flags ...string) edit {
	own := a.until("--")
	return after(own[len(own)-1], flags...)
}

// drop removes the flags with these names.
func (a args) drop(names ...string) []edit {
	var edits []edit
	for _, w := range a {
		if w.is(names...) {
			edits = append(edits, edit{w.start, w.end, ""})
		}
	}
	return edits
}

// skipFlags cuts the flags from the start of a. Those in valued take the next word with them.
func (a args) skipFlags(valued ...string) args {
	for strings.HasPrefix(a.at(0), "-") {
		n := 1
		if slices.Contains(valued, a.at(0)) {
			n = 2
		}
		a = a[min(n, len(a)):]
	}
	return a
}

// unwrap cuts off the programs that only start another one, in the same folder and with the arguments as given.
func (a args) unwrap() args {
	for len(a) > 1 {
		var rest args
		switch name, sub := a.program(), a.at(1); {
		case name == "env", name == "cross-env":
			rest = a[1:].skipFlags("-u", "--unset")
			for strings.Contains(rest.at(0), "=") {
				rest = rest[1:]
			}
		case name == "exec", name == "nice", name == "c8", name == "nyc":
			rest = a[1:].skipFlags("-n", "-r", "--reporter")
		case name == "timeout":
			rest = a[1:].skipFlags("-k", "-s")
			rest = rest[min(1, len(rest)):]
		case name == "npx", name == "bunx":
			rest = a[1:].skipFlags("-p", "--package")
		case name == "dotenv" && a.has("--"):
			rest = a[a.index("--")+1:]
		case name == "bun" && sub == "x", (name == "pnpm" || name == "yarn") && sub == "exec",
			name == "npm" && sub == "exec" && a.at(2) == "--":
			rest = a[2:].skipFlags()
		case sub == "run" && slices.Contains([]string{"uv", "poetry", "pipenv", "pdm"}, name):
			rest = a[2:].skipFlags("--with", "--extra", "--group", "--python", "-p", "--project", "--package", "--env-file")
		}
		if len(rest) == 0 || a[:len(a)-len(rest)].has(
			"-C", "--chdir", "-c", "--call", "-m", "--module", "-w", "--workspace", "--workspaces", "-ws", "--recursive") {
			break
		}
		a = rest
	}
	return a
}
