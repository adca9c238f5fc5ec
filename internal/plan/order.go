package plan

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// Needs gives, for every story, the ones that must be done before it. It never fails: in a plan that
// Graph refuses, the result may hold cycles and unknown ids.
func (p *Plan) Needs() map[string][]string {
	f := p.families()
	needs := make(map[string][]string, len(p.Stories))
	if slices.ContainsFunc(p.Stories, func(s Story) bool { return s.Dependencies != nil }) {
		for _, s := range p.Stories {
			needs[s.ID] = f.dependencies(&s)
		}
	} else {
		f.chain(p.ranked(), needs)
	}
	for _, s := range p.Stories {
		all := needs[s.ID]
		for _, child := range f.children[s.ID] {
			all = append(all, child.ID)
		}
		needs[s.ID] = unique(all)
	}
	return needs
}

// ranked gives the stories by priority, and then in file order.
func (p *Plan) ranked() []*Story {
	stories := make([]*Story, len(p.Stories))
	for i := range p.Stories {
		stories[i] = &p.Stories[i]
	}
	rank := func(s *Story) float64 {
		if s.Priority == nil {
			return math.Inf(1)
		}
		return *s.Priority
	}
	slices.SortStableFunc(stories, func(a, b *Story) int { return cmp.Compare(rank(a), rank(b)) })
	return stories
}

// families links decomposed stories with their children.
type families struct {
	parent   map[string]*Story
	children map[string][]*Story
}

func (p *Plan) families() families {
	f := families{map[string]*Story{}, map[string][]*Story{}}
	decomposed := map[string]*Story{}
	for i, s := range p.Stories {
		if s.Status == Decomposed {
			decomposed[s.ID] = &p.Stories[i]
		}
	}
	if len(decomposed) == 0 {
		return f
	}
	for _, s := range p.ranked() {
		if parent := decomposed[s.Parent]; parent != nil && parent.ID != s.ID && f.parent[s.ID] == nil {
			f.parent[s.ID] = parent
			f.children[parent.ID] = append(f.children[parent.ID], s)
		}
	}
	return f
}

// ancestors is bounded, since parents may form a cycle.
func (f families) ancestors(id string) (line []*Story) {
	for s := f.parent[id]; s != nil && len(line) < 32; s = f.parent[s.ID] {
		line = append(line, s)
	}
	return line
}

func (f families) descends(id, from string) bool {
	return slices.ContainsFunc(f.ancestors(id), func(s *Story) bool { return s.ID == from })
}

// dependencies gives a story's own and its ancestors'. Those between a story and its ancestor are left
// out: they only restate the family, and would make a cycle of it.
func (f families) dependencies(s *Story) (ids []string) {
	for _, owner := range append(f.ancestors(s.ID), s) {
		for _, id := range owner.Dependencies {
			if !f.descends(owner.ID, id) && !f.descends(id, owner.ID) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// chain makes each story need the one before it, with children in their parent's place.
// A skipped story holds nothing up, and one that is done out of turn lets nothing overtake.
func (f families) chain(ranked []*Story, needs map[string][]string) {
	var previous, unfinished string
	var link func(s *Story)
	link = func(s *Story) {
		if children := f.children[s.ID]; len(children) > 0 {
			for _, child := range children {
				link(child)
			}
			return
		}
		if previous != "" {
			needs[s.ID] = []string{previous}
		}
		if s.Status == Skipped {
			return
		}
		if s.Status != Passed {
			if unfinished != "" {
				needs[s.ID] = append(needs[s.ID], unfinished)
			}
			unfinished = s.ID
		}
		previous = s.ID
	}
	for _, s := range ranked {
		if f.parent[s.ID] == nil {
			link(s)
		}
	}
}

// unique drops repeats, and never gives nil, so that views print an empty list.
func unique(ids []string) []string {
	seen := make(map[string]bool, len(ids))
	kept := make([]string, 0, len(ids))
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			kept = append(kept, id)
		}
	}
	return kept
}

// sorted gives the stories in an order that respects needs, and the cycles that keep the rest out of it.
func (p *Plan) sorted(needs map[string][]string) (order []string, cycles [][]string) {
	ranked := p.ranked()
	rank := make(map[string]int, len(ranked))
	for i, s := range ranked {
		rank[s.ID] = i
	}
	waiting := make([]int, len(ranked))
	dependents := make([][]int, len(ranked))
	var ready ranks
	for i, s := range ranked {
		for _, id := range needs[s.ID] {
			if j, ok := rank[id]; ok {
				waiting[i]++
				dependents[j] = append(dependents[j], i)
			}
		}
		if waiting[i] == 0 {
			ready = append(ready, i) // ascending, so already a heap
		}
	}
	for len(ready) > 0 {
		i := heap.Pop(&ready).(int)
		order = append(order, ranked[i].ID)
		for _, j := range dependents[i] {
			if waiting[j]--; waiting[j] == 0 {
				heap.Push(&ready, j)
			}
		}
	}

	// Each story that is left needs another that is left, so following those leads into a cycle.
	left := func(id string) bool { i, ok := rank[id]; return ok && waiting[i] > 0 }
	seen := map[string]bool{}
	for _, s := range ranked {
		var walk []string
		id := s.ID
		for ; left(id) && !seen[id]; id = needs[id][slices.IndexFunc(needs[id], left)] {
			seen[id] = true
			walk = append(walk, id)
		}
		if start := slices.Index(walk, id); start >= 0 {
			cycles = append(cycles, walk[start:])
		}
	}
	return order, cycles
}

// ranks is a heap with the smallest first.
type ranks []int

func (r *ranks) Len() int           { return len(*r) }
func (r *ranks) Less(i, j int) bool { return (*r)[i] < (*r)[j] }
func (r *ranks) Swap(i, j int)      { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranks) Push(x any)         { *r = append(*r, x.(int)) }
func (r *ranks) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}

// Heights gives, for each key of needs, the weight of the longest path from that story to the plan's end,
// its own weight included. An edge that closes a cycle counts for nothing.
func Heights(needs map[string][]string, weight func(id string) float64) map[string]float64 {
	dependents := make(map[string][]string, len(needs))
	for id, before := range needs {
		for _, need := range before {
			dependents[need] = append(dependents[need], id)
		}
	}
	heights := make(map[string]float64, len(needs))
	var height func(id string) float64
	height = func(id string) float64 {
		if h, ok := heights[id]; ok {
			return h
		}
		heights[id] = 0
		var rest float64
		for _, next := range dependents[id] {
			rest = max(rest, height(next))
		}
		heights[id] = weight(id) + rest
		return heights[id]
	}
	for id := range needs {
		height(id)
	}
	return heights
}
