package policy

import (
	"naxos/internal/oid"
	"naxos/internal/plan"
)

// Record is one entry in a story's history. Exactly one field is set.
// Records are stored as JSON, so a change to these types needs a migration.
type Record struct {
	Call      *Call      `json:"call,omitempty"`
	Judgement *Judgement `json:"judgement,omitempty"`
	Refusal   *Refusal   `json:"refusal,omitempty"`
	Landing   *Landing   `json:"landing,omitempty"`
	Answer    *Answer    `json:"answer,omitempty"`
	End       *End       `json:"end,omitempty"`
	// Fixes are the stories made to meet what the finished feature does not.
	Fixes  []plan.Story `json:"fixes,omitempty"`
	Waiver *Waiver      `json:"waiver,omitempty"`
	// LandAgain follows a commit that was dropped from the branch, or an obstacle that may be gone.
	LandAgain bool `json:"landAgain,omitempty"`
	// Reset starts the story afresh, with a whole ladder.
	Reset bool `json:"reset,omitempty"`
}

// Work is a story's change so far: a commit whose only parent is Base.
type Work struct {
	Base   oid.ID `json:"base"`
	Commit oid.ID `json:"commit"`
	Tree   oid.ID `json:"tree"`
}

// Call is an agent call that has ended.
type Call struct {
	Role    Role      `json:"role"`
	Tier    plan.Tier `json:"tier"`
	Outcome Outcome   `json:"outcome"`
	Session Session   `json:"session,omitzero"`
	Resumed bool      `json:"resumed,omitempty"`
	// From is the tree that the call started with, and Conflicts are its files that held conflict markers.
	From      oid.ID   `json:"from,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Work      Work     `json:"work,omitzero"`
	// Said is the agent's last message, its question or its error, according to Outcome.
	Said string `json:"said,omitempty"`
	// Dispute is a fixer's objection to the acceptance test that it was asked to satisfy.
	Dispute string `json:"dispute,omitempty"`
	// Verdict is nil when a reviewer or verifier gave none that could be read.
	Verdict *Verdict `json:"verdict,omitempty"`
	// Parts are what a planner split the story into.
	Parts []plan.Story `json:"parts,omitempty"`
}

// Changed reports whether the call edited anything.
func (c *Call) Changed() bool { return c.Role.Edits() && c.Work.Tree != c.From }

// Fruitless reports whether the call broke down with nothing to show, which says more of the agent than of the story.
func (c *Call) Fruitless() bool {
	return (c.Outcome == Crashed || c.Outcome == TimedOut) && !c.Changed()
}

// Session is a conversation that a later call to the same agent can continue.
type Session struct {
	Agent string `json:"agent"`
	ID    string `json:"id"`
}

// Judgement is what the checks and the cross-runs showed about a piece of work.
type Judgement struct {
	Stage Stage `json:"stage"`
	// Work is what was judged, which includes the edits of fixers and the pre-commit hook.
	Work Work `json:"work,omitzero"`
	// Findings send the work back.
	Findings []Finding `json:"findings,omitempty"`
	// Concerns need someone's word before the work lands.
	Concerns []Concern `json:"concerns,omitempty"`
	// Proof names the tests that fail on the old code and pass on the new.
	Proof []string `json:"proof,omitempty"`
	// ChangedTests are the existing test files that the work edits, moves or deletes.
	ChangedTests []string `json:"changedTests,omitempty"`
	// Gone are the ids of the tests that ran before the work, and do not with it.
	Gone []string `json:"gone,omitempty"`
	// Flaky names what failed once and then passed alone.
	Flaky []string `json:"flaky,omitempty"`
	// Unmet is what the finished feature fails to do.
	Unmet []Unmet `json:"unmet,omitempty"`
}

// Stage says what is being judged.
type Stage string

// The stages.
const (
	StageTests      Stage = "tests"  // a test-writer's tests, before there is code
	StageChange     Stage = "change" // a story's whole change
	StageAcceptance Stage = "acceptance"
	StageRegression Stage = "regression" // a monorepo's root checks, once all stories have landed
)

// Concern is something about a change that its tests cannot settle.
type Concern struct {
	Kind    ConcernKind `json:"kind"`
	File    string      `json:"file,omitempty"`
	Message string      `json:"message"`
	// Adaptable lets a reviewer excuse it by confirming that every assertion is kept.
	Adaptable bool `json:"adaptable,omitempty"`
	// Quotable lets a reviewer excuse it by quoting the story's words that require it.
	Quotable bool `json:"quotable,omitempty"`
}

// ConcernKind is a row of the table in docs/proof.md.
type ConcernKind string

// The kinds of concern.
const (
	NoChange    ConcernKind = "no-change"
	Unproven    ConcernKind = "unproven"
	TestChanged ConcernKind = "test-changed"
	TestDeleted ConcernKind = "test-deleted"
	TestSkipped ConcernKind = "test-skipped"
	Secret      ConcernKind = "secret"
	// insecure is raised by policy itself, for a reviewer's security blocker.
	insecure ConcernKind = "security"
)

// Unmet is an acceptance criterion, or a root check, that the branch fails.
type Unmet struct {
	// Criterion is an id such as AC-3, and empty where the failure cannot be pinned on one.
	Criterion string `json:"criterion,omitempty"`
	Message   string `json:"message"`
}

// Refusal sends the work back to an agent.
type Refusal struct {
	To       Role      `json:"to"`
	Findings []Finding `json:"findings"`
	// Free refusals cost no attempt.
	Free bool `json:"free,omitempty"`
	// Warned are the concerns that have now been back once.
	Warned []ConcernKind `json:"warned,omitempty"`
}

// Landing is the merge queue's answer.
type Landing struct {
	// Commit is set if the story landed, with the Basis on which it did.
	Commit oid.ID `json:"commit,omitempty"`
	Basis  Basis  `json:"basis,omitzero"`
	// Findings are a conflict with what landed meanwhile, in the text or in the checks.
	Findings []Finding `json:"findings,omitempty"`
	// Obstacle says how the user's own edits are in the way.
	Obstacle string `json:"obstacle,omitempty"`
}

// Basis is what let a story land.
type Basis struct {
	Tests        []string `json:"tests,omitempty"`
	ChangedTests []string `json:"changedTests,omitempty"`
	Flaky        []string `json:"flaky,omitempty"`
	// Vouched holds a reviewer's reasons, and Approved who answered which question.
	Vouched  []string `json:"vouched,omitempty"`
	Approved []string `json:"approved,omitempty"`
	// Unproven marks a story that should have had a test that fails on the old code, and landed without one.
	Unproven bool `json:"unproven,omitempty"`
}

// Answer is the answer to one of the story's questions.
type Answer struct {
	Trigger Trigger `json:"trigger"`
	Action  Action  `json:"action"`
	Value   string  `json:"value,omitempty"`
	By      string  `json:"by,omitempty"`
	// Person is false for a model's answer and for a timeout's.
	Person bool `json:"person,omitempty"`
	// Subject is that of the Ask which is answered.
	Subject string `json:"subject,omitempty"`
}

// End closes a story's history.
type End struct {
	Status plan.Status `json:"status"`
	Reason string      `json:"reason,omitempty"`
	Commit oid.ID      `json:"commit,omitempty"`
	// Planned marks a status that the user set in the plan.
	Planned bool `json:"planned,omitempty"`
	// Upheld are a reviewer's reasons for siding with a fixer against an acceptance test.
	Upheld []Finding `json:"upheld,omitempty"`
}

// Waiver lets an acceptance criterion go unmet.
type Waiver struct {
	Criterion string `json:"criterion"`
	// Text is the criterion's own. Ids are only numbers, and name other criteria once the plan has changed.
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

// Covers reports whether the waiver is for the criterion with this text.
func (w Waiver) Covers(id, text string) bool { return w.Criterion == id && w.Text == text }
