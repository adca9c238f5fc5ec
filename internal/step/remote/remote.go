// Package remote runs steps on other machines. A Runner offers each step to the workers, and a worker runs it with
// step.Local on a clone of its own.
//
// Git carries the content. Each try of a step has a ref on a remote, where the Runner puts the request and the
// worker puts the reply in its place. Temporal carries the control: a try is one standalone activity, which names
// that ref and has a queue, heartbeats and cancellation. There is no workflow, as the engine and its store already
// are one, and so no history to outgrow. Whether a call that was cut short is made again is left to the engine.
package remote

import (
	"context"
	"encoding/json"
	"time"

	"github.com/cenkalti/backoff/v5"

	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/step"
)

// kind is an activity's type. Its number changes with the types below, so that other versions refuse each other.
type kind string

const (
	// helloKind takes a ticket for the base, and gives a profile.
	helloKind kind = "naxos.hello.1"
	// stepKind takes a ticket, beats with a sealed pulse, and gives a receipt.
	stepKind kind = "naxos.step.1"
	// answerKind takes an answer, and gives nothing.
	answerKind kind = "naxos.answer.1"
)

// The task queues, under the name in the settings. Nothing is put in rollQueue: who polls it is who is there.
const (
	rollQueue  = "workers"
	checkQueue = "checks"
	// definedQueue is for the agents that a run's settings define, which every worker is expected to have.
	definedQueue = "agents"
)

func agentQueue(agent string) string { return "agent/" + agent }
func ownQueue(worker string) string  { return "worker/" + worker }

// ticket says where a request is.
type ticket struct {
	Remote string `json:"remote"`
	Ref    string `json:"ref"`
	Commit oid.ID `json:"commit"`
}

// receipt ends a try.
type receipt struct {
	// Commit is the reply. A check's that is short and brings no tree comes as Sealed, which spares a push and a fetch.
	// With neither, the step is for another try.
	Commit oid.ID          `json:"commit,omitempty"`
	Sealed json.RawMessage `json:"sealed,omitempty"`
	// Problem is why, unless the worker was only busy or stopping.
	Problem string `json:"problem,omitempty"`
}

// request is a step, of one type or the other.
type request struct {
	Call  *step.Call  `json:"call,omitempty"`
	Check *step.Check `json:"check,omitempty"`
	Key   key         `json:"key"`
	// Agent is the call's agent, if the run's settings define it. Prices are the run's, as is the limit that they count toward.
	Agent  *config.Agent          `json:"agent,omitempty"`
	Prices map[string]money.Price `json:"prices,omitempty"`
}

func (r request) site() step.Site {
	if r.Call != nil {
		return r.Call.Site
	}
	return r.Check.Site
}

// reply is a step's result, of the request's type.
type reply struct {
	Call  step.CallResult  `json:"call,omitzero"`
	Check step.CheckResult `json:"check,omitzero"`
	// Logs holds the step's logs by name, unless they are too long, and so in the parcel.
	Logs map[string][]byte `json:"logs,omitempty"`
}

// parting is how long a step that has been told to stop gets to hand in its work.
const parting = 15 * time.Second

// linger gives a context that ends a while after its parent.
func linger(parent context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		sleep(ctx, while)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// persist repeats op until it works, its error is permanent or ctx ends, and tells of each failure.
func persist[T any](ctx context.Context, longest time.Duration, tell func(error), op func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, longest
	return backoff.Retry(ctx, op, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { tell(err) }))
}
