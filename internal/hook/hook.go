// Package hook runs the user's lifecycle hooks for the events in the store, one after another, and asks their
// questions. Holding work back while such a question is open is left to the engine.
package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/proc"
	"naxos/internal/store"
)

// Options are a Runner's parts. All are required.
type Options struct {
	Hooks    []config.Hook
	Settings *config.Settings
	Store    *store.Store
	Feature  string
	// After is the Seq of the last event from before the run.
	After int64
	// Root is the folder in which hooks run.
	Root   string
	Mark   proc.Mark
	Redact func(string) string
	// Implementer names the agent and the model that start a story at a tier.
	Implementer func(plan.Tier) (agent, model string)
}

// Runner is the hooks of one run.
type Runner struct {
	Options
	// syncs carries a channel to close once the hooks of every event so far have run.
	syncs  chan chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
	// err is why the store could not be followed. It is set before done is closed.
	err error
}

// Start runs hooks until Close.
func Start(o Options) *Runner {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Runner{Options: o, syncs: make(chan chan struct{}), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.err = r.follow(ctx)
	}()
	return r
}

func (r *Runner) follow(ctx context.Context) error {
	changed, err := r.Store.Watch(ctx)
	if err != nil {
		return err
	}
	filter := store.Filter{Feature: r.Feature, After: r.After, Kinds: kinds}
	for synced := make(chan struct{}); ; {
		if filter.After, err = r.Store.Scan(filter, func(e store.Event) error { return r.handle(ctx, e) }); err != nil {
			return err
		}
		close(synced)
		select {
		case synced = <-r.syncs:
		case <-changed:
			synced = make(chan struct{})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Sync waits until the hooks of every event so far have run.
func (r *Runner) Sync(ctx context.Context) error {
	synced := make(chan struct{})
	for syncs := r.syncs; ; syncs = nil {
		select {
		case syncs <- synced:
		case <-synced:
			return nil
		case <-r.done:
			return fmt.Errorf("run hooks: %w", r.err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Close runs the hooks that are still due. If ctx ends first, it stops the one under way and drops the rest.
func (r *Runner) Close(ctx context.Context) error {
	err := r.Sync(ctx)
	r.cancel()
	<-r.done
	return err
}

func (r *Runner) handle(ctx context.Context, e store.Event) error {
	m, err := r.momentOf(e)
	if err != nil {
		return err
	}
	described := false
	for i, h := range r.Hooks {
		if h.Event != m.Event {
			continue
		}
		if !described {
			if err := r.describe(&m, e); err != nil {
				return err
			}
			described = true
		}
		if err := r.fire(ctx, i, m); err != nil {
			return err
		}
	}
	return nil
}

// fire runs the hook at an index. Its error is never the command's: a failing hook stops nothing.
func (r *Runner) fire(ctx context.Context, index int, m moment) error {
	h := r.Hooks[index]
	if h.Command != "" {
		if failure := r.run(ctx, h, m); ctx.Err() != nil {
			return ctx.Err()
		} else if failure != nil {
			if err := r.Store.Append(store.Event{
				Feature: r.Feature, Story: m.Story, Kind: store.Notice, Level: store.Warn,
				Message: r.Redact(fmt.Sprintf("the %s hook `%s` failed: %v", h.Event, h.Command, failure)),
			}); err != nil {
				return err
			}
		}
	}
	if h.Interaction == nil {
		return nil
	}
	return r.ask(fmt.Sprintf("hook/%s/%d/%s", h.Event, index, m.Story), *h.Interaction, m)
}

// run gives the moment to the command only as variables and input, so that no text of an agent's becomes shell code.
func (r *Runner) run(ctx context.Context, h config.Hook, m moment) error {
	patience := h.Timeout.Duration().Round(time.Millisecond)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf(`it took over %s: raise its "timeout" in hooks.json`, patience))
	defer cancel()
	input, err := json.Marshal(m)
	if err != nil {
		return err
	}
	const outputLimit = 4 << 10
	tail := proc.NewTail(outputLimit)
	err = proc.Run(ctx, proc.Spec{
		Argv: []string{r.Settings.Quality.Shell, "-c", h.Command}, Dir: r.Root, Mark: r.Mark,
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: tail, Stderr: tail,
		Env: append(proc.Environ(config.SecretVariables()...),
			"NAX_EVENT="+string(m.Event), "NAX_FEATURE="+m.Feature, "NAX_STORY_ID="+m.Story, "NAX_STATUS="+m.Status,
			"NAX_REASON="+m.Reason, fmt.Sprintf("NAX_COST=%.4f", float64(m.Cost)), "NAX_MODEL="+m.Model, "NAX_AGENT="+m.Agent,
			"NAX_ITERATION="+strconv.Itoa(m.Iteration)),
	})
	if said := plain.Line(plain.Clip(r.Redact(tail.String()), 400), 500); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}
