package land

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// Outset is where a run starts.
type Outset struct {
	// Branch has the Tip that the run builds on.
	Branch store.Branch
	// Found is where the local branch is now, and "" if there is none.
	Found oid.ID
	// Note is something that the user should know about it.
	Note string
}

// Start settles where a feature's branch is to be, and moves nothing. known is what earlier runs left,
// and landed says whether stories that they landed still count.
func Start(repo *git.Repo, name string, known store.Branch, landed bool) (Outset, error) {
	if known.Name != name {
		known = store.Branch{Name: name}
	}
	head, err := repo.Resolve("HEAD")
	if err != nil {
		return Outset{}, err
	}
	tip, local, err := Find(repo, known.Name)
	if err != nil {
		return Outset{}, err
	}
	o := Outset{Branch: known}
	if local {
		o.Found = tip
	}
	from := repo.CurrentBranch()
	if from == known.Name {
		from = ""
	}

	switch {
	case !local && landed && known.Tip != "" && !held(repo, head, known):
		o.Note = fmt.Sprintf("the branch %s is gone, so it is made again at %s, where its last story landed", known.Name, known.Tip.Short())
		return o, nil
	case tip == "", o.Found == known.Origin && !landed && from == known.From && follows(repo, head, tip):
		// A branch on which nothing has landed yet takes in what the user has committed since.
		o.Branch = store.Branch{Name: known.Name, From: from, Origin: head, Tip: head}
		o.Note, err = leftOut(repo, known.Name)
		return o, err
	}
	if o.Branch.Tip = tip; known.Origin == "" || !follows(repo, tip, known.Origin) {
		o.Branch.From, o.Branch.Origin = cmp.Or(known.From, from), ""
	}
	return o, nil
}

// held reports whether the feature was merged before its branch was deleted. If it cannot be read, nothing can be restored.
func held(repo *git.Repo, head oid.ID, known store.Branch) bool {
	if follows(repo, head, known.Tip) {
		return true
	}
	tree, _ := repo.TreeOf(head)
	merged, err := repo.Pick(tree, known.Origin, known.Tip)
	return err != nil || merged.Tree == tree
}

func follows(repo *git.Repo, commit, ancestor oid.ID) bool {
	if commit == ancestor {
		return true
	}
	contains, _ := repo.Contains(commit, ancestor)
	return contains
}

func leftOut(repo *git.Repo, branch string) (string, error) {
	edits, err := repo.Uncommitted()
	edits = slices.DeleteFunc(edits, func(path string) bool { return strings.HasPrefix(path, ".nax/") || strings.HasPrefix(path, "nax/") })
	if len(edits) == 0 {
		return "", err
	}
	return fmt.Sprintf("%s starts at HEAD, which leaves out your uncommitted edits (%s)", branch, plain.List(edits, 3)), nil
}
