package view

import (
	"cmp"
	"slices"
	"strings"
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
	Result string    `json:"result,omitempty"`
	Failed bool      `json:"failed,omitempty"`
	Cost   money.USD `json:"cost,omitempty"`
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
	spans, err := r.callSpans()
	if err != nil {
		return nil, err
	}
	asked, err := r.Store.Questions(r.Feature)
	if err != nil {
		return nil, err
	}
	triggers := make(map[string]policy.Trigger, len(asked))
	for _, q := range asked {
		triggers[q.ID] = q.Metadata.Trigger
	}
	// open holds the place of each wait that has not ended: a question's by its id, and any other by its kind.
	const pause, limit = string(PauseSpan), string(LimitSpan)
	open := map[string]int{}
	begin := func(key string, s Span) {
		if _, waiting := open[key]; !waiting {
			open[key], spans = len(spans), append(spans, s)
		}
	}
	end := func(key string, e store.Event) {
		if i, waiting := open[key]; waiting {
			spans[i].End, spans[i].Result = e.Time, cmp.Or(spans[i].Result, e.Message)
			delete(open, key)
		}
	}
	// unjudged holds the places of each story's checks since it was last judged.
	unjudged := map[string][]int{}
	kinds := []store.Kind{
		store.Checked, store.Judged, store.StoryPassed, store.Refused, store.Asked, store.Answered, store.Withdrawn,
		store.Pause, store.Resume, store.AgentLimited, store.CallStarted, store.RunStarted, store.RunEnded,
	}
	_, err = r.Store.Scan(store.Filter{Feature: r.Feature, Kinds: kinds}, func(e store.Event) error {
		switch e.Kind {
		case store.Asked:
			begin(e.Ref, Span{Kind: QuestionSpan, Run: e.Run, Story: e.Story, Label: string(triggers[e.Ref]), Start: e.Time})
		case store.Answered, store.Withdrawn:
			end(e.Ref, e)
		case store.Pause:
			begin(pause, Span{Kind: PauseSpan, Run: e.Run, Label: "paused", Start: e.Time})
		case store.Resume:
			end(pause, e)
		case store.AgentLimited:
			begin(limit, Span{Kind: LimitSpan, Run: e.Run, Label: "rate limit", Start: e.Time, Result: e.Message})
		case store.CallStarted:
			end(limit, e)
		case store.RunStarted, store.RunEnded:
			end(pause, e)
			end(limit, e)
		case store.Checked:
			unjudged[e.Story], spans = append(unjudged[e.Story], len(spans)), append(spans, spanOf(e))
		case store.Judged:
			for _, i := range unjudged[e.Story] {
				spans[i].Failed = spans[i].Failed && !excuses(e)
			}
			delete(unjudged, e.Story)
		default:
			if !e.Began.IsZero() {
				spans = append(spans, spanOf(e))
			}
		}
		return nil
	})
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start.Compare(b.Start) })
	return spans, err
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

// excuses reports whether an event is a judgement that found no fault. Checks that failed on the way to it were meant
// to, as new tests are on the old code, or did not count.
func excuses(e store.Event) bool {
	return e.Kind == store.Judged && e.Record != nil && len(e.Record.Judgement.Findings)+len(e.Record.Judgement.Unmet) == 0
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
