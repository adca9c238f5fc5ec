// Package auto lets a model answer the questions that it is sure of. The call itself, with its prompt and its
// cost, is left to engine; keeping it from the questions that need a person is left to cascade and store.
package auto

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"naxos/internal/ask"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Call makes a decider call that spends at most limit, and gives the JSON object that the decider ended with.
// A limit of zero leaves the cap to the caller.
type Call func(ctx context.Context, question ask.Request, tier plan.Tier, limit money.USD) (json.RawMessage, error)

// Decider is the auto channel.
type Decider struct {
	Settings config.Channel
	Call     Call
}

// Decide declines unless the model names an action, with enough confidence.
func (d Decider) Decide(ctx context.Context, r ask.Request) (ask.Decision, error) {
	said, err := d.Call(ctx, r, d.Settings.Model, d.Settings.MaxCostPerDecision)
	if err != nil {
		return ask.Decision{}, err
	}
	var verdict struct {
		Action     policy.Action
		Value      ask.Value
		Confidence float64
		Reasoning  string
	}
	if len(said) == 0 {
		return ask.Decision{}, errors.New("the decider gave no answer")
	}
	if err := json.Unmarshal(said, &verdict); err != nil {
		return ask.Decision{}, fmt.Errorf("read the decider's answer: %w", err)
	}
	why := fmt.Sprintf("with confidence %g: %s", verdict.Confidence, cmp.Or(verdict.Reasoning, "no reason given"))
	if verdict.Action == "" || verdict.Confidence < d.Settings.ConfidenceThreshold || verdict.Confidence > 1 {
		return ask.Decision{Why: "declined " + why}, nil
	}
	return ask.Decision{
		Answer: &ask.Answer{Action: verdict.Action, Value: string(verdict.Value), RespondedBy: "a model"},
		Why:    fmt.Sprintf("says %s %s", verdict.Action, why),
	}, nil
}
