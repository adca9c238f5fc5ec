package ask_test

import (
	"errors"
	"strings"
	"testing"

	"naxos/internal/ask"
	"naxos/internal/policy"
)

func request(trigger policy.Trigger, effects ...ask.Effect) ask.Request {
	return ask.Request{
		ID: "q1", Options: []ask.Option{{Key: "pg", Label: "Postgres"}},
		Metadata: ask.Metadata{Trigger: trigger, Effects: effects, Spent: 30},
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	approve, reject := ask.Effect{Action: policy.Approve}, ask.Effect{Action: policy.Reject, Takes: ask.TakesReason}
	gate, review := request(policy.PreMerge, approve, reject), request(policy.HumanReview, approve, reject)
	open := request(policy.StoryAmbiguity, approve, reject, ask.Effect{Action: policy.Input, Takes: ask.TakesText})
	cost := request(policy.CostExceeded, ask.Effect{Action: policy.Approve, Takes: ask.TakesAmount}, ask.Effect{Action: policy.Abort})
	choice := request(policy.Hook, ask.Effect{Action: policy.Choose})
	typed := func(text string) ask.Answer { return ask.Answer{Value: text, Typed: true} }
	const refused = ""
	for _, c := range []struct {
		request ask.Request
		answer  ask.Answer
		want    string
	}{
		{gate, ask.Answer{Action: " Approve"}, "approve "},
		{gate, ask.Answer{Action: "reject", Value: "no\x1b[2J\r\n"}, "reject no"},
		{gate, ask.Answer{Action: "reject", Value: strings.Repeat("x", ask.MaxValue+1)}, refused},
		{gate, ask.Answer{Action: "skip"}, refused},
		{gate, ask.Answer{Value: "no action"}, refused},
		{gate, ask.Answer{Action: "continue"}, refused},
		{gate, ask.Answer{Action: "continue", Via: ask.ViaTimeout}, "continue "},
		{gate, ask.Answer{Action: "approve", Via: ask.ViaTimeout}, refused},
		{gate, ask.Answer{Action: "approve", Via: ask.ViaAuto}, "approve "},
		{review, ask.Answer{Action: "reject", Via: ask.ViaAuto}, refused},
		{review, ask.Answer{Action: "continue", Via: ask.ViaTimeout}, refused},
		{review, ask.Answer{Action: "skip", Via: ask.ViaTimeout}, "skip "},
		{gate, typed("Approve!"), "approve "},
		{gate, typed("approve only after a rename"), "reject approve only after a rename"},
		{gate, typed("LGTM"), refused},
		{open, typed("yes"), "input yes"},
		{open, typed(" "), refused},
		{open, ask.Answer{Action: "input"}, refused},
		{cost, ask.Answer{Action: "approve"}, "approve "},
		{cost, typed("$45.50"), "approve 45.5"},
		{cost, ask.Answer{Action: "input", Value: "50"}, "approve 50"},
		{cost, ask.Answer{Action: "input"}, refused},
		{cost, typed("more"), refused},
		{cost, ask.Answer{Action: "approve", Value: "30"}, refused},
		{cost, ask.Answer{Action: "approve", Value: "Inf"}, refused},
		{cost, ask.Answer{Action: "approve", Value: "NaN"}, refused},
		{choice, typed("postgres"), "choose pg"},
		{choice, ask.Answer{Action: "choose", Value: "mysql"}, refused},
		{choice, ask.Answer{Action: "choose"}, refused},
	} {
		a, err := c.request.Check(c.answer)
		got := string(a.Action) + " " + a.Value
		if errors.Is(err, ask.ErrInvalid) {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s, %s %.40q: got %q (%v), want %q", c.request.Metadata.Trigger, c.answer.Action, c.answer.Value, got, err, c.want)
		}
	}
}
