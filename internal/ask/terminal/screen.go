package terminal

import (
	"context"

	"naxos/internal/ask"
)

// Screen is the cli channel while the terminal view is up. The view reads questions from the store and answers them
// there, so this only holds the channel's place in the order.
type Screen struct{}

// Send has nothing to do.
func (Screen) Send(context.Context, ask.Request) (string, error) { return "", nil }

// Conclude has nothing to do.
func (Screen) Conclude(context.Context, ask.Question, string) error { return nil }

// Claim has nothing to take.
func (Screen) Claim() (release func(), err error) { return func() {}, nil }

// Listen always hears.
func (Screen) Listen(ctx context.Context, hearing func()) error {
	hearing()
	<-ctx.Done()
	return ctx.Err()
}
