package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"naxos/internal/agent"
	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// job is a try on a worker.
type job struct {
	*shift
	task *task
	// release gives the slot back. It is nil until the job has one.
	release func()
	// stop ends the step, whose work so far is still handed in.
	stop context.CancelFunc
}

func (j *job) run(ctx context.Context) receipt {
	ctx, j.stop = context.WithCancel(ctx)
	defer j.stop()
	defer j.setReporter(j.task.id, nil)
	alive, done := context.WithCancel(j.leaving)
	defer done()
	go func() {
		// A heartbeat is also how the worker hears of a cancellation, so they are frequent.
		interval := min(time.Second, j.task.silence/10)
		for sleep(alive, interval); alive.Err() == nil; sleep(alive, interval) {
			j.beat(alive)
		}
	}()

	if j.release == nil {
		// The conversation and the workspace here are worth a short wait.
		soon, cancel := context.WithTimeout(ctx, j.task.silence/3)
		defer cancel()
		if j.calls.Acquire(soon, 1) != nil {
			return receipt{}
		}
		j.release = sync.OnceFunc(func() { j.calls.Release(1) })
		defer j.release()
	}
	got, err := j.work(ctx)
	if err == nil || ctx.Err() != nil {
		return got
	}
	j.Say(fmt.Sprintf("%s failed: %v", path.Base(j.task.id), err))
	sleep(ctx, j.task.silence/15) // or a broken worker, being the quickest, would get every step
	return receipt{Problem: "failed: " + plain.Line(err.Error(), 1000)}
}

// beat sends a heartbeat, and stops the step if it is no longer wanted. It also does so when the server is out of
// reach, and before the server would give the try up: from then on, nobody counts what the agent spends.
func (j *job) beat(ctx context.Context) {
	var details payload
	if r := j.reporter(j.task.id); r != nil {
		details = r.next()
	}
	timed, cancel := context.WithTimeout(ctx, j.task.silence*2/3)
	defer cancel()
	if cancelled, err := j.server.beat(timed, j.task, details); cancelled || err != nil {
		j.stop()
	}
}

// work fetches the request, runs it, and hands in the reply.
func (j *job) work(ctx context.Context) (receipt, error) {
	t, err := decode[ticket](j.task.input)
	if err != nil {
		return receipt{}, err
	}
	c, err := j.clone(t)
	if err != nil {
		return receipt{}, err
	}
	asked, err := c.receive(ctx, t, j.Files)
	if err != nil {
		return receipt{}, err
	}
	folder := path.Join(stepLogs, rand.Text())
	out := contents{file: replyFile, logs: filepath.Join(c.local.Logs, folder), parents: []oid.ID{t.Commit}}
	defer func(logs string) { _ = os.RemoveAll(logs) }(out.logs)
	var result reply
	kept := "refs/naxos/kept/" + path.Base(t.Ref)
	if asked.Call != nil {
		call := *asked.Call
		call.Log, call.Ref = path.Join(folder, path.Base(call.Log)), kept
		result.Call, err = j.call(ctx, *c.local, call, asked)
		out.parents = append(out.parents, result.Call.Work.Commit)
	} else {
		check := *asked.Check
		check.Log = path.Join(folder, path.Base(check.Log))
		result.Check, err = c.local.Check(ctx, check)
		out.tree = result.Check.Tree
	}
	if err != nil {
		return receipt{}, err
	}
	j.release()

	if logs, short := readLogs(out.logs); short {
		result.Logs, out.logs = logs, ""
	}
	out.json = encode(result)
	if asked.Check != nil && out.logs == "" && len(out.json) <= shortReply && cmp.Or(out.tree, asked.Check.Tree) == asked.Check.Tree {
		return receipt{Sealed: json.RawMessage(seal(asked.Key, result))}, nil
	}
	parcel, err := pack(c.local.Repo, out)
	if err == nil {
		err = j.handIn(c.depot, t, parcel)
	}
	if asked.Call != nil && err == nil {
		_ = c.local.Repo.DeleteRefs([]string{kept}) // it costs only room
	} else if asked.Call != nil {
		j.Say(fmt.Sprintf("%s was not taken; any edits are kept as %s in %s", path.Base(t.Ref), kept, c.local.Repo.Root))
	}
	if err != nil {
		return receipt{}, err
	}
	return receipt{Commit: parcel}, nil
}

// handIn puts the reply in the request's place. A check that cannot is for another try, but a call has been paid for:
// it waits for the remote, and its pulses say so.
func (j *job) handIn(d depot, t ticket, parcel oid.ID) error {
	push := func() error { return d.push(j.leaving, ifStill(t), string(parcel)+":"+t.Ref) }
	r := j.reporter(j.task.id)
	if r == nil {
		return push()
	}
	d.voice = &voice{tell: func(trouble string) {
		j.voice.warn("remote", "%s", trouble)
		r.complain(trouble)
	}}
	return d.insist(j.leaving, push)
}

// open gives the agent as the run defines it. Where that names a program that is not here, this machine's stands in.
func (j *job) open(asked *request) (agent.Agent, error) {
	name, definitions := asked.Call.Agent, j.Settings.Agents
	if asked.Agent != nil {
		definitions = map[string]config.Agent{name: *asked.Agent}
	}
	opened, err := agents.Open(&config.Settings{Agents: definitions, Prices: asked.Prices}, name)
	if err != nil && slices.Contains(j.agents, name) {
		return agents.Open(&config.Settings{Agents: j.Settings.Agents, Prices: asked.Prices}, name)
	}
	return opened, err
}

func (j *job) call(ctx context.Context, local step.Local, call step.Call, asked *request) (step.CallResult, error) {
	program, err := j.open(asked)
	if err != nil {
		return step.CallResult{}, err
	}
	local.Agent = func(string) (agent.Agent, error) { return program, nil }
	worker, session := splitSession(call.Session)
	if call.Session = session; worker != j.Home.name {
		call.Session = ""
	}
	r := &reporter{key: asked.Key, transcript: filepath.Join(local.Logs, call.Log), verdicts: make(chan verdict, 1)}
	j.setReporter(j.task.id, r)
	// The first pulse tells whoever finds this try lost that it may have cost something.
	if j.beat(ctx); ctx.Err() != nil {
		return step.CallResult{}, ctx.Err()
	}
	name := fmt.Sprintf("%s %s %s", call.Site.Feature, cmp.Or(call.Story, "-"), call.Role)
	j.Say(name + " started")
	result, err := local.Call(ctx, call, r)
	if err != nil {
		// It is the agent's turn that failed, and the engine knows when to stop trying those.
		result.Outcome, result.Error, result.Work = policy.Crashed, fmt.Sprintf("on the worker %s: %v", j.Home.name, err), call.From
	} else if result.Outcome == policy.LoggedOut {
		result.Error = fmt.Sprintf("on the worker %s: %s", j.Home.name, result.Error)
	}
	j.Say(fmt.Sprintf("%s %s, %s", name, result.Outcome, result.Cost))
	result.Session = joinSession(j.Home.name, result.Session)
	return result, nil
}
