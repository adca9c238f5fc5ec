package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"naxos/internal/oid"
)

// SetRef points a ref at a commit, whatever it held.
func (r *Repo) SetRef(ref string, to oid.ID) error {
	return r.transact(fmt.Sprintf("update %s %s\n", ref, to))
}

// DeleteRefs removes refs.
func (r *Repo) DeleteRefs(refs []string) error {
	var commands strings.Builder
	for _, ref := range refs {
		commands.WriteString("delete " + ref + "\n")
	}
	return r.transact(commands.String())
}

func (r *Repo) transact(commands string) error {
	_, err := r.refWriter.lines(r, "start\n"+commands+"commit\n", 2)
	return err
}

// Refs gives the refs that match a pattern, with their commits.
func (r *Repo) Refs(pattern string) (map[string]oid.ID, error) {
	out, err := r.output("for-each-ref", "--format=%(objectname) %(refname)", pattern)
	refs := map[string]oid.ID{}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[ref] = oid.ID(id)
	}
	return refs, err
}

// CurrentBranch gives the branch that the checkout is on, and "" if it is on none.
func (r *Repo) CurrentBranch() string {
	out, _ := r.output("symbolic-ref", "-q", "HEAD")
	return strings.TrimPrefix(out, "refs/heads/")
}

// CheckBranchName refuses a name that git would not take for a branch.
func (r *Repo) CheckBranchName(name string) error {
	if _, err := r.output("check-ref-format", "refs/heads/"+name); err != nil || name == "HEAD" || strings.HasPrefix(name, "-") {
		return fmt.Errorf("%q cannot be the name of a git branch", name)
	}
	return nil
}

// MovedError says that a branch is not where its caller last saw it.
type MovedError struct {
	Branch string
	// To is empty if the branch is gone.
	To oid.ID
}

func (e *MovedError) Error() string { return "the branch " + e.Branch + " was moved" }

// InTheWayError says that a branch cannot move because of what its user is doing with it.
type InTheWayError struct{ Reason string }

func (e *InTheWayError) Error() string { return e.Reason }

// Advance moves a branch, only if it still is at from; an empty from makes it.
// Where the branch is checked out, the files follow, and no edit of the user's is overwritten.
func (r *Repo) Advance(branch string, from, to oid.ID) error {
	ref := "refs/heads/" + branch
	out, err := r.output("for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)", ref)
	if err != nil {
		return err
	}
	var at oid.ID
	var checkout string
	if fields := strings.SplitN(out, "\x00", 3); fields[0] == ref {
		at, checkout = oid.ID(fields[1]), fields[2]
	}
	if at != from {
		return &MovedError{branch, at}
	}
	if r.rebasing(ref) {
		return &InTheWayError{"You are in the middle of a rebase of " + branch + "."}
	}
	if _, statErr := os.Stat(checkout); statErr == nil {
		err = r.fastForward(checkout, to)
	} else if from == "" {
		err = r.transact(fmt.Sprintf("create %s %s\n", ref, to))
	} else {
		err = r.transact(fmt.Sprintf("update %s %s %s\n", ref, to, from))
	}
	if err != nil {
		if now, readErr := r.Resolve(ref); readErr == nil && now != from {
			return &MovedError{branch, now}
		}
	}
	return err
}

func (r *Repo) fastForward(checkout string, to oid.ID) error {
	err := r.Run(context.Background(), Command{Dir: checkout, Args: []string{
		"-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false",
		"merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", string(to),
	}})
	if err != nil {
		return &InTheWayError{fmt.Sprintf("Your checkout at %s cannot be brought forward: %v", checkout, err)}
	}
	return nil
}

// rebasing reports whether a worktree is rebasing ref. Git shows no such worktree as having it checked out.
func (r *Repo) rebasing(ref string) bool {
	worktrees, _ := os.ReadDir(filepath.Join(r.Dir, "worktrees"))
	dirs := []string{r.Dir}
	for _, w := range worktrees {
		dirs = append(dirs, filepath.Join(r.Dir, "worktrees", w.Name()))
	}
	for _, dir := range dirs {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			if name, err := os.ReadFile(filepath.Join(dir, state, "head-name")); err == nil && strings.TrimSpace(string(name)) == ref {
				return true
			}
		}
	}
	return false
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(tip, commit oid.ID) (bool, error) {
	_, err := r.output("merge-base", "--is-ancestor", string(commit), string(tip))
	if exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Push sends a branch to its remote, or to the only one, or to origin, and gives the remote's name.
func (r *Repo) Push(ctx context.Context, branch string) (string, error) {
	remote, _ := r.output("config", "--get", "branch."+branch+".remote")
	if remote == "" || remote == "." {
		all, err := r.output("remote")
		if err != nil || all == "" {
			return "", errors.Join(err, errors.New("the repository has no remote to push to: add one with `git remote add origin URL`"))
		}
		if remote = all; strings.Contains(all, "\n") {
			remote = "origin"
		}
	}
	ref := "refs/heads/" + branch
	return remote, r.Run(ctx, Command{Args: []string{"push", "--quiet", "--", remote, ref + ":" + ref}})
}
