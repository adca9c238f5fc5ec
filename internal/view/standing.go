package view

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"naxos/internal/engine"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// readStories fills in the stories. Their rows say where a run left them; what has happened since is laid on top:
// a kill, a command, an answer, or an edit of the plan.
func (r *Reader) readStories(s *Status, mirror store.Mirror) error {
	if err := r.steering.catchUp(r.Store, r.Feature); err != nil {
		return err
	}
	rows, err := r.Store.Stories(r.Feature)
	if err != nil {
		return err
	}
	var landed map[string][]oid.ID
	if len(rows) == 0 || s.Run.Status == store.Crashed {
		if landed, err = r.landed(s.Run.Branch); err != nil {
			return err
		}
	}
	asking := map[string]bool{}
	for _, q := range s.Questions {
		asking[q.Story] = true
	}
	standing := func(story *plan.Story, row store.Story, needs []string) StoryStatus {
		at := StoryStatus{
			ID: story.ID, Title: story.Title, Status: cmp.Or(row.Status, plan.Pending), Dependencies: append([]string{}, needs...),
			Attempts: row.Attempts, Tier: row.Tier, Cost: row.Cost, Commit: row.Commit, Reason: row.Reason, Doing: row.Doing,
			Planned: row.Planned, Made: row.Made != nil, Definition: story, routing: cmp.Or(row.Routing, story.Routing), work: row.Work,
		}
		if at.Status == plan.InProgress && !s.Run.Status.Live() {
			at.move(plan.Pending, "")
		}
		if commits := landed[story.ID]; len(commits) > row.Undone && !at.Ended() {
			at.move(plan.Passed, "")
			at.Commit = commits[len(commits)-1]
		}
		if record := r.steering.latest[story.ID]; record != nil {
			at.steer(record, asking[story.ID])
		}
		return at
	}

	byID := make(map[string]store.Story, len(rows))
	for _, row := range rows {
		byID[row.ID] = row
	}
	reverted := sync.OnceValue(func() bool { return engine.Reverted(r.Repo, r.Dir.PlanPath(r.Feature)) })
	s.Stories = slices.Grow(s.Stories, len(r.file.Stories))
	for i := range r.file.Stories {
		story := &r.file.Stories[i]
		at := standing(story, byID[story.ID], r.file.needs[story.ID])
		at.adopt(mirror, reverted)
		s.Stories = append(s.Stories, at)
	}
	for _, row := range rows {
		if _, planned := r.file.needs[row.ID]; row.Made == nil || planned {
			continue
		}
		if at := standing(row.Made, row, row.Made.Dependencies); row.Stage == "" {
			s.Stories = append(s.Stories, at)
		} else {
			s.Closing = append(s.Closing, at)
		}
	}
	settle(s.Stories)
	return nil
}

func (s *StoryStatus) move(to plan.Status, reason string) {
	s.Status, s.Reason, s.Doing, s.Commit, s.Planned = to, reason, "", "", false
}

// steer shows a command or an answer that no run has acted on yet.
func (s *StoryStatus) steer(r *policy.Record, asking bool) {
	answered := r.Answer != nil && s.Status == plan.Paused && !asking && strings.HasPrefix(s.Reason, string(r.Answer.Trigger))
	switch {
	case s.Status == plan.Passed, s.Status == plan.InProgress:
	case r.End != nil:
		s.move(r.End.Status, r.End.Reason)
		s.Planned = r.End.Planned
	case (r.Reset || r.Waiver != nil) && s.Ended():
		s.move(plan.Pending, "")
	case answered:
		var state policy.State
		if state.Apply(*r); r.Answer.Action == policy.Skip {
			s.move(state.End.Status, state.End.Reason)
		} else {
			s.move(plan.Pending, "")
		}
	}
}

// adopt shows a status that the user has set in the plan, where a run would take it.
func (s *StoryStatus) adopt(mirror store.Mirror, reverted func() bool) {
	_, known := mirror.Seen[s.ID]
	switch edit := mirror.Edit(*s.Definition, s.Commit != ""); {
	case edit == "", s.Commit != "" && (!known || edit == plan.Passed || reverted()):
	case edit == plan.Passed, edit == plan.Failed, edit == plan.Skipped:
		s.move(edit, "the plan marks it "+string(edit))
		s.Planned = true
	case known && s.Ended():
		s.move(plan.Pending, "")
	}
}

// settle brings up to date the statuses that follow from others: a decomposed story has passed once its children
// have, and a story is no longer blocked once nothing that it needs is in the way.
func settle(stories []StoryStatus) {
	byID := make(map[string]*StoryStatus, len(stories))
	for i := range stories {
		byID[stories[i].ID] = &stories[i]
	}
	seen := map[*StoryStatus]bool{}
	var visit func(s *StoryStatus)
	visit = func(s *StoryStatus) {
		container := s.Definition.Status == plan.Decomposed && s.Status == plan.Pending
		if s.Status != plan.Blocked && !container || seen[s] {
			return
		}
		seen[s] = true
		children, done, hindered := 0, 0, false
		for _, id := range s.Dependencies {
			need := byID[id]
			if need == nil { // of another feature
				hindered = true
				continue
			}
			visit(need)
			hindered = hindered || need.Status == plan.Failed || need.Status == plan.Skipped || need.Status == plan.Blocked
			if need.Definition.Parent == s.ID {
				if children++; need.Status == plan.Passed || need.Status == plan.Skipped && need.Planned {
					done++
				}
			}
		}
		switch {
		case container && children > 0 && done == children:
			s.move(plan.Passed, "")
		case !container && !hindered:
			s.move(plan.Pending, "")
		}
	}
	for i := range stories {
		// A story that a run split waits for parts that are not among its dependencies.
		if part := &stories[i]; part.Status == plan.Failed || part.Status == plan.Skipped {
			if whole := byID[part.Definition.Parent]; whole != nil && whole.Status == plan.Blocked {
				seen[whole] = true
			}
		}
	}
	for i := range stories {
		visit(&stories[i])
	}
}

// steering is what has been added to the stories' histories from outside a run.
type steering struct {
	cursor int64
	// latest holds each story's last command or answer, unless a run has ended or restarted the story since.
	latest  map[string]*policy.Record
	waivers []policy.Waiver
}

func (s *steering) catchUp(st *store.Store, feature string) (err error) {
	if s.latest == nil {
		s.latest = map[string]*policy.Record{}
	}
	kinds := []store.Kind{store.Steer, store.Answered, store.StoryFailed, store.StorySkipped, store.StoryNoted}
	s.cursor, err = st.Scan(store.Filter{Feature: feature, Kinds: kinds, After: s.cursor}, func(e store.Event) error {
		switch {
		case e.Kind != store.Steer && e.Kind != store.Answered:
			delete(s.latest, e.Story)
		case e.Record != nil:
			if s.latest[e.Story] = e.Record; e.Record.Waiver != nil {
				s.waivers = append(s.waivers, *e.Record.Waiver)
			}
		}
		return nil
	})
	return err
}
