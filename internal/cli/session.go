package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"naxos/internal/agent"
	"naxos/internal/agent/agents"
	"naxos/internal/ask"
	"naxos/internal/ask/cascade"
	"naxos/internal/ask/channels"
	"naxos/internal/ask/terminal"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/plugin"
	"naxos/internal/policy"
	"naxos/internal/proc"
	"naxos/internal/prompt"
	"naxos/internal/step"
	"naxos/internal/store"
	"naxos/internal/workspace"
)

// session is an engine with all that it runs on. Whatever calls an agent or a check does so in one.
type session struct {
	*engine.Engine
	project *project
	plugins *plugin.Set
	local   *step.Local
	// out is where lines go, so that they do not garble a prompt.
	out     io.Writer
	closers []func()
}

// sessionOptions say what a session is for.
type sessionOptions struct {
	feature, branch string
	config          *config.Loaded
	// agents names those that may be called. They are opened already, so none is missing.
	agents map[string]agent.Agent
	// again and planning are as in engine.Options.
	again    []string
	planning bool
	// runner, if set, takes the place of the local one that it is given.
	runner func(context.Context, *session) (step.Runner, error)
}

// open claims a feature, ends and saves what a killed run left, and starts an engine. The session must be closed.
func (p *project) open(ctx context.Context, o sessionOptions) (_ *session, err error) {
	s := &session{project: p, out: p.stdout}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	prompts, err := prompt.Load(p.nax, p.repo.Root, o.feature, o.config.Settings)
	if err != nil {
		return nil, err
	}
	p.warn(prompts.Warnings)
	unlock, err := st.Lock(o.feature)
	if err != nil {
		return nil, err
	}
	s.onClose(unlock)

	mark, err := s.own(o.feature)
	if err != nil {
		return nil, err
	}
	redactor := redactorFor(o.config)
	if s.local, err = p.localRunner(o.config, mark, redactor, func(name string) (agent.Agent, error) {
		if opened := o.agents[name]; opened != nil {
			return opened, nil
		}
		return agents.Open(o.config.Settings, name)
	}); err != nil {
		return nil, err
	}
	s.onClose(s.local.Close)
	if err := s.local.Salvage(o.feature); err != nil {
		return nil, err
	}

	s.plugins = plugin.New(o.config.Settings.Plugins, p.repo.Root, o.feature, mark)
	options := engine.Options{
		Repo: p.repo, Store: st, Config: o.config, Dir: p.nax, Feature: o.feature, Branch: o.branch,
		Prompts: prompts, Runner: s.local, Plugins: s.plugins, Redact: redactor.String, Model: agents.Model,
		Subscription: len(o.agents) > 0, Again: o.again, Planning: o.planning,
	}
	for _, opened := range o.agents {
		options.Subscription = options.Subscription && opened.Subscription()
	}
	if o.runner != nil {
		if options.Runner, err = o.runner(ctx, s); err != nil {
			return nil, err
		}
	}
	s.Engine, err = engine.Start(ctx, options)
	return s, err
}

// redactorFor hides the secrets in the settings and in the environment.
func redactorFor(c *config.Loaded) *proc.Redactor {
	return proc.NewRedactor(append(c.Secrets(), proc.SecretValues()...)...)
}

func (p *project) localRunner(c *config.Loaded, mark proc.Mark, redactor *proc.Redactor, open func(string) (agent.Agent, error)) (*step.Local, error) {
	home, err := workspace.Home()
	if err != nil {
		return nil, fmt.Errorf("find a folder for workspaces: %w", err)
	}
	return step.NewLocal(step.Machine{
		Repo: p.repo, Home: home, Logs: store.Dir(p.repo.Dir), Hidden: c.SecretFiles(), Mark: mark, Redactor: redactor, Agent: open,
	}), nil
}

// own makes the session the owner of a feature's processes.
func (s *session) own(feature string) (proc.Mark, error) {
	mark, release, err := s.project.ownProcesses(s.project.repo.Dir + "\x00" + feature)
	if err == nil {
		s.onClose(release)
	}
	return mark, err
}

// ownProcesses ends those that an earlier owner of the name left, and gives the mark for this one's.
// They end on release, and a watchdog ends them if this process is killed.
func (a *app) ownProcesses(name string) (mark proc.Mark, release func(), err error) {
	scope := proc.Mark(fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:24])
	if survivors := proc.Sweep(scope); len(survivors) > 0 {
		return "", nil, fmt.Errorf("processes of an earlier run cannot be ended: %v; end them, and run again", survivors)
	}
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	mark = scope.Instance()
	stop, err := proc.Guard(mark, []string{self, "sweep", string(mark)})
	if err != nil {
		return "", nil, err
	}
	allowSleep := proc.KeepAwake()
	return mark, func() {
		allowSleep()
		if survivors := proc.Sweep(mark); len(survivors) > 0 {
			say(a.stderr, "warning: these processes could not be ended: %v", survivors)
		}
		stop()
	}, nil
}

func init() {
	register(func(*app) *cobra.Command {
		return &cobra.Command{
			Use: "sweep MARK", Short: "End the processes of a run that was killed", Hidden: true, Args: cobra.ExactArgs(1),
			Run: func(_ *cobra.Command, args []string) { proc.Sweep(proc.Mark(args[0])) },
		}
	})
}

func (s *session) onClose(fn func()) { s.closers = append(s.closers, fn) }

func (s *session) close() {
	for _, fn := range slices.Backward(s.closers) {
		fn()
	}
	s.closers = nil
}

// asking says how a session reaches people.
type asking struct {
	// prompt asks at the terminal, and screen in the terminal view. watched is set where a person can answer in some
	// other way that is no channel.
	prompt, screen, watched bool
	wait, noWait            bool
	status                  func() string
}

// connect starts the channels, and settles whether the session waits for answers.
func (s *session) connect(ctx context.Context, how asking) error {
	home, err := workspace.Home()
	if err != nil {
		return err
	}
	deps := channels.Deps{Store: s.Store, StateDir: home, Status: how.status, Decide: s.decide, Screen: how.screen}
	if how.prompt {
		deps.Stdin, deps.Console = s.project.stdin, terminal.NewConsole(s.out)
		s.out = deps.Console
	}
	settings := s.Config.Settings
	if err := settings.CheckChannels(); err != nil {
		return err
	}
	list, err := channels.Open(settings.Interaction, deps)
	if err != nil {
		return err
	}
	c, err := cascade.Start(ctx, cascade.Options{
		Store: s.Store, Feature: s.Feature, Interaction: settings.Interaction, Channels: list, Redact: s.Redact,
	})
	if err != nil {
		return err
	}
	s.onClose(c.Close)
	s.Wait = !how.noWait && (how.wait || how.watched || c.ReachesPerson())
	return nil
}

// decide is the auto channel's call.
func (s *session) decide(ctx context.Context, question ask.Request, tier plan.Tier, most money.USD) (json.RawMessage, error) {
	at, err := s.At("refs/heads/" + s.Branch)
	if err != nil {
		if at, err = s.At("HEAD"); err != nil {
			return nil, err
		}
	}
	input := prompt.Input{
		Role: policy.Decider, Story: plan.Story{ID: question.Story, Title: question.Metadata.StoryTitle},
		Question: question.Text(), Diff: question.Metadata.Diff,
	}
	return s.Consult(ctx, engine.Consultation{Input: input, Tier: tier, At: at, Cap: most})
}

// follow hands each of the session's events to fn as it happens, until stop is called.
func (s *session) follow(level store.Level, fn func(store.Event) error) (stop func()) {
	return inBackground(func(ctx context.Context) {
		// A run goes on without its output.
		_ = s.Store.Follow(ctx, store.Filter{Feature: s.Feature, After: s.Before, Level: level}, fn)
	})
}

// exitFor gives the exit of a command whose engine ended with err, which has been shown unless nothing ran.
func exitFor(err error) error {
	if err == nil {
		return nil
	}
	if _, nothingRan := errors.AsType[*engine.PrecheckError](err); nothingRan {
		return &exitError{exitNothingRan, err}
	}
	stop, ok := errors.AsType[*engine.Stop](err)
	switch {
	case !ok:
		return &exitError{exitFailed, err}
	case stop.Status == store.Waiting:
		return &exitError{code: exitWaiting}
	case stop.Status == store.Interrupted:
		return &exitError{code: exitInterrupted}
	}
	return &exitError{code: exitFailed}
}
