package view

import (
	"cmp"
	"slices"

	"naxos/internal/engine"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/store"
)

// Report says what a feature's stories came to, and why each can be believed.
type Report struct {
	Run      RunStatus `json:"run"`
	Progress Progress  `json:"progress"`
	Cost     Spend     `json:"cost"`
	Stories  []Result  `json:"stories"`
	Closing  []Result  `json:"closing"`
	// Criteria are the plan's acceptance criteria.
	Criteria []Criterion `json:"criteria"`
	// Red names the tests that failed before the feature, and still did when last checked.
	Red []string `json:"failingTests"`

	status *Status
}

// Result is what one story came to.
type Result struct {
	StoryStatus
	Proof []Ground `json:"proof"`
}

// Criterion is one acceptance criterion, and what is known of it.
type Criterion struct {
	ID    string         `json:"id"`
	Story string         `json:"storyId"`
	Text  string         `json:"text"`
	State CriterionState `json:"state"`
	// Reason is the test's message, or the waiver's.
	Reason string `json:"reason,omitempty"`
}

// CriterionState says what acceptance has made of a criterion.
type CriterionState string

// The states of a criterion.
const (
	Untested CriterionState = "untested"
	Met      CriterionState = "met"
	Unmet    CriterionState = "unmet"
	Waived   CriterionState = "waived"
)

// Report gives the feature's report.
func (r *Reader) Report() (*Report, error) {
	s, err := r.Status()
	if err != nil {
		return nil, err
	}
	bases := map[string]policy.Basis{}
	landings := store.Filter{Feature: r.Feature, Kinds: []store.Kind{store.StoryPassed, store.StoryNoted}, History: true}
	if _, err := r.Store.Scan(landings, func(e store.Event) error {
		if landing := e.Record.Landing; landing != nil {
			bases[e.Story] = landing.Basis
		}
		return nil
	}); err != nil {
		return nil, err
	}
	results := func(stories []StoryStatus) []Result {
		all := make([]Result, len(stories))
		for i, story := range stories {
			all[i] = Result{story, grounds(story, bases[story.ID], story.Attempts > 0)}
		}
		return all
	}
	branch, _, err := store.BranchOf(r.Feature).Get(r.Store)
	if err != nil {
		return nil, err
	}
	report := &Report{
		Run: s.Run, Progress: s.Progress, Cost: s.Cost, Stories: results(s.Stories), Closing: results(s.Closing),
		Red: append([]string{}, branch.Red...), status: s,
	}
	report.Criteria, err = r.criteria(s)
	return report, err
}

func (r *Reader) criteria(s *Status) ([]Criterion, error) {
	r.mu.Lock()
	numbered, waivers := engine.Criteria(r.file.Plan), slices.Clone(r.steering.waivers)
	r.mu.Unlock()
	judged, err := r.Store.Events(store.Filter{
		Feature: r.Feature, Story: store.AcceptanceID, Kinds: []store.Kind{store.Judged}, History: true, Newest: true, Limit: 1,
	})
	known := map[string]Criterion{}
	for _, e := range judged {
		for _, u := range e.Record.Judgement.Unmet {
			known[u.Criterion] = Criterion{State: Unmet, Reason: u.Message}
		}
	}
	for _, w := range waivers {
		for _, c := range numbered {
			if w.Covers(c.ID, c.Text) {
				known[c.ID] = Criterion{State: Waived, Reason: w.Reason}
			}
		}
	}
	// The others have been shown to hold once the tests have landed, or where each failure has its criterion.
	_, unpinned := known[""]
	acceptance, _ := s.Find(store.AcceptanceID)
	shown := acceptance.Commit != "" || len(judged) > 0 && len(judged[0].Record.Judgement.Unmet) > 0 && !unpinned
	written, _, factErr := engine.TestedCriteria(r.Feature).Get(r.Store)
	tested := map[prompt.Criterion]bool{}
	for _, c := range written {
		tested[c] = true
	}
	all := make([]Criterion, len(numbered))
	for i, c := range numbered {
		all[i] = Criterion{ID: c.ID, Story: c.Story, Text: c.Text, State: Untested}
		if fate, ok := known[c.ID]; ok && (tested[c] || fate.State == Waived) {
			all[i].State, all[i].Reason = fate.State, fate.Reason
		} else if shown && tested[c] {
			all[i].State = Met
		}
	}
	return all, cmp.Or(err, factErr)
}
