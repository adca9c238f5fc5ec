package store_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"naxos/internal/ask"
	"naxos/internal/policy"
	"naxos/internal/store"
)

func questionStore(t *testing.T, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func saveQuestion(t *testing.T, s *store.Store, kind ask.Type, trigger policy.Trigger) string {
	t.Helper()
	q := ask.Question{Key: "cause", Subject: "tree", Request: ask.Request{
		ID: ask.NewID(), Type: kind, Feature: "f", Story: "A", Summary: "Land it?",
		Metadata: ask.Metadata{Trigger: trigger, Diff: "+x", Effects: []ask.Effect{{Action: policy.Approve}, {Action: policy.Skip}}},
	}}
	if err := s.Update(func(tx *store.Tx) error { tx.Ask(q); return nil }); err != nil {
		t.Fatal(err)
	}
	return q.ID
}

func TestFirstAnswerWinsAcrossConnections(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := questionStore(t, dir)
	id := saveQuestion(t, s, ask.Review, policy.PreMerge)
	var won atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		other := questionStore(t, dir)
		all.Go(func() {
			err := other.Answer(ask.Answer{RequestID: id, Action: policy.Approve, RespondedBy: "me", Via: "command"})
			if err == nil {
				won.Add(1)
			} else if _, closed := errors.AsType[*ask.ClosedError](err); !closed {
				t.Error(err)
			}
		})
	}
	all.Wait()
	history, err := s.Events(store.Filter{History: true})
	if err != nil || won.Load() != 1 || len(history) != 1 {
		t.Fatalf("%d answers won and %d were recorded (%v)", won.Load(), len(history), err)
	}
	want := policy.Answer{Trigger: policy.PreMerge, Action: policy.Approve, By: "me via command", Person: true, Subject: "tree"}
	if got := *history[0].Record.Answer; got != want {
		t.Errorf("recorded %+v", got)
	}
}

func TestRefusedAnswersChangeNothing(t *testing.T) {
	t.Parallel()
	s := questionStore(t, t.TempDir())
	id, note := saveQuestion(t, s, ask.Review, policy.HumanReview), saveQuestion(t, s, ask.Notify, "")
	before, _ := s.LastSeq()
	for answer, want := range map[ask.Answer]error{
		{RequestID: "nothing", Action: policy.Approve}:            ask.ErrUnknown,
		{RequestID: note, Action: policy.Approve}:                 ask.ErrUnknown,
		{RequestID: id, Action: policy.Abort}:                     ask.ErrInvalid,
		{RequestID: id, Action: policy.Approve, Via: ask.ViaAuto}: ask.ErrInvalid,
	} {
		if err := s.Answer(answer); !errors.Is(err, want) {
			t.Errorf("%+v gave %v, want %v", answer, err, want)
		}
	}
	open, err := s.OpenQuestions("")
	if after, _ := s.LastSeq(); err != nil || after != before || len(open) != 1 || open[0].Metadata.Diff != "+x" {
		t.Errorf("%d new events; open: %+v (%v)", after-before, open, err)
	}
}

func TestAnswersAboutTheRunStayOutOfAStorysHistory(t *testing.T) {
	t.Parallel()
	s := questionStore(t, t.TempDir())
	for _, trigger := range []policy.Trigger{policy.Hook, policy.CostExceeded, policy.CostWarning} {
		if err := s.Answer(ask.Answer{RequestID: saveQuestion(t, s, ask.Confirm, trigger), Action: policy.Approve}); err != nil {
			t.Fatal(err)
		}
	}
	if history, err := s.Events(store.Filter{History: true}); err != nil || len(history) > 0 {
		t.Errorf("history: %+v (%v)", history, err)
	}
}

func TestAWithdrawnQuestionStaysWithdrawn(t *testing.T) {
	t.Parallel()
	s := questionStore(t, t.TempDir())
	saveQuestion(t, s, ask.Review, policy.PreMerge)
	id := saveQuestion(t, s, ask.Review, policy.PreMerge)
	if err := s.Cancel(id); err != nil {
		t.Fatal(err)
	}
	if _, closed := errors.AsType[*ask.ClosedError](s.Cancel(id)); !closed {
		t.Error("it was cancelled twice")
	}
	err := s.Update(func(tx *store.Tx) error {
		tx.Withdraw(id, "again")
		tx.Track(ask.Question{Request: ask.Request{ID: id}, Phase: ask.Waiting, Deliveries: []ask.Delivery{{At: 1, Receipt: "7"}}})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	q, _, err := s.LatestQuestion("f", "cause")
	if err != nil || q.ID != id || q.Phase != ask.Withdrawn || q.Reason != "cancelled" {
		t.Errorf("latest: %+v (%v)", q, err)
	}
	if unsettled, err := s.UnsettledQuestions("f"); err != nil || len(unsettled) != 2 {
		t.Errorf("its message has yet to show the end, but unsettled are %+v (%v)", unsettled, err)
	}
}
