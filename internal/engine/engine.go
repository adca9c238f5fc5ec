// Package engine runs a feature: it starts each story when its dependencies have landed, takes it through the steps
// that policy chooses, keeps the cost inside the limit, and picks up where a killed run stopped. All that it knows
// goes into the store. Agents, channels and views are left to its caller.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"naxos/internal/ask"
	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/step"
	"naxos/internal/store"
)

// Options are an engine's parts. All are required, but for Hooks.
type Options struct {
	Repo    *git.Repo
	Store   *store.Store
	Config  *config.Loaded
	Dir     plan.Dir
	Feature string
	// Branch is where the feature's stories land.
	Branch  string
	Prompts *prompt.Builder
	Runner  step.Runner
	Plugins Plugins
	Hooks   Hooks
	// Redact takes the known secrets out of a text.
	Redact func(string) string
	// Model names the model that an agent uses for a tier.
	Model func(settings *config.Settings, agent string, tier plan.Tier) string
	// Again is for store.Run, and Planning is set if the run is only to make the plan.
	Again    []string
	Planning bool
	// Subscription is set if a flat rate pays for every agent, so that only a limit that the user set applies.
	Subscription bool
}

// Plugins are the user's programs that take part in a run. With none configured, each gives nothing, or its input.
type Plugins interface {
	Route(ctx context.Context, stories []plan.Story) (map[string]plan.Routing, error)
	Context(ctx context.Context, story plan.Story, role policy.Role) ([]string, error)
	Optimize(ctx context.Context, role policy.Role, prompt string) (string, error)
	// Review calls diff only if it needs it. An error is never a pass.
	Review(ctx context.Context, story plan.Story, diff func() (string, error)) ([]policy.Finding, error)
}

// Hooks run the user's commands for the events in the store, and may ask questions with the trigger policy.Hook.
type Hooks interface {
	// Sync waits until the hooks of every event so far have run.
	Sync(ctx context.Context) error
}

// Engine is one run of a feature. Its caller holds the feature's lock.
type Engine struct {
	Options
	// Wait keeps the run alive while a person may still answer. Set it before Run or Ask.
	Wait bool
	// Before is the Seq of the last event from before the run.
	Before int64

	settings *config.Settings
	checker  *check.Checker
	budget   *budget
	limits   *limits
	// fresh holds the ids of the questions that were answered since the last run, whose answers nothing has acted on.
	fresh     []string
	logs      atomic.Int64
	fruitless atomic.Int32

	mu  sync.Mutex
	run store.Run
}

// Start records the start of a run, which End must follow.
func Start(ctx context.Context, o Options) (*Engine, error) {
	e := &Engine{Options: o, settings: o.Config.Settings, limits: &limits{fallback: o.Config.Settings.Agent.Fallback}}
	var err error
	if e.Before, err = e.Store.LastSeq(); err != nil {
		return nil, err
	}
	if e.fresh, err = e.freshAnswers(); err != nil {
		return nil, err
	}
	if e.budget, err = e.openBudget(); err != nil {
		return nil, err
	}
	now := time.Now()
	e.run = store.Run{
		ID: now.UTC().Format("20060102-150405-") + ask.NewID()[4:], Feature: o.Feature, Status: store.Running, PID: os.Getpid(),
		Branch: o.Branch, Started: now, Parallel: e.settings.Execution.MaxParallelSessions,
		Limit: e.budget.limit, Estimated: o.Subscription, Again: o.Again,
	}
	e.checker = check.New(o.Runner, e.settings.Execution.MaxParallelChecks, e.logPath(e.run.ID+"-check"), e.checked)
	consultations, err := e.reopen(func(c store.Call) bool { return c.Story == "" })
	for _, c := range consultations {
		err = errors.Join(err, c.abandon(ctx))
	}
	if err != nil {
		return nil, err
	}
	return e, e.update(func(tx *store.Tx) { tx.PutRun(e.run) })
}

// Stop is an error that ends a run with a status. Any other error ends it as failed.
type Stop struct {
	Status store.RunStatus
	Reason string
}

func (s *Stop) Error() string { return s.Reason }

// End records how the run ended: completed if err is nil.
func (e *Engine) End(err error) (store.Run, error) {
	ended := store.Event{Kind: store.RunEnded, Message: "run completed"}
	saveErr := e.changeRun(func(run *store.Run, tx *store.Tx) {
		run.Status, run.Ended = store.Completed, time.Now()
		if err == nil && e.Planning {
			run.Status, ended.Message = store.Planned, "the plan is made"
		} else if err != nil {
			run.Status, run.Reason = store.Failed, err.Error()
			if stop, ok := errors.AsType[*Stop](err); ok {
				run.Status = stop.Status
			}
			ended.Level, ended.Message = store.Warn, fmt.Sprintf("run %s: %s", run.Status, run.Reason)
		}
		ended.Ref, ended.Began = string(run.Status), run.Started
		e.append(tx, ended)
	})
	return e.run, saveErr
}

// Delivered tells what has become of the branch.
func (e *Engine) Delivered(message string) error {
	return e.changeRun(func(run *store.Run, tx *store.Tx) {
		run.Delivered = message
		e.append(tx, store.Event{Kind: store.Notice, Message: message})
	})
}

func (e *Engine) changeRun(change func(*store.Run, *store.Tx)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.Store.Update(func(tx *store.Tx) error {
		change(&e.run, tx)
		tx.PutRun(e.run)
		return nil
	})
}

func (e *Engine) append(tx *store.Tx, event store.Event) {
	event.Feature = e.Feature
	tx.Append(event)
}

// Notice tells the user something that changes nothing. If the store fails, the next change that matters says so.
func (e *Engine) Notice(level store.Level, story, format string, args ...any) {
	_ = e.Store.Append(store.Event{Feature: e.Feature, Story: story, Kind: store.Notice, Level: level, Message: fmt.Sprintf(format, args...)})
}

// newName gives a name for a call or a ref, which no other of the repository has.
func (e *Engine) newName() string { return fmt.Sprintf("%s-%d", e.run.ID, e.logs.Add(1)) }

// logPath is where a log goes, under the store's folder.
func (e *Engine) logPath(name string) string { return Logs(e.Feature) + "/" + name }

// Logs is the folder of a feature's logs, under the store's folder.
func Logs(feature string) string { return "logs/" + plan.Slug(feature) }

func (e *Engine) checked(req check.Request, r check.Result) {
	event := store.Event{
		Feature: e.Feature, Story: req.Story, Kind: store.Checked, Level: store.Debug, Ref: string(r.Name), Log: r.Log,
		Began: time.Now().Add(-r.Took), Message: fmt.Sprintf("%s (%s): %s", r.Name, req.Purpose, r.Status),
	}
	if r.Why != "" {
		event.Message += " (" + r.Why + ")"
	}
	if req.Story == "" {
		event.Level = store.Info
	}
	_ = e.Store.Append(event) // as for Notice
}
