package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"naxos/internal/oid"
	"naxos/internal/proc"
)

// Worktree is a folder of files that git fills and reads through an index of its own. Whatever .git the folder
// holds is never consulted, so what runs there cannot change the result by committing, or by changing settings.
type Worktree struct {
	Repo       *Repo
	Dir, Index string
	// Excludes is a file of patterns that stands in for the user's global ignore file.
	Excludes string
	Mark     proc.Mark
}

func (w Worktree) run(ctx context.Context, args ...string) (string, error) {
	var settings []string
	for _, setting := range []string{
		"core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false", "core.untrackedCache=false",
		"core.ignoreStat=false", "core.safecrlf=false", "core.hooksPath=/dev/null", "index.sparse=false",
		"submodule.recurse=false", "core.excludesFile=" + w.Excludes,
	} {
		settings = append(settings, "-c", setting)
	}
	return w.Repo.capture(ctx, Command{
		Args: append(settings, args...), Dir: w.Dir, Mark: w.Mark,
		Env: []string{"GIT_DIR=" + w.Repo.Dir, "GIT_WORK_TREE=" + w.Dir, "GIT_INDEX_FILE=" + w.Index},
	})
}

// Checkout makes every file of the tree match it. It leaves other files alone.
func (w Worktree) Checkout(ctx context.Context, tree oid.ID) error {
	_, err := w.run(ctx, "read-tree", "-u", "--reset", string(tree))
	return err
}

// Snapshot stores the files that are not ignored, and gives their tree.
func (w Worktree) Snapshot() (oid.ID, error) {
	ctx := context.Background()
	if _, err := w.run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	tree, err := w.run(ctx, "write-tree")
	return oid.ID(tree), err
}

// Forget drops paths from the index, so that the next Snapshot looks at them afresh.
func (w Worktree) Forget(paths []string) error {
	_, err := w.run(context.Background(), append([]string{"update-index", "--force-remove", "--"}, paths...)...)
	return err
}

// Untracked lists what the folder holds beyond the tree, ignored or not. A folder with no tracked file is one item.
func (w Worktree) Untracked(ctx context.Context) ([]string, error) {
	out, err := w.run(ctx, "ls-files", "--others", "--directory", "-z")
	paths := split(out)
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, "/")
	}
	return paths, err
}

// Nested lists the untracked folders that are repositories themselves, and that git would therefore not look into.
func (w Worktree) Nested() ([]string, error) {
	out, err := w.run(context.Background(), "ls-files", "--others", "--exclude-standard", "-z")
	return slices.DeleteFunc(split(out), func(path string) bool { return !strings.HasSuffix(path, "/") }), err
}

// Private gives the files, under .git, that make the folder a repository of its own, at head, which borrows the objects
// of Repo and shares nothing else with it. `git clone --shared` would cost more than a story's checks.
func (w Worktree) Private(head oid.ID) (map[string][]byte, error) {
	who, err := w.Repo.identity()
	if err != nil {
		return nil, err
	}
	name, address, _ := strings.Cut(strings.TrimSuffix(who.author, ">"), " <")
	config := fmt.Appendf(nil, "[user]\nname = %s\nemail = %s\n[commit]\ngpgsign = false\n[gc]\nauto = 0\n[core]\nexcludesFile = %s\n",
		strconv.Quote(name), strconv.Quote(address), strconv.Quote(filepath.Join(w.Dir, ".git", "excludes")))
	const sha1Digits = 40
	if len(head) > sha1Digits {
		config = append(config, "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"...)
	}
	files := map[string][]byte{
		"HEAD":                    []byte("ref: refs/heads/work\n"),
		"config":                  config,
		"refs/heads/work":         []byte(head + "\n"),
		"objects/info/alternates": []byte(filepath.Join(w.Repo.Dir, "objects") + "\n"),
	}
	for name, from := range map[string]string{"index": w.Index, "excludes": w.Excludes, "shallow": filepath.Join(w.Repo.Dir, "shallow")} {
		if data, err := os.ReadFile(from); err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}
