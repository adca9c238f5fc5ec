package policy

import (
	"naxos/internal/oid"
	"naxos/internal/plan"
)

// Rules are what the settings and the plan say about one story.
type Rules struct {
	Story plan.Story
	// Stage is StageChange for a story, and names the stage for the two steps that close a feature.
	Stage Stage
	// Ladder starts at the story's own tier.
	Ladder []Rung
	// Tiers fixes the tier of some roles; the others follow the ladder.
	Tiers map[Role]plan.Tier
	// Asks holds the triggers that are on.
	Asks map[Trigger]bool
	// Review has every change read by a reviewer.
	Review bool
	// Oversized says why the story should be split, if it should.
	Oversized string
	// Container marks a story that is done when the stories that it was split into are.
	Container bool
	// Fix marks a story made for something unmet. Whether it helped is for the tests that found it to say.
	Fix bool
	// FixRounds is how often fix stories may be made for what is unmet.
	FixRounds int
	IsTest    func(path string) bool
}

// Step is what to do next: a CallAgent, Judge, Ask, Land, MakeFixes or Note.
type Step interface{ step() }

// CallAgent calls an agent on the story's work.
type CallAgent struct {
	Role    Role
	Tier    plan.Tier
	Session Session
	// Rebase starts the call from the work merged with what has landed since.
	Rebase bool
	// Conflicts are files that held conflict markers, and may still.
	Conflicts []string
	// Remark tells the agent how its last call was cut short.
	Remark string
	// Dispute asks a reviewer to rule on a fixer's objection, instead of on the work.
	Dispute string
}

// Judge runs the checks and the cross-runs.
type Judge struct {
	Stage Stage
	// Author made every edit since the tree Boundary, and is held to its role's files.
	Author   Role
	Boundary oid.ID
	// Conflicts are files that must no longer hold conflict markers.
	Conflicts []string
}

// Ask asks a person.
type Ask struct {
	Trigger Trigger
	// Subject is what an answer holds for: the tree that is shown, or the agent's question.
	Subject string
	Reasons []string
	// Retry marks a question whose approval gives an agent another try, rather than letting work through.
	Retry bool
}

// Land hands the work to the merge queue.
type Land struct{ Basis Basis }

// MakeFixes turns what is unmet into stories.
type MakeFixes struct {
	Unmet []Unmet
}

// Note adds a record to the history, and does nothing else.
type Note struct{ Record Record }

func (CallAgent) step() {}
func (Judge) step()     {}
func (Ask) step()       {}
func (Land) step()      {}
func (MakeFixes) step() {}
func (Note) step()      {}
