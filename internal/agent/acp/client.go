package acp

import (
	"cmp"
	"encoding/json"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/money"
)

// client is naxos's side of one connection.
type client struct {
	turn      *agent.Turn
	call      agent.Call
	questions *askhuman.Server

	mu sync.Mutex
	// id is set once the prompt is sent. Updates before that replay an earlier call.
	id      sdk.SessionId
	message agent.Message
	tools   map[sdk.ToolCallId]*tool
	meter   meter
}

// tool is a tool call, which an agent describes a few fields at a time.
type tool struct {
	ID        sdk.ToolCallId `json:"toolCallId"`
	Title     string
	Kind      sdk.ToolKind
	Status    sdk.ToolCallStatus
	RawInput  json.RawMessage
	Locations []sdk.ToolCallLocation
	Content   []struct{ Content struct{ Text string } }

	announced bool
}

func (c *client) begin(id sdk.SessionId, model string, promptBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id, c.meter.model = id, model
	c.meter.read(promptBytes)
	c.record(c.turn.Spent)
}

// update takes a line if it is a session update.
func (c *client) update(line []byte) bool {
	var notification struct {
		Method string
		Params struct{ Update json.RawMessage }
	}
	if json.Unmarshal(line, &notification) != nil || notification.Method != sdk.ClientMethodSessionUpdate {
		return false
	}
	var update struct {
		SessionUpdate string
		Content       struct{ Text string }
		Used          int64
		Cost          sdk.Cost
	}
	_ = json.Unmarshal(notification.Params.Update, &update) // a tool's content has another shape

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id == "" {
		return true
	}
	switch update.SessionUpdate {
	case "agent_message_chunk":
		c.message.Add(update.Content.Text)
		c.meter.wrote(len(update.Content.Text))
	case "agent_thought_chunk":
		c.meter.wrote(len(update.Content.Text))
	case "tool_call", "tool_call_update":
		c.turn.Say(c.message.Take())
		c.follow(c.describe(notification.Params.Update))
	case "usage_update":
		c.meter.report(update.Used, update.Cost)
		c.record(c.turn.Spent)
	}
	return true
}

// describe lays new fields over what is known of a tool call.
func (c *client) describe(fields json.RawMessage) *tool {
	var t tool
	_ = json.Unmarshal(fields, &t)
	known, ok := c.tools[t.ID]
	if !ok {
		c.tools[t.ID] = &t
		return &t
	}
	_ = json.Unmarshal(fields, known)
	return known
}

func (c *client) follow(t *tool) {
	ended := t.Status == sdk.ToolCallStatusCompleted || t.Status == sdk.ToolCallStatusFailed
	subject := agent.Subject(t.RawInput)
	if !t.announced && (subject != "" || ended) {
		t.announced = true
		c.turn.Use(string(t.Kind), cmp.Or(subject, t.Title))
		c.meter.wrote(len(t.RawInput))
		c.meter.request()
		c.record(c.turn.Spent)
	}
	if ended {
		for _, part := range t.Content {
			c.turn.Log(part.Content.Text)
			c.meter.read(len(part.Content.Text))
		}
		delete(c.tools, t.ID)
		c.record(c.turn.Meter)
	}
}

func (c *client) settle(usage *sdk.Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.settle(usage)
}

func (c *client) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turn.Say(c.message.Take())
	if c.id != "" {
		c.record(c.turn.Spent)
	}
}

func (c *client) record(spent func(money.USD, money.Tokens)) {
	cost := c.meter.cost()
	c.turn.Remember(string(c.id), c.meter.from.Cost+cost, money.Tokens{})
	spent(cost, c.meter.tokens)
}
