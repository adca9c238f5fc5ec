package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"naxos/internal/ask"
	"naxos/internal/land"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/proof"
	"naxos/internal/store"
)

// story is one story of a run. While it is under way, its goroutine owns all but its place in the schedule.
type story struct {
	plan.Story
	feature *feature
	rules   policy.Rules
	state   policy.State
	row     store.Story
	// seen is the Seq of the last record from outside that state holds.
	seen int64
	// open is a call that an earlier run left under way, and question the story's open question.
	open     *call
	question *ask.Question
	// worker is set while the story holds one of the places for agents.
	worker bool

	place
}

// closes reports whether an id is that of a step that closes a feature.
func closes(id string) bool { return id == store.AcceptanceID || id == store.RegressionID }

// errParked ends a story's goroutine until something happens that lets it go on. It then holds nothing.
var errParked = errors.New("parked")

// drive takes the story through its steps until it ends or must wait.
func (s *story) drive(ctx context.Context) error {
	defer s.releaseWorker()
	if s.open != nil {
		if err := s.resumeCall(ctx); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		if err := s.catchUp(); err != nil {
			return err
		}
		if s.state.End == nil && len(s.state.Children) > len(s.children) {
			return s.park(plan.Pending, "")
		}
		next := policy.Next(&s.state, s.rules)
		if err := s.withdrawUnless(next); err != nil {
			return err
		}
		if next == nil {
			return s.conclude()
		}
		if _, calls := next.(policy.CallAgent); !calls {
			s.releaseWorker()
		}
		if err := s.take(ctx, next); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *story) take(ctx context.Context, next policy.Step) error {
	switch next := next.(type) {
	case policy.CallAgent:
		return s.call(ctx, next)
	case policy.Judge:
		return s.judge(ctx, next)
	case policy.Ask:
		return s.ask(next)
	case policy.Land:
		return s.land(ctx, next)
	case policy.MakeFixes:
		return s.record(policy.Record{Fixes: s.feature.fixesFor(s, next.Unmet)}, time.Time{})
	case policy.Note:
		return s.record(next.Record, time.Time{})
	}
	return fmt.Errorf("unknown step %T", next)
}

// catchUp takes in what others have added to the story's history: answers, and commands such as skip.
func (s *story) catchUp() error {
	f := s.feature
	events, err := f.Store.Events(store.Filter{
		Feature: f.Feature, Story: s.ID, Kinds: []store.Kind{store.Answered, store.Steer}, After: s.seen, History: true,
	})
	for _, event := range events {
		s.state.Apply(*event.Record)
		s.seen = event.Seq
	}
	return err
}

// record adds to the story's history. began is when the step that led to it began, if that took time.
func (s *story) record(r policy.Record, began time.Time) error {
	event := describe(r)
	event.Began = began
	return s.feature.update(func(tx *store.Tx) { s.commit(tx, r, event) })
}

// commit saves a record, where it leaves the story, and what follows from it for others.
func (s *story) commit(tx *store.Tx, r policy.Record, event store.Event) {
	f := s.feature
	s.state.Apply(r)
	event.Story, event.Record = s.ID, &r
	f.append(tx, event)
	if end := s.state.End; end != nil && len(end.Upheld) > 0 {
		f.append(tx, store.Event{
			Story: store.AcceptanceID, Kind: store.Steer, Message: "a reviewer sent a test back to its writer: " + policy.Summary(end.Upheld),
			Record: &policy.Record{Refusal: &policy.Refusal{To: policy.AcceptanceWriter, Findings: end.Upheld}},
		})
	}
	if r.Landing != nil && r.Landing.Commit != "" {
		f.noteTip(tx)
	}
	if event.Kind == store.StoryFailed {
		f.notify(tx, s.ID, s.ID+" "+event.Message, "")
	}
	s.save(tx, plan.InProgress, "")
}

// save writes the story's row. A story that has ended has its own status and reason.
func (s *story) save(tx *store.Tx, status plan.Status, reason string) {
	row, state := &s.row, &s.state
	row.Status, row.Reason, row.Doing, row.Commit, row.Planned = status, plain.Clip(reason, 2000), "", "", false
	row.Attempts, row.Tier, row.Work = state.Attempts, state.Tier, state.Work
	if end := state.End; end != nil {
		row.Status, row.Reason, row.Commit, row.Planned = end.Status, plain.Clip(end.Reason, 2000), end.Commit, end.Planned
	} else if status == plan.InProgress {
		row.Doing = doing(policy.Next(state, s.rules))
	}
	tx.PutStory(s.feature.Feature, *row)
}

func (s *story) park(status plan.Status, reason string) error {
	return cmp.Or(s.feature.update(func(tx *store.Tx) { s.save(tx, status, reason) }), errParked)
}

// conclude tells of an end that came from outside, as by a skip.
func (s *story) conclude() error {
	end := s.state.End
	if s.row.Status == end.Status && s.row.Planned == end.Planned {
		return nil
	}
	return s.feature.update(func(tx *store.Tx) {
		event := describe(policy.Record{End: end})
		event.Story = s.ID
		s.feature.append(tx, event)
		s.save(tx, end.Status, "")
	})
}

func (s *story) judge(ctx context.Context, next policy.Judge) error {
	f, began := s.feature, time.Now()
	var judged *policy.Judgement
	var err error
	switch next.Stage {
	case policy.StageRegression:
		judged, err = f.judge.Regression(ctx, s.ID, f.origin, f.queue.Tip())
	case policy.StageAcceptance:
		feature := proof.Feature{Story: s.Story, Work: s.state.Work, Origin: f.origin, Tip: f.queue.Tip()}
		required := f.criteria(s.state.Waivers)
		for _, c := range f.testable {
			if feature.Criteria = append(feature.Criteria, c.ID); !slices.Contains(required, c) {
				feature.Waived = append(feature.Waived, c.ID)
			}
		}
		judged, err = f.judge.Acceptance(ctx, feature)
	default:
		judged, err = f.judge.Change(ctx, s.Story, s.state.Work, next)
	}
	if err == nil && next.Stage == policy.StageChange && len(judged.Findings) == 0 {
		err = s.pluginReview(ctx, judged)
	}
	if work := cmp.Or(judged, &policy.Judgement{}).Work; err == nil && work.Commit != work.Base && work != s.state.Work {
		err = f.Repo.SetRef(land.WorkRefs(f.Feature)+plan.Slug(s.ID)+"/"+f.newName(), work.Commit)
	}
	if err != nil {
		return err
	}
	return s.record(policy.Record{Judgement: judged}, began)
}

func (s *story) pluginReview(ctx context.Context, judged *policy.Judgement) error {
	f := s.feature
	findings, err := f.Plugins.Review(ctx, s.Story, func() (string, error) { return f.diff(judged.Work) })
	for _, finding := range findings {
		if finding.Severity == policy.Blocker {
			judged.Findings = append(judged.Findings, finding)
		} else {
			f.Notice(store.Info, s.ID, "advice: %s", finding)
		}
	}
	return err
}

func (s *story) land(ctx context.Context, next policy.Land) error {
	began := time.Now()
	landing, err := s.feature.queue.Land(ctx, s.Story, s.state.Judgement, next.Basis)
	if err != nil {
		return err
	}
	return s.record(policy.Record{Landing: landing}, began)
}

func (s *story) key(trigger policy.Trigger) string { return s.ID + "/" + string(trigger) }

// ask puts a question, unless it is already open, and parks the story.
func (s *story) ask(next policy.Ask) error {
	f := s.feature
	if s.question != nil {
		return s.park(plan.Paused, pausedFor(*s.question))
	}
	if said := s.state.Said; next.Trigger == policy.HumanReview && said != "" {
		next.Reasons = append(slices.Clip(next.Reasons), "The agent said: "+plain.Clip(said, 1000))
	}
	q := f.Question(s.key(next.Trigger), s.Story, next)
	if err := f.Attach(&q, s.state.Work); err != nil {
		return err
	}
	s.question = &q
	return cmp.Or(f.update(func(tx *store.Tx) {
		tx.Ask(q)
		s.save(tx, plan.Paused, pausedFor(q))
	}), errParked)
}

func pausedFor(q ask.Question) string {
	return fmt.Sprintf("%s: %s", q.Metadata.Trigger, cmp.Or(plain.Line(q.Detail, 300), q.Summary))
}

// withdrawUnless drops the story's question, unless it is the very one that comes next.
func (s *story) withdrawUnless(next policy.Step) error {
	if s.question == nil {
		return nil
	}
	q, err := s.feature.Store.Question(s.question.ID)
	if err != nil {
		return err
	}
	again, _ := next.(policy.Ask)
	same := again.Trigger == q.Metadata.Trigger && again.Subject == q.Subject
	// An answer that came after catchUp is not in the history yet. It wakes the story again.
	if same && (q.Phase.Open() || q.Answer != nil && s.missed(q)) {
		return nil
	}
	if s.question = nil; !q.Phase.Open() {
		return nil
	}
	return s.feature.update(func(tx *store.Tx) { tx.Withdraw(q.ID, "its cause is gone") })
}

func (s *story) missed(q ask.Question) bool {
	events, _ := s.feature.Store.Events(store.Filter{Feature: q.Feature, Story: s.ID, Kinds: []store.Kind{store.Answered}, After: s.seen})
	return slices.ContainsFunc(events, func(e store.Event) bool { return e.Ref == q.ID })
}

func (s *story) releaseWorker() {
	if s.worker {
		s.worker = false
		s.feature.workers.Release(1)
		s.feature.wake()
	}
}
