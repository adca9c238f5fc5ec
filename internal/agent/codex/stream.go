package codex

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/policy"
)

type event struct {
	Type     string
	ThreadID string `json:"thread_id"`
	Message  string
	Error    struct{ Message string }
	Usage    usage
	Item     item
}

type item struct {
	Type, Text, Message, Command, Tool, Query string

	Output    string `json:"aggregated_output"`
	Arguments json.RawMessage
	Changes   []struct{ Path string }
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u usage) tokens() money.Tokens {
	return money.Tokens{Input: max(u.Input-u.CacheRead-u.CacheWrite, 0), Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
}

// stream reads one run of the program.
type stream struct {
	turn   *agent.Turn
	ledger *agent.Ledger
	home   string
	from   agent.Session

	id    string
	total money.Tokens // over all calls of the session
}

func (s *stream) event(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another shape spoils no other
	switch e.Type {
	case "thread.started":
		s.id = e.ThreadID
		s.turn.Remember(s.id, 0, s.from.Tokens)
		s.ledger.Follow(filepath.Join(s.home, "sessions", "*", "*", "*", "rollout-*"+s.id+".jsonl"))
	case "item.started":
		s.started(e.Item)
	case "item.completed":
		s.completed(e.Item)
	case "error":
		s.turn.Log(e.Message)
		s.turn.Retrying(agent.Failure(0, e.Message))
	case "turn.failed":
		s.turn.Report(agent.Failure(0, e.Error.Message))
	case "turn.completed":
		s.total = e.Usage.tokens()
		s.turn.Report(agent.Ending{Outcome: policy.Finished})
	}
}

func (s *stream) started(i item) {
	switch i.Type {
	case "command_execution":
		s.turn.Use("Run", i.Command)
	case "mcp_tool_call":
		s.turn.Use(i.Tool, agent.Subject(i.Arguments))
	case "web_search":
		s.turn.Use("Search", i.Query)
	default:
		return
	}
	s.ledger.Meter()
}

func (s *stream) completed(i item) {
	switch i.Type {
	case "agent_message":
		s.turn.Say(i.Text)
	case "error":
		s.turn.Log(i.Message)
	case "command_execution", "file_change":
		for _, change := range i.Changes {
			s.turn.Use("Edit", change.Path)
		}
		s.turn.Log(i.Output)
		s.ledger.Meter()
	}
}

// readUsage reads a line of the file in which Codex records a conversation.
func readUsage(line []byte) agent.Usage {
	const kind = "token_usage_record"
	var record struct {
		Type      string
		Timestamp time.Time
		Payload   struct {
			Model string
			Usage usage
		}
	}
	if !bytes.Contains(line, []byte(kind)) || json.Unmarshal(line, &record) != nil || record.Type != kind {
		return agent.Usage{}
	}
	return agent.Usage{At: record.Timestamp, Model: record.Payload.Model, Tokens: record.Payload.Usage.tokens()}
}
