package cli

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
	"naxos/internal/view"
)

// forecast is what `run --dry-run` shows.
type forecast struct {
	Branch  string          `json:"branch"`
	Stories []forecastStory `json:"stories"`
	// Acceptance is the part of Cost that goes to writing acceptance tests.
	Acceptance money.USD `json:"acceptanceCost"`
	// Cost supposes that every story lands at its first attempt.
	Cost money.USD `json:"expectedCost"`
}

type forecastStory struct {
	ID    string   `json:"id"`
	Title string   `json:"title"`
	Needs []string `json:"dependencies"`
	plan.Routing
	Agent string    `json:"agent"`
	Model string    `json:"model,omitempty"`
	Cost  money.USD `json:"expectedCost"`
}

func (p *project) dryRun(l *launch) error {
	reader, err := p.newReader(l.feature)
	if err != nil {
		return err
	}
	status, err := reader.Status()
	if err != nil {
		return err
	}
	router, err := engine.NewRouter(l.config, reader.Store, l.feature)
	if err != nil {
		return err
	}
	stories := map[string]view.StoryStatus{}
	for _, s := range status.Stories {
		stories[s.ID] = s
	}
	f := forecast{Branch: l.branch, Stories: []forecastStory{}}
	for _, id := range l.graph.Order {
		if s := stories[id]; !s.Ended() && s.Definition.Status != plan.Decomposed {
			story := *s.Definition
			story.Routing = router.Route(story, plan.Routing{})
			settings := l.config.For(story.Workdir)
			name := engine.AgentFor(settings, policy.Implementer, story.Routing.Tier)
			cost := estimate(settings, policy.Calls(engine.Rules(settings, story)))
			f.Stories = append(f.Stories, forecastStory{id, s.Title, s.Dependencies, story.Routing, name, agents.Model(settings, name, story.Routing.Tier), cost})
			f.Cost += cost
		}
	}
	if root := l.config.Settings; root.Acceptance.Enabled && len(f.Stories) > 0 {
		f.Acceptance = estimate(root, []policy.CallAgent{{Role: policy.AcceptanceWriter, Tier: root.Acceptance.Model}})
		f.Cost += f.Acceptance
	}
	return show(p.app, f, func(w io.Writer) error {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		say(table, "STORY\tTITLE\tAFTER\tTIER\tTESTS\tAGENT\tCOST")
		for _, s := range f.Stories {
			say(table, "%s\t%s\t%s\t%s\t%s\t%s %s\t%s",
				s.ID, plain.Line(s.Title, 40), cmp.Or(plain.List(s.Needs, 3), "-"), s.Tier, s.Strategy, s.Agent, s.Model, s.Cost)
		}
		if f.Acceptance > 0 {
			say(table, "%s\tTest the criteria\tall\t%s\t\t\t%s", store.AcceptanceID, l.config.Settings.Acceptance.Model, f.Acceptance)
		}
		err := table.Flush()
		say(w, "\n%s to land on %s. Spent so far: %s.", plain.Count(len(f.Stories), "story", "stories"), f.Branch, status.Cost)
		say(w, "Expected cost: about %s, from typical calls, if every story lands at its first attempt.", f.Cost)
		if l.config.Settings.Routing.Strategy == config.RouteByModel {
			_, _ = fmt.Fprintln(w, "A run asks the router model about stories that it has not seen; here their keywords decide.")
		}
		return err
	})
}

func estimate(settings *config.Settings, calls []policy.CallAgent) (cost money.USD) {
	for _, call := range calls {
		cost += agents.Estimate(settings, engine.AgentFor(settings, call.Role, call.Tier), call.Tier)
	}
	return cost
}
