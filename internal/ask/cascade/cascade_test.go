package cascade_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"naxos/internal/ask"
	"naxos/internal/ask/asktest"
	"naxos/internal/config"
	"naxos/internal/policy"
	"naxos/internal/store"
)

const sure = `{"action": "approve", "confidence": 0.9, "reasoning": "small"}`

func says(text string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return text, nil }
}

func pair(t *testing.T) (*asktest.Telegram, *asktest.Webhook) {
	return asktest.NewTelegram(t, asktest.TelegramOwner), asktest.NewWebhook(t, asktest.WebhookSecret)
}

// age makes a question's timeout one that began long ago.
func (r *rig) age(id string) {
	q := r.question(id)
	q.Since = 1
	check(r.t, r.store.Update(func(tx *store.Tx) error {
		tx.Track(q)
		return nil
	}))
}

const hour = int64(time.Hour / time.Millisecond)

func TestTheFirstChannelKeepsAQuestionToItself(t *testing.T) {
	t.Parallel()
	first, second := pair(t)
	r := newRig(t, first, second).start()
	r.phase(r.ask(), ask.Waiting)
	r.cascade.Close()
	if posts(first, "Land it?") != 1 || posts(second, "Land it?") != 0 || !r.cascade.ReachesPerson() {
		t.Error(r.log())
	}
}

func TestTheNextChannelIsTriedBeforeAQuestionWaits(t *testing.T) {
	t.Parallel()
	first, second := pair(t)
	first.Down()
	r := newRig(t, first, second).start()
	r.phase(r.ask(), ask.Waiting)
	if log := r.log(); posts(second, "Land it?") != 1 || strings.Contains(log, asktest.TelegramToken) {
		t.Error(log)
	}
}

func TestEscalateAfterLeavesTheFirstAnswerable(t *testing.T) {
	t.Parallel()
	first, second := pair(t)
	r := newRig(t, first, second)
	r.settings.Channels[0].EscalateAfter = 20
	id := r.start().ask()
	second.Await("Land it?")
	first.Press(first.Await("Land it?"), "Approve", asktest.Owner)
	r.answered(id, policy.Approve, "")
	if m := first.Await("closed: approve, by owner (4242) via telegram"); len(m.Buttons) > 0 {
		t.Errorf("it still has the buttons %v", m.Buttons)
	}
}

func TestEscalationEndsInAQuestionThatStaysOpen(t *testing.T) {
	t.Parallel()
	first, second := pair(t)
	r := newRig(t, first, second).withAuto(2, says(`{"confidence": 0}`)).start()
	id := r.ask(timeout(20, policy.FallbackEscalate))
	if q := r.phase(id, ask.Stalled); len(q.Deliveries) != 3 || q.Since != q.Deliveries[1].At {
		t.Fatalf("it is %+v", q)
	}
	second.Press(second.Await("Land it?"), "Skip", asktest.Owner)
	r.answered(id, policy.Skip, "")
}

func TestFallbacksWithNoChannel(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	if r.cascade.ReachesPerson() {
		t.Error("it reaches a person")
	}
	for _, fallback := range []policy.Fallback{policy.FallbackContinue, policy.FallbackSkip, policy.FallbackAbort} {
		if a := r.answered(r.ask(timeout(5, fallback)), policy.Action(fallback), ""); a.Person() {
			t.Errorf("recorded %+v", a)
		}
	}
	r.phase(r.ask(timeout(5, policy.FallbackEscalate)), ask.Stalled)
	r.phase(r.ask(timeout(5, policy.FallbackContinue), trigger(policy.HumanReview)), ask.Stalled)
	r.phase(r.ask(notification), ask.Done)
}

func TestANewRunWaitsAgainForAStalledQuestion(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	id := r.ask(timeout(hour, policy.FallbackEscalate))
	r.phase(id, ask.Waiting)
	r.cascade.Close()
	r.age(id)
	for _, want := range []ask.Phase{ask.Stalled, ask.Waiting} {
		if r.restart(); r.question(id).Phase != want {
			t.Fatalf("want %s:\n%s", want, r.log())
		}
	}
}

func TestAPressMadeWhileDownBeatsTheTimeout(t *testing.T) {
	t.Parallel()
	bot, _ := pair(t)
	r := newRig(t, bot).start()
	pressed, ignored := r.ask(timeout(hour, policy.FallbackSkip)), r.ask(timeout(hour, policy.FallbackSkip), summary("Another?"))
	r.phase(pressed, ask.Waiting)
	r.phase(ignored, ask.Waiting)
	r.cascade.Close()
	r.age(pressed)
	r.age(ignored)
	bot.Press(bot.Await("Land it?"), "Approve", asktest.Owner)
	r.start()
	for id, want := range map[string]policy.Action{pressed: policy.Approve, ignored: policy.Skip} {
		if a := r.question(id).Answer; a == nil || a.Action != want {
			t.Errorf("when Start returned the answer was %+v, want %s", a, want)
		}
	}
}

func TestAChannelThatCannotBeHeardHoldsTheTimeoutAndBringsInTheNext(t *testing.T) {
	t.Parallel()
	first, second := pair(t)
	r := newRig(t, first, second).start()
	id := r.ask(timeout(hour, policy.FallbackSkip))
	r.phase(id, ask.Waiting)
	r.cascade.Close()
	r.age(id)
	first.Down()
	r.start()
	second.Await("Land it?")
	r.logged("telegram cannot take answers")
	first.Press(first.Await("Land it?"), "Approve", asktest.Owner)
	first.Up()
	r.answered(id, policy.Approve, "")
}

func TestTheNextRunShowsWhatEndedMeanwhile(t *testing.T) {
	t.Parallel()
	bot, _ := pair(t)
	r := newRig(t, bot).start()
	id := r.ask()
	r.phase(id, ask.Waiting)
	r.cascade.Close()
	check(t, r.store.Cancel(id))
	r.start().cascade.Close()
	if posts(bot, "withdrawn: cancelled") != 1 || !r.question(id).Settled() {
		t.Errorf("the messages are %+v", bot.Messages())
	}
}

func TestAutoAnswersOnlyWhatItIsSureOfAndMay(t *testing.T) {
	t.Parallel()
	for said, want := range map[string]ask.Phase{
		sure: ask.Answered,
		`{"action": "approve", "confidence": 0.69}`: ask.Waiting,
		`{"action": "approve", "confidence": 69}`:   ask.Waiting,
		`{"action": "approve"}`:                     ask.Waiting,
		`{"action": "continue", "confidence": 1}`:   ask.Waiting,
		`approve`: ask.Waiting,
		``:        ask.Waiting,
	} {
		var calls atomic.Int32
		r := newRig(t).withAuto(0, func(context.Context) (string, error) {
			calls.Add(1)
			return said, nil
		}).start()
		id := r.ask()
		r.until(id, func(q ask.Question) bool { return q.Phase != ask.New })
		r.phase(r.ask(trigger(policy.SecurityReview)), ask.Waiting)
		r.phase(r.ask(trigger(policy.HumanReview)), ask.Waiting)
		r.restart()
		r.cascade.Close()
		if q := r.question(id); q.Phase != want || calls.Load() != 1 || q.Answer != nil && q.Answer.Person() {
			t.Errorf("after %q and %d calls it is %+v", said, calls.Load(), q)
		}
	}
}

func TestAutoTakesItsTurn(t *testing.T) {
	t.Parallel()
	bot, hook := pair(t)
	bot.Down()
	r := newRig(t, bot).withAuto(1, says(sure)).start()
	if q := r.until(r.ask(), func(q ask.Question) bool { return q.Phase != ask.New }); q.Phase != ask.Answered {
		t.Errorf("it left New as %s", q.Phase)
	}
	r = newRig(t, hook).withAuto(0, func(context.Context) (string, error) { return "", errors.New("the agent crashed") }).start()
	r.ask()
	hook.Await("Land it?")
	r.logged("the agent crashed")
}

func TestADeciderThatWasCutShortIsAskedAgain(t *testing.T) {
	t.Parallel()
	called := make(chan struct{})
	var calls atomic.Int32
	r := newRig(t).withAuto(0, func(ctx context.Context) (string, error) {
		if calls.Add(1) > 1 {
			return sure, nil
		}
		close(called)
		<-ctx.Done()
		return "", ctx.Err()
	}).start()
	id := r.ask()
	<-called
	r.restart()
	r.answered(id, policy.Approve, "")
}

func TestAutoApproveSparesWhatNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settings.Triggers = map[policy.Trigger]config.Trigger{policy.PreMerge: {AutoApprove: true}, policy.CostExceeded: {AutoApprove: true}}
	r.start().answered(r.ask(), policy.Approve, "")
	r.phase(r.ask(trigger(policy.CostExceeded)), ask.Waiting)
}

func TestTheTerminalAnswersBesideADeadChannelAndStartsNoTimeout(t *testing.T) {
	t.Parallel()
	bot, _ := pair(t)
	bot.Down()
	r := newRig(t, bot)
	r.sitAt(asktest.NewTerminal(t))
	id := r.start().ask(timeout(1, policy.FallbackSkip))
	r.screen.Await("Land it?")
	r.failed(id, 2)
	r.screen.Type("y")
	r.answered(id, policy.Approve, "")
}
