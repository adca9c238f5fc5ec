package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/store"
)

// Criteria numbers a plan's acceptance criteria, in file order.
func Criteria(p *plan.Plan) []prompt.Criterion {
	var all []prompt.Criterion
	for _, s := range p.Stories {
		for _, text := range s.Criteria {
			all = append(all, prompt.Criterion{ID: fmt.Sprintf("AC-%d", len(all)+1), Story: s.ID, Text: text})
		}
	}
	return all
}

// testableCriteria gives those of the stories that changed the code's behaviour on this branch.
// The others hold on the base already, or are not for tests to show.
func (f *feature) testableCriteria() []prompt.Criterion {
	return slices.DeleteFunc(Criteria(f.plan), func(c prompt.Criterion) bool {
		s := f.stories[c.Story]
		return s.Routing.Strategy == plan.NoTest || f.origin == f.queue.Tip() ||
			s.row.Commit == "" && (len(s.children) == 0 || s.status != plan.Passed)
	})
}

// TestedCriteria are those that a feature's acceptance tests were written for, as the plan then worded them.
func TestedCriteria(feature string) store.Fact[[]prompt.Criterion] {
	return store.Fact[[]prompt.Criterion]{Scope: "criteria", Key: feature}
}

// settleCriteria fixes what acceptance is to test. It starts afresh if the plan has gained a criterion since it began.
func (f *feature) settleCriteria() error {
	f.testable = f.testableCriteria()
	s := f.stories[store.AcceptanceID]
	tested, known, err := TestedCriteria(f.Feature).Get(f.Store)
	if s == nil || s.running || err != nil {
		return err
	}
	covered := map[prompt.Criterion]bool{}
	for _, c := range tested {
		covered[c] = true
	}
	if !slices.ContainsFunc(f.testable, func(c prompt.Criterion) bool { return !covered[c] }) {
		return nil
	}
	return f.update(func(tx *store.Tx) {
		if TestedCriteria(f.Feature).Put(tx, f.testable); known && (s.state.End != nil || s.state.Work.Commit != "") {
			s.steer(tx, policy.Record{Reset: true}, "starting afresh, as the plan's criteria have changed")
		}
	})
}

// criteria gives those that acceptance tests can show, less the waived ones.
func (f *feature) criteria(waivers []policy.Waiver) []prompt.Criterion {
	return slices.DeleteFunc(slices.Clone(f.testable), func(c prompt.Criterion) bool {
		return slices.ContainsFunc(waivers, func(w policy.Waiver) bool { return w.Covers(c.ID, c.Text) })
	})
}

// fixesFor makes a fix story for each story of the plan whose criteria are unmet, and one for all else that is.
// Each is told the criteria and the failures, and never the tests.
func (f *feature) fixesFor(closer *story, unmet []policy.Unmet) []plan.Story {
	var fixes []plan.Story
	var owners []string
	for _, u := range unmet {
		criteria := f.criteria(closer.state.Waivers)
		var owner plan.Story
		if i := slices.IndexFunc(criteria, func(c prompt.Criterion) bool { return c.ID == u.Criterion }); i >= 0 {
			criteria = criteria[i : i+1]
			owner = f.plan.Stories[slices.IndexFunc(f.plan.Stories, func(s plan.Story) bool { return s.ID == criteria[0].Story })]
		}
		i := slices.Index(owners, owner.ID)
		if i < 0 {
			i, owners = len(owners), append(owners, owner.ID)
			fixes = append(fixes, newFix(closer, len(closer.state.Children)+i+1, owner))
		}
		fix := &fixes[i]
		fix.Description += "\n\n" + strings.TrimSpace(u.Criterion+"\n"+u.Message)
		if closer.ID == store.AcceptanceID {
			for _, c := range criteria {
				fix.Criteria, fix.Tags = append(fix.Criteria, c.ID+": "+c.Text), append(fix.Tags, c.ID)
			}
		}
	}
	return fixes
}

func newFix(closer *story, number int, owner plan.Story) plan.Story {
	fix := plan.Story{
		ID: fmt.Sprintf("AC-FIX-%d", number), Title: "Meet the feature's acceptance criteria", Workdir: owner.Workdir,
		Description: "The finished feature fails these acceptance tests. Change the code so that it meets their criteria.",
		// The test that shows the fix is the one that asked for it.
		Routing: plan.Routing{Complexity: plan.Simple, Strategy: plan.NoTest},
	}
	if owner.ID != "" {
		fix.Title = "Meet the criteria of " + owner.ID
	}
	if closer.ID == store.RegressionID {
		fix.ID, fix.Title = fmt.Sprintf("ROOT-FIX-%d", number), "Make the root's checks pass"
		fix.Description = "Each package passes its own checks, but the repository's root does not."
	}
	return fix
}

// partsOf reads a planner's split of a story. It gives nothing for one that cannot be used.
func (f *feature) partsOf(whole *story, answer json.RawMessage) []plan.Story {
	split, err := plan.Parse(answer)
	if err != nil || len(split.Stories) < 2 {
		return nil
	}
	ids := map[string]string{}
	for i := range split.Stories {
		part := &split.Stories[i]
		part.Status = plan.Pending
		part.Dependencies = slices.DeleteFunc(part.Dependencies, func(id string) bool { return slices.Contains(whole.Dependencies, id) })
		ids[part.ID] = fmt.Sprintf("%s.%d", whole.ID, i+1)
		if slices.ContainsFunc(f.plan.Stories, func(s plan.Story) bool { return s.ID == ids[part.ID] }) {
			return nil
		}
	}
	graph, err := plan.Dir("").Graph(split)
	if err != nil {
		return nil
	}
	var parts []plan.Story
	for _, id := range graph.Order {
		part := split.Stories[slices.IndexFunc(split.Stories, func(s plan.Story) bool { return s.ID == id })]
		part.ID, part.Parent, part.Workdir, part.Dependencies = ids[id], whole.ID, whole.Workdir, nil
		part.Tags = append(part.Tags, whole.Tags...)
		for _, need := range graph.Needs[id] {
			part.Dependencies = append(part.Dependencies, ids[need])
		}
		parts = append(parts, part)
	}
	return parts
}
