package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"naxos/internal/oid"
)

// mostFailures is how often workers may fail at one step before the run stops.
const mostFailures = 5

// longestWait is how long an offer stands before it is made again. So what a killed run has left is not paid for weeks later.
const longestWait = time.Hour

// errand is a step to get done.
type errand struct {
	name     string
	contents contents
	// queue is for any worker that is able. preferred, if set, is the worker to ask first.
	queue, preferred string
	// agents and listener are for a call.
	agents   []string
	listener *listener
}

// ending is how a try ended.
type ending struct {
	try    try
	worker string
	// reply is nil if none came. parcel holds it, unless it came sealed.
	reply  *reply
	parcel oid.ID
	// begun is set if an agent may have started.
	begun bool
	// problem is empty where the worker was only busy, or none took the try.
	problem string
	// silent is set where the worker did not end the try itself, which the step may be the cause of.
	silent bool
}

// dispatch offers a step until there is a reply, an agent has begun, or ctx ends.
func (r *Runner) dispatch(ctx context.Context, e errand) (ending, error) {
	e.contents.file = requestFile
	request, err := pack(r.Local.Repo, e.contents)
	if err != nil {
		return ending{}, fmt.Errorf("pack a step: %w", err)
	}
	var failed []string
	for number := 1; ctx.Err() == nil; number++ {
		t, err := r.post(ctx, e.name, number, request)
		if ctx.Err() != nil {
			r.discard(t)
			break
		} else if err != nil {
			return ending{}, err
		}
		o := offer{id: t.id(), queue: e.queue, kind: stepKind, input: encode(ticket{r.base.Remote, t.ref, request}), pickup: longestWait, silence: r.silence}
		if number == 1 && e.preferred != "" {
			o.queue, o.pickup = ownQueue(e.preferred), r.silence/6
		}
		// A start that ctx cut short may have reached the server, so it is followed like any other.
		if err := r.server.start(ctx, o); err != nil && ctx.Err() == nil {
			r.discard(t)
			return ending{}, err
		}
		end, err := r.follow(ctx, t, e)
		if err != nil && e.listener != nil || end.reply != nil || end.begun {
			return end, err
		}
		if r.discard(t); err != nil {
			return ending{}, err
		}
		if end.problem == "" {
			continue
		}
		// A broken worker is always free, and so may get a step many times while sound ones are busy.
		if failed = append(failed, end.worker); len(failed) >= mostFailures && (end.silent || !r.hasOther(ctx, failed, e.agents)) {
			return ending{}, fmt.Errorf("workers failed at a step %d times; the last: %s", len(failed), end.problem)
		}
		r.voice.warn(end.worker, "%s; its step goes to the next that is free", end.problem)
	}
	return ending{}, nil
}

// follow waits for a try to end. When ctx ends, it has the worker stop and hand in what there is.
func (r *Runner) follow(ctx context.Context, t try, e errand) (ending, error) {
	patient, giveUp := linger(ctx, parting)
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		if !r.server.cancel(t.id()) {
			giveUp()
		}
	})()
	queued, taken := context.WithCancel(ctx)
	defer taken()
	go func() {
		for sleep(queued, r.silence/3); queued.Err() == nil; sleep(queued, r.silence) {
			r.explainWait(queued, e.agents)
		}
	}()

	last, err := r.server.watch(patient, t.id(), func(s state) {
		if s.worker != "" {
			taken()
		}
		if e.listener != nil && s.heartbeat != nil {
			e.listener.hear(patient, t, s)
		}
	})
	taken()
	end := ending{try: t, worker: cmp.Or(last.worker, "that had it"), begun: e.listener != nil && e.listener.begun}
	if err == nil || errors.Is(err, errUnknown) {
		err = r.settle(patient, &end, last, e.listener != nil, err != nil)
	}
	if err == nil && end.reply != nil {
		// A worker takes out only the secrets that it knows.
		end.reply, err = decode[*reply](payload(r.Local.Redactor.String(string(encode(end.reply)))))
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w (a worker did not hand in its step; the next run picks it up)", context.Cause(ctx))
	}
	return end, err
}

// settle reads how a try ended, and gets the reply if there is one. forgotten is set if the server no longer knows the try.
func (r *Runner) settle(ctx context.Context, end *ending, last state, isCall, forgotten bool) error {
	got, err := decode[receipt](last.result)
	switch {
	case got.Sealed != nil:
		end.reply, err = unseal[*reply](r.key, payload(got.Sealed))
		return err
	case got.Problem != "":
		end.problem = fmt.Sprintf("the worker %s %s", end.worker, got.Problem)
		return nil
	case err == nil:
		end.parcel = got.Commit
	case last.worker != "" || end.try.request == "":
		if end.silent, end.problem = true, fmt.Sprintf("the worker %s went silent", end.worker); forgotten {
			end.problem = "the Temporal server has forgotten a step"
		}
		// A worker that has lost only the server stops by itself, and still hands its work in. It has had the time,
		// unless the server has just come back with no memory.
		var patience time.Duration
		if forgotten && (end.begun || isCall && last.worker != "") {
			patience = r.silence
		}
		end.reply, err = r.collect(ctx, end, patience)
		return err
	}
	if end.parcel == "" {
		return nil
	}
	end.reply, err = r.fetchReply(ctx, end.try, end.parcel)
	return err
}

// collect looks on the remote for a reply that Temporal has not told of.
func (r *Runner) collect(ctx context.Context, end *ending, patience time.Duration) (*reply, error) {
	seen := end.try.request
	for began := time.Now(); ; sleep(ctx, r.silence/20) {
		err := r.depot.insist(ctx, func() error {
			refs, err := r.depot.list(ctx, end.try.ref)
			end.parcel = refs[end.try.ref]
			return err
		})
		if err != nil || end.parcel == "" {
			return nil, err
		}
		if end.parcel != seen {
			if found, err := r.fetchReply(ctx, end.try, end.parcel); err != nil || found != nil {
				return found, err
			}
		}
		if seen = end.parcel; time.Since(began) >= patience {
			return nil, nil
		}
	}
}

// fetchReply gives nil if the parcel is still the request.
func (r *Runner) fetchReply(ctx context.Context, t try, parcel oid.ID) (*reply, error) {
	known := "--negotiation-tip=" + string(cmp.Or(t.request, r.Base))
	if err := r.depot.insist(ctx, func() error { return r.depot.fetch(ctx, t.ref, known) }); err != nil {
		return nil, err
	}
	return unpack[reply](r.Local.Repo, parcel, replyFile)
}
