package opencode

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/policy"
)

type event struct {
	Type, SessionID string

	Part  part
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders map[string]string
		}
	}
}

type part struct {
	Text, Tool, Reason string

	State struct {
		Input         json.RawMessage
		Output, Error string
	}
	Cost   money.USD
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

// stream reads one run of the program.
type stream struct {
	turn  *agent.Turn
	price money.Price

	cost   money.USD
	tokens money.Tokens
	// lastStep stands in for the step under way, whose cost is reported only when its tools have ended.
	lastStep money.USD
}

func (s *stream) event(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another shape spoils no other
	s.turn.Remember(e.SessionID, 0, money.Tokens{})
	switch e.Type {
	case "step_start":
		s.turn.Report(agent.Ending{})
		s.turn.Spent(s.cost+s.lastStep, s.tokens)
	case "text":
		s.turn.Say(e.Part.Text)
	case "tool_use":
		s.turn.Use(e.Part.Tool, agent.Subject(e.Part.State.Input))
		s.turn.Log(cmp.Or(e.Part.State.Output, e.Part.State.Error))
	case "step_finish":
		s.finishStep(e.Part)
	case "error":
		failure := agent.Failure(e.Error.Data.StatusCode, e.Error.Name+": "+e.Error.Data.Message)
		if wait, err := time.ParseDuration(e.Error.Data.ResponseHeaders["retry-after"] + "s"); err == nil && failure.Outcome == policy.Limited {
			failure.RetryAt = time.Now().Add(wait)
		}
		s.turn.Log(failure.Error)
		s.turn.Report(failure)
		if failure.Outcome == policy.Overflowed { // it would compact and retry without end
			s.turn.Stop(failure)
		}
	}
}

func (s *stream) finishStep(p part) {
	used := money.Tokens{
		Input: p.Tokens.Input, Output: p.Tokens.Output + p.Tokens.Reasoning, CacheRead: p.Tokens.Cache.Read, CacheWrite: p.Tokens.Cache.Write,
	}
	s.lastStep = cmp.Or(max(p.Cost, 0), s.price.Cost(used))
	s.cost += s.lastStep
	s.tokens = s.tokens.Plus(used)
	if p.Reason != "stop" {
		s.turn.Meter(s.cost, s.tokens)
		return
	}
	s.turn.Spent(s.cost, s.tokens)
	s.turn.Report(agent.Ending{Outcome: policy.Finished})
}

// Complaint watches the log for a failed request, on which OpenCode may wait for hours without an event.
func Complaint(turn *agent.Turn, line []byte) {
	if about, cause, found := strings.Cut(string(line), " error.error="); found && strings.Contains(about, `message="stream error"`) {
		turn.Retrying(agent.Failure(0, strings.Trim(cause, `"`)))
	}
}
