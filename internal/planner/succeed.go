package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plan"
)

// Succeed makes next the successor of the plan old, and gives the ids that it had to change. Progress is kept by id,
// in the store and in the branch's trailers, so only a story that is word for word one of old's takes its id and its
// status. Any other gives up an id that is among those that have progress.
func Succeed(next, old *plan.Plan, progress []string) (renamed []string) {
	next.BranchName = cmp.Or(next.BranchName, old.BranchName)
	twins := map[string][]plan.Story{}
	for _, s := range old.Stories {
		twins[words(s)] = append(twins[words(s)], s)
	}
	// Dependencies name ids in any letter case.
	ids, taken, own := map[string]string{}, map[string]bool{}, map[string]bool{}
	for _, id := range progress {
		taken[strings.ToLower(id)] = true
	}
	for i := range next.Stories {
		s := &next.Stories[i]
		own[strings.ToLower(s.ID)] = true
		if same := twins[words(*s)]; len(same) > 0 {
			twins[words(*s)] = same[1:]
			ids[strings.ToLower(s.ID)], taken[strings.ToLower(same[0].ID)] = same[0].ID, true
			if cmp.Or(s.Status, plan.Pending) == plan.Pending && same[0].Status != plan.Decomposed {
				s.Status = same[0].Status
			}
		}
	}
	for _, s := range next.Stories {
		key, id := strings.ToLower(s.ID), s.ID
		if ids[key] != "" {
			continue
		}
		for n := 2; taken[strings.ToLower(id)] || id != s.ID && own[strings.ToLower(id)]; n++ {
			id = fmt.Sprintf("%s-%d", s.ID, n)
		}
		if ids[key], taken[strings.ToLower(id)] = id, true; id != s.ID {
			renamed = append(renamed, s.ID+" is "+id)
		}
	}
	rename := func(id string) string { return cmp.Or(ids[strings.ToLower(id)], id) }
	for i := range next.Stories {
		s := &next.Stories[i]
		s.ID, s.Parent, s.Dependencies = rename(s.ID), rename(s.Parent), slices.Clone(s.Dependencies)
		for j, need := range s.Dependencies {
			s.Dependencies[j] = rename(need)
		}
	}
	return renamed
}

// words is all that a story asks for.
func words(s plan.Story) string {
	return strings.Join(append([]string{s.Workdir, s.Title, s.Description}, s.Criteria...), "\x00")
}
