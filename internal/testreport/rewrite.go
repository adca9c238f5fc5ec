package testreport

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxDepth bounds how far scripts that call scripts are followed, and maxScripts how many in all.
const maxDepth, maxScripts = 5, 100

// A rewriter works out the edits that make a command report each test. It changes nothing on disk.
type rewriter struct {
	req     Request
	sources []source
	// files are to be written before the command runs.
	files    map[string]string
	wantsCI  bool
	followed int
}

// script gives the edits for every runner in text. It is not ok if text runs tests whose results are out of reach,
// since a report of only some of the tests would mislead.
func (r *rewriter) script(text, dir string, depth int) (edits []edit, ok bool) {
	for _, c := range calls(text, dir) {
		before := len(r.sources)
		more, ok := r.call(text, c, args(c.words).unwrap(), depth)
		if !ok || !c.exposed && (len(more) > 0 || len(r.sources) > before) {
			return nil, false
		}
		edits = append(edits, more...)
	}
	return edits, true
}

func (r *rewriter) call(text string, c call, a args, depth int) ([]edit, bool) {
	if instrument := recognise(a); instrument != nil {
		return instrument(r, a, c.dir)
	}
	s, ok := findScript(a, strings.TrimPrefix(c.dir, "/"), os.DirFS("/"))
	switch {
	case ok:
		return r.packageScript(text, c, s, depth)
	case len(s.rest) > 0 && recognise(s.rest) != nil:
		return r.call(text, c, s.rest, depth)
	}
	return nil, !runsOtherTests(a)
}

// runsOtherTests recognises the common ways to run tests that give no results here.
func runsOtherTests(a args) bool {
	switch a.program() {
	case "mocha", "ava", "tap", "jasmine", "karma", "cypress", "rspec", "phpunit", "tox", "nox", "bats", "ctest", "gotestsum":
		return true
	case "make", "just", "task", "turbo", "nx", "lerna", "npm", "pnpm", "yarn", "bun", "cargo", "deno", "playwright",
		"mvn", "mvnw", "gradle", "gradlew", "dotnet", "mix", "swift", "rake":
		return slices.ContainsFunc(a[1:], func(w word) bool { return strings.HasPrefix(w.text, "test") || w.text == "nextest" })
	}
	return false
}

// packageScript leaves the package manager to run the script, so that it has its usual environment and its pre and post
// scripts. Flags for the script's end are passed as arguments; any other edit needs a stand-in for the shell.
func (r *rewriter) packageScript(text string, c call, s packageScript, depth int) ([]edit, bool) {
	if r.followed++; depth == maxDepth || r.followed > maxScripts {
		return nil, false
	}
	body := strings.TrimSpace(s.scripts[s.name])
	for _, w := range s.passed {
		body += " " + text[w.start:w.end]
	}
	before := len(r.sources)
	edits, ok := r.script(body, "/"+s.dir, depth+1)
	if !ok || len(edits) == 0 {
		return nil, ok && (len(r.sources) > before || s.name != "test")
	}

	if len(edits) == 1 && edits[0].start == len(body) {
		flags, end := edits[0].text, c.words[len(c.words)-1].end
		if s.manager == "npm" && !s.rest.has("--") {
			flags = " --" + flags
		}
		return []edit{{end, end, flags}}, true
	}

	if !r.shellIsReplaceable(s) || slices.ContainsFunc(s.passed, func(w word) bool { return !w.static() }) {
		return nil, false
	}
	shell := r.write("shell", fmt.Sprintf(`#!/bin/sh
unset npm_config_script_shell pnpm_config_script_shell
if [ "$npm_lifecycle_event" =%s ]; then exec sh -c%s; fi
exec sh "$@"
`, quote(s.name), quote(apply(body, edits))))
	value := strings.TrimSpace(quote(shell))
	prefix := "npm_config_script_shell=" + value + " "
	if s.manager == "pnpm" {
		prefix += "p" + prefix
	}
	return []edit{{c.start, c.start, prefix}}, true
}

// shellIsReplaceable says whether the package manager has a script-shell setting, which the user has left alone.
func (r *rewriter) shellIsReplaceable(s packageScript) bool {
	if s.manager == "bun" || lookup(r.req.Env, "npm_config_script_shell") != "" {
		return false
	}
	root := os.DirFS("/")
	for dir := s.dir; dir != path.Dir(dir); dir = path.Dir(dir) {
		if _, err := fs.Stat(root, path.Join(dir, ".yarnrc.yml")); err == nil && s.manager == "yarn" {
			return false
		}
		for _, name := range []string{".npmrc", ".yarnrc", "pnpm-workspace.yaml"} {
			if bytes.Contains(bytes.ToLower(readSmall(root, path.Join(dir, name))), []byte("shell")) {
				return false
			}
		}
	}
	return true
}

// scratch names a file for the runner that is being instrumented.
func (r *rewriter) scratch(name string) string {
	return filepath.Join(r.req.Scratch, fmt.Sprintf("naxos_%d_%d_%s", len(r.sources), len(r.files), name))
}

func (r *rewriter) write(name, text string) string {
	if r.files == nil {
		r.files = map[string]string{}
	}
	name = r.scratch(name)
	r.files[name] = text
	return name
}

// readOutput notes that a runner reports on the command's output.
func (r *rewriter) readOutput(runner string, lines func(*results) lineReader) {
	s := source{runner: runner, lines: lines}
	if slices.ContainsFunc(r.sources, func(s source) bool { return s.runner == runner }) {
		s.lines, s.file = nil, func(*results, string) error { return nil }
	}
	r.sources = append(r.sources, s)
}
