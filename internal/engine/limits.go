package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"naxos/internal/config"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// longPause is the wait beyond which work moves to a fallback agent, and people are told.
const longPause = time.Minute

// limits knows which agents have hit a rate or usage limit, and until when.
// A new run starts with none: a call that is refused costs nothing, and the user may have changed accounts.
type limits struct {
	fallback config.AgentFallback

	mu     sync.Mutex
	until  map[string]time.Time
	streak map[string]int
}

// AgentFor names the agent that the settings choose for a role at a tier.
func AgentFor(s *config.Settings, role policy.Role, tier plan.Tier) string {
	return cmp.Or(s.Agent.Roles[role], s.Agent.Tiers[tier], s.Agent.Default)
}

// pick gives the agent to call in place of the one wanted, and how long to wait for it.
func (l *limits) pick(wanted string) (agent string, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	candidates := []string{wanted}
	if l.fallback.Enabled {
		candidates = append(candidates, l.fallback.Map[wanted]...)
	}
	i := slices.IndexFunc(candidates, func(name string) bool { return time.Until(l.until[name]) <= longPause })
	if i >= 0 {
		agent = candidates[i]
	} else {
		agent = slices.MinFunc(candidates, func(a, b string) int { return l.until[a].Compare(l.until[b]) })
	}
	return agent, time.Until(l.until[agent])
}

// note takes in how a call ended. For a limit it gives the time to wait until, if that is news.
// Where the agent names no time, the waits double.
func (l *limits) note(agent string, outcome policy.Outcome, reset time.Time) (until time.Time, news bool) {
	const first, longest, shortest = 5 * time.Second, 15 * time.Minute, time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	if outcome != policy.Limited {
		delete(l.streak, agent)
		return until, false
	}
	if l.until == nil {
		l.until, l.streak = map[string]time.Time{}, map[string]int{}
	}
	waiting := time.Until(l.until[agent]) > 0
	if reset.IsZero() && waiting {
		return until, false
	}
	wait := max(time.Until(reset), shortest)
	if reset.IsZero() {
		wait = min(first<<min(l.streak[agent], 10), longest)
		l.streak[agent]++
	}
	// The wall clock, since a limit also runs out while the machine sleeps.
	if until = time.Now().Add(wait).Round(0); until.After(l.until[agent]) {
		l.until[agent] = until
	}
	return until, !waiting
}

// await waits until the wanted agent, or one that stands in for it, may be called. idle is called before any wait.
func (l *limits) await(ctx context.Context, wanted string, idle func()) (string, error) {
	for {
		agent, wait := l.pick(wanted)
		if wait <= 0 {
			return agent, context.Cause(ctx)
		}
		idle()
		select {
		case <-time.After(min(wait, longPause)):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// announce says how long calls to an agent are paused.
func (e *Engine) announce(tx *store.Tx, agent string, until time.Time) {
	wait := time.Until(until).Round(time.Second)
	message := agent + " has hit a rate or usage limit: its calls wait until " + until.Format(time.DateTime) + " (" + wait.String() + ")"
	if other, _ := e.limits.pick(agent); other != agent {
		message += ", and " + other + " takes over"
	}
	e.append(tx, store.Event{Kind: store.AgentLimited, Level: store.Warn, Ref: agent, Message: message})
	if wait > longPause {
		e.notify(tx, "", message, "")
	}
}
