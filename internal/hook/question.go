package hook

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"naxos/internal/ask"
	"naxos/internal/config"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// ask puts a hook's question, unless it has been put already.
func (r *Runner) ask(key string, h config.HookQuestion, m moment) error {
	q := r.question(key, h, m)
	if q.Type != ask.Notify {
		if asked, err := r.alreadyAsked(key, m); asked || err != nil {
			return err
		}
	}
	return r.Store.Update(func(tx *store.Tx) error {
		tx.Ask(q)
		return nil
	})
}

func (r *Runner) question(key string, h config.HookQuestion, m moment) ask.Question {
	fill := strings.NewReplacer(
		"{{event}}", string(m.Event), "{{feature}}", m.Feature, "{{featureName}}", m.Feature, "{{storyId}}", m.Story,
		"{{status}}", m.Status, "{{reason}}", m.Reason, "{{cost}}", m.Cost.String(), "{{model}}", m.Model, "{{agent}}", m.Agent,
		"{{iteration}}", strconv.Itoa(m.Iteration),
	).Replace
	defaults := r.Settings.Interaction.Defaults
	q := ask.Question{Key: key, Request: ask.Request{
		Type: ask.Type(h.Type), Feature: m.Feature, Story: m.Story, Stage: "custom", Summary: fill(h.Summary), Detail: fill(h.Detail),
		Timeout: int64(cmp.Or(h.Timeout, defaults.Timeout)), Fallback: cmp.Or(h.Fallback, defaults.Fallback),
		Metadata: ask.Metadata{Trigger: policy.Hook, Safety: policy.Yellow, Spent: m.Cost},
	}}
	// Once the run has ended, an answer could change nothing.
	if q.Type == ask.Notify || m.Event == config.OnComplete || m.Event == config.OnError {
		q.Type, q.Timeout, q.Fallback = ask.Notify, 0, policy.FallbackContinue
		return q
	}

	effects := []ask.Effect{{Action: policy.Approve, Does: "go on"}}
	switch q.Type {
	case ask.Input:
		effects = append(effects, ask.Effect{Action: policy.Input, Does: "record your words, and go on", Takes: ask.TakesText})
	case ask.Choose: // a hook has no options to offer but the actions
		q.Type = ask.Confirm
	}
	if m.Story != "" && m.Event != config.OnStoryComplete && m.Event != config.OnStoryFail {
		const does = "give the story up; its work is kept"
		effects = append(effects, ask.Effect{Action: policy.Reject, Does: does, Takes: ask.TakesReason}, ask.Effect{Action: policy.Skip, Does: does})
	}
	q.Metadata.Effects = append(effects, ask.Effect{Action: policy.Abort, Does: "stop the run; everything is kept"})
	return q
}

// alreadyAsked reports whether the question is open, or is one that every run would ask and has its answer.
func (r *Runner) alreadyAsked(key string, m moment) (bool, error) {
	earlier, found, err := r.Store.LatestQuestion(r.Feature, key)
	switch {
	case err != nil || !found:
		return false, err
	case earlier.Phase.Open():
		return true, nil
	case earlier.Answer == nil || m.Event != config.OnStart && m.Event != config.OnAllStoriesComplete:
		return false, nil
	}
	since, err := r.lastEnded()
	return earlier.Answer.RespondedAt > since.UnixMilli(), err
}

// lastEnded is when the feature's previous run ended. Runs that only stopped to wait for answers count as part of
// this one: otherwise two questions could take turns at stopping it for ever.
func (r *Runner) lastEnded() (time.Time, error) {
	runs, err := r.Store.Runs(r.Feature, -1)
	for _, run := range runs[min(1, len(runs)):] {
		if run.Ended.IsZero() {
			return run.Started, nil
		} else if run.Status != store.Waiting {
			return run.Ended, nil
		}
	}
	return time.Time{}, err
}
