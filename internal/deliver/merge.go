package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/ask"
	"naxos/internal/engine"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Target gives the branch to merge a feature into: the one that it started from, or if that is not known, the checkout's.
func Target(repo *git.Repo, branch store.Branch) (string, error) {
	into := cmp.Or(branch.From, repo.CurrentBranch())
	if into == "" || into == branch.Name {
		return "", fmt.Errorf("--merge: it is not known which branch %s started from: check out the one to merge it into, and run again", branch.Name)
	}
	if tip, err := repo.Resolve("refs/heads/" + into); err != nil || tip == "" {
		return "", cmp.Or(err, fmt.Errorf("--merge: %s started from %s, which is gone: make that branch again, or merge by hand", branch.Name, into))
	}
	return into, nil
}

// obstacle keeps a merge from being made until a person has done something.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// Merge brings a finished feature into the branch that it started from, which only ever moves to a tree that has
// passed the checks. It does nothing if the feature is there already.
func Merge(ctx context.Context, e *engine.Engine, p *plan.Plan) error {
	for ctx.Err() == nil {
		d, err := open(e)
		if err != nil {
			return err
		}
		if d.branch.From, err = Target(e.Repo, d.branch); err != nil {
			return err
		}
		base, err := d.resolve(d.branch.From)
		if err != nil {
			return err
		}
		err = d.merge(ctx, p, base)
		if why, ok := errors.AsType[obstacle](err); ok {
			if err := d.overcome(ctx, base, why); err != nil {
				return err
			}
		} else if _, moved := errors.AsType[*git.MovedError](err); !moved {
			return err
		}
	}
	return context.Cause(ctx)
}

func (d delivery) mergeDeed() string { return fmt.Sprintf("merge %s into %s", d.Branch, d.branch.From) }

func (d delivery) merge(ctx context.Context, p *plan.Plan, base oid.ID) error {
	into, tip := d.branch.From, d.branch.Tip
	merged, err := d.Repo.Merge(base, tip)
	if err != nil {
		return err
	}
	// Trees tell where commits cannot, as after a squash.
	if tree, err := d.Repo.TreeOf(base); err != nil {
		return err
	} else if tree == merged.Tree && len(merged.Conflicts) == 0 {
		return d.done("%s holds all of %s already", into, d.Branch)
	}
	if err := d.confirm(ctx, d.mergeDeed()); err != nil {
		return err
	}
	if len(merged.Conflicts) > 0 {
		return obstacle(fmt.Sprintf("%s conflicts with %s in %s. Merge %[2]s into %[1]s, and resolve that.", d.Branch, into, plain.List(merged.Conflicts, 10)))
	}
	commit, err := d.candidate(ctx, base, merged.Tree)
	if err != nil {
		return err
	}
	if err := d.check(ctx, p, commit); err != nil {
		return err
	}
	err = d.Repo.Advance(into, base, commit)
	if inTheWay, ok := errors.AsType[*git.InTheWayError](err); ok {
		return obstacle(inTheWay.Reason + "\nCommit or stash your own edits.")
	} else if err != nil {
		return err
	}
	return d.done("merged %s into %s, which is now at %s", d.Branch, into, commit.Short())
}

// candidate gives the commit that base would move to.
func (d delivery) candidate(ctx context.Context, base, tree oid.ID) (oid.ID, error) {
	tip := d.branch.Tip
	if fastForward, err := d.Repo.Contains(tip, base); fastForward || err != nil {
		return tip, err
	}
	message := fmt.Sprintf("Merge branch '%s' into %s", d.Branch, d.branch.From)
	if d.Signs() {
		return d.Repo.SignedCommit(ctx, tree, message, base, tip)
	}
	return d.Repo.Commit(tree, message, base, tip)
}

// check also covers a fast-forward, as the user may have added to the branch. A tree that this run has checked costs nothing.
func (d delivery) check(ctx context.Context, p *plan.Plan, commit oid.ID) error {
	workdirs := engine.Workdirs(p.Stories)
	if d.Config.Settings.Quality.Commands.Test != "" && !slices.Contains(workdirs, "") {
		workdirs = append(workdirs, "")
	}
	health, err := d.Judge(p).Survey(ctx, commit, workdirs)
	if err != nil {
		return err
	}
	faults := health.Faults
	if len(health.Red) > 0 {
		faults = append(faults, "These tests fail: "+plain.List(health.Red, 20)+".")
	}
	if len(faults) == 0 {
		return nil
	}
	return obstacle(fmt.Sprintf("%s fails the checks once it is merged with %s. Merge %[2]s into %[1]s, and commit a fix there.\n%[3]s",
		d.Branch, d.branch.From, strings.Join(faults, "\n")))
}

// overcome gives nil once a person says that the merge is worth another try.
func (d delivery) overcome(ctx context.Context, base oid.ID, why obstacle) error {
	if !d.asks(policy.MergeConflict) {
		return &engine.Stop{Status: store.Failed, Reason: fmt.Sprintf("could not %s: %s", d.mergeDeed(), why)}
	}
	// Each approval has had its try, so an obstacle that outlives one is a new question.
	for try := 1; ; try++ {
		q := d.question(fmt.Sprintf("%s/%s/%d", base, d.branch.Tip, try), policy.MergeConflict,
			fmt.Sprintf("naxos cannot %s yet. Clear the way, then approve.", d.mergeDeed()), string(why))
		earlier, _, err := d.Store.LatestQuestion(d.Feature, q.Key)
		if err != nil {
			return err
		} else if earlier.Answer != nil && earlier.Answer.Action == policy.Approve {
			continue
		}
		q.Metadata.Effects = []ask.Effect{
			{Action: policy.Approve, Does: "try again to merge"}, {Action: policy.Skip, Does: "leave the feature on its branch"}, abortEffect,
		}
		return d.permit(ctx, q, d.mergeDeed())
	}
}
