package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"naxos/internal/oid"
)

// try is one offer of a step to the workers. It has a ref and an activity of its own.
type try struct {
	ref    string
	number int
	// request is not known for the try of an earlier run.
	request oid.ID
}

func (t try) id() string { return strings.TrimPrefix(t.ref, "refs/") }

// ledger keeps account of a Runner's tries and their refs. The remote itself remembers them between runs.
type ledger struct {
	depot  depot
	prefix string

	// pushing lets one push run at a time, so that the requests that come meanwhile share the next.
	pushing *semaphore.Weighted

	mu sync.Mutex
	// open holds the refs that a later run may need. The next push makes those in unsent, and deletes those in spent.
	open   map[string]bool
	unsent map[string]oid.ID
	spent  []string
	// inherited holds the last try of each call that an earlier run left open.
	inherited map[string]try
	// losses counts, by story, the calls in a row that lost their worker.
	losses map[string]int
}

func newLedger(d depot, owner string) *ledger {
	return &ledger{
		depot: d, prefix: "refs/naxos/steps/" + owner + "/", pushing: semaphore.NewWeighted(1),
		open: map[string]bool{}, unsent: map[string]oid.ID{}, inherited: map[string]try{}, losses: map[string]int{},
	}
}

// recall finds the tries that earlier runs left, and gives those that are of no open call.
func (l *ledger) recall(ctx context.Context, open []string) (stale []try, err error) {
	refs, err := l.depot.list(ctx, l.prefix+"*")
	if err != nil {
		return nil, fmt.Errorf("cannot reach the git remote %s (%w): correct --remote, or this machine's login for it", withoutLogin(l.depot.url), err)
	}
	for ref := range refs {
		name, digits, isTry := strings.Cut(strings.TrimPrefix(ref, l.prefix), "@")
		t := try{ref: ref}
		switch t.number, _ = strconv.Atoi(digits); {
		case !isTry:
		case !slices.Contains(open, name):
			stale = append(stale, t)
		case t.number > l.inherited[name].number:
			delete(l.open, l.inherited[name].ref)
			l.inherited[name], l.open[ref] = t, true
		}
	}
	return stale, nil
}

// post puts a request on the remote, under the ref of a new try.
func (l *ledger) post(ctx context.Context, name string, number int, request oid.ID) (try, error) {
	t := try{ref: fmt.Sprintf("%s%s@%d", l.prefix, name, number), number: number, request: request}
	l.mu.Lock()
	l.open[t.ref], l.unsent[t.ref] = true, request
	l.mu.Unlock()
	err := l.flush(ctx, t)
	if err != nil {
		// It may be another's request that the remote refuses. What could not be deleted is left to sweep.
		err = l.depot.insist(ctx, func() error { return l.depot.push(ctx, forced, string(request)+":"+t.ref) })
	}
	if err != nil {
		l.discard(t)
	}
	return t, err
}

// flush pushes all that waits, unless another push has taken the try along.
func (l *ledger) flush(ctx context.Context, t try) error {
	err := l.pushing.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer l.pushing.Release(1)
	l.mu.Lock()
	if l.unsent[t.ref] == "" {
		l.mu.Unlock()
		return nil
	}
	batch := maps.Clone(l.unsent)
	for _, ref := range l.spent {
		batch[ref] = ""
	}
	l.spent = nil
	l.mu.Unlock()

	var refspecs []string
	for ref, commit := range batch {
		refspecs = append(refspecs, string(commit)+":"+ref)
	}
	err = l.depot.push(ctx, forced, refspecs...)
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.unsent, func(ref string, _ oid.ID) bool { return ref == t.ref || err == nil && batch[ref] != "" })
	return err
}

// discard gives a try up. Once its ref is gone, its worker can no longer hand anything in.
func (l *ledger) discard(t try) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, t.ref)
	delete(l.unsent, t.ref)
	l.spent = append(l.spent, t.ref)
}

// sweep deletes every ref that is not open.
func (l *ledger) sweep() error {
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	refs, err := l.depot.list(ctx, l.prefix+"*")
	l.mu.Lock()
	defer l.mu.Unlock()
	var deletions []string
	for ref := range refs {
		if !l.open[ref] {
			deletions = append(deletions, ":"+ref)
		}
	}
	if len(deletions) == 0 {
		return err
	}
	return l.depot.push(ctx, forced, deletions...)
}

func (l *ledger) countLoss(story string, lost bool) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.losses[story]++; !lost {
		delete(l.losses, story)
	}
	return l.losses[story]
}
