package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Verify checks a story as the commit candidate on top of parent, and gives what is wrong with it.
type Verify func(ctx context.Context, story plan.Story, judged *policy.Judgement, parent, candidate oid.ID) ([]policy.Finding, error)

// Queue is a branch's merge queue. Each story in it is merged onto the one ahead, and these candidates are checked
// side by side. When one leaves without landing, those behind it are built again.
type Queue struct {
	repo            *git.Repo
	feature, branch string
	sign            bool
	verify          Verify

	mu      sync.Mutex
	tip     oid.ID
	entries []*entry
}

// NewQueue gives the queue of a branch that is at tip.
func NewQueue(repo *git.Repo, feature, branch string, tip oid.ID, sign bool, verify Verify) *Queue {
	return &Queue{repo: repo, feature: feature, branch: branch, tip: tip, sign: sign, verify: verify}
}

// entry is a story in the queue. Its fields after the first three are guarded by the queue's lock.
type entry struct {
	story  plan.Story
	judged *policy.Judgement
	basis  policy.Basis

	candidate *candidate
	// changed is signalled when the entry gets a new candidate, or comes to the head.
	changed chan struct{}
}

// candidate is an entry merged onto what is ahead of it.
type candidate struct {
	parent oid.ID
	// commit is empty if the merge has conflicts, or gave err.
	commit    oid.ID
	conflicts []string
	err       error
	// failed is set once its checks have failed, so that those behind need not wait to be built without it.
	failed bool
	// stale ends when the candidate is replaced.
	stale   context.Context
	discard context.CancelFunc
}

// Tip gives the last commit that has landed.
func (q *Queue) Tip() oid.ID {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tip
}

// Land queues a story's judged work, and waits until it has landed or cannot.
func (q *Queue) Land(ctx context.Context, story plan.Story, judged *policy.Judgement, basis policy.Basis) (*policy.Landing, error) {
	e := &entry{story: story, judged: judged, basis: basis, changed: make(chan struct{}, 1)}
	q.rearrange(func() { q.entries = append(q.entries, e) })
	defer q.rearrange(func() { q.remove(e) })
	for {
		q.mu.Lock()
		c := e.candidate
		q.mu.Unlock()
		landing, err := q.try(ctx, e, c)
		if ctx.Err() != nil && landing == nil {
			return nil, context.Cause(ctx)
		} else if landing != nil || err != nil {
			return landing, err
		}
	}
}

// try gives neither a landing nor an error if the candidate was replaced meanwhile.
func (q *Queue) try(ctx context.Context, e *entry, c *candidate) (*policy.Landing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.stale, cancel)()

	findings, err := c.findings(), c.err
	if c.commit != "" {
		findings, err = q.verify(ctx, e.story, e.judged, c.parent, c.commit)
	}
	if ctx.Err() == nil && (len(findings) > 0 || err != nil) {
		q.rearrange(func() { c.failed = true })
	}
	// A failure counts only at the head: until then, it may be the doing of a story that never lands.
	if !q.awaitHead(ctx, e, c) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if len(findings) > 0 {
		if c.commit != "" {
			findings[0].Message = "Merged with what has landed meanwhile: " + findings[0].Message
		}
		return &policy.Landing{Findings: findings}, nil
	}
	return q.advance(e, c)
}

func (c *candidate) findings() []policy.Finding {
	if len(c.conflicts) == 0 {
		return nil
	}
	return []policy.Finding{{
		Severity: policy.Blocker, Category: "conflict",
		Message: "The change conflicts with what has landed meanwhile, in " + plain.List(c.conflicts, 10) + ".",
	}}
}

func (q *Queue) awaitHead(ctx context.Context, e *entry, c *candidate) bool {
	for ctx.Err() == nil {
		q.mu.Lock()
		current, head := e.candidate == c, q.entries[0] == e
		q.mu.Unlock()
		if !current || head {
			return current
		}
		select {
		case <-e.changed:
		case <-ctx.Done():
		}
	}
	return false
}

// advance moves the branch. Only the head calls it, so nothing else in the queue can come between.
func (q *Queue) advance(e *entry, c *candidate) (*policy.Landing, error) {
	err := q.repo.Advance(q.branch, c.parent, c.commit)
	if obstacle, ok := errors.AsType[*git.InTheWayError](err); ok {
		return &policy.Landing{Obstacle: obstacle.Reason}, nil
	}
	if moved, ok := errors.AsType[*git.MovedError](err); ok {
		return nil, q.follow(c.parent, moved.To)
	}
	if err != nil {
		return nil, fmt.Errorf("move %s: %w", q.branch, err)
	}
	q.rearrange(func() {
		q.tip = c.commit
		q.remove(e)
	})
	return &policy.Landing{Commit: c.commit, Basis: e.basis}, nil
}

// follow takes up the commits that the user has added to the branch. If they rewrote it, stories that count as
// landed may be gone, which only the start of a run can sort out.
func (q *Queue) follow(from, to oid.ID) error {
	kept := false
	var err error
	if to != "" {
		kept, err = q.repo.Contains(to, from)
	}
	if err == nil && !kept {
		err = fmt.Errorf("the branch %s was rewritten or deleted during the run (it was at %s): all work is kept, so run again to go on",
			q.branch, from.Short())
	}
	if err == nil {
		q.rearrange(func() { q.tip = to })
	}
	return err
}

func (q *Queue) remove(e *entry) {
	e.candidate.discard()
	q.entries = slices.DeleteFunc(q.entries, func(other *entry) bool { return other == e })
}

// rearrange makes a change to the queue, and then gives each entry a candidate on top of what is ahead of it.
func (q *Queue) rearrange(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	parent := q.tip
	for i, e := range q.entries {
		replace := e.candidate == nil || e.candidate.parent != parent
		if replace {
			if e.candidate != nil {
				e.candidate.discard()
			}
			e.candidate = q.build(e, parent)
		}
		if replace || i == 0 {
			select {
			case e.changed <- struct{}{}:
			default:
			}
		}
		if e.candidate.commit != "" && !e.candidate.failed {
			parent = e.candidate.commit
		}
	}
}

func (q *Queue) build(e *entry, parent oid.ID) *candidate {
	c := &candidate{parent: parent}
	c.stale, c.discard = context.WithCancel(context.Background())
	merged, err := Rebase(q.repo, e.judged.Work, parent)
	if c.conflicts, c.err = merged.Conflicts, err; err != nil || len(merged.Conflicts) > 0 {
		return c
	}
	text := message(q.feature, e.story, e.basis.Unproven)
	if !q.sign {
		c.commit, c.err = q.repo.Commit(merged.Tree, text, parent)
	} else if c.commit, err = q.repo.SignedCommit(c.stale, merged.Tree, text, parent); err != nil {
		c.commit, c.err = "", fmt.Errorf("cannot sign the commit of %s: %w. Its work is kept: unlock your signing key, "+
			`or set "git": {"sign": false} in the settings for unsigned commits, and run again`, e.story.ID, err)
	}
	return c
}

// Rebase gives the tree of work on top of the commit onto.
func Rebase(repo *git.Repo, work policy.Work, onto oid.ID) (git.Merged, error) {
	if work.Base == onto {
		return git.Merged{Tree: work.Tree}, nil
	}
	tree, err := repo.TreeOf(onto)
	if err != nil {
		return git.Merged{}, err
	}
	return repo.Pick(tree, work.Base, work.Commit)
}
