package view

import (
	"time"

	"naxos/internal/plan"
	"naxos/internal/store"
)

// criticalPath gives the longest chain of the stories that have not ended, or of all if all have.
func criticalPath(stories []StoryStatus) []string {
	var open []StoryStatus
	for _, s := range stories {
		if !s.Ended() {
			open = append(open, s)
		}
	}
	if len(open) == 0 {
		open = stories
	}
	needs, dependents := make(map[string][]string, len(open)), make(map[string][]string, len(open))
	next := make([]string, len(open))
	for i, s := range open {
		needs[s.ID], next[i] = s.Dependencies, s.ID
		for _, id := range s.Dependencies {
			dependents[id] = append(dependents[id], s.ID)
		}
	}
	heights := plan.Heights(needs, func(string) float64 { return 1 })
	path := []string{}
	for {
		var best string
		var height float64
		for _, id := range next {
			if heights[id] > height {
				best, height = id, heights[id]
			}
		}
		if height == 0 {
			return path
		}
		delete(heights, best) // a plan may have a cycle
		path, next = append(path, best), dependents[best]
	}
}

// pace is how long the stories of one run have taken.
type pace struct {
	run     string
	cursor  int64
	started map[string]time.Time
	took    time.Duration
	landed  int
}

// forecast supposes that each story takes as long as the run's have on average. The time left is then the longer of
// the longest chain, and all the work shared among the agents.
func (r *Reader) forecast(s *Status, run store.Run) (err error) {
	p := &r.pace
	if p.run != run.ID {
		*p = pace{run: run.ID, started: map[string]time.Time{}}
	}
	filter := store.Filter{Feature: r.Feature, Run: run.ID, Kinds: []store.Kind{store.CallStarted, store.StoryPassed}, After: p.cursor}
	if p.cursor, err = r.Store.Scan(filter, func(e store.Event) error {
		began, known := p.started[e.Story]
		if e.Kind == store.CallStarted && !known {
			p.started[e.Story] = e.Time
		} else if e.Kind == store.StoryPassed && known {
			p.took, p.landed = p.took+e.Time.Sub(began), p.landed+1
			delete(p.started, e.Story)
		}
		return nil
	}); err != nil || p.landed == 0 {
		return err
	}

	const overdue = 0.2 // of the average, which is what a story has left however long it has taken
	average := float64(p.took.Milliseconds()) / float64(p.landed)
	needs, left := map[string][]string{}, map[string]float64{}
	var all, longest float64
	for _, story := range s.Stories {
		if story.Status != plan.Pending && story.Status != plan.InProgress {
			continue
		}
		needs[story.ID], left[story.ID] = story.Dependencies, average
		if began, ok := p.started[story.ID]; ok {
			left[story.ID] = max(average-float64(s.UpdatedAt.Sub(began).Milliseconds()), overdue*average)
		}
		all += left[story.ID]
	}
	for _, height := range plan.Heights(needs, func(id string) float64 { return left[id] }) {
		longest = max(longest, height)
	}
	if all > 0 {
		s.TimeLeftMs = new(int64(max(longest, all/float64(max(run.Parallel, 1)))))
	}
	return nil
}
