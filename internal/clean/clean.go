// Package clean deletes what a feature's runs have left and no longer need. Workspaces are left to step.
package clean

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"naxos/internal/engine"
	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Tally counts what has been deleted, and lists what has not.
type Tally struct {
	Workspaces int    `json:"workspaces"`
	Refs       int    `json:"refs"`
	Logs       int    `json:"logs"`
	Kept       []Work `json:"kept"`
}

// Work is where the unlanded work of a story is.
type Work struct {
	Feature string `json:"feature"`
	Story   string `json:"storyId"`
	// Refs are in the order of the story's calls.
	Refs []string `json:"refs"`
}

// Feature deletes the refs and logs of the stories that have landed, and with unlanded, of all.
// The caller holds the feature's lock.
func (c *Tally) Feature(repo *git.Repo, st *store.Store, feature string, unlanded bool) error {
	rows, err := st.Stories(feature)
	if err != nil {
		return err
	}
	landed, err := landedStories(repo, st, feature, rows)
	if err != nil {
		return err
	}
	refs, err := repo.Refs(land.WorkRefs(feature))
	if err != nil {
		return err
	}
	ids, kept := map[string]string{}, map[string][]string{}
	for _, row := range rows {
		ids[plan.Slug(row.ID)] = row.ID
	}
	var spent []string
	for ref := range refs {
		id, _, _ := strings.Cut(strings.TrimPrefix(ref, land.WorkRefs(feature)), "/")
		if ids[id] != "" {
			id = ids[id]
		}
		if unlanded || landed[id] {
			spent = append(spent, ref)
		} else {
			kept[id] = append(kept[id], ref)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(kept)) {
		slices.SortFunc(kept[id], byCall)
		c.Kept = append(c.Kept, Work{feature, id, kept[id]})
	}
	if unlanded {
		if err := startAfresh(st, feature, rows); err != nil {
			return err
		}
	}
	if c.Refs += len(spent); len(spent) > 0 {
		if err := repo.DeleteRefs(spent); err != nil {
			return err
		}
	}
	all := unlanded || len(kept) == 0 && len(rows) > 0 && !slices.ContainsFunc(rows, func(row store.Story) bool { return row.Status != plan.Passed })
	return c.deleteLogs(st, feature, landed, all)
}

// byCall orders work refs, whose names end in a run's start time and the call's number in that run.
func byCall(a, b string) int {
	runA, runB := a[:strings.LastIndexByte(a, '-')+1], b[:strings.LastIndexByte(b, '-')+1]
	if runA == runB && len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// landedStories gives those whose commits are still on the branch or in the checkout's history, or whose change is
// in HEAD. The refs of any other may be all that is left of it.
func landedStories(repo *git.Repo, st *store.Store, feature string, rows []store.Story) (map[string]bool, error) {
	branch, _, err := store.BranchOf(feature).Get(st)
	if err != nil || branch.Name == "" {
		return nil, err
	}
	tip, _, err := land.Find(repo, branch.Name)
	head, headErr := repo.Resolve("HEAD")
	if err := errors.Join(err, headErr); err != nil || head == "" {
		return nil, err
	}
	found := map[string]bool{}
	for _, commit := range slices.DeleteFunc([]oid.ID{tip, head}, func(id oid.ID) bool { return id == "" }) {
		history, err := land.ReadHistory(repo, feature, branch.Origin, commit)
		if err != nil {
			return nil, err
		}
		for id := range history.Landed {
			found[id] = true
		}
	}
	tree, err := repo.TreeOf(head)
	landed := map[string]bool{}
	for _, row := range rows {
		if landed[row.ID] = row.Commit != "" && found[row.ID]; row.Commit != "" && !found[row.ID] {
			merged, err := repo.Pick(tree, row.Work.Base, row.Work.Commit)
			landed[row.ID] = err == nil && merged.Tree == tree
		}
	}
	return landed, err
}

// startAfresh has the stories that would have gone on from their work forget it, since git will now collect it.
func startAfresh(st *store.Store, feature string, rows []store.Story) error {
	return st.Update(func(tx *store.Tx) error {
		for _, row := range rows {
			if ended := row.Status == plan.Passed || row.Status == plan.Failed || row.Status == plan.Skipped; ended || row.Work.Commit == row.Work.Base {
				continue
			}
			tx.Append(store.Event{
				Feature: feature, Story: row.ID, Kind: store.Steer, Message: "starting afresh, as its work was deleted", Record: &policy.Record{Reset: true},
			})
			row.Status, row.Reason, row.Work, row.Attempts = plan.Pending, "", policy.Work{}, 0
			tx.PutStory(feature, row)
		}
		return nil
	})
}

func (c *Tally) deleteLogs(st *store.Store, feature string, landed map[string]bool, all bool) error {
	if all {
		files, _ := os.ReadDir(st.Path(engine.Logs(feature))) // there may be none
		c.Logs += len(files)
		return os.RemoveAll(st.Path(engine.Logs(feature)))
	}
	_, err := st.Scan(store.Filter{Feature: feature, Kinds: []store.Kind{store.CallEnded, store.Checked}}, func(e store.Event) error {
		if !landed[e.Story] || !strings.HasPrefix(e.Log, engine.Logs(feature)+"/") {
			return nil
		}
		// A call's result lies beside its transcript.
		for _, file := range []string{e.Log, e.Log + ".json"} {
			if err := os.Remove(st.Path(file)); err == nil {
				c.Logs++
			} else if !os.IsNotExist(err) {
				return err
			}
		}
		return nil
	})
	return err
}
