package store

import (
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Story is where a story stands, as of its latest event. A story that no run has touched has none.
type Story struct {
	ID     string      `json:"id"`
	Status plan.Status `json:"status"`
	// Doing is the step under way, such as "implementer", "checks" or "landing".
	Doing    string    `json:"doing,omitempty"`
	Attempts int       `json:"attempts,omitempty"`
	Tier     plan.Tier `json:"tier,omitempty"`
	Cost     money.USD `json:"cost,omitempty"`
	Commit   oid.ID    `json:"commit,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	// Work is the latest change, landed or not.
	Work    policy.Work  `json:"work,omitzero"`
	Routing plan.Routing `json:"routing,omitzero"`
	// Made is the story itself, if naxos made it: a fix, a part of a split story, or a step that closes the feature.
	Made *plan.Story `json:"made,omitempty"`
	// Stage is set for the steps that close the feature, which are not counted as stories.
	Stage policy.Stage `json:"stage,omitempty"`
	// Planned marks a status that the user set in the plan.
	Planned bool `json:"planned,omitempty"`
	// Undone counts the story's commits on the branch that no longer count, as its user had it done again.
	Undone int `json:"undone,omitempty"`
}

// The ids of the steps that close a feature.
const (
	AcceptanceID = "(acceptance)"
	RegressionID = "(regression)"
)

// Mirror is what naxos knows of the statuses in a plan file.
type Mirror struct {
	// Seen holds the statuses that the file had when naxos last read or wrote it, and Writing those that it was
	// about to write. Any other status in the file is the user's edit.
	Seen    map[string]plan.Status `json:"seen"`
	Writing map[string]plan.Status `json:"writing,omitempty"`
}

// MirrorOf names a feature's Mirror.
func MirrorOf(feature string) Fact[Mirror] { return Fact[Mirror]{"mirror", feature} }

// Edit gives the status that the user has given a story since naxos last saw it, and "" if they have not.
func (m Mirror) Edit(story plan.Story, landed bool) plan.Status {
	seen, status := m.Seen[story.ID], story.Status
	// With `passes` still true, a status that was set back to pending would read as passed.
	if landed && seen == plan.Passed && story.Marked != "" {
		status = story.Marked
	}
	if status == seen || status == m.Writing[story.ID] {
		return ""
	}
	return status
}

// Branch is what naxos knows of a feature's branch.
type Branch struct {
	Name string `json:"name"`
	// From is the branch that it started from, if any, and Origin the commit.
	From   string `json:"from,omitempty"`
	Origin oid.ID `json:"origin"`
	// Tip is the last commit that naxos put on it.
	Tip oid.ID `json:"tip"`
	// Red names the tests that failed on it when it was last checked, other than the known failures.
	Red []string `json:"red,omitempty"`
}

// BranchOf names a feature's Branch.
func BranchOf(feature string) Fact[Branch] { return Fact[Branch]{"branch", feature} }

// PutStory saves where a story stands.
func (t *Tx) PutStory(feature string, s Story) {
	t.exec("INSERT INTO stories (feature, id, story) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET story = excluded.story",
		feature, s.ID, t.encode(s))
}

// Stories gives a feature's stories, in the order in which they were first saved.
func (s *Store) Stories(feature string) ([]Story, error) {
	return collect(s, document[Story], "SELECT story FROM stories WHERE feature = ? ORDER BY rowid", feature)
}
