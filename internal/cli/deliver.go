package cli

import (
	"context"
	"errors"

	"naxos/internal/deliver"
	"naxos/internal/engine"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// deliveryBlockers finds what would keep --merge or --pr from working, before any agent is paid.
func (p *project) deliveryBlockers(l *launch, merge, pr bool) (blockers []error) {
	if pr {
		blockers = deliver.CanPropose(p.repo)
	}
	if head, _ := p.repo.Resolve("HEAD"); !merge || l.graph == nil || head == "" {
		return blockers
	}
	outset, err := p.outset(l)
	if err == nil {
		_, err = deliver.Target(p.repo, outset.Branch)
	}
	if err != nil {
		blockers = append(blockers, err)
	}
	return blockers
}

// deliver follows Run, which ended with runErr. It gives the error for End, which includes runErr.
func (s *session) deliver(ctx context.Context, l *launch, merge, pr bool, runErr error) error {
	if merge && runErr == nil {
		return deliver.Merge(ctx, s.Engine, l.plan)
	}
	_, nothingRan := errors.AsType[*engine.PrecheckError](runErr)
	stop, stopped := errors.AsType[*engine.Stop](runErr)
	switch {
	case !pr || nothingRan:
		return runErr
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		if s.Config.Settings.Interaction.Triggers[policy.PreMerge].Enabled {
			s.Notice(store.Warn, "", "nothing is pushed, as no time is left to ask pre-merge")
			return runErr
		}
		// A deadline is set so that there is time left to hand over what has landed.
		var cancel func()
		ctx, cancel = interruptible(context.WithoutCancel(ctx))
		defer cancel()
	case ctx.Err() != nil, stopped && stop.Status == store.Aborted:
		return runErr // whoever stopped the run wants nothing more of it
	}
	return errors.Join(s.propose(ctx, runErr != nil), runErr)
}

func (s *session) propose(ctx context.Context, draft bool) error {
	reader, err := s.project.newReader(s.Feature)
	if err != nil {
		return err
	}
	report, err := reader.Report()
	if err != nil {
		return err
	}
	return deliver.Propose(ctx, s.Engine, deliver.Proposal{Body: report.Markdown(), Draft: draft, Mark: s.local.Mark})
}
