package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"naxos/internal/plain"
	"naxos/internal/step"
	"naxos/internal/step/remote"
	"naxos/internal/store"
)

// fleet says where a run's workers are. A run with none has no address.
type fleet struct{ address, remote string }

func (f *fleet) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "temporal", "", "have workers run the agents and checks, through the Temporal server at `HOST:PORT`")
	cmd.Flags().StringVar(&f.remote, "remote", "", "with --temporal, the git remote that commits travel through, as a `URL` or a name")
}

// url spells the remote so that it means the same to a worker.
func (f fleet) url(p *project) (string, error) {
	if named := p.repo.Config("remote."+f.remote+".url", "path"); filepath.IsLocal(f.remote) && named != "" {
		if dir := filepath.Join(p.repo.Root, named); !filepath.IsAbs(named) && isDir(dir) {
			return dir, nil
		}
		return named, nil
	}
	if isDir(f.remote) {
		return filepath.Abs(f.remote)
	}
	return f.remote, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// runner gives what connects a session to the workers.
func (f fleet) runner(l *launch, o overrides) func(context.Context, *session) (step.Runner, error) {
	return func(ctx context.Context, s *session) (step.Runner, error) {
		p := s.project
		options := remote.Options{Address: f.address, Settings: l.config.Settings, Local: s.local, Feature: l.feature, Agents: l.agentNames()}
		st, err := p.store()
		if err != nil {
			return nil, err
		}
		options.Warn = func(message string) {
			// If the store fails, the next change that matters says so.
			_ = st.Append(store.Event{Feature: l.feature, Kind: store.Notice, Level: store.Warn, Message: message})
		}
		calls, err := st.Calls(l.feature)
		for _, c := range calls {
			if c.Outcome == "" {
				options.Open = append(options.Open, c.ID)
			}
		}
		url, urlErr := f.url(p)
		head, headErr := p.repo.Resolve("HEAD")
		tip, tipErr := p.repo.Resolve("refs/heads/" + l.branch)
		if err := cmp.Or(err, urlErr, headErr, tipErr); err != nil {
			return nil, err
		}
		options.Remote, options.Base = url, cmp.Or(tip, head)

		r, err := remote.Open(ctx, options)
		if err != nil {
			return nil, err
		}
		s.onClose(r.Close)
		p.warn(r.Unfit)
		say(p.stderr, "%s at %s, with %s", plain.Count(r.Workers, "worker", "workers"), f.address, plain.Count(r.Slots, "slot", "slots"))
		// The defaults are for one machine. Workers may yet join, so they are only ever raised.
		width := &l.config.Settings.Execution
		if o.parallel == 0 && !l.config.Sets("execution.maxParallelSessions") {
			width.MaxParallelSessions = min(max(width.MaxParallelSessions, r.Slots), mostAgents)
		}
		if !l.config.Sets("execution.maxParallelChecks") {
			width.MaxParallelChecks = max(width.MaxParallelChecks, r.Slots)
		}
		return r, nil
	}
}
