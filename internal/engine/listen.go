package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// stir has a story take in what was added to its history from outside.
func (f *feature) stir(s *story) error {
	if s.stirred = true; s.running {
		return nil
	}
	f.changed = append(f.changed, s)
	if err := s.catchUp(); err != nil {
		return err
	}
	if s.state.End == nil && s.ended() {
		return f.update(s.reopen)
	}
	if s.state.End != nil && !s.ended() && s.question == nil && s.open == nil {
		err := s.conclude()
		s.status = s.row.Status
		return err
	}
	return nil
}

// listen acts on what others have written to the store: answers and commands.
func (f *feature) listen() (err error) {
	kinds := []store.Kind{store.Answered, store.Withdrawn, store.Steer, store.Pause, store.Resume}
	f.cursor, err = f.Store.Scan(store.Filter{Feature: f.Feature, Kinds: kinds, After: f.cursor}, func(e store.Event) error {
		s := f.stories[e.Story]
		switch e.Kind {
		case store.Pause, store.Resume:
			return f.setPaused(e.Kind == store.Pause)
		case store.Answered, store.Withdrawn:
			if err := f.heard(e.Ref); err != nil {
				return err
			}
		}
		if s == nil || e.Record == nil {
			return nil
		}
		if s.running && e.Record.End != nil {
			s.cancel(errSteered)
		}
		return f.stir(s)
	})
	return err
}

// heard acts on the end of a question, other than by way of its story's history.
func (f *feature) heard(id string) error {
	q, err := f.Store.Question(id)
	switch {
	case err != nil:
		return err
	case q.Answer != nil && q.Answer.Action == policy.Abort:
		return abortedBy(q)
	case q.Metadata.Trigger == policy.CostExceeded:
		limit, err := f.costLimit()
		if _, old := f.budget.state(); err != nil || limit == old {
			return err
		}
		f.budget.setLimit(limit)
		f.broke = false
		if err := f.changeRun(func(run *store.Run, _ *store.Tx) { run.Limit = limit }); err != nil {
			return err
		}
	case q.Metadata.Trigger != policy.Hook:
		return nil
	}
	for _, s := range f.order {
		if s.status == plan.Paused || s.running {
			err = errors.Join(err, f.stir(s))
		}
	}
	return err
}

// abortable gives a context that ends when the user aborts the run.
func (e *Engine) abortable(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		cancel(e.Store.Follow(ctx, store.Filter{Feature: e.Feature, Kinds: []store.Kind{store.Abort}, After: e.Before},
			func(abort store.Event) error { return &Stop{store.Aborted, abort.Message} }))
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// abortedMeanwhile honours an abort that was given as an answer while no run was live.
func (f *feature) abortedMeanwhile() error {
	for _, id := range f.fresh {
		if q, err := f.Store.Question(id); err != nil {
			return err
		} else if q.Answer.Action == policy.Abort {
			return abortedBy(q)
		}
	}
	return nil
}

func (f *feature) setPaused(paused bool) error {
	f.pause.set(paused)
	return f.changeRun(func(run *store.Run, _ *store.Tx) {
		if run.Status = store.Running; paused {
			run.Status = store.Paused
		}
	})
}

// watchCost asks the two questions about cost, each once for a limit.
func (f *feature) watchCost() error {
	const warning = 0.8
	spent, limit := f.budget.state()
	trigger := policy.CostWarning
	if f.broke {
		trigger = policy.CostExceeded
	} else if limit == 0 || spent < warning*limit {
		return nil
	}
	key := costKey(trigger, limit)
	if !f.asks[trigger] || f.raised[key] {
		return nil
	}
	f.raised[key] = true
	earlier, asked, err := f.Store.LatestQuestion(f.Feature, key)
	if err != nil || asked && (earlier.Phase.Open() || earlier.Answer != nil && (trigger == policy.CostWarning || slices.Contains(f.fresh, earlier.ID))) {
		return err
	}
	q := f.Question(key, plan.Story{}, policy.Ask{Trigger: trigger, Reasons: []string{fmt.Sprintf(
		"%s of %s is spent, with %s still to land.", spent, limit, plain.Count(len(f.undone), "story", "stories"))}})
	return f.update(func(tx *store.Tx) {
		if warned, asked, _ := f.Store.LatestQuestion(f.Feature, costKey(policy.CostWarning, limit)); asked && f.broke {
			tx.Withdraw(warned.ID, "the limit is reached")
		}
		tx.Ask(q)
	})
}

// gate holds calls back while the run is paused.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil unless paused
}

func (g *gate) set(closed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if closed && g.opened == nil {
		g.opened = make(chan struct{})
	} else if !closed && g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

func (g *gate) closed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened != nil
}

// await waits until the gate is open. idle is called before any wait.
func (g *gate) await(ctx context.Context, idle func()) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		idle()
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
