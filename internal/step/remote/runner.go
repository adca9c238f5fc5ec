package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"naxos/internal/agent"
	"naxos/internal/config"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// Options say where a Runner sends steps. All are required.
type Options struct {
	Address  string
	Settings *config.Settings
	// Remote is a git URL. Workers get it without the login that it may hold.
	Remote string

	// Local has the repository and the logs, and runs what cannot leave this machine.
	Local   *step.Local
	Feature string
	// Base is a commit that the feature's work builds on.
	Base oid.ID
	// Agents names those that may be called, and Open the calls that an earlier run left for Resume.
	Agents, Open []string
	Warn         func(string)
}

// Runner is a step.Runner that has workers run the steps. A feature has one at a time.
type Runner struct {
	Options
	// Workers and Slots count what there was at the start.
	Workers, Slots int
	// Unfit says of each other worker why it cannot work for this run.
	Unfit []string

	// silence is how long a worker may go unheard before its steps are given up.
	silence time.Duration
	server  *server
	voice   *voice
	key     key
	base    ticket
	*ledger

	rollMu     sync.Mutex
	roll       []profile
	rollCalled time.Time
}

// Open makes sure of the server, the remote and the workers, or says which is missing. The Runner must be closed.
func Open(ctx context.Context, o Options) (_ *Runner, err error) {
	r := &Runner{Options: o, voice: &voice{tell: o.Warn}, silence: o.Settings.Temporal.HeartbeatTimeoutSeconds.Duration()}
	if r.key, err = loadKey(filepath.Join(o.Local.Logs, "remote-"+plan.Slug(o.Feature)+".key")); err != nil {
		return nil, fmt.Errorf("keep a key for the workers: %w", err)
	}
	r.ledger = newLedger(depot{o.Local.Repo, o.Local.Mark, o.Remote, r.voice}, r.key.name())
	r.base = ticket{Remote: withoutLogin(o.Remote), Ref: r.prefix + "base", Commit: o.Base}
	if r.server, err = connect(ctx, o.Address, o.Settings.Temporal, "naxos run "+o.Feature, r.voice); err != nil {
		return nil, err
	}
	stale, err := r.recall(ctx, o.Open)
	if err == nil {
		err = r.muster(ctx, o.Agents)
	}
	if err == nil {
		// With the history there, a request is only what is new.
		if err = r.depot.push(ctx, forced, string(o.Base)+":"+r.base.Ref); err != nil {
			err = fmt.Errorf("cannot push to the git remote %s (%w): naxos must be able to write and delete refs/naxos/* there", r.base.Remote, err)
		}
	}
	if err != nil {
		r.server.close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	for _, t := range stale {
		r.server.cancel(t.id())
		r.discard(t)
	}
	return r, nil
}

// Close clears the remote of all but the calls that are still open.
func (r *Runner) Close() {
	r.server.close()
	if err := r.sweep(); err != nil {
		r.voice.warn("sweep", "%s* stays on the git remote until the next run: %v", r.prefix, err)
	}
}

// Call implements step.Runner. It tries again only where the agent is known not to have started, as the engine must
// count what a try may have spent before it sets the cap for another.
func (r *Runner) Call(ctx context.Context, call step.Call, observer step.Observer) (step.CallResult, error) {
	redact := r.Local.Redactor.String
	call.Prompt, call.FollowUp = redact(call.Prompt), redact(call.FollowUp)
	worker, _ := splitSession(call.Session)
	l := r.listen(call, observer)
	defer l.close()
	asked, queue := request{Call: &call, Key: r.key, Prices: r.Settings.Prices}, agentQueue(call.Agent)
	if defined, ok := r.Settings.Agents[call.Agent]; ok {
		asked.Agent, queue = &defined, definedQueue
	}
	end, err := r.dispatch(ctx, errand{
		name: call.ID, queue: queue, preferred: worker, agents: []string{call.Agent}, listener: l,
		contents: contents{json: encode(asked), parents: []oid.ID{call.From.Commit, call.From.Base}},
	})
	if err != nil {
		return step.CallResult{}, err
	}
	result, err := r.conclude(call, end)
	if losses := r.countLoss(call.Story, result.Lost); err == nil && losses >= mostFailures {
		err = fmt.Errorf("%d calls in a row lost their worker, the last %s; see whether the work makes machines run out of memory", losses, end.worker)
	}
	return result, err
}

// Resume implements step.Runner.
func (r *Runner) Resume(ctx context.Context, call step.Call, observer step.Observer) (step.CallResult, error) {
	t, sent := r.inherited[call.ID]
	result, err := r.Local.Resume(ctx, call, observer)
	if err != nil {
		return result, err
	}
	l := r.listen(call, observer)
	defer l.close()
	if !sent || !result.Lost {
		if result.Lost = result.Lost && l.begun; sent {
			r.discard(t)
		}
		return result, nil
	}
	end, err := r.follow(ctx, t, errand{agents: []string{call.Agent}, listener: l})
	if err != nil {
		return step.CallResult{}, err
	}
	return r.conclude(call, end)
}

// conclude keeps a call's result where step.Local would have, and only then lets the remote forget it.
func (r *Runner) conclude(call step.Call, end ending) (step.CallResult, error) {
	if end.reply == nil {
		result := step.CallResult{Result: agent.Result{Outcome: policy.Interrupted}, Work: call.From, Lost: end.begun}
		if end.begun {
			result.Error = cmp.Or(end.problem, fmt.Sprintf("the worker %s could not hand in its work", end.worker))
		}
		r.discard(end.try)
		return result, nil
	}
	result, log := end.reply.Call, filepath.Join(r.Local.Logs, call.Log)
	var err error
	if call.Role.Edits() && result.Work.Commit != result.Work.Base {
		err = r.Local.Repo.SetRef(call.Ref, result.Work.Commit)
	}
	if err == nil {
		err = r.keepLogs(end, strings.TrimSuffix(log, ".log"))
	}
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(log), 0o700), os.WriteFile(log+".json", encode(result.Result), 0o600))
	}
	if err != nil {
		return result, fmt.Errorf("keep the result from the worker %s: %w", end.worker, err)
	}
	r.discard(end.try)
	return result, nil
}

// Check implements step.Runner.
func (r *Runner) Check(ctx context.Context, check step.Check) (step.CheckResult, error) {
	if slices.ContainsFunc(check.Commands, func(c step.Command) bool { return c.Name == step.Hook }) {
		return r.Local.Check(ctx, check)
	}
	end, err := r.dispatch(ctx, errand{
		name: path.Base(check.Log), queue: checkQueue,
		contents: contents{json: encode(request{Check: &check, Key: r.key}), tree: check.Tree, parents: []oid.ID{check.Head}},
	})
	if err != nil || end.reply == nil {
		return step.CheckResult{}, cmp.Or(err, context.Cause(ctx))
	}
	defer r.discard(end.try)
	result := end.reply.Check
	for i, each := range result.Results {
		result.Results[i].Log = path.Join(path.Dir(check.Log), path.Base(each.Log))
	}
	return result, r.keepLogs(end, filepath.Join(r.Local.Logs, strings.TrimSuffix(check.Log, ".log")))
}

// joinSession notes in a session which worker has it. Even an agent that keeps no conversation leaves a warm workspace.
func joinSession(worker, session string) string { return "@" + worker + " " + session }

func splitSession(joined string) (worker, session string) {
	if rest, ok := strings.CutPrefix(joined, "@"); ok {
		worker, session, _ = strings.Cut(rest, " ")
	}
	return worker, session
}
