package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"naxos/internal/ask"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// errand is one question on its way down the channels. Only one goroutine at a time touches it; the calls that it
// has out come back as reports.
type errand struct {
	*Cascade
	// open ends with the question, or with the run.
	open context.Context
	q    ask.Question
	// route holds the channels that may have this question, in order, and asides those outside the order.
	route, asides []*stop
	reports       chan report
	callsOut      int
	// events are yet to be saved, with whatever else changed is set for.
	events  []store.Event
	changed bool
	// heard and alarm say when to move again, besides on a report.
	heard <-chan struct{}
	alarm time.Time
}

// stop is a channel as one question finds it.
type stop struct {
	*link
	record ask.Delivery
	// recorded says that the store has the record, and joined is when this run brought the channel in.
	recorded bool
	joined   time.Time
	// untried is set while this run's first call is out.
	untried   bool
	lastError string
}

func (s *stop) in() bool         { return !s.joined.IsZero() }
func (s *stop) consulting() bool { return s.Decider != nil && s.untried }
func (s *stop) withPerson() bool { return s.Carrier != nil && s.record.At != 0 }

func (c *Cascade) newErrand(open context.Context, q ask.Question) *errand {
	q.Metadata.Diff = "" // each call reads it afresh, so a waiting question holds little
	e := &errand{Cascade: c, open: open, q: q, reports: make(chan report)}
	for _, l := range c.links {
		s := &stop{link: l, record: ask.Delivery{Channel: l.Type, Address: l.Address}}
		if i := slices.IndexFunc(q.Deliveries, l.made); i >= 0 {
			s.record, s.recorded = q.Deliveries[i], true
		}
		switch {
		case l.Aside:
			e.asides = append(e.asides, s)
		case l.Decider == nil || !q.Metadata.Trigger.NeedsPerson():
			e.route = append(e.route, s)
		}
	}
	return e
}

func (l *link) made(d ask.Delivery) bool { return d.Channel == l.Type && d.Address == l.Address }

func (e *errand) begin() {
	if e.q.Phase.Open() && e.opts.Interaction.Triggers[e.q.Metadata.Trigger].AutoApprove {
		_ = e.answer(ask.Answer{Action: policy.Approve, RespondedBy: "autoApprove", Via: ask.ViaAuto}) // if refused, it is asked
	}
	if e.q.Phase == ask.Stalled {
		// Whoever starts a run again means to answer, and a run that gave up at once would leave them no time to.
		e.q.Phase, e.q.Since, e.changed = ask.Waiting, time.Now().UnixMilli(), true
	}
	e.move()
}

func (e *errand) run() {
	for e.q.Phase.Open() && e.open.Err() == nil {
		var alarm <-chan time.Time
		if !e.alarm.IsZero() {
			// Timers stand still while the machine sleeps, and deadlines do not.
			alarm = time.After(min(time.Until(e.alarm), time.Minute))
		}
		select {
		case r := <-e.reports:
			e.note(r)
		case <-alarm:
		case <-e.heard:
		case <-e.open.Done():
		}
		e.move()
	}
	for e.callsOut > 0 {
		e.note(<-e.reports)
	}
	e.save()
	e.conclude()
}

// move does whatever is due, and sets the alarm for what will be.
func (e *errand) move() {
	if !e.q.Phase.Open() || e.open.Err() != nil {
		return
	}
	e.heard, e.alarm = e.hearingChanges(), time.Time{}
	for {
		e.advance()
		e.startClock()
		if !e.timedOut() || !e.fallBack() {
			break
		}
	}
	switch {
	case !e.q.Phase.Open():
	case e.any((*stop).consulting):
		e.enter(ask.New)
	case e.q.Phase == ask.New && (e.any((*stop).withPerson) || !e.any(func(s *stop) bool { return s.untried })):
		e.enter(ask.Waiting)
	}
	e.save()
}

// advance brings in each channel whose turn has come.
func (e *errand) advance() {
	for i, s := range e.route {
		if !s.in() && (i == 0 || s.recorded || e.passesOn(e.route[i-1])) {
			e.join(s)
		}
	}
	if e.any(func(s *stop) bool { return s.in() && s.Carrier != nil }) {
		for _, s := range e.asides {
			if !s.in() {
				e.join(s)
			}
		}
	}
}

func (e *errand) passesOn(s *stop) bool {
	if !s.in() {
		return false
	}
	if s.Decider != nil {
		return !s.untried
	}
	since := s.joined
	if s.record.At != 0 {
		since = time.UnixMilli(s.record.At)
	}
	return s.record.Failures > 0 || s.ear.deaf() || s.EscalateAfter > 0 && e.due(since.Add(s.EscalateAfter))
}

// startClock covers the cases in which no delivery to a person will start the timeout, as none is outstanding.
func (e *errand) startClock() {
	outstanding := func(s *stop) bool { return s.consulting() || s.in() && s.Carrier != nil && s.record.At == 0 }
	if e.q.Since != 0 || e.any(outstanding) {
		return
	}
	if len(e.route) == 0 {
		e.q.Since = e.q.CreatedAt
	}
	for _, s := range e.route {
		e.q.Since = max(e.q.Since, s.record.At)
	}
	e.changed = e.changed || e.q.Since != 0
}

func (e *errand) timedOut() bool {
	// An answer may be waiting at a channel that cannot be heard, and an error is never a timeout.
	unheard := func(s *stop) bool { return s.withPerson() && !s.ear.hearing.Load() }
	return e.q.Timeout > 0 && e.q.Since != 0 && e.q.Phase != ask.Stalled &&
		e.due(time.UnixMilli(e.q.Since).Add(e.q.Patience())) && !e.any(unheard) && !e.any((*stop).consulting)
}

// fallBack applies the timeout, and reports whether that brought in another channel.
func (e *errand) fallBack() bool {
	// The store refuses `escalate`, and a `continue` where only a person may let the work through.
	err := e.answer(ask.Answer{Action: policy.Action(e.q.Fallback), Via: ask.ViaTimeout})
	if !errors.Is(err, ask.ErrInvalid) {
		e.due(time.Now().Add(storeRetry))
		return false
	}
	next := slices.IndexFunc(e.route, func(s *stop) bool { return !s.in() })
	if next < 0 {
		e.enter(ask.Stalled)
		e.tell(store.Notice, store.Warn, fmt.Sprintf("question %s got no answer in %s; it stays open, but the run stops waiting for it", e.q.ID, e.q.Patience()))
		return false
	}
	if slices.ContainsFunc(e.route[next:], func(s *stop) bool { return s.Carrier != nil }) {
		e.q.Since = 0 // the next person gets as long as the last
	}
	e.join(e.route[next])
	return true
}

// due reports whether a time has come, and otherwise sets the alarm for it.
func (e *errand) due(at time.Time) bool {
	if !time.Now().Before(at) {
		return true
	}
	if e.alarm.IsZero() || at.Before(e.alarm) {
		e.alarm = at
	}
	return false
}

func (e *errand) any(holds func(*stop) bool) bool { return slices.ContainsFunc(e.route, holds) }

func (e *errand) enter(phase ask.Phase) {
	e.changed = e.changed || e.q.Phase != phase
	e.q.Phase = phase
}

func (e *errand) tell(kind store.Kind, level store.Level, message string) {
	e.events, e.changed = append(e.events, store.About(e.q, kind, level, message)), true
}

// answer records an answer of the cascade's own. A question that ended just before counts as answered.
func (e *errand) answer(a ask.Answer) error {
	e.save()
	a.RequestID = e.q.ID
	err := e.opts.Store.Answer(a)
	if _, closed := errors.AsType[*ask.ClosedError](err); err != nil && !closed {
		return err
	}
	e.q.Phase = ask.Answered
	return nil
}

func (e *errand) save() {
	if !e.changed {
		return
	}
	for _, s := range slices.Concat(e.route, e.asides) {
		if i := slices.IndexFunc(e.q.Deliveries, s.made); i >= 0 {
			e.q.Deliveries[i] = s.record
		} else if s.in() {
			e.q.Deliveries = append(e.q.Deliveries, s.record)
		}
	}
	err := e.opts.Store.Update(func(tx *store.Tx) error {
		for _, event := range e.events {
			tx.Append(event)
		}
		tx.Track(e.q)
		return nil
	})
	if err != nil {
		e.due(time.Now().Add(storeRetry))
		return
	}
	e.events, e.changed = nil, false
}
