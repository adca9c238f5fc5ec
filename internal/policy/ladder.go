package policy

import (
	"slices"

	"naxos/internal/plan"
)

// climb gives the tier that follows the used-up tries, and whether the ladder has an attempt left.
// The same findings twice in a row show that a tier is stuck, so the rest of its attempts are passed over.
func climb(ladder []Rung, tries []string) (plan.Tier, bool) {
	rung, used, previous := 0, 0, ""
	for _, findings := range tries {
		used++
		stuck := findings == previous && findings != "" && rung < len(ladder)-1
		if previous = findings; used >= ladder[rung].Attempts || stuck {
			if rung == len(ladder)-1 {
				return ladder[rung].Tier, false
			}
			rung, used, previous = rung+1, 0, ""
		}
	}
	return ladder[rung].Tier, true
}

// LadderFrom gives the part of the ladder that a story starting at tier can use.
// A built-in tier that the ladder lacks starts at the next one up, or at the top.
func LadderFrom(ladder []Rung, tier plan.Tier, escalate bool) []Rung {
	builtIn := []plan.Tier{plan.Fast, plan.Balanced, plan.Powerful}
	start := slices.IndexFunc(ladder, func(r Rung) bool { return r.Tier == tier })
	if start < 0 {
		start = slices.IndexFunc(ladder, func(r Rung) bool {
			return slices.Index(builtIn, r.Tier) >= slices.Index(builtIn, tier) || !slices.Contains(builtIn, r.Tier)
		})
	}
	if start < 0 {
		start = len(ladder) - 1
	}
	if !escalate {
		return ladder[start : start+1]
	}
	return ladder[start:]
}
