package ask

import (
	"context"
	"time"
)

// Channel is one place in the cascade. It has either a Decider, or a Carrier and a Listener.
type Channel struct {
	// Type and Address are those of its Deliveries.
	Type, Address string
	// EscalateAfter is how long it has a question to itself; zero is for as long as it works.
	EscalateAfter time.Duration
	// Terminal marks the channel whose prompts end with the run, and which needs no notifications.
	Terminal bool
	// Aside takes it out of the order: it shows whatever is with a person, and starts no timeout.
	Aside bool
	// Secrets are masked in its errors.
	Secrets []string

	Decider Decider
	Carrier Carrier
	// Listener may be shared by several channels.
	Listener Listener
}

// Carrier shows requests to a person. It tries once, and leaves retries to the cascade.
type Carrier interface {
	// Send shows a request. The receipt names the message for Conclude, and is empty if there is nothing to conclude.
	// A receipt with an error says that the message arrived without its attachments.
	Send(ctx context.Context, r Request) (receipt string, err error)
	// Conclude makes a question's message show how it ended.
	Conclude(ctx context.Context, q Question, receipt string) error
}

// Listener brings answers to the store.
type Listener interface {
	// Claim takes what only one process can have, such as a port.
	Claim() (release func(), err error)
	// Listen works until it fails or ctx ends. It calls hearing once it has taken the answers that were waiting.
	Listen(ctx context.Context, hearing func()) error
}

// Decider answers in a person's place.
type Decider interface {
	Decide(ctx context.Context, r Request) (Decision, error)
}

// Decision is what a Decider made of a question.
type Decision struct {
	// Answer is nil if it declines.
	Answer *Answer
	Why    string
}

// BusyError is a failure after which a service asked to be left alone for a time.
type BusyError struct {
	Cause error
	Wait  time.Duration
}

func (e *BusyError) Error() string { return e.Cause.Error() }
func (e *BusyError) Unwrap() error { return e.Cause }
