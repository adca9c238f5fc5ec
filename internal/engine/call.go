package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"naxos/internal/agent"
	"naxos/internal/land"
	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/step"
	"naxos/internal/store"
)

// call is an agent call under way. Every one passes through begin and end, where it is paid for and recorded.
type call struct {
	engine *Engine
	// ask puts the agent's questions to a person; it is nil where the agent may not ask.
	ask func(context.Context, agent.Question) (agent.Reply, bool)

	mu  sync.Mutex
	row store.Call
	pending
}

// pending is what a later run needs to pick a call up.
type pending struct {
	Step      step.Call `json:"step"`
	Conflicts []string  `json:"conflicts,omitempty"`
	// Session is the conversation, as last heard of.
	Session string `json:"session,omitempty"`
}

// order is what to call an agent for.
type order struct {
	story     string
	agent     string
	tier      plan.Tier
	budget    money.USD
	from      policy.Work
	session   policy.Session
	conflicts []string
	input     prompt.Input
}

// prepare writes the prompt and describes the step.
func (e *Engine) prepare(ctx context.Context, o order) (*call, error) {
	text, err := e.Prompts.Build(o.input)
	if err != nil {
		return nil, err
	}
	role := o.input.Role
	if optimized, err := e.Plugins.Optimize(ctx, role, text.Full); err != nil {
		e.Notice(store.Warn, o.story, "%v; the prompt goes as it is", err)
	} else {
		text.Full = optimized
	}
	settings := e.Config.For(o.input.Story.Workdir)
	name := e.newName()
	s := step.Call{
		ID: name, Site: step.SiteFor(settings, e.Feature, o.input.Story.Workdir), Role: role, Tier: o.tier,
		Agent: o.agent, Model: e.Model(settings, o.agent, o.tier), From: o.from,
		Ref: land.WorkRefs(e.Feature) + plan.Slug(cmp.Or(o.story, string(role))) + "/" + name, Log: e.logPath(name + ".log"),
		Prompt: text.Full, FollowUp: text.FollowUp, Schema: text.Schema,
		Budget: o.budget, Timeout: settings.Execution.SessionTimeoutSeconds.Duration(),
	}
	if role == policy.Planner || role == policy.Router || role == policy.Decider {
		s.Site.Workspace.Setup = new("") // they only read the project's own files
	}
	if !closes(o.story) {
		s.Story = o.story
	}
	if o.session.Agent == o.agent {
		s.Session = o.session.ID
	}
	return &call{engine: e, pending: pending{Step: s, Conflicts: o.conflicts}, row: store.Call{
		ID: name, Feature: e.Feature, Run: e.run.ID, Story: o.story, Role: role, Agent: o.agent, Tier: o.tier, Model: s.Model,
		Log: s.Log, Cap: o.budget, Started: time.Now(),
	}}, nil
}

// reopen gives the calls that earlier runs left under way, of those that are wanted.
func (e *Engine) reopen(wanted func(store.Call) bool) (open []*call, err error) {
	rows, err := e.Store.Calls(e.Feature)
	for _, row := range rows {
		if row.Outcome != "" || row.Run == e.run.ID || !wanted(row) {
			continue
		}
		c := &call{engine: e, row: row}
		if err := json.Unmarshal(row.Request, &c.pending); err != nil {
			return nil, fmt.Errorf("read the call %s: %w", row.ID, err)
		}
		e.budget.hold(row.Cap)
		open = append(open, c)
	}
	return open, err
}

// abandon pays for a reopened call whose result nothing waits for.
func (c *call) abandon(ctx context.Context) error {
	result, err := c.engine.Runner.Resume(ctx, c.Step, c)
	return cmp.Or(err, c.close(result))
}

// begin records the call, before anything can be spent on it.
func (c *call) begin(tx *store.Tx) {
	c.save(tx)
	c.engine.append(tx, store.Event{
		Story: c.row.Story, Kind: store.CallStarted, Ref: c.row.ID, Log: c.row.Log,
		Message: fmt.Sprintf("%s started (%s)", c.row.Role, strings.Join(strings.Fields(c.row.Agent+" "+cmp.Or(c.row.Model, string(c.row.Tier))), ", ")),
	})
}

func (c *call) save(tx *store.Tx) {
	kept := c.pending
	kept.Step.Prompt, kept.Step.FollowUp = "", ""
	c.row.Request, _ = json.Marshal(kept) // it holds only plain data
	tx.PutCall(c.row)
}

// Progress implements step.Observer.
func (c *call) Progress(p agent.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.row.Outcome != "" || p.Activity == "" && p.Cost <= c.row.Cost && cmp.Or(p.Session, c.Session) == c.Session {
		return
	}
	c.row.Cost, c.Session = max(c.row.Cost, p.Cost), cmp.Or(p.Session, c.Session)
	_ = c.engine.Store.Update(func(tx *store.Tx) error { // the call's end says all that matters
		c.save(tx)
		if p.Activity != "" {
			c.engine.append(tx, store.Event{
				Story: c.row.Story, Kind: store.Activity, Level: store.Debug, Ref: c.row.ID, Message: plain.Line(p.Activity, 200),
			})
		}
		return nil
	})
}

// Ask implements step.Observer.
func (c *call) Ask(ctx context.Context, q agent.Question) (agent.Reply, bool) {
	if c.ask == nil {
		return agent.Reply{}, false
	}
	return c.ask(ctx, q)
}

// end pays for the call, and gives the event that tells of it. It must be followed by verdict.
func (c *call) end(tx *store.Tx, result *step.CallResult) store.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.engine
	if result.Lost {
		result.Cost, result.Session = cmp.Or(c.row.Cost, e.budget.estimate(c.row.Cap)), c.Session
	}
	c.row.Cost, c.row.Tokens, c.row.Outcome = result.Cost, result.Tokens, result.Outcome
	c.row.Ended, c.row.Request = time.Now(), nil
	tx.PutCall(c.row)
	e.budget.settle(c.row.Cap, result.Cost, result.Outcome)
	if until, news := e.limits.note(c.row.Agent, result.Outcome, result.RetryAt); news {
		e.announce(tx, c.row.Agent, until)
	}

	event := store.Event{
		Story: c.row.Story, Kind: store.CallEnded, Ref: c.row.ID, Log: c.row.Log, Began: c.row.Started,
		Message: fmt.Sprintf("%s %s after %s, %s", c.row.Role, result.Outcome, c.row.Ended.Sub(c.row.Started).Round(100*time.Millisecond), result.Cost),
	}
	if result.Error != "" {
		event.Level, event.Message = store.Warn, event.Message+": "+plain.Line(result.Error, 300)
	}
	return event
}

// verdict gives the error that stops the run, if the call shows that the agent cannot work at all.
func (c *call) verdict(result step.CallResult, fruitless bool) error {
	const patience = 3
	said := cmp.Or(strings.TrimSpace(plain.Clip(result.Error, 2000)), "it said nothing")
	switch {
	case result.Outcome == policy.LoggedOut:
		return fmt.Errorf("%s is not logged in: %s. Log in, and run again", c.row.Agent, said)
	case fruitless && c.engine.fruitless.Add(1) >= patience:
		return fmt.Errorf("%s broke down %d times in a row with nothing done, so no story is blamed: %s", c.row.Agent, patience, said)
	case !fruitless && result.Outcome != policy.Interrupted:
		c.engine.fruitless.Store(0)
	}
	return nil
}

// Consultation is a question for a read-only agent that is no step of a story.
type Consultation struct {
	Input prompt.Input
	Tier  plan.Tier
	// At is the commit that the agent may read.
	At policy.Work
	// Cap, if set, is the most that the consultation may cost.
	Cap money.USD
}

// ErrNoAnswer is returned by Consult for an agent that finished without the JSON that was asked for.
var ErrNoAnswer = errors.New("gave no readable answer")

// Consult calls a planner, router or decider, waits out any rate limit, and gives its answer.
func (e *Engine) Consult(ctx context.Context, ask Consultation) (json.RawMessage, error) {
	ctx, stop := e.abortable(ctx)
	defer stop()
	for {
		result, err := e.consultOnce(ctx, ask)
		switch {
		case err != nil:
			return nil, err
		case result.Outcome == policy.Limited, result.Outcome == policy.OutOfBudget && ask.Cap == 0 && result.Answer == nil:
		case result.Answer != nil:
			return result.Answer, nil
		case result.Outcome == policy.Finished:
			return nil, fmt.Errorf("the %s %w: %s", ask.Input.Role, ErrNoAnswer, plain.Line(result.Text, 200))
		default:
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the %s %s: %s", ask.Input.Role, result.Outcome, result.Error))
		}
	}
}

func (e *Engine) consultOnce(ctx context.Context, ask Consultation) (result step.CallResult, err error) {
	o := order{story: ask.Input.Story.ID, tier: ask.Tier, from: ask.At, input: ask.Input}
	if o.agent, err = e.limits.await(ctx, AgentFor(e.settings, ask.Input.Role, ask.Tier), func() {}); err != nil {
		return result, err
	}
	if o.budget, err = e.budget.reserve(ctx, ask.Cap); err != nil {
		return result, err
	}
	c, err := e.prepare(ctx, o)
	if err == nil {
		err = e.update(c.begin)
	}
	if err != nil {
		e.budget.settle(o.budget, 0, policy.Interrupted)
		return result, err
	}
	result, err = e.Runner.Call(ctx, c.Step, c)
	return result, errors.Join(err, c.close(result))
}

// close ends a call that is no part of a story's history.
func (c *call) close(result step.CallResult) error {
	result.Outcome = cmp.Or(result.Outcome, policy.Crashed)
	return c.engine.update(func(tx *store.Tx) { c.engine.append(tx, c.end(tx, &result)) })
}

func (e *Engine) update(change func(*store.Tx)) error {
	return e.Store.Update(func(tx *store.Tx) error {
		change(tx)
		return nil
	})
}

// At gives the work that is just a commit, with no change on top.
func (e *Engine) At(rev string) (policy.Work, error) {
	commit, err := e.Repo.Resolve(rev)
	if err != nil || commit == "" {
		return policy.Work{}, cmp.Or(err, fmt.Errorf("there is no commit %s", rev))
	}
	tree, err := e.Repo.TreeOf(commit)
	return policy.Work{Base: commit, Commit: commit, Tree: tree}, err
}
