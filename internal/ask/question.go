package ask

import "slices"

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
	// Sending and Done are the only phases of a Notify request, which is done once delivered or given up.
	Sending Phase = "sending"
	Done    Phase = "done"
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
	// Reason says why it was withdrawn.
	Reason string `json:"reason,omitempty"`
	// Since is when its timeout began to count, in milliseconds, and zero until it has.
	Since int64 `json:"since,omitempty"`
	// Deliveries has one entry for each channel that was brought in.
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// Delivery is how a question fared on one channel. Times are in milliseconds.
type Delivery struct {
	// Channel is the channel's type, and Address tells it from others of that type.
	Channel string `json:"channel"`
	Address string `json:"address,omitempty"`
	// At is when the question reached the channel, and zero until it has.
	At       int64 `json:"at,omitempty"`
	Failures int   `json:"failures,omitempty"`
	// Declined is set once the auto channel has left the question to others.
	Declined bool `json:"declined,omitempty"`
	// Receipt names the message that shows the question, until that message also shows how it ended.
	Receipt string `json:"receipt,omitempty"`
}

// Settled reports whether no channel has anything left to send or show.
func (q Question) Settled() bool {
	return !q.Phase.Open() && q.Phase != Sending &&
		!slices.ContainsFunc(q.Deliveries, func(d Delivery) bool { return d.Receipt != "" })
}
