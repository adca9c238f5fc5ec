package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"naxos/internal/ask"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// schedule is the loop's own state.
type schedule struct {
	stories map[string]*story
	order   []*story
	closers []*story
	// stored holds what the store knew of each story at the start, and landings its commits on the branch.
	stored   map[string]*story
	landings map[string][]oid.ID
	mirror   *mirror

	// undone are the plan's stories that keep the closers waiting, and changed those to look at again.
	undone    map[*story]bool
	changed   []*story
	allLanded bool
	// ready are the stories that wait to start, the most urgent last; resuming are those that have started before.
	ready, resuming []*story
	unsorted        bool
	running         int
	turns           chan turn
	// untested makes stories run one at a time, until one has brought the project's first tests.
	untested bool
	// broke is set while the cost limit keeps stories from their calls.
	broke bool
	// raised holds the keys of the questions about cost that this run has dealt with.
	raised map[string]bool
	// cursor is the last event from outside that the loop has acted on.
	cursor int64
}

// turn is the end of a story's goroutine.
type turn struct {
	story *story
	err   error
}

// errSteered stops a story's step, since a command has decided its fate.
var errSteered = errors.New("stopped by a command")

// loop starts stories as they become ready, until none can go on. A sequential run is this loop with one worker.
func (f *feature) loop(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	f.turns, f.raised = make(chan turn), map[string]bool{}
	err := f.dispatch(ctx)
	for stop(err); f.running > 0; {
		t := <-f.turns
		t.story.running = false
		f.running--
	}
	return err
}

func (f *feature) dispatch(ctx context.Context) error {
	news, err := f.Store.Watch(ctx)
	if err = cmp.Or(err, f.abortedMeanwhile()); err != nil {
		return err
	}
	for {
		if err := f.advance(ctx); err != nil {
			return err
		}
		if f.running == 0 {
			if over, err := f.idle(ctx); over || err != nil {
				return err
			} else if len(f.changed) > 0 {
				continue
			}
		}
		select {
		case t := <-f.turns:
			err = f.endTurn(t)
		case <-news:
			err = f.listen()
		case <-f.woken:
		case <-f.mirror.due:
			err = f.mirror.flush(false)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

func (f *feature) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

func (f *feature) enqueue(s *story) {
	s.queued = true
	if s.open != nil || s.question != nil || s.state.End != nil || s.state.Work.Commit != "" || s.rules.Container || len(s.children) > 0 {
		f.resuming = append(f.resuming, s)
	} else {
		f.ready, f.unsorted = append(f.ready, s), true
	}
}

// advance starts what can be started. A new story waits for a free worker, so that the choice is made late.
func (f *feature) advance(ctx context.Context) error {
	if err := cmp.Or(context.Cause(ctx), f.mirror.notice(), f.reconsider(), f.watchCost()); err != nil {
		return err
	}
	for _, s := range f.resuming {
		f.startTurn(ctx, s)
	}
	f.resuming = nil
	if f.unsorted {
		slices.SortFunc(f.ready, func(a, b *story) int { return cmp.Or(cmp.Compare(a.height, b.height), b.index-a.index) })
		f.unsorted = false
	}
	for len(f.ready) > 0 && f.running < f.room() && !f.broke && !f.pause.closed() && f.workers.TryAcquire(1) {
		s := f.ready[len(f.ready)-1]
		f.ready, s.worker = f.ready[:len(f.ready)-1], true
		if ready, _ := f.readiness(s); ready || s.state.End != nil {
			f.startTurn(ctx, s)
		} else {
			s.queued = false // what it needs was reopened while it waited
			s.releaseWorker()
		}
	}
	return nil
}

// room is how many stories may be under way. Agents go on while others' checks run, but not so far ahead of the
// branch that their work is stale when its turn comes.
func (f *feature) room() int {
	workers := f.run.Parallel
	if workers == 1 || f.untested && slices.ContainsFunc(f.ready, func(s *story) bool { return s.Routing.Strategy != plan.NoTest }) {
		return 1
	}
	return workers + max(workers, f.settings.Execution.MaxParallelChecks)
}

func (f *feature) startTurn(ctx context.Context, s *story) {
	s.done = nil
	for _, need := range s.needs {
		if !need.running && need.row.Commit != "" {
			s.done = append(s.done, outcome{need.ID, need.Title, need.row.Work})
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	if s.queued, s.stirred, s.hadTurn, s.running, s.cancel = false, false, true, true, cancel; !s.ended() {
		s.status = plan.InProgress
	}
	f.running++
	f.mirror.touch()
	go func() {
		defer cancel(nil)
		err := s.drive(ctx)
		if errors.Is(context.Cause(ctx), errSteered) {
			err = errSteered
		}
		f.turns <- turn{s, err}
	}()
}

func (f *feature) endTurn(t turn) error {
	s := t.story
	s.running, s.status = false, s.row.Status
	f.running--
	f.changed = append(f.changed, s)
	if s.row.Commit != "" && s.Routing.Strategy != plan.NoTest {
		f.untested = false
	}
	if added := f.addChildren(s); len(added) > 0 {
		for _, child := range added {
			f.configure(child)
		}
		f.changed = append(f.changed, added...)
		if err := f.update(func(tx *store.Tx) {
			for _, child := range added {
				child.save(tx, plan.Pending, "")
			}
		}); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(t.err, errOutOfBudget):
		f.broke = true
	case t.err != nil && !errors.Is(t.err, errParked) && !errors.Is(t.err, errSteered):
		return t.err
	}
	if s.stirred {
		return f.stir(s)
	}
	return nil
}

// idle decides whether a run in which nothing is under way is over.
func (f *feature) idle(ctx context.Context) (over bool, err error) {
	if f.Hooks != nil {
		if err := f.Hooks.Sync(ctx); err != nil {
			return true, err
		}
	}
	// The questions are read first: one that is answered after that is heard below, and not missed by both.
	open, err := f.Store.OpenQuestions(f.Feature)
	if err = cmp.Or(err, f.listen()); err != nil || len(f.changed) > 0 || f.pause.closed() && len(f.ready) > 0 {
		return false, err
	}
	if len(f.ready) > 0 && !f.broke {
		f.wake()
		return false, nil
	}
	var warning string
	open = slices.DeleteFunc(open, func(q ask.Question) bool {
		if q.Metadata.Trigger == policy.CostWarning {
			warning = q.ID
		}
		// One with no story, such as whether to merge, comes after the run.
		return q.ID == warning || q.Story == "" && q.Metadata.Trigger != policy.Hook && (q.Metadata.Trigger != policy.CostExceeded || !f.broke)
	})
	switch {
	case slices.ContainsFunc(open, f.worthWaiting):
		return false, nil
	case len(open) > 0:
		return true, &Stop{store.Waiting, plain.Count(len(open), "question is", "questions are") + " open"}
	case warning != "":
		return true, f.update(func(tx *store.Tx) { tx.Withdraw(warning, "the run has ended") })
	}
	return true, nil
}
