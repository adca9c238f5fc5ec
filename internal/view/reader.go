// Package view is the one read model: it turns the store, the plan file and the branch into what the command line,
// the terminal view and the web page show. It changes nothing, and decides nothing about a run.
//
// Its data holds text from plans and agents as it came, to be escaped wherever it is shown. The text that it
// renders itself is clean.
package view

import (
	"os"
	"sync"

	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// Reader reads one feature. It is safe for concurrent use, and keeps what has not changed from call to call.
type Reader struct {
	Repo    *git.Repo
	Store   *store.Store
	Dir     plan.Dir
	Feature string
	// Limit gives the cost limit in the settings. It is asked only until the first run has recorded its own.
	Limit func() money.USD

	mu       sync.Mutex
	file     planFile
	steering steering
	pace     pace
	track    track
	// history is what the branch said when it was at tip.
	tip     oid.ID
	history land.History
}

// planFile is the plan as it was last parsed.
type planFile struct {
	*plan.Plan
	needs map[string][]string
	info  os.FileInfo
}

// readPlan parses the plan if it has changed, and reports whether it had. A file that was read before and no longer
// can be is taken to be half saved.
func (r *Reader) readPlan() (changed bool, err error) {
	path, old := r.Dir.PlanPath(r.Feature), r.file.info
	info, err := os.Stat(path)
	if err == nil && old != nil && os.SameFile(info, old) && info.ModTime().Equal(old.ModTime()) && info.Size() == old.Size() {
		return false, nil
	}
	p, err := plan.Load(path)
	if err == nil {
		r.file = planFile{p, p.Needs(), info}
		return true, nil
	}
	if r.file.Plan != nil {
		err = nil
	}
	return false, err
}

// readMirror reads the plan with what naxos knows of its statuses. A run that wrote the file between the two reads
// would look like a user's edit, so they are repeated until the file holds still.
func (r *Reader) readMirror() (mirror store.Mirror, err error) {
	_, err = r.readPlan()
	for tries, changed := 0, true; changed && err == nil && tries < 3; tries++ {
		if mirror, _, err = store.MirrorOf(r.Feature).Get(r.Store); err == nil {
			changed, err = r.readPlan()
		}
	}
	return mirror, err
}

// landed reads from the branch what has landed.
func (r *Reader) landed(branch string) (map[string][]oid.ID, error) {
	tip, _, err := land.Find(r.Repo, branch)
	if err != nil || tip == "" {
		return nil, err
	}
	if tip != r.tip {
		known, _, err := store.BranchOf(r.Feature).Get(r.Store)
		if err != nil {
			return nil, err
		}
		if r.history, err = land.ReadHistory(r.Repo, r.Feature, known.Origin, tip); err != nil {
			return nil, err
		}
		r.tip = tip
	}
	return r.history.Landed, nil
}
