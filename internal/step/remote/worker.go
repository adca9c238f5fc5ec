package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/plain"
	"naxos/internal/step"
)

// Worker runs the steps of any Runner on its task queue. All fields are required.
type Worker struct {
	Address  string
	Settings *config.Settings
	Home     *Home
	// Slots is how many calls run at once. As many checks run beside them, so neither waits for the other.
	Slots int
	// Files is the folder that stands in for the user's checkout, for workspace.copy.
	Files string
	// Local gives the runner for a clone. Each call brings its own agent.
	Local func(*git.Repo) (*step.Local, error)
	Say   func(string)
}

// shift is a Worker at work.
type shift struct {
	Worker
	server        *server
	voice         *voice
	calls, checks *semaphore.Weighted
	// agents names those that this machine can call without being told how.
	agents []string
	// leaving ends a while after the worker is told to stop.
	leaving context.Context
	busy    sync.WaitGroup

	mu        sync.Mutex
	clones    map[string]*clone
	reporters map[string]*reporter
}

// Serve takes steps until ctx ends. It then stops those under way, and hands in their work.
func (w Worker) Serve(ctx context.Context) (err error) {
	s := &shift{
		Worker: w, voice: &voice{tell: w.Say}, clones: map[string]*clone{}, reporters: map[string]*reporter{},
		calls: semaphore.NewWeighted(int64(w.Slots)), checks: semaphore.NewWeighted(int64(w.Slots)),
	}
	if s.server, err = connect(ctx, w.Address, w.Settings.Temporal, w.Home.name, s.voice); err != nil {
		return err
	}
	defer s.server.close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var leave context.CancelFunc
	s.leaving, leave = linger(ctx, parting)
	defer leave()

	queues := map[string]*semaphore.Weighted{rollQueue: nil, ownQueue(w.Home.name): nil, checkQueue: s.checks, definedQueue: s.calls}
	for _, name := range agents.Names(w.Settings) {
		if _, err := agents.Open(w.Settings, name); err == nil {
			s.agents, queues[agentQueue(name)] = append(s.agents, name), s.calls
		}
	}
	for queue, slots := range queues {
		s.busy.Go(func() { stop(s.poll(ctx, queue, slots)) })
	}
	w.Say(fmt.Sprintf("%s is ready on the task queue %q at %s, with %s for %s", w.Home.name, w.Settings.Temporal.TaskQueue, w.Address,
		plain.Count(w.Slots, "slot", "slots"), strings.Join(append(slices.Clip(s.agents), "any agent that a run defines"), ", ")))
	s.busy.Wait()
	for _, c := range s.clones {
		c.close()
	}
	return context.Cause(ctx)
}

// poll takes a queue's tasks: those of a shared queue while one of its slots is free, and the worker's own always.
// A poll holds no slot, as a quiet queue would then starve the others.
func (s *shift) poll(ctx context.Context, queue string, slots *semaphore.Weighted) error {
	for ctx.Err() == nil {
		if slots != nil && !awaitFree(ctx, slots) {
			break
		}
		t, err := s.server.poll(ctx, queue)
		switch {
		case errors.Is(err, errUnknown): // a server that has just started may not know its namespaces yet
			sleep(ctx, time.Second)
		case err != nil:
			return err
		case t == nil:
		case slots == nil:
			s.busy.Go(func() { s.handle(ctx, t, nil) })
		case slots.TryAcquire(1):
			s.busy.Go(func() { s.handle(ctx, t, slots) })
		default:
			_ = s.server.complete(ctx, t, encode(receipt{})) // unheard, the try runs out, to the same effect
		}
	}
	return context.Cause(ctx)
}

// awaitFree waits for a slot that no call already here is waiting for.
func awaitFree(ctx context.Context, slots *semaphore.Weighted) bool {
	for slots.Acquire(ctx, 1) == nil {
		if slots.Release(1); slots.TryAcquire(1) {
			slots.Release(1)
			return true
		}
	}
	return false
}

// handle does a task, for which a slot of held has been taken unless that is nil.
func (s *shift) handle(ctx context.Context, t *task, held *semaphore.Weighted) {
	release := func() {}
	if held != nil {
		release = sync.OnceFunc(func() { held.Release(1) })
	}
	defer release()
	var result payload
	switch t.kind {
	case stepKind:
		j := &job{shift: s, task: t}
		if held != nil {
			j.release = release
		}
		result = encode(j.run(ctx))
	case helloKind:
		result = encode(s.greet(ctx, t))
	case answerKind:
		if a, err := decode[answer](t.input); err == nil {
			if r := s.reporter(a.Try); r != nil {
				r.take(a)
			}
		}
	default:
		// Both a receipt and a profile read this.
		result = encode(profile{Name: s.Home.name, Problem: "runs another version of naxos: install the same on every machine"})
	}
	_ = s.server.complete(s.leaving, t, result) // a Runner that hears nothing looks at the remote
}

func (s *shift) greet(ctx context.Context, t *task) profile {
	p := profile{Name: s.Home.name, Slots: s.Slots, Agents: s.agents}
	base, err := decode[ticket](t.input)
	var c *clone
	if err == nil {
		c, err = s.clone(base)
	}
	if err == nil {
		_, err = c.depot.list(ctx, base.Ref)
	}
	if err != nil {
		p.Problem = fmt.Sprintf("cannot reach the git remote %s (%v): it needs a login of its own there", base.Remote, err)
	}
	return p
}

func (s *shift) reporter(try string) *reporter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reporters[try]
}

func (s *shift) setReporter(try string, r *reporter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reporters[try] = r; r == nil {
		delete(s.reporters, try)
	}
}
