package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/store"
)

const (
	sendTimeout = 20 * time.Second
	sendsAtOnce = 4
	storeRetry  = time.Second
	// deafAfter is how many failures to listen, in a row, count as a failure of the channel.
	deafAfter = 2
)

// link is a channel in use.
type link struct {
	ask.Channel
	ear   *ear
	slots chan struct{}
	busy  atomic.Pointer[pause]
}

// pause is a service's request to be left alone, which holds for every question.
type pause struct {
	until time.Time
	cause error
}

// ear is a listener in use.
type ear struct {
	hearing  atomic.Bool
	failures atomic.Int32
}

// connect claims and starts each listener once.
func (c *Cascade) connect() ([]*ear, error) {
	var ears []*ear
	for _, channel := range c.opts.Channels {
		l := &link{Channel: channel, slots: make(chan struct{}, sendsAtOnce)}
		shared := slices.IndexFunc(c.links, func(other *link) bool { return other.Listener == l.Listener })
		if shared >= 0 {
			l.ear = c.links[shared].ear
		} else if l.Listener != nil {
			release, err := l.Listener.Claim()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", l.Type, err)
			}
			l.ear = &ear{}
			c.releases, ears = append(c.releases, release), append(ears, l.ear)
			c.sending.Go(func() { c.listen(l) })
		}
		c.links = append(c.links, l)
	}
	return ears, nil
}

func (c *Cascade) listen(l *link) {
	const remindEvery = 10 * time.Minute
	ctx, waits := c.sending.ctx, newBackOff()
	var told string
	var toldAt time.Time
	for {
		err := l.Listener.Listen(ctx, func() {
			waits.Reset()
			l.ear.failures.Store(0)
			if !l.ear.hearing.Swap(true) {
				c.announceHearing()
			}
		})
		if ctx.Err() != nil {
			return
		}
		l.ear.hearing.Store(false)
		l.ear.failures.Add(1)
		if cause := c.describe(l, err); cause != told || time.Since(toldAt) > remindEvery {
			told, toldAt = cause, time.Now()
			c.warn(fmt.Sprintf("%s cannot take answers, and will keep trying: %s", l.Type, cause))
		}
		c.announceHearing()
		if !sleep(ctx, waits.NextBackOff()+askedWait(err)) {
			return
		}
	}
}

func (c *Cascade) announceHearing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.heard)
	c.heard = make(chan struct{})
}

// hearingChanges is to be called before the ears are read, so that no change is missed.
func (c *Cascade) hearingChanges() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heard
}

func (c *Cascade) awaitHearing(ears []*ear) {
	ctx, cancel := context.WithTimeout(c.working.ctx, catchUp)
	defer cancel()
	for ctx.Err() == nil {
		changed := c.hearingChanges()
		if !slices.ContainsFunc(ears, func(e *ear) bool { return !e.hearing.Load() && !e.deaf() }) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (e *ear) deaf() bool { return e.failures.Load() >= deafAfter }

// try makes one call to a channel. Only the end of Close's grace cuts it short: a message whose receipt was lost
// would be posted twice.
func (c *Cascade) try(l *link, call func(context.Context) error) error {
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-c.sending.ctx.Done():
		return c.sending.ctx.Err()
	}
	if p := l.busy.Load(); p != nil && time.Now().Before(p.until) {
		return &ask.BusyError{Cause: p.cause, Wait: time.Until(p.until)}
	}
	ctx, cancel := context.WithTimeout(c.sending.ctx, sendTimeout)
	defer cancel()
	err := call(ctx)
	if wait := askedWait(err); wait > 0 {
		l.busy.Store(&pause{until: time.Now().Add(wait), cause: err})
	}
	return err
}

// persist makes a call that nothing waits for: a few times, and once the run is ending only past a short rate limit.
func (c *Cascade) persist(l *link, call func(context.Context) error) (failures int, err error) {
	const tries = 6
	for waits := newBackOff(); ; {
		if err = c.try(l, call); err == nil {
			return failures, nil
		}
		failures++
		ctx, wait := c.working.ctx, askedWait(err)
		if wait > 0 && wait < grace {
			ctx = c.sending.ctx
		} else {
			wait += waits.NextBackOff()
		}
		if failures == tries || !sleep(ctx, wait) {
			return failures, err
		}
	}
}

// describe gives an error as the log may hold it. It masks before it shortens, or half a secret could remain.
func (c *Cascade) describe(l *link, err error) string {
	text := fmt.Sprint(err)
	for _, secret := range l.Secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return plain.Line(c.opts.Redact(text), 500)
}

func (c *Cascade) redacted(r ask.Request) ask.Request {
	for _, text := range []*string{&r.Summary, &r.Detail, &r.Metadata.DiffStat, &r.Metadata.Diff} {
		*text = c.opts.Redact(*text)
	}
	return r
}

// warn has nowhere to report a store that fails; the engine meets the same failure, and does.
func (c *Cascade) warn(message string) {
	_ = c.opts.Store.Append(store.Event{Feature: c.opts.Feature, Kind: store.Notice, Level: store.Warn, Message: message})
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 400 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Minute,
	}
}

func askedWait(err error) time.Duration {
	if busy, ok := errors.AsType[*ask.BusyError](err); ok {
		return busy.Wait
	}
	return 0
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
