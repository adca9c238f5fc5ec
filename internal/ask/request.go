// Package ask puts questions to people and carries their answers back. What an answer does to a run is left to
// policy and engine; keeping questions and answers is left to store.
package ask

import (
	"naxos/internal/money"
	"naxos/internal/policy"
)

// Type is the form of a request.
type Type string

// The request types.
const (
	Confirm Type = "confirm"
	Choose  Type = "choose"
	Input   Type = "input"
	Review  Type = "review"
	Notify  Type = "notify"
)

// Request is a question, in the shape of nax's webhook protocol. Times are in milliseconds.
type Request struct {
	ID      string `json:"id"`
	Type    Type   `json:"type"`
	Feature string `json:"featureName"`
	Story   string `json:"storyId,omitempty"`
	Stage   string `json:"stage"`
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	// Options are what a Choose request offers.
	Options   []Option        `json:"options,omitempty"`
	Timeout   int64           `json:"timeout,omitempty"`
	Fallback  policy.Fallback `json:"fallback"`
	CreatedAt int64           `json:"createdAt"`
	Metadata  Metadata        `json:"metadata"`
}

// Option is one choice. An answer's value is its Key.
type Option struct {
	Key   string `json:"key"`
	Label string `json:"label"`
}

// Metadata is what a person needs to decide, beyond the question itself.
type Metadata struct {
	Trigger    policy.Trigger `json:"trigger,omitempty"`
	Safety     policy.Safety  `json:"safety,omitempty"`
	StoryTitle string         `json:"storyTitle,omitempty"`
	// Effects are the actions that this question takes, in the order to offer them.
	Effects []Effect `json:"actions,omitempty"`
	// DiffStat is a short summary of Diff, which is cut to a size that a message can carry.
	DiffStat string    `json:"diffStat,omitempty"`
	Diff     string    `json:"diff,omitempty"`
	Spent    money.USD `json:"costUsd"`
}

// Effect says what an action will do.
type Effect struct {
	Action policy.Action `json:"action"`
	Does   string        `json:"does"`
	Takes  Takes         `json:"takes,omitempty"`
}

// Takes says what an action does with an answer's value. Empty is nothing.
type Takes string

// The kinds of value.
const (
	TakesReason Takes = "reason" // text, which may be left out
	TakesText   Takes = "text"   // text, which is required
	TakesAmount Takes = "amount" // dollars, more than Metadata.Spent; may be left out
)

// Answer is a reply to a Request.
type Answer struct {
	RequestID   string        `json:"requestId"`
	Action      policy.Action `json:"action"`
	Value       string        `json:"value,omitempty"`
	RespondedBy string        `json:"respondedBy,omitempty"`
	RespondedAt int64         `json:"respondedAt"`
	// Via is where the answer came from: a channel's type, "command", "web" or "timeout".
	Via string `json:"via,omitempty"`
}

// Phase is how far a question has come.
type Phase string

// The phases. The first three are open.
const (
	// New is not yet with a person: the auto channel may still answer, or the first delivery is under way.
	New Phase = "new"
	// Waiting is up to a person.
	Waiting Phase = "waiting"
	// Stalled was escalated past the last channel. It stays answerable, but the run no longer waits for it.
	Stalled   Phase = "stalled"
	Answered  Phase = "answered"
	Withdrawn Phase = "withdrawn"
)

// Open reports whether a question in this phase can be answered.
func (p Phase) Open() bool { return p == New || p == Waiting || p == Stalled }

// Question is a request and what became of it.
type Question struct {
	Request
	// Key names the question's cause within its feature, so that a later run finds it again.
	Key string `json:"key"`
	// Subject is the policy.Ask's, and goes into the story's history with the answer.
	Subject string  `json:"subject,omitempty"`
	Phase   Phase   `json:"phase"`
	Answer  *Answer `json:"answer,omitempty"`
}
