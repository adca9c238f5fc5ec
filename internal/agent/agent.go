// Package agent is the one interface to every coding agent, and meters what a call costs.
// Workspaces, prompts and what to do about a result are left to its callers.
package agent

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"naxos/internal/money"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

// Agent drives one coding-agent program. It is safe for concurrent calls.
type Agent interface {
	// Call runs the agent until it ends or ctx does, and leaves no process behind.
	// Every failure is an Outcome. When ctx ends it is Interrupted, with the cost and session so far.
	Call(ctx context.Context, call Call) Result
	// Subscription reports whether calls are paid for by a flat-rate login, so that cost is only an estimate.
	Subscription() bool
}

// Call is one turn of an agent in a workspace.
type Call struct {
	// Process holds the folder, environment, mark and sandbox. The adapter adds the arguments and the streams,
	// and to the sandbox the agent's own state folders.
	Process proc.Spec
	Role    policy.Role
	// Model is empty for the agent's own default.
	Model string
	// Prompt is complete in itself. FollowUp replaces it when Session really is resumed.
	Prompt, FollowUp string
	// Session is an earlier Result's, perhaps from another workspace. One that cannot be resumed starts afresh.
	Session string
	// Schema is the JSON Schema of the answer that a read-only role must give.
	Schema json.RawMessage
	// Budget is the most that the call may spend; zero is no cap.
	Budget money.USD
	// Transcript gets what the agent says and does, as readable text, as it happens.
	Transcript io.Writer
	// Progress is told of the session, the cost so far and each tool call.
	Progress func(Progress)
	// Ask puts the agent's question, or its request for permission, to a person. If no answer comes soon it
	// returns false, and the call ends as Asked. It is nil where the agent may not ask.
	Ask func(ctx context.Context, q Question) (Reply, bool)
}

// Progress is the state of a call under way.
type Progress struct {
	Session string    `json:"session,omitempty"`
	Cost    money.USD `json:"cost,omitempty"`
	// Activity is one line about a tool call, such as "Edit src/a.go".
	Activity string `json:"activity,omitempty"`
}

// Question is what an agent wants from a person.
type Question struct {
	Text string `json:"text"`
	// Permission marks a request to use a tool, which is allowed or denied.
	Permission bool `json:"permission,omitempty"`
}

// Reply is a person's answer to a Question.
type Reply struct {
	Text    string `json:"text,omitempty"`
	Allowed bool   `json:"allowed,omitempty"`
}

// Result is how a call ended, and what that call alone cost.
type Result struct {
	Outcome policy.Outcome `json:"outcome"`
	// Error is the agent's own report of a failure, shortened.
	Error string `json:"error,omitempty"`
	// Text is the agent's last message, shortened.
	Text string `json:"text,omitempty"`
	// Answer is the JSON object that the agent gave, if it gave one that fits the call's Schema.
	Answer json.RawMessage `json:"answer,omitempty"`
	// Question goes with Asked.
	Question Question `json:"question,omitzero"`
	// RetryAt goes with Limited, where the agent says when the limit resets.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Session lets a later call continue this conversation. Only the adapter can read it.
	Session string       `json:"session,omitempty"`
	Cost    money.USD    `json:"cost"`
	Tokens  money.Tokens `json:"tokens,omitzero"`
}
