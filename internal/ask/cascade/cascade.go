// Package cascade takes a feature's open questions from the store to its channels, in their order, and applies
// timeouts. It keeps its progress in the store, so a later run goes on where this one stopped. Asking, and acting on
// an answer, are left to engine.
package cascade

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"naxos/internal/ask"
	"naxos/internal/config"
	"naxos/internal/store"
)

const (
	// catchUp is the longest that Start waits for the answers given while no run was live.
	catchUp = 5 * time.Second
	// grace is the longest that Close waits for messages to go out.
	grace = 3 * time.Second
)

// Options are what a cascade needs. All but Channels are required.
type Options struct {
	Store       *store.Store
	Feature     string
	Interaction config.Interaction
	Channels    []ask.Channel
	// Redact masks secrets in what is sent, and in errors.
	Redact func(string) string
}

// Cascade drives one feature's questions.
type Cascade struct {
	opts     Options
	links    []*link
	releases []func()
	// Close ends these in turn: taking new questions, waiting or retrying, and whatever is still on the wire.
	following, working, sending scope
	closed                      sync.Once

	mu sync.Mutex
	// ends has a way to tell each question under way that it has ended.
	ends map[string]context.CancelFunc
	// heard is closed and replaced when a listener starts or stops hearing.
	heard chan struct{}
}

// scope is some goroutines and the context that ends them.
type scope struct {
	sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *scope) open(parent context.Context) { s.ctx, s.cancel = context.WithCancel(parent) }

func (s *scope) close() {
	s.cancel()
	s.Wait()
}

// Start claims the channels and takes up the questions that earlier runs left. By the time it returns, answers that
// waited at a channel are recorded, and after them the timeouts that ran out meanwhile.
// When ctx ends, decider calls and timeouts do too; notifications go out until Close.
func Start(ctx context.Context, opts Options) (*Cascade, error) {
	c := &Cascade{opts: opts, ends: map[string]context.CancelFunc{}, heard: make(chan struct{})}
	c.working.open(ctx)
	c.following.open(context.WithoutCancel(ctx))
	c.sending.open(context.WithoutCancel(ctx))
	if err := c.start(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cascade) start() error {
	ears, err := c.connect()
	if err != nil {
		return err
	}
	changed, err := c.opts.Store.Watch(c.following.ctx)
	if err != nil {
		return err
	}
	seen, err := c.opts.Store.LastSeq()
	if err != nil {
		return err
	}
	left, err := c.opts.Store.UnsettledQuestions(c.opts.Feature)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(left, func(q ask.Question) bool { return q.Phase.Open() }) {
		c.awaitHearing(ears)
	}
	for _, q := range left {
		if err := c.take(q.ID); err != nil {
			return err
		}
	}
	c.following.Go(func() { c.follow(seen, changed) })
	return nil
}

// ReachesPerson reports whether any channel leads to someone who could answer.
func (c *Cascade) ReachesPerson() bool {
	return slices.ContainsFunc(c.links, func(l *link) bool { return l.Carrier != nil })
}

// Close gives what is still to be sent a short time to go out, and lets go of the channels.
func (c *Cascade) Close() {
	c.closed.Do(func() {
		c.following.close()
		c.working.cancel()
		cutOff := time.AfterFunc(grace, c.sending.cancel)
		defer cutOff.Stop()
		c.working.Wait()
		c.sending.close()
		for _, release := range c.releases {
			release()
		}
	})
}

// follow reads only the log's new entries, so a change to the store costs the same however many questions there are.
func (c *Cascade) follow(seen int64, changed <-chan struct{}) {
	filter := store.Filter{
		Feature: c.opts.Feature, After: seen,
		Kinds: []store.Kind{store.Asked, store.Notified, store.Answered, store.Withdrawn},
	}
	for {
		last := c.following.ctx.Err() != nil
		var err error
		var again <-chan time.Time
		if filter.After, err = c.opts.Store.Scan(filter, c.handle); err != nil {
			again = time.After(storeRetry)
		}
		if last {
			return
		}
		select {
		case <-changed:
		case <-again:
		case <-c.following.ctx.Done():
		}
	}
}

func (c *Cascade) handle(e store.Event) error {
	c.mu.Lock()
	end, underWay := c.ends[e.Ref]
	c.mu.Unlock()
	switch isNew := e.Kind == store.Asked || e.Kind == store.Notified; {
	case isNew && !underWay:
		return c.take(e.Ref)
	case !isNew && underWay:
		end()
	}
	return nil
}

// take makes a question's first move, and leaves the rest to a goroutine that ends with it.
func (c *Cascade) take(id string) error {
	q, err := c.opts.Store.Question(id)
	if errors.Is(err, ask.ErrUnknown) || err == nil && q.Settled() {
		return nil
	} else if err != nil {
		return err
	}
	open, end := context.WithCancel(c.working.ctx)
	c.mu.Lock()
	c.ends[id] = end
	c.mu.Unlock()
	run := func() { c.notify(q) }
	if q.Type != ask.Notify {
		e := c.newErrand(open, q)
		e.begin()
		run = e.run
	}
	c.working.Go(func() {
		run()
		end()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.ends, id)
	})
	return nil
}
