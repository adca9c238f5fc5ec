package engine

import (
	"cmp"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// describe gives the event that tells of a record.
func describe(r policy.Record) store.Event {
	event := func(kind store.Kind, level store.Level, message string) store.Event {
		return store.Event{Kind: kind, Level: level, Message: plain.Clip(message, 2000)}
	}
	switch {
	case r.Judgement != nil:
		level := store.Info
		if len(r.Judgement.Findings) > 0 {
			level = store.Debug // the refusal that follows says the same
		}
		return event(store.Judged, level, judgement(r.Judgement))
	case r.Refusal != nil:
		return event(store.Refused, store.Warn, "refused: "+policy.Summary(r.Refusal.Findings))
	case r.Landing != nil && r.Landing.Commit != "":
		message := "landed as " + r.Landing.Commit.Short()
		if r.Landing.Basis.Unproven {
			message += ", unproven"
		}
		return event(store.StoryPassed, store.Info, message)
	case r.Landing != nil:
		return event(store.Refused, store.Warn, "could not land: "+cmp.Or(r.Landing.Obstacle, policy.Summary(r.Landing.Findings)))
	case r.End != nil && r.End.Status == plan.Failed:
		return event(store.StoryFailed, store.Error, "failed: "+r.End.Reason)
	case r.End != nil && r.End.Status == plan.Skipped:
		return event(store.StorySkipped, store.Warn, "skipped: "+r.End.Reason)
	case r.End != nil:
		return event(store.StoryPassed, store.Info, strings.TrimSuffix("passed: "+r.End.Reason, ": "))
	case r.Fixes != nil:
		return event(store.StoryNoted, store.Info, "made "+plain.Count(len(r.Fixes), "fix story", "fix stories"))
	}
	return event(store.StoryNoted, store.Info, "the agent has a question, and story-ambiguity is off: it must decide for itself")
}

func judgement(j *policy.Judgement) string {
	switch {
	case len(j.Findings) > 0:
		return policy.Summary(j.Findings)
	case len(j.Unmet) > 0:
		var unmet []string
		for _, u := range j.Unmet {
			unmet = append(unmet, cmp.Or(u.Criterion, plain.Line(u.Message, 120)))
		}
		return "not met: " + plain.List(unmet, 10)
	case len(j.Concerns) > 0:
		return "not proven by tests alone: " + j.Concerns[0].Message
	case j.Stage == policy.StageTests:
		return "the new tests fail, as they must"
	case len(j.Proof) > 0:
		return "checks pass, proven by " + plain.List(j.Proof, 3)
	}
	return "checks pass"
}

// doing names a step for the views.
func doing(next policy.Step) string {
	switch next := next.(type) {
	case policy.CallAgent:
		return string(next.Role)
	case policy.Judge:
		return "checks"
	case policy.Land:
		return "landing"
	}
	return ""
}
