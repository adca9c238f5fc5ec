package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/agent"
	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/land"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/plugin"
	"naxos/internal/policy"
	"naxos/internal/proc"
	"naxos/internal/store"
)

// launch is a feature that has been read and looked over, with all that keeps it from running.
type launch struct {
	sessionOptions
	plan  *plan.Plan
	graph *plan.Graph
	hooks []config.Hook

	Blockers []string `json:"blockers"`
	Warnings []string `json:"warnings"`
}

// overrides are the flags that stand above the settings.
type overrides struct {
	agent    string
	parallel int
	maxCost  float64
	// elsewhere is set where agents run on other machines, and need not be on this one.
	elsewhere bool
}

func (o overrides) apply(c *config.Loaded) {
	for _, s := range append(slices.Collect(maps.Values(c.Packages)), c.Settings) {
		if o.agent != "" {
			s.Agent.Default, s.Agent.Roles, s.Agent.Tiers = o.agent, nil, nil
		}
		if o.maxCost > 0 {
			s.Execution.CostLimit = new(money.USD(o.maxCost))
		}
		if o.parallel > 0 {
			s.Execution.MaxParallelSessions = o.parallel
		}
	}
}

func (l *launch) block(errs ...error) {
	for _, err := range errs {
		if problems, ok := errors.AsType[plan.Problems](err); ok && len(problems) > 1 {
			l.Blockers = append(l.Blockers, problems...)
		} else if err != nil && !slices.Contains(l.Blockers, err.Error()) {
			l.Blockers = append(l.Blockers, err.Error())
		}
	}
}

func (l *launch) err() error {
	switch len(l.Blockers) {
	case 0:
		return nil
	case 1:
		return errors.New(l.Blockers[0])
	}
	return fmt.Errorf("%d things keep this from running:\n- %s", len(l.Blockers), strings.Join(l.Blockers, "\n- "))
}

// inspect finds every blocker of a call to an agent, other than in a plan.
func (p *project) inspect(o overrides) *launch {
	l := &launch{Blockers: []string{}, Warnings: []string{}}
	l.block(p.repo.CheckVersion(), p.repo.CheckIdentity())
	if head, err := p.repo.Resolve("HEAD"); err != nil || head == "" {
		l.block(errors.Join(err, errors.New("the repository has no commit yet: make one, as with `git add -A && git commit -m Start`")))
	}
	var err error
	if l.config, err = p.config(); err != nil {
		l.block(err)
		return l
	}
	o.apply(l.config)
	l.Warnings = append(l.Warnings, l.config.Warnings...)
	settings := l.config.Settings
	l.block(settings.CheckChannels())
	if settings.Sandbox.Enabled {
		l.block(proc.SandboxAvailable())
	}
	for _, each := range settings.Plugins {
		l.block(plugin.Find(each, p.repo.Root))
	}
	if !o.elsewhere {
		l.openAgents()
	}
	return l
}

// agentNames gives every agent that the settings could choose.
func (l *launch) agentNames() []string {
	root := l.config.Settings
	var names []string
	for _, s := range append(slices.Collect(maps.Values(l.config.Packages)), root) {
		for _, role := range policy.Roles {
			for _, rung := range s.AutoMode.Escalation.TierOrder {
				names = append(names, engine.AgentFor(s, role, rung.Tier))
			}
		}
	}
	if root.Agent.Fallback.Enabled {
		for _, name := range slices.Clone(names) {
			names = append(names, root.Agent.Fallback.Map[name]...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *launch) openAgents() {
	l.agents = map[string]agent.Agent{}
	for _, name := range l.agentNames() {
		opened, err := agents.Open(l.config.Settings, name)
		if l.block(err); err == nil {
			l.agents[name] = opened
		}
	}
}

// inspectPlan is inspect, and then the plan.
func (p *project) inspectPlan(name string, o overrides) *launch {
	l := p.inspect(o)
	var err error
	l.hooks, err = config.LoadHooks(p.source())
	l.block(err)
	if l.feature, l.plan, err = p.plan(name); err != nil {
		l.block(err)
		return l
	}
	l.Warnings = append(l.Warnings, l.plan.Warnings...)
	l.graph, err = p.nax.Graph(l.plan)
	l.branch = land.BranchName(l.feature, l.plan)
	l.block(err, p.repo.CheckBranchName(l.branch))
	if l.config != nil {
		for _, s := range l.plan.Stories {
			l.inspectStory(s)
		}
	}
	return l
}

func (l *launch) inspectStory(s plan.Story) {
	settings := l.config.For(s.Workdir)
	if s.ID == store.AcceptanceID || s.ID == store.RegressionID {
		l.block(fmt.Errorf("the id %s is naxos's own: give the story another", s.ID))
	}
	tier := s.Routing.Tier
	known := slices.Contains([]plan.Tier{"", plan.Fast, plan.Balanced, plan.Powerful}, tier) ||
		slices.ContainsFunc(settings.AutoMode.Escalation.TierOrder, func(r policy.Rung) bool { return r.Tier == tier })
	if !known {
		l.block(fmt.Errorf("%s: routing.modelTier %q is not a tier: use fast, balanced, powerful or one of autoMode.escalation.tierOrder", s.ID, tier))
	}
	if reason := settings.Precheck.StorySizeGate.Oversized(s); reason != "" && s.Status == plan.Pending {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s is large, and may be better split: %s", s.ID, reason))
	}
}

func init() { register(precheckCommand) }

func precheckCommand(a *app) *cobra.Command {
	var feature string
	cmd := &cobra.Command{
		Use: "precheck", GroupID: groupStart, Args: cobra.NoArgs,
		Short:   "List all that would keep a feature from running, each with its fix",
		Long:    "Precheck reads the settings and the plan, looks for the agents, and runs the project's checks on a clean copy. It calls no agent.",
		Example: "  naxos precheck -f login",
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			l := p.inspectPlan(feature, overrides{})
			if err := p.survey(ctx, l); ctx.Err() != nil {
				return errInterrupted
			} else if err != nil {
				l.block(err)
			}
			err := show(a, l, func(w io.Writer) error {
				if a.warn(l.Warnings); len(l.Blockers) == 0 {
					say(w, "%s is ready: naxos run -f %[1]s", l.feature)
				}
				return nil
			})
			return errors.Join(err, l.err())
		}),
	}
	a.featureFlag(cmd, &feature)
	return cmd
}
