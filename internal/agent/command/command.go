// Package command drives any program as an agent: the prompt goes to its standard input, and its exit status and
// last line of output say how the call went.
package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

const (
	exitLimited = 75 // EX_TEMPFAIL
	// rounding is how far short of its cap a cost may be printed and still be the whole cap.
	rounding    money.USD = 0.0001
	longestWait           = 30 * 24 * time.Hour
)

// Agent is a program and its arguments.
type Agent struct{ Argv []string }

// Subscription is false: the program's costUsd is taken as money spent.
func (Agent) Subscription() bool { return false }

// Call runs the program once. It keeps no conversation, so it always gets the whole prompt.
func (a Agent) Call(ctx context.Context, call agent.Call) agent.Result {
	ctx, turn := agent.Begin(ctx, call)
	var last []byte
	lines := agent.Lines{Each: func(line []byte) { last = append(last[:0], line...) }}
	stdout, stderr := proc.NewTail(agent.MaxText/2), proc.NewTail(agent.MaxText/2)

	spec := call.Process
	spec.Argv, spec.Stdin = a.Argv, strings.NewReader(call.Prompt)
	spec.Stdout, spec.Stderr = io.MultiWriter(turn, stdout, &lines), io.MultiWriter(turn, stderr)
	err := proc.Run(ctx, spec)
	lines.Flush()

	report, answer := readReport(last)
	turn.Spent(report.Cost, money.Tokens{})
	turn.Conclude(stdout.String(), answer)

	complaint := cmp.Or(strings.TrimSpace(stderr.String()), strings.TrimSpace(stdout.String()))
	var exit *proc.ExitError
	switch {
	case errors.As(err, &exit) && exit.Code == exitLimited:
		turn.Report(agent.Ending{Outcome: policy.Limited, Error: complaint, RetryAt: report.retryAt()})
	case err == nil && call.Role.Edits() && strings.TrimSpace(report.Question) != "":
		turn.Report(agent.Ending{Outcome: policy.Asked, Question: agent.Question{Text: report.Question}})
	case call.Budget > 0 && report.Cost > 0 && report.Cost >= call.Budget-rounding:
		turn.Report(agent.Ending{Outcome: policy.OutOfBudget})
	case err == nil:
		turn.Report(agent.Ending{Outcome: policy.Finished})
	case complaint != "":
		err = fmt.Errorf("%w: %s", err, complaint)
	}
	return turn.End(ctx, err)
}

type report struct {
	Cost       money.USD `json:"costUsd"`
	RetryAfter float64   `json:"retryAfterSeconds"`
	Question   string    `json:"question"`
}

// readReport reads the last line, and returns it too if it is a JSON object. A key of the wrong type spoils no other.
func readReport(line []byte) (r report, object string) {
	if len(line) == 0 || line[0] != '{' || !json.Valid(line) {
		return r, ""
	}
	_ = json.Unmarshal(line, &r)
	// Scripts often quote the number, and a cost that went uncounted would void the limit.
	var quoted struct {
		Cost money.USD `json:"costUsd,string"`
	}
	_ = json.Unmarshal(line, &quoted)
	r.Cost = cmp.Or(r.Cost, quoted.Cost)
	return r, string(line)
}

func (r report) retryAt() time.Time {
	if r.RetryAfter <= 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(min(r.RetryAfter, longestWait.Seconds()) * float64(time.Second)))
}
