package hook

import (
	"cmp"
	"slices"
	"strings"

	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// moment is what a hook is told.
type moment struct {
	Event   config.HookEvent `json:"event"`
	Feature string           `json:"feature"`
	Story   string           `json:"storyId,omitempty"`
	Status  string           `json:"status"`
	Reason  string           `json:"reason,omitempty"`
	// Cost and Iteration are what the feature has cost so far, and how many agent calls it has made.
	Cost      money.USD `json:"cost"`
	Model     string    `json:"model,omitempty"`
	Agent     string    `json:"agent,omitempty"`
	Iteration int       `json:"iteration"`
}

// kinds are the events that momentOf knows.
var kinds = []store.Kind{
	store.RunStarted, store.RunEnded, store.AllLanded, store.StoryStarted, store.StoryPassed, store.StoryFailed, store.CallEnded,
	store.Judged, store.Pause, store.Resume, store.Asked, store.Answered, store.Withdrawn,
}

// momentOf says which hooks an event calls for. Its Event is empty for none.
func (r *Runner) momentOf(e store.Event) (moment, error) {
	closing := e.Story == store.AcceptanceID || e.Story == store.RegressionID
	at := func(event config.HookEvent, status, reason string) (moment, error) {
		m := moment{Event: event, Feature: e.Feature, Story: e.Story, Status: status, Reason: plain.Line(r.Redact(reason), 2000)}
		if closing {
			m.Story = ""
		}
		return m, nil
	}
	switch kind := e.Kind; {
	case kind == store.RunStarted:
		return at(config.OnStart, "running", "")
	case kind == store.RunEnded && e.Ref == string(store.Completed):
		return at(config.OnComplete, "complete", "")
	case kind == store.RunEnded && e.Ref != string(store.Waiting): // its questions have called on-pause
		return at(config.OnError, e.Ref, strings.TrimPrefix(e.Message, "run "+e.Ref+": "))
	case kind == store.AllLanded:
		return at(config.OnAllStoriesComplete, "passed", "")
	case kind == store.StoryStarted && !closing:
		return at(config.OnStoryStart, "running", "")
	case kind == store.StoryPassed && !closing:
		return at(config.OnStoryComplete, "passed", "")
	case kind == store.StoryFailed && !closing:
		return at(config.OnStoryFail, "failed", strings.TrimPrefix(e.Message, "failed: "))
	case kind == store.CallEnded:
		return at(config.OnSessionEnd, "", e.Message)
	case kind == store.Judged && closing && e.Record != nil && len(e.Record.Judgement.Unmet) > 0:
		return at(config.OnFinalRegressionFail, "failed", e.Message)
	case kind == store.Pause:
		return at(config.OnPause, "paused", e.Message)
	case kind == store.Resume:
		return at(config.OnResume, "running", e.Message)
	case kind == store.Asked || kind == store.Answered || kind == store.Withdrawn:
		q, err := r.Store.Question(e.Ref)
		// Nothing waits for a cost warning, and a hook's own question must not call hooks without end.
		if trigger := q.Metadata.Trigger; err != nil || trigger == policy.Hook || trigger == policy.CostWarning {
			return moment{}, err
		}
		if kind == store.Asked {
			return at(config.OnPause, "paused", string(q.Metadata.Trigger)+": "+q.Summary)
		} else if q.Answer == nil || q.Answer.Action != policy.Abort {
			return at(config.OnResume, "running", e.Message)
		}
	}
	return moment{}, nil
}

// describe adds what the event itself does not say. It reads the store, so it is for the moments that have a hook.
func (r *Runner) describe(m *moment, e store.Event) (err error) {
	if m.Cost, m.Iteration, err = r.Store.Spent(r.Feature); err != nil {
		return err
	}
	m.Agent = r.Settings.Agent.Default
	if e.Kind == store.StoryStarted {
		m.Agent, m.Model = r.Implementer(plan.Tier(e.Ref))
		return nil
	} else if e.Story == "" && e.Kind != store.CallEnded {
		return nil
	}
	calls, err := r.Store.StoryCalls(r.Feature, e.Story)
	for _, c := range slices.Backward(calls) {
		if c.ID == e.Ref || e.Kind != store.CallEnded && c.Role.Edits() {
			m.Agent, m.Model, m.Status = c.Agent, cmp.Or(c.Model, string(c.Tier)), cmp.Or(m.Status, string(c.Outcome))
			break
		}
	}
	return err
}
