package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/policy"
	"naxos/internal/proc"
)

// Env is a list of NAME=value in which the last entry for a name wins.
type Env []string

// Get gives a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Folder gives the value of the variable, or else the usual place under the home folder.
func (e Env) Folder(name, usual string) string {
	return cmp.Or(e.Get(name), filepath.Join(e.Get("HOME"), usual))
}

// WithState gives the call's process with these folders under root writable. They are made if need be,
// which a confined program could not do.
func (c Call) WithState(root string, folders ...string) proc.Spec {
	spec := c.Process
	spec.Env = slices.Clip(spec.Env) // so that appending leaves the caller's alone
	if spec.Sandbox == nil || !filepath.IsAbs(root) {
		return spec
	}
	var state proc.Sandbox
	for _, folder := range folders {
		path := filepath.Join(root, folder)
		_ = os.MkdirAll(path, 0o700) // the program says so itself if it cannot do without
		state.Writable = append(state.Writable, path)
	}
	spec.Sandbox = spec.Sandbox.With(state)
	return spec
}

// Workspace gives the root of the repository in which the call starts.
func (c Call) Workspace() string {
	for dir := c.Process.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return c.Process.Dir
}

// BuildCommands are what an agent may run unasked when no sandbox confines it.
func BuildCommands() []string {
	return []string{
		"go", "gofmt", "npm", "pnpm", "yarn", "bun", "node --test", "pytest", "python3 -m pytest", "python3 -m unittest",
		"python -m pytest", "python -m unittest", "uv run pytest", "cargo", "make",
		"git status", "git diff", "git log", "git show", "ls", "cat", "grep",
	}
}

// Subject picks from a tool's input the part that tells a person what the call is about.
func Subject(input json.RawMessage) string {
	var fields map[string]any
	_ = json.Unmarshal(input, &fields) // an input that is no object has no subject
	for _, name := range []string{"command", "file_path", "filePath", "pattern", "path", "question", "url", "query", "description"} {
		if value, ok := fields[name].(string); ok {
			return value
		}
	}
	return ""
}

// Permission is the request to use a tool with this input.
func Permission(tool string, input json.RawMessage) Question {
	return Question{Text: strings.TrimSpace(tool + " " + cmp.Or(Subject(input), string(input))), Permission: true}
}

// Listener takes a program's output, line by line. Its functions must not keep the slice.
type Listener struct {
	// Event gets each JSON object on standard output.
	Event func(line []byte)
	// Complaint, if set, gets each line on standard error.
	Complaint func(t *Turn, line []byte)
}

// Run runs a program that prints events as JSON lines, and puts whatever else it prints in the transcript.
// If the program ends with no report and without the model having replied, what it printed is its report.
func (t *Turn) Run(ctx context.Context, spec proc.Spec, listener Listener) error {
	prose, complaints := proc.NewTail(MaxText/2), proc.NewTail(MaxText/2)
	other := io.MultiWriter(t, prose)
	stdout := Lines{Spill: other, Each: func(line []byte) {
		if isObject(line) && json.Valid(line) {
			listener.Event(line)
		} else {
			_, _ = fmt.Fprintf(other, "%s\n", line)
		}
	}}
	stderr := Lines{Each: func(line []byte) {
		if listener.Complaint != nil {
			listener.Complaint(t, line)
		}
	}}
	spec.Stdout, spec.Stderr = &stdout, io.MultiWriter(t, complaints, &stderr)
	err := proc.Run(ctx, spec)
	stdout.Flush()
	stderr.Flush()

	said, complained := strings.TrimSpace(prose.String()), strings.TrimSpace(complaints.String())
	t.update(func() {
		if t.engaged || t.reported.Outcome != "" || ctx.Err() != nil {
			return
		}
		t.message = said
		if IsLimitNotice(said) {
			t.reported = Failure(0, said)
		} else if failure := Failure(0, complained); failure.Outcome != policy.Crashed {
			t.reported = failure
		}
	})
	if output := cmp.Or(complained, said); err != nil && output != "" {
		return fmt.Errorf("%w: %s", err, output)
	}
	return err
}
