package config

import (
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Interaction says when to ask a person, and where.
type Interaction struct {
	// Channels are in priority order. nax's plugin and config are folded in as a list of one.
	Channels []Channel `json:"channels,omitempty" jsonschema:"Where to ask, in priority order."`
	// Triggers holds all ten, each with its defaults filled in.
	Triggers map[policy.Trigger]Trigger `json:"triggers" jsonschema:"When to ask: true, false or an object for each trigger."`
	Defaults struct {
		Timeout  Millis          `json:"timeout,omitempty" min:"1000" jsonschema:"Milliseconds that a question waits, unless its trigger says otherwise. By default, as long as it takes."`
		Fallback policy.Fallback `json:"fallback" jsonschema:"What happens when a hook's question times out."`
	} `json:"defaults"`
}

// Trigger tunes one kind of question.
type Trigger struct {
	Enabled bool `json:"enabled" jsonschema:"Ask this question. An object that leaves it out is on."`
	// Timeout is zero to wait for as long as it takes.
	Timeout  Millis          `json:"timeout,omitempty" min:"1000" jsonschema:"Milliseconds that this question waits."`
	Fallback policy.Fallback `json:"fallback" jsonschema:"What happens when it times out."`
	// Summary and Detail replace naxos's own words, and may hold {{placeholders}}.
	Summary string `json:"summary,omitempty" jsonschema:"Your own words for the question."`
	Detail  string `json:"detail,omitempty" jsonschema:"Your own words for its detail."`
	// AutoApprove answers the question without asking.
	AutoApprove bool `json:"autoApprove,omitempty" jsonschema:"Approve without asking."`
}

// ChannelType is a way to reach someone who can answer.
type ChannelType string

// The channel types.
const (
	CLI      ChannelType = "cli"
	Telegram ChannelType = "telegram"
	Slack    ChannelType = "slack"
	Webhook  ChannelType = "webhook"
	Auto     ChannelType = "auto"
)

// Channel holds one channel's settings. Which fields apply depends on Type.
type Channel struct {
	Type          ChannelType `json:"type" is:"required" jsonschema:"The kind of channel."`
	EscalateAfter Millis      `json:"escalateAfter,omitempty" min:"1" jsonschema:"Milliseconds without an answer before the next channel is asked too."`

	BotToken       Secret   `json:"botToken,omitempty" for:"telegram slack" jsonschema:"The bot's token."`
	AppToken       Secret   `json:"appToken,omitempty" for:"slack" jsonschema:"The app-level token, for Socket Mode."`
	ChatID         string   `json:"chatId,omitempty" for:"telegram" is:"numeric" jsonschema:"The chat to ask in."`
	Channel        string   `json:"channel,omitempty" for:"slack" jsonschema:"The id of the channel to ask in."`
	AllowedUserIDs []string `json:"allowedUserIds,omitempty" for:"telegram slack" is:"numeric,list" jsonschema:"Who may answer."`
	APIURL         string   `json:"apiUrl,omitempty" for:"telegram slack" is:"url" jsonschema:"Another address for the service's API."`

	URL             string `json:"url,omitempty" for:"webhook" is:"url" jsonschema:"Where questions are posted."`
	Secret          Secret `json:"secret,omitempty" for:"webhook" jsonschema:"Signs both directions. At least 32 characters."`
	CallbackPort    int    `json:"callbackPort,omitempty" for:"webhook" max:"65535" jsonschema:"The loopback port for answers; 0 takes any free one."`
	CallbackURL     string `json:"callbackUrl,omitempty" for:"webhook" is:"url" jsonschema:"The address at which the receiver reaches that port."`
	MaxPayloadBytes int64  `json:"maxPayloadBytes,omitempty" for:"webhook" min:"1" jsonschema:"The largest answer."`

	Model               plan.Tier `json:"model,omitempty" for:"auto" jsonschema:"The tier of the decider."`
	ConfidenceThreshold float64   `json:"confidenceThreshold,omitempty" for:"auto" max:"1" jsonschema:"The confidence below which it declines."`
	MaxCostPerDecision  money.USD `json:"maxCostPerDecision,omitempty" for:"auto" is:"positive" jsonschema:"The most dollars that one decision may cost."`
}
