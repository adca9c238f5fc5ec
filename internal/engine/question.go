package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/secret"
	"naxos/internal/store"
)

// wording is how a trigger's question is put.
type wording struct {
	form    ask.Type
	stage   string
	summary string
	effects []ask.Effect
}

var (
	skipEffect  = ask.Effect{Action: policy.Skip, Does: "give the story up; its work is kept"}
	abortEffect = ask.Effect{Action: policy.Abort, Does: "stop the run; everything is kept"}
	gateEffects = []ask.Effect{
		{Action: policy.Approve, Does: "let this change through"},
		{Action: policy.Reject, Does: "send it back to the agent, with your reason", Takes: ask.TakesReason},
		skipEffect, abortEffect,
	}
	retryEffects = []ask.Effect{
		{Action: policy.Approve, Does: "give the agent one more try", Takes: ask.TakesReason},
		{Action: policy.Input, Does: "give it one more try, with your guidance", Takes: ask.TakesText},
		{Action: policy.Reject, Does: "fail the story; with a reason, send that to the agent instead", Takes: ask.TakesReason},
		skipEffect, abortEffect,
	}
)

func wordingOf(q policy.Ask) wording {
	switch q.Trigger {
	case policy.SecurityReview:
		return wording{ask.Review, "review", "This change may be a security risk. May it land?", gateEffects}
	case policy.HumanReview:
		return wording{ask.Review, "review", "The tests cannot vouch for this change. May it go on?", gateEffects}
	case policy.ReviewGate:
		return wording{ask.Review, "review", "This change has passed its checks. May it go on?", gateEffects}
	case policy.PreMerge:
		return wording{ask.Confirm, "merge", "This change is ready. May it land?", gateEffects}
	case policy.MaxRetries:
		return wording{ask.Confirm, "execution", "The story has used all its attempts. Try once more?", retryEffects}
	case policy.MergeConflict:
		if q.Retry {
			return wording{ask.Confirm, "merge", "The agent could not resolve a merge conflict. Try once more?", retryEffects}
		}
		return wording{ask.Confirm, "merge", "Your own edits are in the way of this story. Commit or stash them, then approve.", []ask.Effect{
			{Action: policy.Approve, Does: "try again to land it"}, skipEffect, abortEffect,
		}}
	case policy.StoryOversized:
		return wording{ask.Confirm, "pre-flight", "This story is large. Split it?", []ask.Effect{
			{Action: policy.Approve, Does: "have the planner split it"},
			{Action: policy.Reject, Does: "work on it whole", Takes: ask.TakesReason}, skipEffect, abortEffect,
		}}
	case policy.CostExceeded:
		return wording{ask.Confirm, "cost", "The cost limit is reached. Raise it?", []ask.Effect{
			{Action: policy.Approve, Does: "raise the limit to the amount that you give, or else by as much again", Takes: ask.TakesAmount},
			{Action: policy.Reject, Does: "keep the limit, and stop once what is paid for has landed", Takes: ask.TakesReason},
			abortEffect,
		}}
	case policy.CostWarning:
		return wording{ask.Confirm, "cost", "80% of the cost limit is spent. Work goes on meanwhile.", []ask.Effect{
			{Action: policy.Approve, Does: "go on"}, abortEffect,
		}}
	}
	return wording{ask.Input, "execution", "The agent asks: " + plain.Line(q.Subject, 200), []ask.Effect{
		{Action: policy.Input, Does: "answer it", Takes: ask.TakesText},
		{Action: policy.Approve, Does: "let it go ahead as it thinks best", Takes: ask.TakesReason},
		{Action: policy.Reject, Does: "say no", Takes: ask.TakesReason},
		skipEffect, abortEffect,
	}}
}

// Question words a trigger's question, as the settings have it. key names its cause, and story may be empty.
func (e *Engine) Question(key string, story plan.Story, q policy.Ask) ask.Question {
	const detailLimit = 8 << 10
	w, settings := wordingOf(q), e.settings.Interaction.Triggers[q.Trigger]
	spent, limit := e.budget.state()
	reasons := plain.Clip(e.Redact(strings.Join(q.Reasons, "\n\n")), detailLimit)
	fill := strings.NewReplacer(
		"{{featureName}}", e.Feature, "{{storyId}}", story.ID, "{{storyTitle}}", story.Title,
		"{{cost}}", spent.String(), "{{limit}}", limit.String(), "{{reason}}", reasons,
	).Replace
	detail := reasons
	// The user's words never hide why the question is asked.
	if own := fill(settings.Detail); strings.Contains(settings.Detail, "{{reason}}") {
		detail = own
	} else if own != "" {
		detail = strings.TrimSpace(own + "\n\n" + reasons)
	}
	return ask.Question{Key: key, Subject: q.Subject, Request: ask.Request{
		ID: ask.NewID(), Type: w.form, Feature: e.Feature, Story: story.ID, Stage: w.stage,
		Summary: cmp.Or(fill(settings.Summary), w.summary), Detail: detail,
		Timeout: int64(settings.Timeout), Fallback: settings.Fallback,
		Metadata: ask.Metadata{
			Trigger: q.Trigger, Safety: policy.Triggers[q.Trigger].Safety, StoryTitle: story.Title, Effects: w.effects, Spent: spent,
		},
	}}
}

// Attach shows a change in a question.
func (e *Engine) Attach(q *ask.Question, work policy.Work) (err error) {
	const diffLimit = 256 << 10
	if work.Commit == work.Base {
		return nil
	}
	if q.Metadata.DiffStat, err = e.Repo.Stat(work.Base, work.Commit); err != nil {
		return err
	}
	q.Metadata.Diff, err = e.Repo.Patch(work.Base, work.Commit, diffLimit)
	q.Metadata.Diff = secret.MaskPatch(e.Redact(q.Metadata.Diff))
	return err
}

// Ask puts a question that is no step of a story, and gives its answer. A question with the same key that is open,
// or that was answered since the last run, is not asked again. An abort, and a question that is left open, are Stops.
func (e *Engine) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	earlier, asked, err := e.Store.LatestQuestion(e.Feature, q.Key)
	if err != nil {
		return ask.Answer{}, err
	}
	if asked && (earlier.Phase.Open() || slices.Contains(e.fresh, earlier.ID) || earlier.Answer != nil && earlier.Answer.Action == policy.Approve) {
		q = earlier
	} else if err := e.update(func(tx *store.Tx) { tx.Ask(q) }); err != nil {
		return ask.Answer{}, err
	}
	switch q, err = e.awaitAnswer(ctx, q.ID); {
	case err != nil:
		return ask.Answer{}, err
	case q.Phase.Open():
		return ask.Answer{}, &Stop{store.Waiting, "a question is open"}
	case q.Answer == nil:
		return ask.Answer{}, &Stop{store.Aborted, "the question was cancelled"}
	case q.Answer.Action == policy.Abort:
		return *q.Answer, abortedBy(q)
	}
	return *q.Answer, nil
}

// freshAnswers goes by the order of events, since the clock may have been set since.
func (e *Engine) freshAnswers() (ids []string, err error) {
	since := store.Filter{Feature: e.Feature, Kinds: []store.Kind{store.Answered}}
	last, err := e.Store.Events(store.Filter{Feature: e.Feature, Kinds: []store.Kind{store.RunStarted, store.RunEnded}, Newest: true, Limit: 1})
	if err != nil {
		return nil, err
	} else if len(last) > 0 {
		since.After = last[0].Seq
	}
	_, err = e.Store.Scan(since, func(answered store.Event) error {
		ids = append(ids, answered.Ref)
		return nil
	})
	return ids, err
}

func abortedBy(q ask.Question) error {
	return &Stop{store.Aborted, fmt.Sprintf("%s answered %s with abort", q.Answer.By(), q.Metadata.Trigger)}
}

// worthWaiting reports whether the run should stay alive for a question.
func (e *Engine) worthWaiting(q ask.Question) bool {
	return q.Phase == ask.New || q.Phase == ask.Waiting && e.Wait
}

// awaitAnswer gives the question once it is no longer worth waiting for.
func (e *Engine) awaitAnswer(ctx context.Context, id string) (ask.Question, error) {
	ctx, stop := e.abortable(ctx)
	defer stop()
	changed, err := e.Store.Watch(ctx)
	if err != nil {
		return ask.Question{}, err
	}
	for {
		q, err := e.Store.Question(id)
		if err != nil || !e.worthWaiting(q) {
			return q, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return q, context.Cause(ctx)
		}
	}
}

// Notify sends a message to the channels, if there are any.
func (e *Engine) Notify(summary, detail string) error {
	return e.update(func(tx *store.Tx) { e.notify(tx, "", summary, detail) })
}

func (e *Engine) notify(tx *store.Tx, story, summary, detail string) {
	if len(e.settings.Interaction.Channels) == 0 {
		return
	}
	spent, _ := e.budget.state()
	tx.Ask(ask.Question{Request: ask.Request{
		Type: ask.Notify, Feature: e.Feature, Story: story, Stage: "execution", Summary: plain.Line(summary, 500), Detail: detail,
		Fallback: policy.FallbackContinue, CreatedAt: time.Now().UnixMilli(), Metadata: ask.Metadata{Spent: spent},
	}})
}
