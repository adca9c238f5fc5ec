package git

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"naxos/internal/oid"
	"naxos/internal/proc"
)

// Merged is the result of a merge. Where there are Conflicts, those files hold conflict markers.
type Merged struct {
	Tree      oid.ID
	Conflicts []string
}

// Merge merges two commits, touching no checkout.
func (r *Repo) Merge(ours, theirs oid.ID) (Merged, error) {
	out, err := r.output("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", string(ours), string(theirs))
	fields := split(out)
	if len(fields) == 0 || err != nil && !exited(err, 1) {
		return Merged{}, err
	}
	merged := Merged{Tree: oid.ID(fields[0]), Conflicts: slices.Compact(fields[1:])}
	if err != nil && len(merged.Conflicts) == 0 {
		merged.Conflicts = []string{"(a renamed folder)"} // git finds no one file to blame for these
	}
	return merged, nil
}

// Pick applies the change that commit makes to its parent base on top of the tree onto, as a cherry-pick does.
func (r *Repo) Pick(onto, base, commit oid.ID) (Merged, error) {
	if tree, err := r.pickApart(onto, base, commit); tree != "" || err != nil {
		return Merged{Tree: tree}, err
	}
	return r.pickByMerge(onto, base, commit)
}

// pickApart spares the usual pick its process. It gives "" unless the two sides changed different paths and neither
// deleted a file, for then no rename can join them.
func (r *Repo) pickApart(onto, base, commit oid.ID) (oid.ID, error) {
	from, err := r.TreeOf(base)
	to, toErr := r.TreeOf(commit)
	if err := errors.Join(err, toErr); err != nil {
		return "", err
	}
	landed, err := r.Diff(from, onto)
	own, ownErr := r.Diff(from, to)
	if err := errors.Join(err, ownErr); err != nil {
		return "", err
	}
	changed, edits := map[string]bool{}, map[string]Entry{}
	for _, c := range slices.Concat(landed, own) {
		if changed[c.Path] || !c.New.Exists() {
			return "", nil
		}
		changed[c.Path] = true
	}
	for file := range changed {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if changed[dir] {
				return "", nil
			}
		}
	}
	for _, c := range own {
		edits[c.Path] = c.New
	}
	return r.Edit(onto, edits)
}

func (r *Repo) pickByMerge(onto, base, commit oid.ID) (Merged, error) {
	// Git before 2.40 cannot be told the merge base, so it is given a commit that has the right one.
	ours, err := r.Commit(onto, "What has landed", base)
	if err != nil {
		return Merged{}, err
	}
	return r.Merge(ours, commit)
}

// Logged is a commit with the values of some trailers.
type Logged struct {
	Commit, Parent oid.ID
	Trailers       map[string]string
}

// Log gives the commits up to tip that have a line holding text, oldest first. It leaves out those up to since, if set.
func (r *Repo) Log(since, tip oid.ID, text string) ([]Logged, error) {
	args := []string{
		"log", "--reverse", "--no-show-signature", "--fixed-strings", "--grep=" + text, "-z",
		"--format=%H %P%n%(trailers:only,unfold)", string(tip),
	}
	if since != "" {
		args = append(args, "--ignore-missing", "^"+string(since))
	}
	out, err := r.output(append(args, "--")...)
	var log []Logged
	for _, record := range split(out) {
		ids, trailers, _ := strings.Cut(record, "\n")
		commits := append(strings.Fields(ids), "")
		entry := Logged{oid.ID(commits[0]), oid.ID(commits[1]), map[string]string{}}
		for line := range strings.Lines(trailers) {
			key, value, _ := strings.Cut(line, ":")
			entry.Trailers[key] = strings.TrimSpace(value)
		}
		log = append(log, entry)
	}
	return log, err
}

// Patch gives the difference between two commits or trees for people to read, in at most about limit bytes.
// With paths, it covers only those.
func (r *Repo) Patch(from, to oid.ID, limit int, paths ...string) (string, error) {
	return r.show(limit, append([]string{"--patch", string(from), string(to), "--"}, paths...))
}

// Stat summarises the difference between two commits or trees in a few lines.
func (r *Repo) Stat(from, to oid.ID) (string, error) {
	return r.show(4<<10, []string{"--stat=60,40,12", string(from), string(to)})
}

func (r *Repo) show(limit int, args []string) (string, error) {
	out := proc.NewTail(limit)
	// The attributes file is the agent's to edit, so it may not hide a file behind a driver.
	args = append([]string{"-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"}, args...)
	err := r.Run(context.Background(), Command{Args: args, Stdout: out, Env: []string{"GIT_LITERAL_PATHSPECS=1"}})
	return out.String(), err
}
