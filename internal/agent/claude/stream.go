package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/policy"
)

// event has the fields of every kind of event that is read.
type event struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Message       message
	// Error marks an assistant message as the program's own report, and names the cause of a retry.
	Error string

	MessageID string `json:"api_message_id"`
	Event     struct {
		Type    string
		Message message
		Usage   usage
	}

	ErrorStatus int     `json:"error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	RateLimit   struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError        bool `json:"is_error"`
	Result         string
	Errors         []string
	TerminalReason string          `json:"terminal_reason"`
	APIErrorStatus int             `json:"api_error_status"`
	Answer         json.RawMessage `json:"structured_output"`
	Usage          usage
	// TotalCost includes the earlier calls of a resumed session.
	TotalCost money.USD                              `json:"total_cost_usd"`
	NewUsage  map[string]struct{ CostUSD money.USD } `json:"model_usage_since_last_result"`
}

type message struct {
	ID, Model string
	Usage     usage
	Content   []block
}

type block struct {
	Type, Text, Name string
	Input, Content   json.RawMessage
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

type request struct {
	model  string
	tokens money.Tokens
}

// stream reads one run of the program.
type stream struct {
	turn   *agent.Turn
	prices money.Prices
	from   agent.Session

	id       string
	usedTool bool
	resetsAt time.Time
	cause    string // of the program's last error message

	// What results have reported, and what the requests since the last are reckoned to cost.
	cost, pendingCost     money.USD
	tokens, pendingTokens money.Tokens
	pending               map[string]request
	latest                string
}

func newStream(turn *agent.Turn, prices money.Prices, from agent.Session) *stream {
	return &stream{turn: turn, prices: prices, from: from, pending: map[string]request{}}
}

func (s *stream) event(line []byte) {
	var e event
	_ = json.Unmarshal(line, &e) // a field of another shape spoils no other
	switch {
	case e.Subtype == "init":
		s.id = e.SessionID
		s.record()
	case e.Subtype == "api_retry":
		failure := agent.Failure(e.ErrorStatus, fmt.Sprintf("API error %d: %s", e.ErrorStatus, e.Error))
		s.turn.Log(failure.Error)
		if failure.Outcome == policy.Limited {
			failure.RetryAt = cmp.Or(s.resetsAt, time.Now().Add(time.Duration(e.RetryDelay)*time.Millisecond))
		}
		s.turn.Retrying(failure)
	case e.Type == "rate_limit_event":
		s.resetsAt = time.Time{}
		if e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0 {
			s.resetsAt = time.Unix(e.RateLimit.ResetsAt, 0)
		}
	case e.Event.Type == "message_start":
		s.latest = e.Event.Message.ID
		s.count(e.Event.Message)
	case e.Event.Type == "message_delta":
		s.count(message{ID: cmp.Or(e.MessageID, s.latest), Usage: e.Event.Usage})
	case e.Type == "assistant" && e.Error != "":
		s.cause = e.Error
	case e.Type == "assistant", e.Type == "user":
		s.count(e.Message)
		for _, block := range e.Message.Content {
			s.show(e.Type, block)
		}
	case e.Type == "result":
		s.result(e)
	}
}

func (s *stream) show(speaker string, b block) {
	switch {
	case b.Type == "text" && speaker == "assistant":
		s.turn.Say(b.Text)
	case b.Type == "tool_use":
		s.usedTool = true
		s.turn.Use(b.Name, agent.Subject(b.Input))
	case b.Type == "tool_result":
		var output string
		var parts []block
		if json.Unmarshal(b.Content, &output) != nil {
			_ = json.Unmarshal(b.Content, &parts)
		}
		s.turn.Log(output)
		for _, part := range parts {
			s.turn.Log(part.Text)
		}
	}
}

// count takes a request's usage, which is reported several times as it grows.
func (s *stream) count(m message) {
	known := s.pending[m.ID]
	gained := money.Tokens(m.Usage).Since(known.tokens)
	if gained == (money.Tokens{}) {
		return
	}
	known = request{cmp.Or(known.model, m.Model), known.tokens.Plus(gained)}
	s.pending[m.ID] = known
	s.pendingCost += s.prices.Of(known.model).Cost(gained)
	s.pendingTokens = s.pendingTokens.Plus(gained)
	s.record()
}

func (s *stream) record() {
	s.turn.Remember(s.id, s.from.Cost+s.cost+s.pendingCost, money.Tokens{})
	s.turn.Spent(s.cost+s.pendingCost, s.tokens.Plus(s.pendingTokens))
}

func (s *stream) result(e event) {
	var cost money.USD
	for _, model := range e.NewUsage {
		cost += model.CostUSD
	}
	if len(e.NewUsage) == 0 {
		cost = e.TotalCost - s.from.Cost - s.cost
	}
	if cost <= 0 {
		cost = s.pendingCost
	}
	s.cost += cost
	s.tokens = s.tokens.Plus(s.pendingTokens).Plus(money.Tokens(e.Usage).Since(s.pendingTokens))
	s.pendingCost, s.pendingTokens = 0, money.Tokens{}
	clear(s.pending)
	if !e.IsError { // a failure to resume also names the session
		s.id = cmp.Or(e.SessionID, s.id)
	}
	s.record()

	if e.Result != "" || len(e.Answer) > 0 {
		s.turn.Conclude(e.Result, cmp.Or(string(e.Answer), e.Result))
	}
	s.turn.Report(s.ending(e))
}

func (s *stream) ending(e event) agent.Ending {
	switch {
	case e.Subtype == "error_max_budget_usd":
		return agent.Ending{Outcome: policy.OutOfBudget}
	case e.Subtype == "error_max_structured_output_retries": // finished, with no readable answer
		return agent.Ending{Outcome: policy.Finished}
	case !e.IsError && !strings.HasPrefix(e.Subtype, "error") && (s.usedTool || !agent.IsLimitNotice(e.Result)):
		return agent.Ending{Outcome: policy.Finished}
	}
	report := cmp.Or(e.Result, strings.Join(e.Errors, "\n"), e.TerminalReason, e.Subtype)
	s.turn.Log(report)
	failure := agent.Failure(e.APIErrorStatus, report+"\n"+s.cause+"\n"+e.TerminalReason)
	failure.Error = report
	if failure.Outcome == policy.Limited {
		failure.RetryAt = cmp.Or(s.resetsAt, failure.RetryAt)
	}
	return failure
}
