// Package policy decides a story's next step from its history. It is pure: it runs nothing, stores nothing
// and reads no clock. Every retry, tier, role, review and question is a case here, and nothing else counts attempts.
package policy

import (
	"naxos/internal/plan"
)

// Role is the job that an agent is given for one call.
type Role string

// The roles.
const (
	Implementer      Role = "implementer"
	TestWriter       Role = "test-writer"
	Resolver         Role = "resolver"
	AcceptanceWriter Role = "acceptance-writer"
	Verifier         Role = "verifier"
	Reviewer         Role = "reviewer"
	Planner          Role = "planner"
	Router           Role = "router"
	Decider          Role = "decider"
)

// Roles lists every role.
var Roles = []Role{Implementer, TestWriter, Resolver, AcceptanceWriter, Verifier, Reviewer, Planner, Router, Decider}

// Edits reports whether the role may change files. The others are read-only, and answer in JSON.
func (r Role) Edits() bool {
	return r == Implementer || r == TestWriter || r == Resolver || r == AcceptanceWriter
}

// Rung is one step of the ladder that a failing story climbs.
type Rung struct {
	Tier     plan.Tier `json:"tier"`
	Attempts int       `json:"attempts"`
}

// Outcome is how an agent call ended.
type Outcome string

// The outcomes. They come from an agent's error report or from naxos's own acts, never from the agent's prose.
const (
	Finished    Outcome = "finished"
	Asked       Outcome = "asked"        // it needs a person before it can go on
	Limited     Outcome = "rate-limited" // a rate or usage limit
	LoggedOut   Outcome = "logged-out"
	Overflowed  Outcome = "overflowed" // the conversation outgrew the model's context
	OutOfBudget Outcome = "out-of-budget"
	TimedOut    Outcome = "timed-out"
	Crashed     Outcome = "crashed"
	Interrupted Outcome = "interrupted" // naxos stopped it, or was itself killed
)

// Finding is one reason to refuse a change, or a piece of advice about it.
type Finding struct {
	Severity Severity `json:"severity"`
	// Category is the check's name, or a reviewer's word for the kind of problem.
	Category string `json:"category"`
	Message  string `json:"message"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Detail is the evidence: failing tests with their messages, or a command's output.
	Detail string `json:"detail,omitempty"`
}

// Severity says whether a finding stops a change.
type Severity string

// The severities.
const (
	Blocker Severity = "blocker"
	Advice  Severity = "advice"
)

// Verdict is a reviewer's or verifier's answer. Silence vouches for nothing.
type Verdict struct {
	Findings            []Finding `json:"findings"`
	RequiredTestChanges []Quote   `json:"requiredTestChanges,omitempty"`
	AdaptedTests        []string  `json:"adaptedTests,omitempty"`
	Untestable          string    `json:"untestable,omitempty"`
}

// Quote is the story's own words that require a change to a test file.
type Quote struct {
	File  string `json:"file"`
	Quote string `json:"quote"`
}
