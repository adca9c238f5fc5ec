package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"naxos/internal/plain"
)

// profile is what a worker says of itself.
type profile struct {
	Name   string   `json:"name"`
	Slots  int      `json:"slots"`
	Agents []string `json:"agents"`
	// Problem is why it cannot work for whoever asked.
	Problem string `json:"problem,omitempty"`
}

// callRoll greets each worker that the server has lately seen, and gives those that answer.
func (r *Runner) callRoll(ctx context.Context) ([]profile, error) {
	const stragglers = 2 * time.Second
	first := min(8*time.Second, r.silence)
	ctx, cancel := context.WithTimeout(ctx, first)
	defer cancel()
	names, err := r.server.pollers(ctx, rollQueue)
	if err != nil {
		return nil, fmt.Errorf("ask the Temporal server at %s for its workers: %w", r.server.address, err)
	}
	answers := make(chan payload)
	for _, name := range names {
		go func() {
			answer, _ := r.tell(ctx, name, helloKind, encode(r.base), first) // silence is an answer too
			answers <- answer
		}()
	}
	var workers []profile
	for range names {
		if worker, err := decode[profile](<-answers); err == nil {
			if workers = append(workers, worker); len(workers) == 1 {
				defer time.AfterFunc(stragglers, cancel).Stop()
			}
		}
	}
	return workers, nil
}

// tell gives one worker a small errand, and waits for the result.
func (r *Runner) tell(ctx context.Context, worker string, k kind, input payload, patience time.Duration) (payload, error) {
	o := offer{id: "naxos/errands/" + rand.Text(), queue: ownQueue(worker), kind: k, input: input, pickup: patience, silence: patience}
	if err := r.server.start(ctx, o); err != nil {
		return nil, err
	}
	last, err := r.server.watch(ctx, o.id, func(state) {})
	return last.result, err
}

// muster makes sure that some worker can take each step, and waits a little for those that were started just now.
func (r *Runner) muster(ctx context.Context, agents []string) error {
	const patience = 4 * time.Second
	for began := time.Now(); ; sleep(ctx, patience/20) {
		workers, err := r.callRoll(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		if err = r.lack(workers, agents); err != nil && time.Since(began) < patience {
			continue
		}
		for _, worker := range workers {
			if worker.Problem != "" {
				r.Unfit = append(r.Unfit, fmt.Sprintf("the worker %s %s", worker.Name, worker.Problem))
			} else {
				r.Workers, r.Slots = r.Workers+1, r.Slots+worker.Slots
			}
		}
		return err
	}
}

// lack says why the workers cannot run checks, and calls to these agents.
func (r *Runner) lack(workers []profile, agents []string) error {
	if len(workers) == 0 {
		return fmt.Errorf("no worker is on the task queue %q at %s: start one with `naxos worker --temporal %[2]s`", r.server.queue, r.server.address)
	}
	var able []string
	var problems []error
	for _, worker := range workers {
		if worker.Problem != "" {
			problems = append(problems, fmt.Errorf("the worker %s %s", worker.Name, worker.Problem))
		} else {
			able = append(able, worker.Agents...)
		}
	}
	if len(problems) == len(workers) {
		return errors.Join(problems...)
	}
	slices.Sort(able)
	for _, agent := range agents {
		if _, defined := r.Settings.Agents[agent]; !defined && !slices.Contains(able, agent) {
			return fmt.Errorf("no worker has the agent %q (they have: %s): install it on one and restart that worker; or define it under \"agents\" in .nax/config.json",
				agent, cmp.Or(plain.List(slices.Compact(able), 10), "none"))
		}
	}
	return nil
}

// present gives the workers that answered the last roll call, which it repeats once in a while.
func (r *Runner) present(ctx context.Context) ([]profile, error) {
	r.rollMu.Lock()
	defer r.rollMu.Unlock()
	if time.Since(r.rollCalled) > r.silence {
		workers, err := r.callRoll(ctx)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		r.roll, r.rollCalled = workers, time.Now()
	}
	return slices.Clone(r.roll), nil
}

// hasOther reports whether a worker besides these could take a step. While the server is away, one may.
func (r *Runner) hasOther(ctx context.Context, besides, agents []string) bool {
	workers, err := r.present(ctx)
	others := slices.DeleteFunc(workers, func(p profile) bool { return slices.Contains(besides, p.Name) })
	return err != nil || r.lack(others, agents) == nil
}

// explainWait tells the user why a step has not been taken, unless the workers are only busy.
func (r *Runner) explainWait(ctx context.Context, agents []string) {
	workers, err := r.present(ctx)
	if lacking := r.lack(workers, agents); err == nil && lacking != nil {
		r.voice.warn(lacking.Error(), "waiting, as %v", lacking)
	}
}
