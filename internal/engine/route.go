package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"naxos/internal/config"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/store"
)

// Router fills in what the plan leaves open about each story.
type Router struct {
	config *config.Loaded
	// advice is what plugins and the router model said, by story.
	advice  map[string]plan.Routing
	history map[plan.Complexity]map[plan.Tier]policy.Experience
}

func adviceOf(feature string) store.Fact[map[string]plan.Routing] {
	return store.Fact[map[string]plan.Routing]{Scope: "routes", Key: feature}
}

// NewRouter gives a router that calls no model. It knows what the router model said in earlier runs.
func NewRouter(c *config.Loaded, s *store.Store, feature string) (r *Router, err error) {
	r = &Router{config: c, advice: map[string]plan.Routing{}}
	switch c.Settings.Routing.Strategy {
	case config.RouteByModel:
		var earlier map[string]plan.Routing
		earlier, _, err = adviceOf(feature).Get(s)
		maps.Copy(r.advice, earlier)
	case config.RouteAdaptive:
		r.history, err = experience(s)
	}
	return r, err
}

// Route gives a story's whole routing. The plan's own wins, and then that with which the story was started.
func (r *Router) Route(s plan.Story, started plan.Routing) plan.Routing {
	settings := r.config.For(s.Workdir)
	guess := plan.Routing{Complexity: plan.Simple, Strategy: plan.TDDSimple}
	if settings.Routing.Strategy != config.RouteManually {
		guess = policy.Guess(s)
	}
	route := policy.Route(s.Routing, started, plan.Routing{Strategy: settings.TDD.Strategy}, r.advice[s.ID], guess)
	ladder := settings.AutoMode.Escalation.TierOrder
	if route.Tier == "" {
		route.Tier = policy.CheapestStart(ladder, settings.AutoMode.ComplexityRouting[route.Complexity], r.history[route.Complexity])
	}
	route.Tier = policy.LadderFrom(ladder, route.Tier, true)[0].Tier
	return route
}

// experience sums up how the repository's finished stories have fared at each tier.
func experience(s *store.Store) (map[plan.Complexity]map[plan.Tier]policy.Experience, error) {
	calls, err := s.Calls("")
	if err != nil {
		return nil, err
	}
	type key struct{ feature, story string }
	stories := map[key]store.Story{}
	loaded := map[string]bool{}
	tried := map[key][]plan.Tier{}
	all := map[plan.Complexity]map[plan.Tier]policy.Experience{}
	for _, c := range calls {
		if !loaded[c.Feature] {
			rows, err := s.Stories(c.Feature)
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				stories[key{c.Feature, row.ID}] = row
			}
			loaded[c.Feature] = true
		}
		k := key{c.Feature, c.Story}
		row := stories[k]
		if !c.Role.Edits() || row.Stage != "" || row.Commit == "" && row.Status != plan.Failed {
			continue
		}
		if all[row.Routing.Complexity] == nil {
			all[row.Routing.Complexity] = map[plan.Tier]policy.Experience{}
		}
		seen := all[row.Routing.Complexity][c.Tier]
		if seen.Cost += c.Cost; !slices.Contains(tried[k], c.Tier) {
			tried[k] = append(tried[k], c.Tier)
			if seen.Tried++; row.Commit != "" && row.Tier == c.Tier {
				seen.Landed++
			}
		}
		all[row.Routing.Complexity][c.Tier] = seen
	}
	return all, nil
}

// consultRouters asks the plugins, and then the router model in one call, about the stories that need it.
// Where either fails, the keywords decide.
func (f *feature) consultRouters(ctx context.Context) error {
	var open []plan.Story
	for _, s := range f.order {
		if s.state.End == nil && s.row.Routing == (plan.Routing{}) && (s.Routing.Complexity == "" || s.Routing.Strategy == "") {
			open = append(open, s.Story)
		}
	}
	if len(open) == 0 {
		return nil
	}
	plugged, err := f.Plugins.Route(ctx, open)
	if err != nil {
		f.Notice(store.Warn, "", "%v; routing goes on without it", err)
	}
	advice := f.router.advice
	defer func() { maps.Copy(advice, plugged) }()
	open = slices.DeleteFunc(open, func(s plan.Story) bool { return cmp.Or(plugged[s.ID], advice[s.ID]) != plan.Routing{} })
	if len(open) == 0 || f.settings.Routing.Strategy != config.RouteByModel {
		return nil
	}

	at, err := f.At(string(f.queue.Tip()))
	if err != nil {
		return err
	}
	answer, err := f.Consult(ctx, Consultation{Input: prompt.Input{Role: policy.Router, Stories: open}, Tier: f.settings.Routing.LLM.Model, At: at})
	var routes map[string]plan.Routing
	if err == nil {
		routes, err = policy.ReadRoutes(answer)
	}
	if err != nil {
		f.Notice(store.Warn, "", "%v; stories are routed by their keywords", err)
		return context.Cause(ctx)
	}
	for _, s := range open {
		route, guess := routes[s.ID], policy.Guess(s)
		// A model picks no tier, and does not lower the guard on security work.
		if route.Tier = ""; guess.Strategy == plan.ThreeSession {
			route.Strategy = guess.Strategy
		}
		advice[s.ID] = policy.Route(route, guess)
	}
	return adviceOf(f.Feature).Set(f.Store, advice)
}

// Rules gives what the settings say about a story whose routing is resolved.
func Rules(settings *config.Settings, s plan.Story) policy.Rules {
	escalation := settings.AutoMode.Escalation
	return policy.Rules{
		Story: s, Stage: policy.StageChange,
		Ladder: policy.LadderFrom(escalation.TierOrder, s.Routing.Tier, escalation.Enabled),
		Tiers: map[policy.Role]plan.Tier{
			policy.TestWriter: settings.TDD.SessionTiers.TestWriter,
			policy.Verifier:   cmp.Or(settings.TDD.SessionTiers.Verifier, settings.Review.Model),
			policy.Reviewer:   settings.Review.Model,
			policy.Planner:    settings.Plan.Model,

			policy.AcceptanceWriter: settings.Acceptance.Model,
		},
		Review:    len(settings.Review.Checks) > 0 || slices.ContainsFunc(s.Tags, func(tag string) bool { return strings.EqualFold(tag, "security") }),
		FixRounds: settings.Acceptance.MaxRetries,
	}
}

// configure resolves the story's routing and its rules.
func (f *feature) configure(s *story) {
	settings := f.Config.For(s.Workdir)
	s.Routing = f.router.Route(s.Story, s.row.Routing)
	s.rules = Rules(settings, s.Story)
	r := &s.rules
	r.Stage, r.Asks, r.IsTest = cmp.Or(s.row.Stage, r.Stage), f.asks, f.judge.IsTest
	r.Container = s.Status == plan.Decomposed && slices.ContainsFunc(s.needs, func(need *story) bool { return need.Parent == s.ID })
	r.Fix = s.parent != nil && closes(s.parent.ID)
	if r.Stage == policy.StageAcceptance {
		// The writer starts high on the ladder, and must be able to mend a test that is sent back.
		r.Ladder = slices.Clone(r.Ladder)
		r.Ladder[0].Attempts = max(r.Ladder[0].Attempts, 2)
	}
	if s.row.Made == nil {
		r.Oversized = settings.Precheck.StorySizeGate.Oversized(s.Story)
	}
}
