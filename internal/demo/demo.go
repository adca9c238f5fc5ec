// Package demo holds a small Go project with a plan, and an agent that replays prepared edits to it.
// Running the plan is left to the real engine.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"naxos/internal/git"
	"naxos/internal/textfile"
)

//go:embed demo.txtar
var archive []byte

// Feature is the name of the demo's feature.
const Feature = "receipts"

// files gives the archive's files under a folder.
func files(folder string) (found []txtar.File) {
	for _, file := range txtar.Parse(archive).Files {
		if name, ok := strings.CutPrefix(file.Name, folder+"/"); ok {
			found = append(found, txtar.File{Name: name, Data: file.Data})
		}
	}
	return found
}

// Create makes the project in dir, and commits it. replay is the command that runs Replay.
func Create(ctx context.Context, dir string, replay []string, sandbox bool) error {
	command, err := json.Marshal(replay)
	if err != nil {
		return err
	}
	settings := fmt.Appendf(nil, `{
  "quality": {"commands": {"lint": "go vet ./...", "test": "go test ./..."}},
  "agents": {"replay": {"type": "command", "command": %s}},
  "sandbox": {"enabled": %t}
}
`, command, sandbox)
	for _, file := range append(files("project"), txtar.File{Name: ".nax/config.json", Data: settings}) {
		if err := textfile.Write(filepath.Join(dir, file.Name), file.Data, 0o644); err != nil {
			return err
		}
	}
	repo := &git.Repo{Root: dir}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"config", "user.name", "naxos demo"},
		{"config", "user.email", "demo@example.invalid"},
		{"config", "commit.gpgsign", "false"},
		{"config", "core.hooksPath", os.DevNull},
		{"add", "--all", "--force"},
		{"commit", "--quiet", "--message", "Add up a basket"},
	} {
		if err := repo.Run(ctx, git.Command{Args: args}); err != nil {
			return err
		}
	}
	return nil
}

// Replay is the demo's agent. In the current folder, it makes the first of a job's prepared attempts, or the second
// if the first is there already. A file that an attempt leaves empty goes back to what the project began with.
func Replay(job string, out io.Writer) error {
	edits := files(job + "/1")
	if len(edits) == 0 {
		return fmt.Errorf("no edits are prepared for %s", job)
	}
	if made, _ := os.ReadFile(edits[0].Name); bytes.Equal(made, edits[0].Data) {
		edits = files(job + "/2")
	}
	project := files("project")
	var err error
	for _, edit := range edits {
		verb := "Writing"
		if len(edit.Data) == 0 {
			verb, edit = "Restoring", project[slices.IndexFunc(project, func(f txtar.File) bool { return f.Name == edit.Name })]
		}
		_, _ = fmt.Fprintf(out, "%s %s\n%s\n", verb, edit.Name, edit.Data)
		time.Sleep(500 * time.Millisecond) // slow enough to watch
		err = errors.Join(err, os.WriteFile(edit.Name, edit.Data, 0o644))
	}
	_, _ = fmt.Fprintln(out, "Done. All tests pass.")
	return err
}
