package cli

import (
	"cmp"
	"context"
	"time"

	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/hook"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// startHooks runs hooks for the session's events. stop, called after End, waits for those that are still due.
func (s *session) startHooks(hooks []config.Hook) (stop func()) {
	if len(hooks) == 0 {
		return func() {}
	}
	settings := s.Config.Settings
	runner := hook.Start(hook.Options{
		Hooks: hooks, Settings: settings, Store: s.Store, Feature: s.Feature, After: s.Before,
		Root: s.Repo.Root, Mark: s.local.Mark, Redact: s.Redact,
		Implementer: func(tier plan.Tier) (string, string) {
			name := engine.AgentFor(settings, policy.Implementer, tier)
			return name, cmp.Or(s.Model(settings, name, tier), string(tier))
		},
	})
	s.Hooks = runner
	return func() {
		ctx, stop := interruptible(context.Background())
		defer stop()
		// Whoever has pressed Ctrl-C should not have to wait for a queue of slow hooks.
		if runs, _ := s.Store.Runs(s.Feature, 1); len(runs) > 0 && runs[0].Status == store.Interrupted {
			const grace = 2 * time.Second
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, grace, errInterrupted)
			defer cancel()
		}
		if err := runner.Close(ctx); err != nil {
			s.Notice(store.Warn, "", "the last hooks did not finish: %v", err)
		}
	}
}
