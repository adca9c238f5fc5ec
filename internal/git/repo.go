// Package git is a typed API over the git program. It knows objects, refs and working trees, and nothing of stories.
//
// A story needs some thirty small reads and writes, and starting git costs more than any of them, so objects and
// refs go through a few long-lived git processes.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"naxos/internal/proc"
)

// Repo is a repository with a checkout. It is safe for concurrent use.
type Repo struct {
	// Root is the checkout, and Dir the git directory that all its worktrees share.
	Root, Dir string

	reader, treeWriter, blobWriter, commitWriter, refWriter batch
	trees                                                   treeCache
	identity                                                func() (identity, error)
}

// Open finds the repository that holds dir.
func Open(dir string) (*Repo, error) {
	r := &Repo{Root: dir}
	out, err := r.output("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
	if _, ok := errors.AsType[*proc.ExitError](err); ok {
		return nil, fmt.Errorf("%s is not in a git checkout: run naxos in one, or make one with `git init` (%w)", dir, err)
	} else if err != nil {
		return nil, fmt.Errorf("naxos needs git 2.38 or later: %w", err)
	}
	r.Root, r.Dir, _ = strings.Cut(out, "\n")
	r.reader.args = []string{"cat-file", "--batch"}
	r.treeWriter.args = []string{"mktree", "--batch", "-z", "--missing"}
	r.blobWriter.args = []string{"hash-object", "-w", "--no-filters", "--stdin-paths"}
	r.commitWriter.args = []string{"hash-object", "-w", "--no-filters", "--stdin-paths", "-t", "commit"}
	r.refWriter.args = []string{"update-ref", "-m", "naxos", "--stdin"}
	r.identity = sync.OnceValues(r.readIdentity)
	return r, nil
}

// Close ends the repository's git processes.
func (r *Repo) Close() {
	for _, b := range []*batch{&r.reader, &r.treeWriter, &r.blobWriter, &r.commitWriter, &r.refWriter} {
		b.close()
	}
}

// CheckVersion refuses a git that is too old to merge without a checkout.
func (r *Repo) CheckVersion() error {
	out, err := r.output("version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major == 2 && minor < 38 || major < 2 {
		return fmt.Errorf("naxos needs git 2.38 or later, and this is %s: upgrade git", out)
	}
	return nil
}

// Config gives a setting as git reads it as the type kind ("bool", "path"), and "" if it is not set.
func (r *Repo) Config(key, kind string) string {
	out, _ := r.output("config", "--type="+kind, "--get", key)
	return out
}

// Tracked reports whether the checkout's index has the file.
func (r *Repo) Tracked(path string) bool {
	_, err := r.output("ls-files", "--error-unmatch", "--", path)
	return err == nil
}

// Uncommitted lists the checkout's changed and untracked files, relative to Root.
func (r *Repo) Uncommitted() ([]string, error) {
	out, err := r.output("status", "--porcelain", "-z", "--no-renames")
	var paths []string
	for _, line := range split(out) {
		paths = append(paths, line[len("XY "):])
	}
	return paths, err
}

// Hook gives the path of one of the repository's hooks, and "" if it has none that git would run.
func (r *Repo) Hook(name string) string {
	path, err := r.output("rev-parse", "--path-format=absolute", "--git-path", "hooks/"+name)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || info.Mode()&0o111 == 0 {
		return ""
	}
	return path
}

// Command is one run of git.
type Command struct {
	Args []string
	// Dir is the checkout unless set.
	Dir    string
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	Mark   proc.Mark
}

// Run runs git. An error holds what git said.
func (r *Repo) Run(ctx context.Context, c Command) error {
	const most = 4 << 10
	stderr := proc.NewTail(most)
	return failure(c.Args, stderr, proc.Run(ctx, r.spec(c, stderr)))
}

func (r *Repo) spec(c Command, stderr io.Writer) proc.Spec {
	return proc.Spec{
		Argv: append([]string{"git"}, c.Args...), Dir: cmp.Or(c.Dir, r.Root), Env: slices.Concat(environ(), c.Env),
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: stderr, Mark: c.Mark,
	}
}

// output runs a quick command. It cannot be cancelled, as a git that is cut short leaves its locks behind.
func (r *Repo) output(args ...string) (string, error) {
	return r.capture(context.Background(), Command{Args: args})
}

func (r *Repo) capture(ctx context.Context, c Command) (string, error) {
	var out bytes.Buffer
	c.Stdout = &out
	err := r.Run(ctx, c)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func failure(args []string, stderr *proc.Tail, err error) error {
	if err == nil {
		return nil
	}
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	if said := strings.TrimSpace(stderr.String()); said != "" {
		return fmt.Errorf("git %s: %s (%w)", args[0], said, err)
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}

// exited reports whether err is git's exit with this code.
func exited(err error, code int) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && exit.Code == code
}

// environ keeps the user's credentials, which signing and pushing need, and drops what would point git elsewhere.
var environ = sync.OnceValue(func() []string {
	locators := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(locators, name)
	})
	return append(env, "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=1")
})

// split reads output whose fields end in NUL.
func split(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
