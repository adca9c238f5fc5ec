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

	mu       sync.Mutex
	progress Progress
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
		if cost >= 0 && !math.IsInf(float64(cost), 0) {
			t.progress.Cost = cost
		}
	})
}

func (t *Turn) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.progress
	change()
	if t.progress != before && t.call.Progress != nil && !t.ended {
		t.call.Progress(t.progress)
	}
	t.progress.Activity = ""
}

// Report records the agent's own word on how the call ended.
func (t *Turn) Report(ending Ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reported = ending
}

// End gives the Result. err is how the program ended, which counts only where nothing else says why.
func (t *Turn) End(ctx context.Context, err error) Result {
	defer t.cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true

	ending := t.reported
	switch {
	case t.stopped.Outcome != "":
		ending = t.stopped
	case ctx.Err() != nil && (err != nil || ending.Outcome != policy.Finished):
		ending = Ending{Outcome: policy.Interrupted}
	case ending.Outcome == "" && err != nil:
		ending = Ending{Outcome: policy.Crashed, Error: err.Error()}
	case ending.Outcome == "":
		ending = Ending{Outcome: policy.Crashed, Error: strings.TrimSpace("the agent ended without a result\n" + t.message)}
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
