package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/step"
	"naxos/internal/store"
)

// call has an agent work on the story.
func (s *story) call(ctx context.Context, next policy.CallAgent) error {
	f := s.feature
	if most := f.job.MaxCalls; most > 0 && f.calls.Add(1) > most {
		return s.park(plan.Paused, "the run has made as many calls as --max-iterations allows")
	}
	if err := s.announce(ctx); err != nil || s.state.End != nil {
		return err
	}
	o := order{story: s.ID, tier: next.Tier, session: next.Session, conflicts: next.Conflicts}
	err := s.admit(ctx, next, &o)
	if errors.Is(err, errOutOfBudget) {
		return errors.Join(err, s.park(plan.Paused, err.Error()))
	} else if err != nil {
		return err
	}

	c, err := s.prepare(ctx, next, o)
	if err == nil {
		err = f.update(func(tx *store.Tx) {
			c.begin(tx)
			s.save(tx, plan.InProgress, "")
			if next.Role.Edits() {
				s.row.Attempts, s.row.Tier = s.state.Attempt(), next.Tier
				tx.PutStory(f.Feature, s.row)
			}
		})
	}
	if err != nil {
		f.budget.settle(o.budget, 0, policy.Interrupted)
		return err
	}
	result, err := f.Runner.Call(ctx, c.Step, c)
	if err != nil {
		return err // the call stays open, for the next run to pick up
	}
	return s.finish(c, result)
}

// announce tells of the story's start, once, and lets its hooks run before any agent does.
func (s *story) announce(ctx context.Context) error {
	f := s.feature
	if s.row.Routing == (plan.Routing{}) {
		s.row.Routing = s.Routing
		if err := f.update(func(tx *store.Tx) {
			f.append(tx, store.Event{Story: s.ID, Kind: store.StoryStarted, Ref: string(s.Routing.Tier), Message: "started: " + plain.Line(s.Title, 100)})
			s.save(tx, plan.InProgress, "")
		}); err != nil {
			return err
		}
	}
	if f.Hooks == nil || s.state.Work.Commit != "" {
		return nil
	}
	if err := f.Hooks.Sync(ctx); err != nil {
		return err
	}
	open, err := f.Store.OpenQuestions(f.Feature)
	for _, q := range open {
		needed := slices.ContainsFunc(s.needs, func(need *story) bool { return need.ID == q.Story })
		if q.Metadata.Trigger == policy.Hook && (q.Story == "" || q.Story == s.ID || needed) {
			return s.park(plan.Paused, pausedFor(q))
		}
	}
	return cmp.Or(err, s.catchUp())
}

// admit waits for all that a call needs: a run that is not paused, an agent that is not limited, a worker and money.
func (s *story) admit(ctx context.Context, next policy.CallAgent, o *order) (err error) {
	f := s.feature
	wanted := AgentFor(f.Config.For(s.Workdir), next.Role, next.Tier)
	for {
		if err := f.pause.await(ctx, s.releaseWorker); err != nil {
			return err
		}
		if o.agent, err = f.limits.await(ctx, wanted, s.releaseWorker); err != nil {
			return err
		}
		if s.worker {
			o.budget, err = f.budget.reserve(ctx, 0)
			return err
		}
		if f.workers.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		s.worker = true // and round again, as either may have changed meanwhile
	}
}

// prepare settles what the call starts from, which is as late as can be, and what the agent is told.
func (s *story) prepare(ctx context.Context, next policy.CallAgent, o order) (c *call, err error) {
	f, work := s.feature, s.state.Work
	if o.from = work; work.Commit == work.Base && (next.Role.Edits() || work.Base == "") || next.Rebase {
		if o.from, err = f.At(string(f.queue.Tip())); err != nil {
			return nil, err
		}
	}
	if next.Rebase && work.Commit != work.Base {
		merged, err := land.Rebase(f.Repo, work, o.from.Base)
		if err != nil {
			return nil, err
		}
		o.from.Tree, o.conflicts = merged.Tree, merged.Conflicts
		if o.from.Commit, err = f.Repo.Commit(merged.Tree, "Work in progress, merged with what has landed", o.from.Base); err != nil {
			return nil, err
		}
	}
	if o.input, err = s.input(ctx, next, o); err != nil {
		return nil, err
	}
	if c, err = f.prepare(ctx, o); err == nil && next.Role.Edits() {
		c.Step.MayAsk, c.ask = true, s.askInMidCall
	}
	return c, err
}

func (s *story) input(ctx context.Context, next policy.CallAgent, o order) (in prompt.Input, err error) {
	f, state := s.feature, &s.state
	in = prompt.Input{
		Role: next.Role, Story: s.Story, Commands: f.Config.For(s.Workdir).Quality.Commands,
		Files: Tree{f.Repo, o.from.Tree}, IsTest: f.judge.IsTest, Notes: slices.Clip(state.Notes),
	}
	if f.job.NoContext {
		in.Files = nil
	}
	if in.Extra, err = f.Plugins.Context(ctx, s.Story, next.Role); err != nil {
		f.Notice(store.Warn, s.ID, "%v; the prompt goes without its text", err)
	}
	switch {
	case next.Dispute != "":
		in.Dispute = next.Dispute
		in.Diff, err = f.diff(s.parent.state.Work)
		return in, err
	case next.Role == policy.Reviewer || next.Role == policy.Verifier:
		in.Reviews = f.Config.For(s.Workdir).Review.Checks
		for _, c := range state.Judgement.Concerns {
			in.Concerns = append(in.Concerns, c.Request())
		}
		in.Concerns = slices.DeleteFunc(in.Concerns, func(request string) bool { return request == "" })
		in.Diff, err = f.diff(state.Work)
		return in, err
	case next.Role == policy.AcceptanceWriter:
		in.Criteria = f.criteria(state.Waivers)
	}
	in.Findings, in.Earlier, in.Conflicts = state.Findings, state.Earlier, o.conflicts
	in.Disputable = s.parent != nil && s.parent.ID == store.AcceptanceID
	if next.Remark != "" {
		in.Notes = append(in.Notes, next.Remark)
	}
	const mostDependencies = 10
	for _, need := range s.done[:min(len(s.done), mostDependencies)] {
		var changes []git.Change
		if base, err := f.Repo.TreeOf(need.work.Base); err == nil {
			changes, _ = f.Repo.Diff(base, need.work.Tree) // without it, the prompt only says less
		}
		in.Done = append(in.Done, prompt.Done{ID: need.id, Title: need.title, Files: git.Paths(changes)})
	}
	return in, nil
}

// Tree is a git tree, for a prompt to quote from.
type Tree struct {
	Repo *git.Repo
	ID   oid.ID
}

// List implements prompt.Files.
func (t Tree) List() ([]string, error) { return t.Repo.Files(t.ID) }

// Read implements prompt.Files.
func (t Tree) Read(path string) ([]byte, error) {
	return git.FS{Repo: t.Repo, Tree: t.ID}.ReadFile(path)
}

func (e *Engine) diff(work policy.Work) (string, error) {
	const limit = 200 << 10
	return e.Repo.Patch(work.Base, work.Commit, limit)
}

// askInMidCall keeps the agent waiting for a short while. After that its call ends, and the question stays open.
func (s *story) askInMidCall(ctx context.Context, asked agent.Question) (agent.Reply, bool) {
	const soon = 2 * time.Minute
	f := s.feature
	if !s.rules.Asks[policy.StoryAmbiguity] {
		return agent.Reply{Text: policy.Answer{}.Reply()}, true
	}
	key := s.key(policy.StoryAmbiguity)
	q, found, err := f.Store.LatestQuestion(f.Feature, key)
	// An agent that is resumed asks again for the permission that has been given meanwhile.
	if err == nil && (!found || q.Subject != asked.Text || !q.Phase.Open() && (q.Answer == nil || q.Answer.Action == policy.Abort)) {
		q = f.Question(key, s.Story, policy.Ask{Trigger: policy.StoryAmbiguity, Subject: asked.Text, Reasons: []string{asked.Text}})
		err = f.update(func(tx *store.Tx) { tx.Ask(q) })
	}
	if err != nil {
		return agent.Reply{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, soon)
	defer cancel()
	if q, _ = f.awaitAnswer(ctx, q.ID); q.Answer == nil || q.Answer.Action == policy.Skip || q.Answer.Action == policy.Abort {
		return agent.Reply{}, false
	}
	answer := policy.Answer{Action: q.Answer.Action, Value: q.Answer.Value}
	return agent.Reply{Text: answer.Reply(), Allowed: answer.Action == policy.Approve}, true
}

func (s *story) resumeCall(ctx context.Context) error {
	c := s.open
	result, err := s.feature.Runner.Resume(ctx, c.Step, c)
	if err != nil {
		return err
	}
	s.open = nil
	return s.finish(c, result)
}

// finish records a call that has ended.
func (s *story) finish(c *call, result step.CallResult) error {
	f := s.feature
	var r *policy.Call
	err := f.update(func(tx *store.Tx) {
		event := c.end(tx, &result)
		r = s.read(c, result)
		s.row.Cost += result.Cost
		s.commit(tx, policy.Record{Call: r}, event)
	})
	if err != nil {
		return err
	}
	if c.Step.MayAsk && s.question == nil {
		// What the agent asked in mid-call is either the story's next step, or no longer of use.
		if q, found, _ := f.Store.LatestQuestion(f.Feature, s.key(policy.StoryAmbiguity)); found {
			s.question = &q
		}
	}
	f.wake()
	return c.verdict(result, r.Fruitless())
}

// read turns a step's result into the story's record of it.
func (s *story) read(c *call, result step.CallResult) *policy.Call {
	const saidLimit = 2000
	r := &policy.Call{
		Role: c.Step.Role, Tier: c.Step.Tier, Outcome: result.Outcome, Resumed: c.Step.Session != "",
		Session: policy.Session{Agent: c.Step.Agent, ID: result.Session},
		From:    c.Step.From.Tree, Conflicts: c.Conflicts, Work: result.Work,
		Said: plain.Clip(cmp.Or(result.Error, result.Text), saidLimit),
	}
	switch {
	case result.Outcome == policy.Asked:
		r.Said = result.Question.Text
	case result.Outcome != policy.Finished:
	case r.Role == policy.Planner:
		r.Parts = s.feature.partsOf(s, result.Answer)
	case !r.Role.Edits():
		r.Verdict = policy.ReadVerdict(result.Answer)
	case s.parent != nil && s.parent.ID == store.AcceptanceID:
		var answer struct{ Dispute string }
		text := strings.TrimRight(result.Text, "`\n") // a role that edits has no schema, and so no Answer
		if json.Unmarshal([]byte(strings.TrimLeft(text[strings.LastIndexByte(text, '\n')+1:], "`")), &answer) == nil {
			r.Dispute = plain.Clip(answer.Dispute, saidLimit)
		}
	}
	return r
}
