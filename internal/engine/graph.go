package engine

import (
	"cmp"
	"fmt"
	"slices"

	"naxos/internal/land"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// place is a story's place in the schedule. It belongs to the loop, which changes it only between a story's turns.
type place struct {
	needs, dependents []*story
	// children are the stories made for this one, and parent the one that this was made for.
	children []*story
	parent   *story
	// done is what the stories that it needs came to, for its prompt.
	done []outcome
	// hindrance is set if it needs a story of another feature that its branch lacks.
	hindrance string
	// height is the longest path from here to the plan's end, and index breaks ties.
	height float64
	index  int

	status plan.Status
	queued bool
	// running is set while the story has a goroutine, which cancel stops.
	running bool
	cancel  func(error)
	// stirred is set if something has happened to it that it may not have seen.
	stirred bool
	// hadTurn is set once it has had a turn in this run. One that is paused after that waits to be stirred.
	hadTurn bool
}

type outcome struct {
	id, title string
	work      policy.Work
}

// add puts a story in the run, with its history if it has one.
func (f *feature) add(from plan.Story, needs []string, made bool) *story {
	s := cmp.Or(f.stored[from.ID], &story{})
	s.Story, s.feature, s.index = from, f, len(f.order)
	if s.row.ID, s.row.Status = from.ID, cmp.Or(s.row.Status, plan.Pending); made {
		s.row.Made = &from
	}
	s.status = s.row.Status
	for _, id := range needs {
		if need := f.stories[id]; need != nil {
			s.needs, need.dependents = append(s.needs, need), append(need.dependents, s)
		}
	}
	if !made {
		f.undone[s] = true
	}
	f.stories[s.ID], f.order = s, append(f.order, s)
	return s
}

func (f *feature) addPlan() {
	f.stories, f.undone = map[string]*story{}, map[*story]bool{}
	byID := map[string]plan.Story{}
	for _, s := range f.plan.Stories {
		byID[s.ID] = s
	}
	for _, id := range f.graph.Order {
		f.addChildren(f.add(byID[id], f.graph.Needs[id], false))
	}
	closer := func(id, title string, stage policy.Stage, tier plan.Tier) {
		s := f.add(plan.Story{ID: id, Title: title, Routing: plan.Routing{Tier: tier, Complexity: plan.Medium, Strategy: plan.NoTest}}, nil, true)
		s.row.Stage, f.closers = stage, append(f.closers, s)
		f.addChildren(s)
	}
	if slices.ContainsFunc(f.plan.Stories, func(s plan.Story) bool { return s.Workdir != "" }) {
		closer(store.RegressionID, "Run the root's checks", policy.StageRegression, "")
	}
	if f.settings.Acceptance.Enabled {
		closer(store.AcceptanceID, "Test the feature against its acceptance criteria", policy.StageAcceptance, f.settings.Acceptance.Model)
	}
}

// addChildren puts the stories that were made for s in the run, and gives the new ones.
func (f *feature) addChildren(s *story) (added []*story) {
	for _, made := range s.state.Children[len(s.children):] {
		child := f.add(made, made.Dependencies, true)
		child.parent, child.height = s, s.height+1
		child.dependents = append(child.dependents, s)
		s.children, added = append(s.children, child), append(added, child)
	}
	return added
}

// arrange ranks the stories, longest remaining path first, and queues those that can start.
func (f *feature) arrange() error {
	weights := map[plan.Complexity]float64{plan.Simple: 1, plan.Medium: 2, plan.Complex: 3, plan.Expert: 4}
	for _, s := range f.order {
		f.configure(s)
	}
	heights := plan.Heights(f.graph.Needs, func(id string) float64 {
		if s := f.stories[id]; s != nil && s.state.End == nil {
			return weights[s.Routing.Complexity]
		}
		return 0
	})
	for _, s := range f.order {
		if s.height = heights[s.ID]; s.parent != nil {
			s.height = s.parent.height + 1
		}
		for _, id := range f.graph.Needs[s.ID] {
			if foreign, ok := f.graph.Foreign[id]; ok && s.state.End == nil {
				s.hindrance = cmp.Or(s.hindrance, f.foreignHindrance(id, foreign))
			}
		}
	}
	f.changed = slices.Clone(f.order)
	return f.mirror.flush(false)
}

// foreignHindrance says why a story of another feature cannot be built on, if it cannot.
func (f *feature) foreignHindrance(id string, foreign plan.Foreign) string {
	if !foreign.Done {
		return fmt.Sprintf("needs %s of the feature %s, which is not done", id, foreign.Feature)
	}
	rows, _ := f.Store.Stories(foreign.Feature) // a story that naxos did not land is taken at its plan's word
	for _, row := range rows {
		if (row.ID == id || foreign.Feature+"/"+row.ID == id) && row.Commit != "" && row.Work.Commit != "" {
			if held, err := land.Holds(f.Repo, f.branch.Tip, row.Work.Base, row.Work.Commit); err == nil && !held {
				return fmt.Sprintf("needs %s of the feature %s, which is not on %s: merge that feature first", id, foreign.Feature, f.Branch)
			}
		}
	}
	return ""
}

// satisfied reports whether the story lets its feature count as done.
func (s *story) satisfied() bool {
	return s.status == plan.Passed || s.status == plan.Skipped && s.row.Planned
}

func (s *story) ended() bool {
	return s.status == plan.Passed || s.status == plan.Failed || s.status == plan.Skipped
}

// readiness says whether a story can take a turn, and if it never can as things stand, why.
func (f *feature) readiness(s *story) (ready bool, blocked string) {
	if closes(s.ID) {
		return f.closerReady(s), ""
	}
	ready, blocked = true, s.hindrance
	for _, need := range slices.Concat(s.needs, s.children) {
		switch {
		case need.status == plan.Passed, need.Parent == s.ID && !need.running && need.satisfied():
		case need.status == plan.Blocked:
			blocked = cmp.Or(blocked, need.row.Reason) // it names the story that is the cause
		case need.ended():
			blocked = cmp.Or(blocked, fmt.Sprintf("needs %s, which %s", need.ID, pastTense(need.status)))
		default:
			ready = false
		}
	}
	return ready && blocked == "", blocked
}

func pastTense(status plan.Status) string {
	if status == plan.Skipped {
		return "was skipped"
	}
	return string(status)
}

// closerReady waits for the whole plan, for the closer before it, and for its own fixes to end in any way.
func (f *feature) closerReady(closer *story) bool {
	if !f.allLanded || len(f.undone) > 0 || closer != f.closers[0] && f.closers[0].status != plan.Passed {
		return false
	}
	return !slices.ContainsFunc(closer.children, func(fix *story) bool { return !fix.ended() })
}

// reconsider looks again at the stories that have changed, and at those that depend on them.
func (f *feature) reconsider() error {
	if len(f.changed) == 0 {
		return nil
	}
	var saves []func(*store.Tx)
	for i := 0; i < len(f.changed); i++ {
		s := f.changed[i]
		f.count(s)
		if s.running {
			continue
		}
		for _, other := range append([]*story{s}, s.dependents...) {
			if save := f.consider(other); save != nil {
				saves, f.changed = append(saves, save), append(f.changed, other)
			}
		}
	}
	f.changed = f.changed[:0]
	if len(f.undone) > 0 {
		f.allLanded = false
	} else if !f.allLanded {
		f.allLanded = true
		saves = append(saves, func(tx *store.Tx) {
			f.append(tx, store.Event{Kind: store.AllLanded, Level: store.Debug, Message: "every story of the plan is done"})
		})
		if err := f.settleCriteria(); err != nil {
			return err
		}
	}
	for _, closer := range f.closers {
		if save := f.consider(closer); save != nil {
			saves = append(saves, save)
		}
	}
	if f.mirror.touch(); len(saves) == 0 {
		return nil
	}
	return f.update(func(tx *store.Tx) {
		for _, save := range saves {
			save(tx)
		}
	})
}

// count keeps track of how many of the plan's stories stand between the run and its closers.
func (f *feature) count(s *story) {
	if s.running || s.row.Made != nil {
		return
	}
	if f.undone[s] = true; s.satisfied() {
		delete(f.undone, s)
	}
}

// consider queues a story that can take a turn. If its status changes, it gives what saves that.
func (f *feature) consider(s *story) (save func(*store.Tx)) {
	if s.running || s.queued {
		return nil
	}
	// What an earlier run left open is dealt with whatever has become of the story.
	if s.open != nil || s.stirred && s.status == plan.Paused || s.state.End != nil && (s.question != nil || !s.ended()) {
		f.enqueue(s)
		return nil
	}
	if s.state.End != nil {
		return nil
	}
	ready, blocked := f.readiness(s)
	if ready && s.ID == store.AcceptanceID && len(f.criteria(s.state.Waivers)) == 0 {
		// With nothing to test, it leaves no trace unless it has begun.
		if s.rules.Container = true; s.row.Routing == (plan.Routing{}) {
			s.status, s.row.Status = plan.Passed, plan.Passed
			return nil
		}
	}
	if ready && (s.status != plan.Paused || !s.hadTurn) {
		f.enqueue(s)
	}
	if (blocked != "") == (s.status == plan.Blocked) && (blocked == "" || blocked == s.row.Reason) {
		return nil
	}
	if s.status, s.row.Reason = plan.Pending, blocked; blocked != "" {
		s.status = plan.Blocked
	}
	status := s.status
	return func(tx *store.Tx) {
		if s.save(tx, status, blocked); blocked != "" {
			f.append(tx, store.Event{Story: s.ID, Kind: store.StoryBlocked, Level: store.Warn, Message: "blocked: " + blocked})
		}
	}
}
