package engine

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"time"

	"naxos/internal/git"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// mirror writes progress into the plan, and notices the statuses that the user sets there. It belongs to the loop.
type mirror struct {
	feature *feature
	path    string
	state   store.Mirror
	// file is the plan as it was when last read or written.
	file os.FileInfo
	// due fires when changes that are waiting should be written, and is nil if there are none.
	due    <-chan time.Time
	pace   time.Duration
	warned bool
}

func newMirror(f *feature) (*mirror, error) {
	state, _, err := store.MirrorOf(f.Feature).Get(f.Store)
	if state.Seen == nil {
		state.Seen = map[string]plan.Status{}
	}
	return &mirror{feature: f, path: f.Dir.PlanPath(f.Feature), state: state}, err
}

// edit is a record that a user's edit of the plan adds to a story's history.
type edit struct {
	story  *story
	record policy.Record
	why    string
}

// adopt takes in the statuses in the file, and gives what follows from those that the user changed.
// A file that was reverted, as by `git stash`, says nothing about the stories that have landed since.
func (m *mirror) adopt(p *plan.Plan, reverted bool) (edits []edit) {
	for _, inPlan := range p.Stories {
		s := m.feature.stories[inPlan.ID]
		if s == nil {
			continue
		}
		_, known := m.state.Seen[s.ID]
		landed := !s.running && s.row.Commit != ""
		status := m.state.Edit(inPlan, landed)
		m.state.Seen[s.ID] = inPlan.Status
		if status == "" || landed && (reverted || !known || status == plan.Passed) {
			continue
		}
		if !s.running && s.state.End != nil && (known || s.state.End.Status != plan.Passed) {
			edits = append(edits, edit{s, policy.Record{Reset: true}, "its status in the plan was changed to " + string(status)})
		}
		if status == plan.Passed || status == plan.Failed || status == plan.Skipped {
			why := "the plan marks it " + string(status)
			edits = append(edits, edit{s, policy.Record{End: &policy.End{Status: status, Reason: why, Planned: true}}, why})
		}
	}
	m.state.Writing = nil
	return edits
}

func (m *mirror) reverted() bool { return Reverted(m.feature.Repo, m.path) }

// Reverted reports whether a plan's file is just as it is in the checkout's last commit.
func Reverted(repo *git.Repo, path string) bool {
	head, _ := repo.Resolve("HEAD") // each failure here leaves no committed file to read
	tree, _ := repo.TreeOf(head)
	name, _ := filepath.Rel(repo.Root, path)
	committed, err := git.FS{Repo: repo, Tree: tree}.ReadFile(name)
	now, readErr := os.ReadFile(path)
	return err == nil && readErr == nil && bytes.Equal(committed, now)
}

// notice takes in the user's edits, if the file has changed. A file that does not parse may be half saved.
func (m *mirror) notice() error {
	file, err := os.Stat(m.path)
	if err != nil || m.file != nil && file.ModTime().Equal(m.file.ModTime()) && file.Size() == m.file.Size() {
		return nil //nolint:nilerr // flush reports a plan that is gone
	}
	p, err := plan.Load(m.path)
	if m.file = file; err != nil {
		return nil //nolint:nilerr // as above
	}
	f := m.feature
	edits := m.adopt(p, m.reverted())
	if len(edits) == 0 {
		return nil
	}
	return f.update(func(tx *store.Tx) {
		for _, e := range edits {
			if e.story.running {
				f.append(tx, store.Event{Story: e.story.ID, Kind: store.Steer, Message: e.why, Record: &e.record})
			} else {
				e.story.steer(tx, e.record, e.why)
				f.changed = append(f.changed, e.story)
			}
		}
		store.MirrorOf(f.Feature).Put(tx, m.state)
	})
}

// touch has the changes written soon. A large plan is written less often, to keep that a small part of the run.
func (m *mirror) touch() {
	if m.due == nil {
		m.due = time.After(max(m.pace, 250*time.Millisecond))
	}
}

// flush writes the statuses. Failing to is worth only a warning, as the store has them.
func (m *mirror) flush(last bool) error {
	f, began := m.feature, time.Now()
	m.due = nil
	if !last {
		if err := m.notice(); err != nil {
			return err
		}
	}
	changes := map[string]plan.Change{}
	m.state.Writing = map[string]plan.Status{}
	for _, inPlan := range f.plan.Stories {
		s, seen := f.stories[inPlan.ID], m.state.Seen[inPlan.ID]
		// A plan that has no status field gets none for a state that soon passes.
		fleeting := s.status == plan.InProgress && inPlan.Marked == "" && seen == plan.Pending
		if s.status != seen && !fleeting && (seen != plan.Decomposed || s.status == plan.Passed) {
			changes[s.ID], m.state.Writing[s.ID] = plan.Change{From: seen, To: s.status}, s.status
		}
	}
	if len(changes) == 0 {
		return nil
	}
	fact := store.MirrorOf(f.Feature)
	if err := fact.Set(f.Store, m.state); err != nil {
		return err
	}
	kept, err := plan.Mirror(m.path, changes)
	if err != nil {
		if !m.warned {
			f.Notice(store.Warn, "", "progress is saved, but cannot be written into the plan: %v", err)
		}
		m.warned = true
		return nil
	}
	maps.DeleteFunc(m.state.Writing, func(id string, status plan.Status) bool { return kept[id] != "" && kept[id] != status })
	maps.Copy(m.state.Seen, m.state.Writing)
	if m.state.Writing, m.file = nil, nil; len(kept) == 0 {
		m.file, _ = os.Stat(m.path)
	}
	const share = 20
	m.pace = share * time.Since(began)
	return fact.Set(f.Store, m.state)
}
