package importer

import (
	"slices"

	"naxos/internal/plan"
)

// link writes the order as dependencies. Stories for which beside is true form a group with the one before,
// and each group follows the last.
func link(stories []plan.Story, beside func(i int) bool) {
	var previous, unfinished []string
	for start, end := 0, 1; start < len(stories); start, end = end, end+1 {
		for end < len(stories) && beside(end) {
			end++
		}
		// Work that was done out of turn must not let the rest overtake what is still open.
		var before []string
		if slices.ContainsFunc(stories[start:end], func(s plan.Story) bool { return s.Status == plan.Pending }) {
			before = slices.Compact(slices.Sorted(slices.Values(slices.Concat(previous, unfinished))))
		}
		// Where two wide groups meet, the first story stands between them, or the edges would be their product.
		wide := len(before)*(end-start) > 16*(len(before)+end-start)
		var group, open []string
		for i := start; i < end; i++ {
			s := &stories[i]
			switch {
			case s.Status != plan.Pending:
				s.Dependencies = append([]string{}, previous[max(len(previous)-1, 0):]...)
			case wide && len(open) > 0:
				s.Dependencies = []string{open[0]}
			default:
				s.Dependencies = append([]string{}, before...)
			}
			if s.Status == plan.Pending {
				open = append(open, s.ID)
			}
			if s.Status != plan.Skipped {
				group = append(group, s.ID)
			}
		}
		if len(group) > 0 {
			previous = group
		}
		if len(open) > 0 {
			unfinished = open
		}
	}
}
