package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/policy"
)

type event struct {
	Type, Model, Role, Content, Output, Status, Message string

	SessionID  string `json:"session_id"`
	Tool       string `json:"tool_name"`
	Parameters json.RawMessage
	Error      struct{ Message string }
	Stats      struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64
	}
}

// tokens takes as output all that is not input, since thinking is billed as output and counted apart.
func tokens(total, input, cached int64) money.Tokens {
	return money.Tokens{Input: max(input-cached, 0), Output: max(total-input, 0), CacheRead: cached}
}

// stream reads one run of the program.
type stream struct {
	turn   *agent.Turn
	ledger *agent.Ledger
	folder string

	model   string
	message agent.Message
	warning string // with no reply from the model since
	total   money.Tokens
}

func (s *stream) event(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another shape spoils no other
	if e.Type == "message" {
		if e.Role == "assistant" {
			s.warning = ""
			s.message.Add(e.Content)
		}
		return
	}
	s.flush()
	switch e.Type {
	case "init":
		s.model = e.Model
		s.turn.Remember(e.SessionID, 0, money.Tokens{})
		s.ledger.Follow(chatPattern(s.folder, e.SessionID))
	case "tool_use":
		s.warning = ""
		s.turn.Use(e.Tool, agent.Subject(e.Parameters))
	case "tool_result":
		s.turn.Log(cmp.Or(e.Output, e.Error.Message))
		s.ledger.Meter()
	case "error":
		s.warning = e.Message
		s.turn.Log(e.Message)
	case "result":
		s.total = tokens(e.Stats.Total, e.Stats.Input, e.Stats.Cached)
		if e.Status == "success" && s.warning == "" { // it also claims success after breaking off a loop
			s.turn.Report(agent.Ending{Outcome: policy.Finished})
		} else {
			s.turn.Report(agent.Failure(0, cmp.Or(e.Error.Message, s.warning, "Gemini CLI reported an error without a cause")))
		}
	}
}

func (s *stream) flush() { s.turn.Say(s.message.Take()) }

// complaint watches for retries, which are reported only on standard error.
func complaint(turn *agent.Turn, line []byte) {
	if report := string(line); strings.HasPrefix(report, "Attempt ") && strings.Contains(report, "Retrying") {
		turn.Retrying(agent.Failure(0, report))
	}
}

// readUsage reads a line of the file in which Gemini CLI records a conversation.
func readUsage(line []byte) agent.Usage {
	var record struct {
		ID, Model string
		Timestamp time.Time
		Tokens    struct{ Total, Input, Cached int64 }
	}
	if !bytes.Contains(line, []byte(`"tokens"`)) || json.Unmarshal(line, &record) != nil {
		return agent.Usage{}
	}
	used := tokens(record.Tokens.Total, record.Tokens.Input, record.Tokens.Cached)
	return agent.Usage{ID: record.ID, At: record.Timestamp, Model: record.Model, Tokens: used}
}
