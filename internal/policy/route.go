package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"naxos/internal/money"
	"naxos/internal/plan"
)

// The words that make a story special. Only titles and tags count for the first, as descriptions mention
// passwords and permissions in passing, and three sessions cost three times one.
var (
	securityWords = []string{
		"security", "auth", "authentication", "authorization", "authorisation", "oauth", "jwt", "login", "password",
		"passwords", "credentials", "encryption", "encrypt", "csrf", "xss", "rbac", "permissions", "vulnerability",
	}
	expertWords  = []string{"cryptography", "consensus", "lock-free", "zero-knowledge"}
	complexWords = []string{"architecture", "concurrency", "distributed", "migration", "redesign", "transactional"}
	proseTags    = []string{"docs", "documentation"}
)

// Guess routes a story by its words and size. One in which it sees nothing special is simple and tdd-simple.
func Guess(s plan.Story) plan.Routing {
	const manyCriteria, veryManyCriteria = 6, 10
	heading := strings.Join(s.Tags, " ") + " " + s.Title
	text := heading + " " + s.Description
	r := plan.Routing{Complexity: plan.Simple, Strategy: plan.TDDSimple}
	switch {
	case mentions(strings.Join(s.Tags, " "), proseTags) && len(s.Tags) == 1:
		r.Strategy = plan.NoTest
		return r
	case mentions(text, expertWords):
		r.Complexity = plan.Expert
	case mentions(heading, complexWords), len(s.Criteria) > veryManyCriteria:
		r.Complexity = plan.Complex
	case mentions(heading, securityWords), mentions(text, complexWords), len(s.Criteria) > manyCriteria:
		r.Complexity = plan.Medium
	}
	if mentions(heading, securityWords) {
		r.Strategy = plan.ThreeSession
	}
	return r
}

func mentions(text string, words []string) bool {
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
	return slices.ContainsFunc(fields, func(field string) bool { return slices.Contains(words, field) })
}

// Route takes each field from the first routing that has it.
func Route(routings ...plan.Routing) plan.Routing {
	var r plan.Routing
	for _, next := range routings {
		r.Complexity = cmp.Or(r.Complexity, next.Complexity)
		r.Tier = cmp.Or(r.Tier, next.Tier)
		r.Strategy = cmp.Or(r.Strategy, next.Strategy)
	}
	return r
}

// ReadRoutes reads a router's answer: {"stories": [{"id", "complexity", "modelTier", "testStrategy"}]}.
func ReadRoutes(answer []byte) (map[string]plan.Routing, error) {
	var routed struct {
		Stories []struct {
			ID string
			plan.Routing
		}
	}
	if err := json.Unmarshal(answer, &routed); err != nil {
		return nil, err
	}
	routes := map[string]plan.Routing{}
	for _, s := range routed.Stories {
		if !slices.Contains([]plan.Complexity{"", plan.Simple, plan.Medium, plan.Complex, plan.Expert}, s.Complexity) ||
			!slices.Contains([]plan.Strategy{"", plan.TDDSimple, plan.TestAfter, plan.ThreeSession, plan.ThreeSessionLite, plan.NoTest}, s.Strategy) {
			return nil, fmt.Errorf("%s is routed as %q and %q, which is not a complexity and a test strategy", s.ID, s.Complexity, s.Strategy)
		}
		routes[s.ID] = s.Routing
	}
	return routes, nil
}

// Experience is what stories of one complexity have come to at one tier, in this repository.
type Experience struct {
	// Tried counts the stories that reached the tier, and Landed those that needed no higher one.
	Tried, Landed int
	Cost          money.USD
}

// CheapestStart gives the starting tier with the lowest expected cost per landed story.
// Until each tier that a story would climb through has a record, it keeps to usual.
func CheapestStart(ladder []Rung, usual plan.Tier, history map[plan.Tier]Experience) plan.Tier {
	const enough = 5
	usual = LadderFrom(ladder, usual, true)[0].Tier
	if history[usual].Tried < enough {
		return usual
	}
	best, bestCost := usual, costPerLanding(LadderFrom(ladder, usual, true), history)
	for i, rung := range ladder {
		seen := history[rung.Tier]
		if seen.Tried < enough {
			// The tier just below a reliable one can only get a record by being tried.
			if next := ladder[min(i+1, len(ladder)-1)].Tier; next == usual && 10*history[usual].Landed >= 9*history[usual].Tried {
				return rung.Tier
			}
			continue
		}
		if cost := costPerLanding(ladder[i:], history); cost < bestCost {
			best, bestCost = rung.Tier, cost
		}
	}
	return best
}

func costPerLanding(ladder []Rung, history map[plan.Tier]Experience) float64 {
	cost, reach := 0.0, 1.0
	for _, rung := range ladder {
		if seen := history[rung.Tier]; seen.Tried > 0 {
			cost += reach * float64(seen.Cost) / float64(seen.Tried)
			// Half a landing and half a failure are added, so that a short run of luck is not taken for a law.
			reach *= 1 - (float64(seen.Landed)+0.5)/(float64(seen.Tried)+1)
		}
	}
	return cost / (1 - reach)
}
