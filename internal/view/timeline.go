package view

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"naxos/internal/money"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Span is something that took time.
type Span struct {
	Kind  SpanKind `json:"kind"`
	Run   string   `json:"run"`
	Story string   `json:"storyId,omitempty"`
	// Label is the agent's role, the check's name or the question's trigger.
	Label string    `json:"label"`
	Start time.Time `json:"start"`
	// End is zero while it goes on.
	End time.Time `json:"end,omitzero"`
	// Result says how it ended, and Failed marks an end that was not the hoped one.
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Harmless marks a check that failed and showed no fault, such as the new tests on the old code.
	Harmless bool      `json:"harmless,omitempty"`
	Cost     money.USD `json:"cost,omitempty"`
	// Log is the whole output, for Reader.Tail.
	Log string `json:"log,omitempty"`
}

// SpanKind says what took the time.
type SpanKind string

// The kinds of span.
const (
	CallSpan     SpanKind = "call"
	CheckSpan    SpanKind = "check"
	LandingSpan  SpanKind = "landing" // the wait in the merge queue
	QuestionSpan SpanKind = "question"
	PauseSpan    SpanKind = "pause"
	LimitSpan    SpanKind = "limit" // from a rate or usage limit to the next call
)

// Timeline gives every agent call, check and wait of the feature's runs, by their start.
func (r *Reader) Timeline() ([]Span, error) {
	r.track.Lock()
	defer r.track.Unlock()
	eventsErr := r.track.catchUp(r.Store, r.Feature)
	calls, callsErr := r.callSpans()
	asked, askedErr := r.Store.Questions(r.Feature)
	if err := errors.Join(eventsErr, callsErr, askedErr); err != nil {
		return nil, err
	}
	for _, q := range asked {
		if i, known := r.track.questions[q.ID]; known {
			r.track.spans[i].Label = string(q.Metadata.Trigger)
		}
	}
	spans := append(calls, r.track.spans...)
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start.Compare(b.Start) })
	return spans, nil
}

// track holds the spans that events tell of, so that a page which follows a long run reads each event once.
type track struct {
	sync.Mutex
	cursor int64
	spans  []Span
	// These hold places in spans: of each question, of the pause and the limit that have not ended, and of each story's
	// checks since it was last judged.
	questions map[string]int
	waits     map[SpanKind]int
	unjudged  map[string][]int
}

func (t *track) catchUp(st *store.Store, feature string) (err error) {
	if t.questions == nil {
		t.questions, t.waits, t.unjudged = map[string]int{}, map[SpanKind]int{}, map[string][]int{}
	}
	kinds := []store.Kind{
		store.Checked, store.Judged, store.StoryPassed, store.Refused, store.Asked, store.Answered, store.Withdrawn,
		store.Pause, store.Resume, store.AgentLimited, store.CallStarted, store.RunStarted, store.RunEnded,
	}
	t.cursor, err = st.Scan(store.Filter{Feature: feature, Kinds: kinds, After: t.cursor}, t.take)
	return err
}

func (t *track) take(e store.Event) error {
	switch e.Kind {
	case store.Asked:
		t.questions[e.Ref] = t.add(Span{Kind: QuestionSpan, Run: e.Run, Story: e.Story, Start: e.Time})
	case store.Answered, store.Withdrawn:
		if i, known := t.questions[e.Ref]; known {
			t.spans[i].End, t.spans[i].Result = e.Time, e.Message
		}
	case store.Pause:
		t.begin(PauseSpan, "paused", e)
	case store.Resume:
		t.end(PauseSpan, e)
	case store.AgentLimited:
		t.begin(LimitSpan, "rate limit", e)
	case store.CallStarted:
		t.end(LimitSpan, e)
	case store.RunStarted, store.RunEnded:
		t.end(PauseSpan, e)
		t.end(LimitSpan, e)
	case store.Checked:
		t.unjudged[e.Story] = append(t.unjudged[e.Story], t.add(spanOf(e)))
	case store.Judged:
		for _, i := range t.unjudged[e.Story] {
			t.spans[i].judge(e)
		}
		delete(t.unjudged, e.Story)
	default:
		if !e.Began.IsZero() {
			t.add(spanOf(e))
		}
	}
	return nil
}

func (t *track) add(s Span) (place int) {
	t.spans = append(t.spans, s)
	return len(t.spans) - 1
}

func (t *track) begin(kind SpanKind, label string, e store.Event) {
	if _, waiting := t.waits[kind]; !waiting {
		t.waits[kind] = t.add(Span{Kind: kind, Run: e.Run, Label: label, Start: e.Time, Result: e.Message})
	}
}

func (t *track) end(kind SpanKind, e store.Event) {
	if i, waiting := t.waits[kind]; waiting {
		t.spans[i].End = e.Time
		delete(t.waits, kind)
	}
}

func (r *Reader) callSpans() ([]Span, error) {
	calls, err := r.Store.Calls(r.Feature)
	live := r.Store.Live(r.Feature)
	spans := make([]Span, len(calls))
	for i, c := range calls {
		if c.Outcome == "" && !live {
			c.Outcome, c.Ended = policy.Interrupted, c.Started // a kill left no word of when
		}
		spans[i] = Span{
			Kind: CallSpan, Run: c.Run, Story: c.Story, Label: string(c.Role), Start: c.Started, End: c.Ended, Cost: c.Cost, Log: c.Log,
			Result: string(c.Outcome), Failed: c.Outcome != "" && c.Outcome != policy.Finished && c.Outcome != policy.Asked,
		}
	}
	return spans, err
}

// judge takes in the judgement that a check led to.
func (s *Span) judge(judged store.Event) {
	if j := judged.Record.Judgement; s.Failed && len(j.Findings)+len(j.Concerns)+len(j.Unmet) == 0 {
		s.Failed, s.Harmless = false, true
	}
}

// spanOf gives the span that a check's or a landing's event ends.
func spanOf(e store.Event) Span {
	s := Span{
		Kind: LandingSpan, Run: e.Run, Story: e.Story, Label: "landing", Start: e.Began, End: e.Time,
		Result: e.Message, Failed: e.Kind == store.Refused, Log: e.Log,
	}
	if e.Kind == store.Checked {
		s.Kind, s.Label, s.Failed = CheckSpan, e.Ref, !strings.HasSuffix(e.Message, ": passed")
	}
	return s
}
