package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Story is all that is known of one story, or of a closing step, but for its diff and its logs.
type Story struct {
	StoryStatus
	Description string       `json:"description"`
	Criteria    []string     `json:"acceptanceCriteria"`
	Routing     plan.Routing `json:"routing"`
	History     []Attempt    `json:"history"`
	// Proof is what let it land, if it has.
	Proof []Ground `json:"proof"`
}

// Attempt is one try at a story. Numbers start again after a retry.
type Attempt struct {
	Number int          `json:"number"`
	Tier   plan.Tier    `json:"tier"`
	Calls  []store.Call `json:"calls"`
	Checks []Span       `json:"checks"`
	// Refusals are why the work went back to an agent.
	Refusals []policy.Finding `json:"refusals"`
}

// ErrNoStory is wrapped by the error for an id that the feature does not have.
var ErrNoStory = errors.New("no such story")

// Find gives the story or closing step with this id, in any letter case.
func (s *Status) Find(id string) (StoryStatus, error) {
	all := s.All()
	i := slices.IndexFunc(all, func(story StoryStatus) bool { return story.ID == id })
	if i < 0 {
		i = slices.IndexFunc(all, func(story StoryStatus) bool {
			return strings.EqualFold(strings.Trim(story.ID, "()"), strings.Trim(id, "() "))
		})
	}
	if i < 0 {
		return StoryStatus{}, fmt.Errorf("%w: %q; `naxos status -f %s` lists them", ErrNoStory, plain.Line(id, 60), s.Run.Feature)
	}
	return all[i], nil
}

// Story gives the history of a story that Status.Find gave.
func (r *Reader) Story(at StoryStatus) (*Story, error) {
	s := &Story{
		StoryStatus: at, Description: at.Definition.Description, Criteria: append([]string{}, at.Definition.Criteria...),
		Routing: at.routing, History: []Attempt{},
	}
	kinds := []store.Kind{
		store.CallStarted, store.CallEnded, store.Checked, store.Judged, store.Refused, store.Answered, store.Steer, store.StoryNoted,
		store.StoryPassed,
	}
	events, err := r.Store.Events(store.Filter{Feature: r.Feature, Story: at.ID, Kinds: kinds})
	if err != nil {
		return nil, err
	}
	calls, err := r.Store.StoryCalls(r.Feature, at.ID)
	if err != nil {
		return nil, err
	}
	var state policy.State
	over := true // the last attempt
	current := func() *Attempt {
		if over {
			s.History, over = append(s.History, Attempt{
				Number: state.Attempt(), Calls: []store.Call{}, Checks: []Span{}, Refusals: []policy.Finding{},
			}), false
		}
		return &s.History[len(s.History)-1]
	}
	for place, e := range events {
		if e.Kind == store.Checked {
			span := spanOf(e)
			if next := slices.IndexFunc(events[place:], func(e store.Event) bool { return e.Kind == store.Judged }); next >= 0 {
				span.judge(events[place+next])
			}
			current().Checks = append(current().Checks, span)
		}
		if i := slices.IndexFunc(calls, func(c store.Call) bool { return e.Kind == store.CallStarted && c.ID == e.Ref }); i >= 0 {
			attempt := current()
			if attempt.Calls = append(attempt.Calls, calls[i]); calls[i].Role.Edits() {
				attempt.Tier = calls[i].Tier
			}
		}
		if e.Record == nil {
			continue
		}
		refused := e.Record.Refusal != nil || e.Record.Landing != nil && len(e.Record.Landing.Findings) > 0
		number, earlier := state.Attempt(), len(state.Earlier)+len(state.Findings)
		// A person's rejection shows only in the findings that it leaves.
		if state.Apply(*e.Record); len(s.History) > 0 && (refused || len(state.Earlier)+len(state.Findings) > earlier) {
			last := &s.History[len(s.History)-1]
			last.Refusals = append(last.Refusals, state.Findings...)
		}
		over = over || e.Record.Reset || state.Attempt() != number
	}
	s.Proof = grounds(at, state.Basis, len(s.History) > 0)
	return s, nil
}

// Diff gives a story's commit, or else its latest work, in at most about limit bytes.
func (r *Reader) Diff(s StoryStatus, limit int) (string, error) {
	switch {
	case s.Commit != "":
		return r.Repo.Patch(s.Commit+"^", s.Commit, limit)
	case s.work.Commit != s.work.Base:
		return r.Repo.Patch(s.work.Base, s.work.Commit, limit)
	}
	return "", nil
}

// Ground is one thing that let a story land, or that a reader of its commit should know.
type Ground struct {
	Kind GroundKind `json:"kind"`
	// Label and Items say it in words: "Proven by", and the tests.
	Label string   `json:"label"`
	Items []string `json:"items"`
}

// GroundKind tells grounds apart.
type GroundKind string

// The kinds of ground.
const (
	Tests        GroundKind = "tests"
	Unproven     GroundKind = "unproven"
	Vouched      GroundKind = "reviewer"
	Approved     GroundKind = "approved"
	ChangedTests GroundKind = "changed-tests"
	Flaky        GroundKind = "flaky"
	// ChecksOnly is for a story that needed no test, and Elsewhere for one that no run here judged.
	ChecksOnly GroundKind = "checks"
	Elsewhere  GroundKind = "elsewhere"
)

// grounds words the basis on which a story landed. worked says whether a run here worked on it.
func grounds(s StoryStatus, basis policy.Basis, worked bool) []Ground {
	all := []Ground{}
	add := func(kind GroundKind, label string, items ...string) {
		if len(items) > 0 {
			all = append(all, Ground{kind, label, items})
		}
	}
	switch {
	case s.Status != plan.Passed:
		return all
	case s.Planned:
		add(Elsewhere, "Not checked", s.Reason)
		return all
	case s.Commit == "":
		return all
	case !worked:
		add(Elsewhere, "Found on the branch", "the run that landed it left no record in this clone")
	case basis.Unproven:
		add(Unproven, "Unproven", "no test fails without this change")
	case len(basis.Tests) == 0:
		add(ChecksOnly, "Checked", "the project's checks pass")
	}
	add(Tests, "Proven by", basis.Tests...)
	add(Vouched, "Reviewer", basis.Vouched...)
	add(Approved, "Approved", basis.Approved...)
	add(ChangedTests, "Changed tests", basis.ChangedTests...)
	add(Flaky, "Flaky", basis.Flaky...)
	return all
}
