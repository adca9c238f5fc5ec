// Package deliver takes a feature's branch to where people use it: into the branch that it started from, or into a
// pull request. Whether the feature is ready for that, and the text of its report, are left to callers.
package deliver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"naxos/internal/ask"
	"naxos/internal/engine"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// keyPrefix begins the key of each question about a delivery.
const keyPrefix = "(delivery)/"

// delivery is a feature's branch, at one commit, on its way.
type delivery struct {
	*engine.Engine
	branch store.Branch
}

// open takes the branch as it is now, with any commits of the user's own.
func open(e *engine.Engine) (d delivery, err error) {
	d.Engine = e
	if d.branch, _, err = store.BranchOf(e.Feature).Get(e.Store); err != nil {
		return d, err
	}
	d.branch.Tip, err = d.resolve(e.Branch)
	return d, err
}

func (d delivery) resolve(branch string) (oid.ID, error) {
	tip, err := d.Repo.Resolve("refs/heads/" + branch)
	if err != nil || tip == "" {
		return "", cmp.Or(err, fmt.Errorf("there is no branch %s", branch))
	}
	return tip, nil
}

func (d delivery) asks(trigger policy.Trigger) bool {
	return d.Config.Settings.Interaction.Triggers[trigger].Enabled
}

// confirm asks pre-merge, if it is on, whether to do a deed. An approval holds for that deed and this tip only.
func (d delivery) confirm(ctx context.Context, deed string) error {
	if !d.asks(policy.PreMerge) {
		return nil
	}
	q := d.question(fmt.Sprintf("%s@%s", deed, d.branch.Tip), policy.PreMerge, "May naxos "+deed+"?")
	q.Metadata.Effects = []ask.Effect{
		{Action: policy.Approve, Does: deed},
		{Action: policy.Reject, Does: "leave the branch as it is", Takes: ask.TakesReason},
		{Action: policy.Skip, Does: "leave the branch as it is"},
		abortEffect,
	}
	if err := d.Attach(&q, policy.Work{Base: d.branch.Origin, Commit: d.branch.Tip}); err != nil {
		return err
	}
	return d.permit(ctx, q, deed)
}

var abortEffect = ask.Effect{Action: policy.Abort, Does: "stop the run; everything is kept"}

// question is a trigger's, in words about the whole feature unless the user has given their own.
func (d delivery) question(key string, trigger policy.Trigger, summary string, reasons ...string) ask.Question {
	q := d.Question(keyPrefix+string(trigger)+"/"+key, plan.Story{}, policy.Ask{Trigger: trigger, Reasons: reasons})
	if d.Config.Settings.Interaction.Triggers[trigger].Summary == "" {
		q.Summary = summary
	}
	return q
}

// permit gives nil only for an answer that lets the deed go ahead.
func (d delivery) permit(ctx context.Context, q ask.Question, deed string) error {
	if err := d.withdraw(q.Key); err != nil {
		return err
	}
	answer, err := d.Ask(ctx, q)
	if err != nil || answer.Action == policy.Approve || answer.Action == policy.Continue {
		return err
	}
	reason := fmt.Sprintf("did not %s, as %s answered %s: %s", deed, answer.By(), answer.Action, answer.Value)
	return &engine.Stop{Status: store.Failed, Reason: strings.TrimSuffix(reason, ": ")}
}

// withdraw ends the open questions about delivery, other than the one with this key.
func (d delivery) withdraw(except string) error {
	open, err := d.Store.OpenQuestions(d.Feature)
	if err != nil || len(open) == 0 {
		return err
	}
	return d.Store.Update(func(tx *store.Tx) error {
		for _, q := range open {
			if strings.HasPrefix(q.Key, keyPrefix) && q.Key != except {
				tx.Withdraw(q.ID, "its cause is gone")
			}
		}
		return nil
	})
}

// done tells of a delivery that leaves nothing to ask.
func (d delivery) done(format string, args ...any) error {
	return cmp.Or(d.Delivered(fmt.Sprintf(format, args...)), d.withdraw(""))
}
