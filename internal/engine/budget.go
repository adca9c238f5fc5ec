package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"

	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/policy"
)

// budget holds a feature's cost inside its limit. Each call reserves its cap before it starts, so calls that run
// at once cannot pass the limit together.
type budget struct {
	width int // calls that may run at once

	mu              sync.Mutex
	limit           money.USD // zero is none
	spent, reserved money.USD
	open            int
	// dearest is the highest cost of a call that has ended, and known is set once one has finished.
	dearest money.USD
	known   bool
	changed chan struct{} // closed, and replaced, at each change
}

var errOutOfBudget = errors.New("the cost limit is reached")

func (e *Engine) openBudget() (*budget, error) {
	b := &budget{width: e.settings.Execution.MaxParallelSessions, changed: make(chan struct{})}
	calls, err := e.Store.Calls(e.Feature)
	if err != nil {
		return nil, err
	}
	for _, c := range calls {
		if c.Outcome != "" {
			b.hold(0)
			b.settle(0, c.Cost, c.Outcome)
		}
	}
	b.limit, err = e.costLimit()
	return b, err
}

// costLimit gives the limit in the settings, as raised by the answers to cost-exceeded since they were last changed.
func (e *Engine) costLimit() (money.USD, error) {
	set := e.settings.Execution.CostLimit
	if set == nil && e.Subscription {
		return 0, nil
	}
	base := config.DefaultCostLimit
	if set != nil {
		base = *set
	}
	for limit := base; ; {
		q, asked, err := e.Store.LatestQuestion(e.Feature, costKey(policy.CostExceeded, limit))
		if !asked || q.Answer == nil || q.Answer.Action != policy.Approve {
			return limit, err
		}
		if amount, err := strconv.ParseFloat(q.Answer.Value, 64); err == nil && money.USD(amount) > limit {
			limit = money.USD(amount)
		} else {
			limit = max(limit, q.Metadata.Spent) + base
		}
	}
}

func costKey(trigger policy.Trigger, limit money.USD) string {
	return fmt.Sprintf("%s@%g", trigger, float64(limit))
}

// reserve gives the cap for one call, which is zero where nothing limits it. most, if set, bounds the cap.
// It waits while what is left is too little to be of use and other calls may yet hand some back.
func (b *budget) reserve(ctx context.Context, most money.USD) (money.USD, error) {
	for {
		b.mu.Lock()
		limit, ok, err := b.tryReserve(most)
		changed := b.changed
		b.mu.Unlock()
		if ok || err != nil {
			return limit, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (b *budget) tryReserve(most money.USD) (limit money.USD, ok bool, err error) {
	limit = most
	if b.limit > 0 {
		// Shares that are too small get every call cut short and none finished, so fewer calls run instead.
		const firstGuess, headroom, precision = 0.5, 1.5, 1e4
		useful := max(headroom*b.dearest, money.Cent)
		if !b.known {
			useful = max(useful, firstGuess)
		}
		if most > 0 {
			useful = min(useful, most)
		}
		left := b.limit - b.spent - b.reserved
		switch {
		case left < useful && b.open > 0:
			return 0, false, nil
		case left < money.Cent/2:
			return 0, false, errOutOfBudget
		}
		share := min(left, max(left/money.USD(max(b.width-b.open, 1)), useful))
		if limit = money.USD(math.Floor(float64(share)*precision+1e-6) / precision); most > 0 {
			limit = min(limit, most)
		}
	}
	b.open++
	b.reserved += limit
	return limit, true, nil
}

// hold reserves the cap of a call that an earlier run began.
func (b *budget) hold(limit money.USD) {
	b.change(func() {
		b.open++
		b.reserved += limit
	})
}

// settle replaces a call's reservation with what it cost.
func (b *budget) settle(reserved, cost money.USD, outcome policy.Outcome) {
	b.change(func() {
		b.open--
		b.reserved -= reserved
		b.spent += cost
		b.dearest, b.known = max(b.dearest, cost), b.known || outcome == policy.Finished
	})
}

func (b *budget) setLimit(limit money.USD) { b.change(func() { b.limit = limit }) }

func (b *budget) change(fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fn()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *budget) state() (spent, limit money.USD) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent, b.limit
}

// estimate is what to count for a call whose end nobody saw, and that had reported no cost.
func (b *budget) estimate(reserved money.USD) money.USD {
	b.mu.Lock()
	defer b.mu.Unlock()
	if reserved == 0 {
		return b.dearest
	}
	return min(b.dearest, reserved)
}
