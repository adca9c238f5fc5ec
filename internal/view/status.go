package view

import (
	"cmp"
	"slices"
	"time"

	"naxos/internal/ask"
	"naxos/internal/land"
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Status is where a feature stands. Its JSON is what `naxos status --json` prints, and has the fields of nax's
// status file. No list in it is nil.
type Status struct {
	Version  int       `json:"version"`
	Run      RunStatus `json:"run"`
	Progress Progress  `json:"progress"`
	Cost     Spend     `json:"cost"`
	// Current is the first story that is in progress, if any is.
	Current *Current `json:"current"`
	// Iterations counts the agent calls of all the feature's runs.
	Iterations int       `json:"iterations"`
	UpdatedAt  time.Time `json:"updatedAt"`
	DurationMs int64     `json:"durationMs"`
	// Stories are the plan's, in file order, and then those that naxos made.
	Stories []StoryStatus `json:"stories"`
	// Closing are the steps after the last story that have begun: the root's checks, and acceptance.
	Closing []StoryStatus `json:"closing"`
	// Questions are the open ones, without their diffs.
	Questions []ask.Request `json:"questions"`
	// CriticalPath is the longest chain of stories still to do, or of all stories once none is left.
	CriticalPath []string `json:"criticalPath"`
	// TimeLeftMs is an estimate from the stories that the live run has landed, and nil until there is one.
	TimeLeftMs *int64 `json:"timeLeftMs"`
	// Next is what to type next, in order. It is never empty.
	Next []Command `json:"next"`
}

// RunStatus is the feature's latest run.
type RunStatus struct {
	ID        string          `json:"id"`
	Feature   string          `json:"feature"`
	Status    store.RunStatus `json:"status"`
	StartedAt *time.Time      `json:"startedAt"`
	PID       int             `json:"pid"`
	Branch    string          `json:"branch"`
	// Reason says why it ended, unless it completed.
	Reason string `json:"reason,omitempty"`
	// Delivered says what --merge or --pr did.
	Delivered string `json:"delivered,omitempty"`

	again string
}

// NotStarted is the status of a feature that has had no run in this repository.
const NotStarted store.RunStatus = "not-started"

// Progress counts stories. As in nax, Pending is all that the four before it leave, so it includes the two after it.
type Progress struct {
	Total      int `json:"total"`
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	Paused     int `json:"paused"`
	Blocked    int `json:"blocked"`
	Pending    int `json:"pending"`
	InProgress int `json:"inProgress"`
	Skipped    int `json:"skipped"`
}

// Spend is what the feature has cost over all its runs.
type Spend struct {
	Spent money.USD `json:"spent"`
	// Limit is nil where there is none.
	Limit *money.USD `json:"limit"`
	// Estimated marks cost that a subscription covers.
	Estimated bool `json:"estimated"`
}

// Current is a story in progress, in nax's words.
type Current struct {
	ID         string          `json:"storyId"`
	Title      string          `json:"title"`
	Complexity plan.Complexity `json:"complexity"`
	Strategy   plan.Strategy   `json:"tddStrategy"`
	Model      string          `json:"model"`
	Attempt    int             `json:"attempt"`
	Phase      string          `json:"phase"`
}

// StoryStatus is where one story stands.
type StoryStatus struct {
	ID           string      `json:"id"`
	Title        string      `json:"title"`
	Status       plan.Status `json:"status"`
	Dependencies []string    `json:"dependencies"`
	Attempts     int         `json:"attempts"`
	Tier         plan.Tier   `json:"tier"`
	Cost         money.USD   `json:"cost"`
	Commit       oid.ID      `json:"commit"`
	Reason       string      `json:"reason"`
	// Doing is the step under way: an agent's role, "checks" or "landing".
	Doing string `json:"doing,omitempty"`
	// Planned marks a status that the user set in the plan.
	Planned bool `json:"planned,omitempty"`
	// Made marks a story that is not in the plan: a fix, or a part of a split story.
	Made bool `json:"made,omitempty"`

	// Definition is the story as the plan has it, or as naxos made it. It is shared: do not change it.
	Definition *plan.Story `json:"-"`

	routing plan.Routing
	work    policy.Work
}

// Ended reports whether no run will take the story further as things stand.
func (s StoryStatus) Ended() bool {
	return s.Status == plan.Passed || s.Status == plan.Failed || s.Status == plan.Skipped
}

// All gives the stories, and then the closing steps.
func (s *Status) All() []StoryStatus { return slices.Concat(s.Stories, s.Closing) }

// Status gives where the feature stands now.
func (r *Reader) Status() (*Status, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs, err := r.Store.Runs(r.Feature, 1)
	if err != nil {
		return nil, err
	}
	mirror, err := r.readMirror()
	if err != nil {
		return nil, err
	}
	s := &Status{
		Version: 1, UpdatedAt: time.Now(), Stories: []StoryStatus{}, Closing: []StoryStatus{},
		Run: RunStatus{Feature: r.Feature, Status: NotStarted, Branch: land.BranchName(r.Feature, r.file.Plan)},
	}
	run := store.Run{Feature: r.Feature}
	if len(runs) == 0 {
		run.Limit = r.Limit()
	} else {
		run = runs[0]
		s.Run.ID, s.Run.Status, s.Run.StartedAt, s.Run.PID, s.Run.Reason = run.ID, run.Status, &run.Started, run.PID, run.Reason
		if s.DurationMs, err = duration(r.Store, run); err != nil {
			return nil, err
		}
	}
	s.Run.Delivered, s.Run.again = run.Delivered, again(run)
	if s.Cost.Estimated = run.Estimated; run.Limit > 0 {
		s.Cost.Limit = &run.Limit
	}
	if s.Cost.Spent, s.Iterations, err = r.Store.Spent(r.Feature); err != nil {
		return nil, err
	}
	if s.Questions, err = r.openQuestions(); err != nil {
		return nil, err
	}
	if err := r.readStories(s, mirror); err != nil {
		return nil, err
	}
	s.count()
	s.CriticalPath, s.Next = criticalPath(s.Stories), s.next()
	if !run.Status.Live() {
		return s, nil
	}
	if err := r.readOpenCalls(s); err != nil {
		return nil, err
	}
	return s, r.forecast(s, run)
}

// duration gives how many milliseconds a run has taken. One that was killed lasted until its last sign of life.
func duration(st *store.Store, run store.Run) (int64, error) {
	end := run.Ended
	if run.Status.Live() {
		end = time.Now()
	} else if end.IsZero() {
		kinds := []store.Kind{store.RunStarted, store.CallStarted, store.Activity, store.CallEnded, store.Checked, store.StoryPassed}
		last, err := st.Events(store.Filter{Feature: run.Feature, Run: run.ID, Kinds: kinds, Newest: true, Limit: 1})
		if len(last) == 0 {
			return 0, err
		}
		end = last[0].Time
	}
	return max(end.Sub(run.Started).Milliseconds(), 0), nil
}

func (r *Reader) openQuestions() ([]ask.Request, error) {
	unsettled, err := r.Store.UnsettledQuestions(r.Feature)
	open := []ask.Request{}
	for _, q := range unsettled {
		if q.Phase.Open() {
			open = append(open, q.Request)
		}
	}
	return open, err
}

func (s *Status) count() {
	counts := map[plan.Status]int{}
	for _, story := range s.Stories {
		counts[story.Status]++
	}
	s.Progress = Progress{
		Total: len(s.Stories), Passed: counts[plan.Passed], Failed: counts[plan.Failed], Paused: counts[plan.Paused],
		Blocked: counts[plan.Blocked], InProgress: counts[plan.InProgress], Skipped: counts[plan.Skipped],
		Pending: counts[plan.Pending] + counts[plan.InProgress] + counts[plan.Skipped],
	}
}

// readOpenCalls adds what the calls under way have cost so far, and names the current story.
func (r *Reader) readOpenCalls(s *Status) error {
	for _, list := range [][]StoryStatus{s.Stories, s.Closing} {
		for i := range list {
			story := &list[i]
			if story.Status != plan.InProgress {
				continue
			}
			calls, err := r.Store.StoryCalls(r.Feature, story.ID)
			if err != nil {
				return err
			}
			var last store.Call
			for _, last = range calls {
				if last.Outcome == "" {
					story.Cost += last.Cost
				}
			}
			if s.Current == nil {
				s.Current = &Current{
					ID: story.ID, Title: story.Title, Complexity: story.routing.Complexity, Strategy: story.routing.Strategy,
					Model: cmp.Or(last.Model, string(story.Tier)), Attempt: max(story.Attempts, 1), Phase: story.Doing,
				}
			}
		}
	}
	return nil
}
