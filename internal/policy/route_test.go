package policy

import (
	"math/rand/v2"
	"testing"

	"naxos/internal/money"
	"naxos/internal/plan"
)

var usualLadder = []Rung{{plan.Fast, 2}, {plan.Balanced, 2}, {plan.Powerful, 2}}

func TestGuess(t *testing.T) {
	for _, test := range []struct {
		story plan.Story
		want  plan.Routing
	}{
		{plan.Story{Title: "Show the author's name", Description: "Below the login form."}, plan.Routing{Complexity: plan.Simple, Strategy: plan.TDDSimple}},
		{plan.Story{Title: "Add OAuth login"}, plan.Routing{Complexity: plan.Medium, Strategy: plan.ThreeSession}},
		{plan.Story{Title: "Tidy up", Tags: []string{"Security"}}, plan.Routing{Complexity: plan.Medium, Strategy: plan.ThreeSession}},
		{plan.Story{Title: "Run the schema migration"}, plan.Routing{Complexity: plan.Complex, Strategy: plan.TDDSimple}},
		{plan.Story{Title: "Explain login", Tags: []string{"docs"}}, plan.Routing{Complexity: plan.Simple, Strategy: plan.NoTest}},
	} {
		if got := Guess(test.story); got != test.want {
			t.Errorf("%q is routed as %+v, not %+v", test.story.Title, got, test.want)
		}
	}
}

func TestLadderFromATierThatItLacks(t *testing.T) {
	ladder := []Rung{{plan.Fast, 2}, {plan.Powerful, 1}}
	if got := LadderFrom(ladder, plan.Balanced, true); len(got) != 1 || got[0].Tier != plan.Powerful {
		t.Errorf("balanced starts at %v", got)
	}
	if got := LadderFrom(ladder[:1], plan.Powerful, true); got[0].Tier != plan.Fast {
		t.Errorf("powerful starts at %v", got)
	}
	if got := LadderFrom(ladder, plan.Fast, false); len(got) != 1 {
		t.Errorf("with no escalation, the ladder is %v", got)
	}
}

// simulate gives the cost per landed story. chance holds each tier's odds of landing a story at one attempt.
// docs/routing.md gives these assumptions, and the figures that `go test -v` prints here.
func simulate(chance map[plan.Tier]float64, start func(map[plan.Tier]Experience) plan.Tier) money.USD {
	price := map[plan.Tier]money.USD{plan.Fast: 0.2, plan.Balanced: 0.6, plan.Powerful: 1}
	random := rand.New(rand.NewPCG(1, 2))
	var spent money.USD
	landed := 0
	for range 50 { // repositories
		history := map[plan.Tier]Experience{}
		for range 200 { // stories
			done := false
			for _, rung := range LadderFrom(usualLadder, start(history), true) {
				seen := history[rung.Tier]
				seen.Tried++
				for i := 0; i < rung.Attempts && !done; i++ {
					seen.Cost, spent = seen.Cost+price[rung.Tier], spent+price[rung.Tier]
					done = random.Float64() < chance[rung.Tier]
				}
				if done {
					seen.Landed++
					landed++
				}
				if history[rung.Tier] = seen; done {
					break
				}
			}
		}
	}
	return spent / money.USD(landed)
}

func TestAdaptiveRoutingInASimulation(t *testing.T) {
	for _, work := range []struct {
		name                     string
		usual                    plan.Tier
		fast, balanced, powerful float64
	}{
		{"easy, rated simple", plan.Fast, 0.8, 0.9, 0.95},
		{"easy, rated medium", plan.Balanced, 0.8, 0.9, 0.95},
		{"middling, rated simple", plan.Fast, 0.1, 0.75, 0.9},
		{"hard, rated simple", plan.Fast, 0.02, 0.2, 0.8},
	} {
		chance := map[plan.Tier]float64{plan.Fast: work.fast, plan.Balanced: work.balanced, plan.Powerful: work.powerful}
		fixed := simulate(chance, func(map[plan.Tier]Experience) plan.Tier { return work.usual })
		powerful := simulate(chance, func(map[plan.Tier]Experience) plan.Tier { return plan.Powerful })
		adaptive := simulate(chance, func(h map[plan.Tier]Experience) plan.Tier { return CheapestStart(usualLadder, work.usual, h) })
		t.Logf("%-24s fixed ladder %s, always powerful %s, adaptive %s", work.name, fixed, powerful, adaptive)
		if adaptive > 1.1*min(fixed, powerful) {
			t.Errorf("%s: adaptive routing costs over a tenth more than the better of the others", work.name)
		}
	}
}
