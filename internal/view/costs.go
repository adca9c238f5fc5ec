package view

import (
	"cmp"
	"slices"

	"naxos/internal/money"
	"naxos/internal/store"
)

// Costs is what a feature's calls have cost, split four ways. Each list has the dearest first, but for the runs,
// which are in order.
type Costs struct {
	Total   Cost   `json:"total"`
	ByStory []Cost `json:"byStory"`
	ByTier  []Cost `json:"byTier"`
	ByModel []Cost `json:"byModel"`
	ByRun   []Cost `json:"byRun"`
}

// Cost sums up some calls.
type Cost struct {
	Name   string       `json:"name"`
	Calls  int          `json:"calls"`
	Cost   money.USD    `json:"cost"`
	Tokens money.Tokens `json:"tokens"`
}

func (c *Cost) add(call store.Call) {
	c.Calls, c.Cost, c.Tokens = c.Calls+1, c.Cost+call.Cost, c.Tokens.Plus(call.Tokens)
}

// Costs gives the cost of all the feature's runs. A call that belongs to no story is under its role, in brackets.
func (r *Reader) Costs() (*Costs, error) {
	calls, err := r.Store.Calls(r.Feature)
	if err != nil {
		return nil, err
	}
	costs := &Costs{
		Total:   Cost{Name: r.Feature},
		ByStory: group(calls, func(c store.Call) string { return cmp.Or(c.Story, "("+string(c.Role)+")") }),
		ByTier:  group(calls, func(c store.Call) string { return string(c.Tier) }),
		ByModel: group(calls, func(c store.Call) string { return cmp.Or(c.Model, c.Agent) }),
		ByRun:   group(calls, func(c store.Call) string { return c.Run }),
	}
	for _, call := range calls {
		costs.Total.add(call)
	}
	for _, list := range [][]Cost{costs.ByStory, costs.ByTier, costs.ByModel} {
		slices.SortStableFunc(list, func(a, b Cost) int { return cmp.Compare(b.Cost, a.Cost) })
	}
	return costs, nil
}

func group(calls []store.Call, nameOf func(store.Call) string) []Cost {
	groups, index := []Cost{}, map[string]int{}
	for _, call := range calls {
		name := nameOf(call)
		i, known := index[name]
		if !known {
			i, index[name], groups = len(groups), len(groups), append(groups, Cost{Name: name})
		}
		groups[i].add(call)
	}
	return groups
}
