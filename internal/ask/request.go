// Package ask puts questions to people and carries their answers back. What an answer does to a run is left to
// policy and engine; keeping questions and answers is left to store.
package ask

import (
	"crypto/rand"
	"strings"
	"time"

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

// NewID makes a question's id, short enough to type. Its alphabet has no 0 or 1 to mistake for a letter.
func NewID() string { return "q" + strings.ToLower(rand.Text()[:9]) }

// Effect gives what an action does to this question, if the question takes it.
func (r Request) Effect(action policy.Action) (Effect, bool) {
	for _, effect := range r.Metadata.Effects {
		if effect.Action == action {
			return effect, true
		}
	}
	return Effect{}, false
}

// Patience is Timeout as a duration.
func (r Request) Patience() time.Duration { return time.Duration(r.Timeout) * time.Millisecond }
