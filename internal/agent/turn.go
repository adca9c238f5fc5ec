package agent

import (
	"context"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/policy"
)

// MaxText is the most of a message or an error that a Result holds, in bytes.
const MaxText = 4 << 10

// Ending is the way a call ended.
type Ending struct {
	Outcome  policy.Outcome
	Error    string
	RetryAt  time.Time
	Question Question
}

// Turn is a call under way. An adapter tells it what the agent does, and it keeps the transcript, the progress, the
// budget and the Result. It is safe for concurrent use.
type Turn struct {
	call   Call
	cancel context.CancelFunc

	asking sync.Mutex // a person gets one question at a time

	mu       sync.Mutex
	progress Progress
	session  Session
	engaged  bool // the model has replied, so the conversation holds the prompt
	retries  int  // since it last did
	tokens   money.Tokens
	message  string
	answer   string
	reported Ending // by the agent
	stopped  Ending // by naxos
	ended    bool
}

// Begin starts a turn. The context ends when the turn is stopped, and the caller must call End.
func Begin(ctx context.Context, call Call) (context.Context, *Turn) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &Turn{call: call, cancel: cancel}
}

// Write adds to the transcript. A transcript that cannot be written must not break the agent's pipe.
func (t *Turn) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.call.Transcript != nil && !t.ended {
		_, _ = t.call.Transcript.Write(p)
	}
	return len(p), nil
}

// Log adds a line to the transcript.
func (t *Turn) Log(text string) {
	if text = strings.TrimRight(text, "\n"); text != "" {
		_, _ = io.WriteString(t, text+"\n")
	}
}

// Say records a message from the model.
func (t *Turn) Say(message string) {
	if strings.TrimSpace(message) == "" {
		return
	}
	t.Log(message)
	t.update(func() { t.message, t.answer, t.engaged, t.retries = message, message, true, 0 })
}

// Use records a tool call. The subject is its file or command.
func (t *Turn) Use(tool, subject string) {
	t.Log("> " + plain.Clip(strings.TrimSpace(tool+" "+subject), MaxText))
	subject = strings.ReplaceAll(subject, t.call.Process.Dir+"/", "")
	t.update(func() {
		t.progress.Activity, t.engaged, t.retries = plain.Line(tool+" "+plain.Clip(subject, MaxText), 120), true, 0
	})
}

// Conclude sets the agent's last message, and the text in which to look for its answer.
func (t *Turn) Conclude(message, answer string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.message, t.answer = message, answer
}

// Spent records what the call has cost so far. A cost that is negative or not finite is not believed.
func (t *Turn) Spent(cost money.USD, tokens money.Tokens) {
	t.update(func() {
		t.tokens = tokens
		if believable(cost) {
			t.progress.Cost = cost
		}
	})
}

func believable(cost money.USD) bool { return cost >= 0 && !math.IsInf(float64(cost), 0) }

// Meter is Spent for an agent that is about to go on and has no cap of its own: it stops the agent at the budget.
func (t *Turn) Meter(cost money.USD, tokens money.Tokens) {
	t.Spent(cost, tokens)
	if t.call.Budget > 0 && cost >= t.call.Budget {
		t.Stop(Ending{Outcome: policy.OutOfBudget})
	}
}

func (t *Turn) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.progress
	change()
	if t.engaged && t.session.ID != "" {
		t.progress.Session = t.session.encode()
	}
	if t.progress != before && t.call.Progress != nil && !t.ended {
		t.call.Progress(t.progress)
	}
	t.progress.Activity = ""
}

// Report records the agent's own word on how the call ended.
func (t *Turn) Report(ending Ending) {
	t.update(func() { t.reported, t.engaged = ending, t.engaged || ending.Outcome == policy.Finished })
}

// Stop ends the agent. The first reason given stands.
func (t *Turn) Stop(ending Ending) {
	t.update(func() {
		if t.stopped.Outcome == "" {
			t.stopped = ending
		}
	})
	t.cancel()
}

// Retrying is told each time the agent says that a request failed and that it will try again. It stops an agent that
// would only hold a worker by waiting.
func (t *Turn) Retrying(failure Ending) {
	const shortWait = 10 * time.Second
	var retries int
	t.update(func() { t.retries++; retries = t.retries })
	soon := !failure.RetryAt.IsZero() && time.Until(failure.RetryAt) < shortWait
	switch {
	case failure.Outcome == policy.LoggedOut && retries > 1: // the first retry may bring a renewed login
		t.Stop(failure)
	case failure.Outcome == policy.Limited && !soon, failure.Outcome == policy.Overflowed:
		t.Stop(failure)
	case failure.Outcome == policy.Limited && retries > 2:
		failure.RetryAt = time.Time{} // it has been wrong twice
		t.Stop(failure)
	}
}

// Ask puts a question to a person. Where the agent may not ask, the reply is empty, which denies a permission.
// It returns false if the turn is over instead.
func (t *Turn) Ask(ctx context.Context, question Question) (Reply, bool) {
	t.asking.Lock()
	defer t.asking.Unlock()
	if t.call.Ask == nil || ctx.Err() != nil {
		return Reply{}, ctx.Err() == nil
	}
	question.Text = shorten(question.Text)
	t.update(func() { t.engaged = true })
	reply, answered := t.call.Ask(ctx, question)
	if !answered && ctx.Err() == nil {
		t.Stop(Ending{Outcome: policy.Asked, Question: question})
	}
	return reply, answered
}

// End gives the Result. err is how the program ended, which counts only where nothing else says why.
func (t *Turn) End(ctx context.Context, err error) Result {
	cutShort := ctx.Err() != nil
	t.cancel()
	t.asking.Lock()
	defer t.asking.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true

	ending := t.reported
	switch {
	case t.stopped.Outcome == policy.OutOfBudget && ending.Outcome == policy.Finished: // with its last cent
	case t.stopped.Outcome != "":
		ending = t.stopped
	case cutShort && (err != nil || ending.Outcome != policy.Finished):
		ending = Ending{Outcome: policy.Interrupted}
	case ending.Outcome == "" && err != nil:
		ending = Ending{Outcome: policy.Crashed, Error: err.Error()}
	case ending.Outcome == "":
		ending = Ending{Outcome: policy.Crashed, Error: strings.TrimSpace("the agent ended without a result\n" + t.message)}
	}
	if ending.Outcome == policy.Overflowed {
		t.progress.Session = ""
	}
	ending.Question.Text = shorten(ending.Question.Text)
	result := Result{
		Outcome: ending.Outcome, Error: shorten(ending.Error), RetryAt: ending.RetryAt, Question: ending.Question,
		Text: shorten(t.message), Session: t.progress.Session, Cost: t.progress.Cost, Tokens: t.tokens,
	}
	if result.Outcome == policy.Finished && len(t.call.Schema) > 0 {
		result.Answer = findAnswer(t.answer, t.call.Schema)
	}
	return result
}

func shorten(text string) string {
	return strings.TrimSpace(plain.Text(plain.Clip(text, MaxText)))
}
