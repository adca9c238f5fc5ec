package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"naxos/internal/agent"
	"naxos/internal/oid"
	"naxos/internal/policy"
	"naxos/internal/proc"
	"naxos/internal/workspace"
)

// Call implements Runner.
//
// Three things make it safe to kill. The workspace is leased before the agent starts, so its edits are found again.
// The agent's result is written down as soon as it ends. The work goes under Ref before the lease is given up.
func (l *Local) Call(ctx context.Context, call Call, observer Observer) (CallResult, error) {
	program, err := l.Agent(call.Agent)
	if err != nil {
		return CallResult{}, err
	}
	p, err := l.enter(ctx, workspace.ForAgents, call.Site, call.From.Tree, call.From.Commit, call.Log)
	if ctx.Err() != nil && err != nil {
		return CallResult{Result: agent.Result{Outcome: policy.Interrupted}, Work: call.From}, nil
	} else if err != nil {
		return CallResult{}, err
	}
	defer p.leave()

	if call.Role.Edits() {
		note, err := json.Marshal(lease{call.Site.Feature, call.From, call.Ref})
		if err := errors.Join(err, p.SetLease(note)); err != nil {
			return CallResult{}, fmt.Errorf("lease a workspace: %w", err)
		}
	}
	result := CallResult{Work: call.From}
	if result.Result, err = p.converse(ctx, program, call, observer); err != nil || !call.Role.Edits() {
		return result, err
	}

	result.Work, err = l.keep(p.Workspace, call.From, call.Ref)
	if errors.Is(err, workspace.ErrGone) {
		result.Work, result.Outcome, result.Error = call.From, policy.Crashed, err.Error()
		return result, nil
	} else if err != nil {
		return result, fmt.Errorf("save the edits in %s: %w", p.Dir, err)
	}
	// The agent may have installed what its own lock file asks for.
	if setups, _ := workspace.Setups(l.Repo, result.Work.Tree, call.Site.Workdir, call.Site.Workspace); !slices.Equal(setups, p.setups) {
		err = p.Unsettle()
	}
	return result, err
}

var errTimedOut = errors.New("timed out")

// converse runs the agent. It does so even where setup failed, as that may be what the agent is there to mend.
func (p *place) converse(ctx context.Context, program agent.Agent, call Call, observer Observer) (agent.Result, error) {
	transcript, err := p.local.createLog(call.Log)
	if err != nil {
		return agent.Result{}, err
	}
	redact := p.local.Redactor.String
	request := agent.Call{
		Process: p.agentSpec(call), Role: call.Role, Model: call.Model,
		Prompt: redact(call.Prompt), FollowUp: redact(call.FollowUp), Schema: call.Schema,
		Session: call.Session, Budget: call.Budget, Transcript: transcript,
		Progress: func(progress agent.Progress) {
			progress.Activity = redact(progress.Activity)
			observer.Progress(progress)
		},
	}
	if call.MayAsk {
		request.Ask = func(ctx context.Context, q agent.Question) (agent.Reply, bool) {
			q.Text = redact(q.Text)
			return observer.Ask(ctx, q)
		}
	}

	ctx, cancel := context.WithTimeoutCause(ctx, call.Timeout, errTimedOut)
	defer cancel()
	result := program.Call(ctx, request)
	if result.Outcome == policy.Interrupted && errors.Is(context.Cause(ctx), errTimedOut) {
		result.Outcome, result.Error = policy.TimedOut, fmt.Sprintf("no end after %s (execution.sessionTimeoutSeconds)", call.Timeout)
	}
	if result.Outcome == policy.Crashed {
		result.Error = p.explain(request.Process, result.Error)
	}
	result.Text, result.Error, result.Question.Text = redact(result.Text), redact(result.Error), redact(result.Question.Text)
	if result.Answer != nil {
		result.Answer = json.RawMessage(redact(string(result.Answer)))
	}

	data, err := json.Marshal(result)
	return result, errors.Join(err, os.WriteFile(p.local.resultFile(call), data, 0o600), transcript.Close())
}

func (p *place) agentSpec(call Call) proc.Spec {
	spec := p.spec(call.Site.Workdir, call.Role.Edits(), nil)
	budget := ""
	if call.Budget > 0 {
		budget = strconv.FormatFloat(float64(call.Budget), 'f', -1, 64)
	}
	spec.Env = append(spec.Env, "NAX_STORY_ID="+call.Story, "NAX_ROLE="+string(call.Role),
		"NAX_TIER="+string(call.Tier), "NAX_MODEL="+call.Model, "NAX_BUDGET_USD="+budget)
	return spec
}

func (l *Local) resultFile(call Call) string { return filepath.Join(l.Logs, call.Log+".json") }

// lease is what it takes to save a workspace's edits without the process that began them.
type lease struct {
	Feature string      `json:"feature"`
	From    policy.Work `json:"from"`
	Ref     string      `json:"ref"`
}

// keep commits what the workspace holds, puts it under ref, and ends the lease.
func (l *Local) keep(w *workspace.Workspace, from policy.Work, ref string) (policy.Work, error) {
	work := from
	var err error
	if work.Tree, err = l.snapshot(w, from.Tree); errors.Is(err, workspace.ErrGone) {
		return from, errors.Join(err, w.SetLease(nil))
	}
	if err == nil && work.Tree != from.Tree {
		work.Commit, err = l.Repo.Commit(work.Tree, "Work in progress", from.Base)
	}
	if err == nil && work.Commit != work.Base {
		err = l.Repo.SetRef(ref, work.Commit)
	}
	if err != nil {
		return from, err
	}
	return work, w.SetLease(nil)
}

// Salvage saves the edits that a killed run of the feature left in workspaces. Its processes must have ended.
func (l *Local) Salvage(feature string) error {
	return l.pool.Visit(func(w *workspace.Workspace) error {
		var held lease
		if note := w.Lease(); note == nil || json.Unmarshal(note, &held) != nil || held.Feature != feature {
			return nil
		}
		if _, err := l.keep(w, held.From, held.Ref); err != nil && !errors.Is(err, workspace.ErrGone) {
			return fmt.Errorf("save the edits in %s: %w", w.Dir, err)
		}
		return w.Unsettle()
	})
}

// DeleteWorkspaces removes every workspace that no run is using and that holds no unsaved edits, and counts them.
func (l *Local) DeleteWorkspaces() (deleted int, err error) {
	err = l.pool.Visit(func(w *workspace.Workspace) error {
		if w.Lease() != nil {
			return nil
		}
		deleted++
		return w.Delete()
	})
	return deleted, err
}

// Resume implements Runner. Salvage must have run.
func (l *Local) Resume(_ context.Context, call Call, _ Observer) (CallResult, error) {
	result := CallResult{Work: call.From}
	if data, err := os.ReadFile(l.resultFile(call)); err != nil || json.Unmarshal(data, &result.Result) != nil {
		result.Result, result.Lost = agent.Result{Outcome: policy.Interrupted}, true
	}
	commit, err := l.Repo.Resolve(call.Ref)
	if err != nil || commit == "" {
		return result, err
	}
	var tree oid.ID
	if tree, err = l.Repo.TreeOf(commit); err == nil {
		result.Work.Commit, result.Work.Tree = commit, tree
	}
	return result, err
}
