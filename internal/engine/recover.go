package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"naxos/internal/land"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// load rebuilds every story from its history, with the calls and questions that earlier runs left open.
func (f *feature) load(ctx context.Context) (err error) {
	f.cursor = f.Before
	rows, err := f.Store.Stories(f.Feature)
	if err != nil {
		return err
	}
	f.stored = map[string]*story{}
	for _, row := range rows {
		f.stored[row.ID] = &story{row: row}
	}
	if _, err := f.Store.Scan(store.Filter{Feature: f.Feature, History: true}, func(e store.Event) error {
		if f.stored[e.Story] == nil {
			f.stored[e.Story] = &story{}
		}
		s := f.stored[e.Story]
		s.state.Apply(*e.Record)
		s.seen = e.Seq
		return nil
	}); err != nil {
		return err
	}
	f.addPlan()
	if f.mirror, err = newMirror(f); err != nil {
		return err
	}
	if err := f.loadCalls(ctx); err != nil {
		return err
	}
	return f.loadQuestions()
}

func (f *feature) loadCalls(ctx context.Context) error {
	calls, err := f.reopen(func(store.Call) bool { return true })
	for _, c := range calls {
		if s := f.stories[c.row.Story]; s != nil && c.row.Role != policy.Decider {
			s.open = c
		} else if err := c.abandon(ctx); err != nil {
			return err
		}
	}
	return err
}

func (f *feature) loadQuestions() error {
	open, err := f.Store.OpenQuestions(f.Feature)
	if err != nil || len(open) == 0 {
		return err
	}
	_, limit := f.budget.state()
	return f.update(func(tx *store.Tx) {
		for _, q := range open {
			switch trigger, s := q.Metadata.Trigger, f.stories[q.Story]; {
			case trigger == policy.Hook:
			case s != nil:
				s.question = &q
			case q.Story != "":
				tx.Withdraw(q.ID, "its story has left the plan")
			case (trigger == policy.CostExceeded || trigger == policy.CostWarning) && q.Key != costKey(trigger, limit):
				tx.Withdraw(q.ID, "the cost limit has changed")
			}
		}
	})
}

// reconcile makes the histories agree with the branch and the plan. Git and the store share no transaction, so the
// branch may hold a story that the store never heard land; and the user may have changed either since the last run.
func (f *feature) reconcile() error {
	history, err := land.ReadHistory(f.Repo, f.Feature, f.branch.Origin, f.branch.Tip)
	if err != nil {
		return err
	}
	f.origin = cmp.Or(f.origin, history.Origin, f.branch.Tip)
	f.branch.Origin, f.landings = f.origin, history.Landed
	var dropped []*story
	for _, s := range f.order {
		if end := s.state.End; end != nil && end.Commit != "" && len(history.Landed[s.ID]) <= s.row.Undone && s.state.Work.Commit != "" {
			held, err := land.Holds(f.Repo, f.branch.Tip, s.state.Work.Base, s.state.Work.Commit)
			if err == nil && !held {
				dropped = append(dropped, s)
			}
		}
	}

	reverted := f.mirror.reverted()
	return f.update(func(tx *store.Tx) {
		for _, s := range f.order {
			f.reconcileLanding(tx, s, slices.Contains(dropped, s))
		}
		for _, r := range f.mirror.adopt(f.plan, reverted) {
			r.story.steer(tx, r.record, r.why)
		}
		unfinished := slices.ContainsFunc(f.order, func(s *story) bool { return s.row.Made == nil && s.state.End == nil })
		for _, s := range f.order {
			switch end := s.state.End; {
			case s.state.Obstructed():
				s.steer(tx, policy.Record{LandAgain: true}, "trying again to land")
			case end == nil:
				s.reopen(tx)
			case f.job.RetryFailed && end.Status == plan.Failed && (s.parent == nil || !closes(s.parent.ID)):
				s.steer(tx, policy.Record{Reset: true}, "starting afresh, for --retry-failed")
			case closes(s.ID) && unfinished:
				s.steer(tx, policy.Record{Reset: true}, "starting afresh, as the plan has stories to land")
			}
		}
		store.MirrorOf(f.Feature).Put(tx, f.mirror.state)
	})
}

func (f *feature) reconcileLanding(tx *store.Tx, s *story, dropped bool) {
	commits := f.landings[s.ID]
	if dropped {
		s.steer(tx, policy.Record{LandAgain: true}, fmt.Sprintf("its commit %s is no longer on %s, so it lands again", s.state.End.Commit.Short(), f.Branch))
	}
	if len(commits) <= s.row.Undone || s.state.End != nil && (s.state.End.Planned || s.state.End.Commit == commits[len(commits)-1]) {
		return
	}
	landing := &policy.Landing{Commit: commits[len(commits)-1], Basis: s.state.Basis}
	if s.state.End == nil && s.state.Judgement != nil {
		f.configure(s)
		if next, ok := policy.Next(&s.state, s.rules).(policy.Land); ok {
			landing.Basis = next.Basis
		}
	}
	s.steer(tx, policy.Record{Landing: landing}, fmt.Sprintf("found on %s as %s", f.Branch, landing.Commit.Short()))
}

// reopen brings the row of a story that had ended into line with a history that goes on, as after `naxos retry`.
func (s *story) reopen(tx *store.Tx) {
	if s.ended() {
		s.status, s.row.Routing = plan.Pending, plan.Routing{}
		s.save(tx, plan.Pending, "")
	}
}

// steer adds to the history of a story that is not under way.
func (s *story) steer(tx *store.Tx, r policy.Record, why string) {
	if r.Reset {
		if s.state.End != nil && s.state.End.Commit != "" {
			s.row.Undone = max(s.row.Undone+1, len(s.feature.landings[s.ID]))
		}
		s.row.Routing = plan.Routing{}
	}
	level := store.Info
	if r.End != nil {
		level = store.Debug
	}
	s.state.Apply(r)
	s.feature.append(tx, store.Event{Story: s.ID, Kind: store.StoryNoted, Level: level, Message: why, Record: &r})
	s.save(tx, plan.Pending, "")
	s.status = s.row.Status
}
