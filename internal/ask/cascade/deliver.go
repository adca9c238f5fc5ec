package cascade

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// report is what came of one call to a channel.
type report struct {
	stop *stop
	// reached says that the channel has the question. With err set too, it lacks the attachments.
	reached  bool
	receipt  string
	decision ask.Decision
	err      error
	// more says that the call will be made again.
	more bool
}

// join brings a channel in. One that an earlier run reached is not asked again, unless it is the terminal.
func (e *errand) join(s *stop) {
	s.joined = time.Now()
	if s.record.Declined || s.record.At != 0 && !s.Terminal {
		return
	}
	s.untried = true
	e.callsOut++
	e.changed = e.changed || e.q.Phase != ask.New // an escalation must survive a crash; the first try needs no record
	call := e.deliver
	if s.Decider != nil {
		call = e.consult
	}
	go func(id string) { e.reports <- call(s, id) }(e.q.ID)
}

// deliver sends a question until it arrives or ends.
func (e *errand) deliver(s *stop, id string) report {
	for waits := newBackOff(); ; {
		r := report{stop: s}
		r.err = e.try(s.link, func(ctx context.Context) error {
			q, err := e.opts.Store.Question(id)
			if err != nil || !q.Phase.Open() {
				return err
			}
			r.receipt, err = s.Carrier.Send(ctx, e.redacted(q.Request))
			r.reached = err == nil || r.receipt != ""
			return err
		})
		if r.err == nil || r.reached {
			return r
		}
		r.more = true
		e.reports <- r
		if !sleep(e.open, waits.NextBackOff()+askedWait(r.err)) {
			return report{stop: s}
		}
	}
}

// consult asks a decider once, since each call is paid for. One that is cut short leaves no mark.
func (e *errand) consult(s *stop, id string) report {
	r := report{stop: s}
	q, err := e.opts.Store.Question(id)
	if err == nil {
		r.decision, err = s.Decider.Decide(e.open, e.redacted(q.Request))
	}
	if r.reached = err == nil; e.open.Err() == nil {
		r.err = err
	}
	return r
}

// note takes in a report.
func (e *errand) note(r report) {
	s := r.stop
	s.untried = false
	if !r.more {
		e.callsOut--
	}
	switch {
	case r.reached && s.Decider != nil:
		e.decided(s, r.decision)
	case r.reached:
		e.delivered(s, r)
	case r.err != nil:
		cause, level := e.describe(s.link, r.err), store.Warn
		if cause == s.lastError {
			level = store.Debug
		}
		s.lastError, s.record.Declined = cause, s.Decider != nil
		s.record.Failures++
		e.tell(store.DeliveryFailed, level, fmt.Sprintf("%s failed to take question %s: %s", s.Type, e.q.ID, cause))
	}
}

func (e *errand) delivered(s *stop, r report) {
	s.record.Receipt, e.changed = r.receipt, true
	if r.err != nil {
		e.tell(store.Notice, store.Warn, fmt.Sprintf("%s took question %s without its attachment: %s", s.Type, e.q.ID, e.describe(s.link, r.err)))
	}
	if s.record.At != 0 {
		return
	}
	s.record.At = time.Now().UnixMilli()
	if e.q.Since == 0 && !s.Aside {
		e.q.Since = s.record.At
	}
	level := store.Info
	if s.Terminal {
		level = store.Debug
	}
	e.tell(store.Delivered, level, fmt.Sprintf("question %s went to %s", e.q.ID, s.Type))
}

func (e *errand) decided(s *stop, d ask.Decision) {
	s.record.At = time.Now().UnixMilli()
	e.tell(store.Delivered, store.Info, fmt.Sprintf("question %s went to %s, which %s", e.q.ID, s.Type, plain.Line(e.opts.Redact(d.Why), 500)))
	if d.Answer != nil {
		a := *d.Answer
		a.Via = ask.ViaAuto
		err := e.answer(a)
		if err == nil {
			return
		}
		e.tell(store.Notice, store.Warn, fmt.Sprintf("the answer of %s to question %s was refused: %s", s.Type, e.q.ID, e.describe(s.link, err)))
	}
	s.record.Declined, e.changed = true, true
}

// conclude makes the messages of a question that has ended show how.
func (e *errand) conclude() {
	q, err := e.opts.Store.Question(e.q.ID)
	if err != nil || q.Phase.Open() || q.Settled() {
		return
	}
	q.Request = e.redacted(q.Request)
	deliveries := slices.Clone(q.Deliveries)
	var edits sync.WaitGroup
	for i, d := range q.Deliveries {
		deliveries[i].Receipt = ""
		at := slices.IndexFunc(e.links, func(l *link) bool { return l.made(d) })
		if d.Receipt == "" || at < 0 {
			continue
		}
		edits.Go(func() {
			l := e.links[at]
			if _, err := e.persist(l, func(ctx context.Context) error { return l.Carrier.Conclude(ctx, q, d.Receipt) }); err != nil {
				e.warn(fmt.Sprintf("%s still shows question %s as open: %s", l.Type, q.ID, e.describe(l, err)))
			}
		})
	}
	edits.Wait()
	q.Deliveries = deliveries
	e.settle(q, nil)
}

// notify sends a notification to every channel that leads to a person, since none of them will answer it.
func (c *Cascade) notify(q ask.Question) {
	links := slices.DeleteFunc(slices.Clone(c.links), func(l *link) bool { return l.Carrier == nil || l.Terminal })
	request := c.redacted(q.Request)
	deliveries, events := make([]ask.Delivery, len(links)), make([]store.Event, len(links))
	var sends sync.WaitGroup
	for i, l := range links {
		sends.Go(func() {
			failures, err := c.persist(l, func(ctx context.Context) error {
				_, err := l.Carrier.Send(ctx, request)
				return err
			})
			deliveries[i] = ask.Delivery{Channel: l.Type, Address: l.Address, Failures: failures}
			if err != nil {
				events[i] = store.About(q, store.DeliveryFailed, store.Warn, fmt.Sprintf("%s failed to take a notification: %s", l.Type, c.describe(l, err)))
				return
			}
			deliveries[i].At = time.Now().UnixMilli()
			events[i] = store.About(q, store.Delivered, store.Debug, "a notification went to "+l.Type)
		})
	}
	sends.Wait()
	q.Phase, q.Deliveries = ask.Done, deliveries
	c.settle(q, events)
}

// settle saves that the channels are done with a question. If that fails, the next run sends the same again.
func (c *Cascade) settle(q ask.Question, events []store.Event) {
	_ = c.opts.Store.Update(func(tx *store.Tx) error {
		for _, event := range events {
			tx.Append(event)
		}
		tx.Track(q)
		return nil
	})
}
