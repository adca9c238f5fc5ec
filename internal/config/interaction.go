package config

import (
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Interaction says when to ask a person, and where.
type Interaction struct {
	// Channels are in priority order. nax's plugin and config are folded in as a list of one.
	Channels []Channel `json:"channels,omitempty"`
	// Triggers holds all ten, each with its defaults filled in.
	Triggers map[policy.Trigger]Trigger `json:"triggers"`
	Defaults struct {
		Timeout  Millis          `json:"timeout,omitempty"`
		Fallback policy.Fallback `json:"fallback"`
	} `json:"defaults"`
}

// Trigger tunes one kind of question.
type Trigger struct {
	Enabled bool `json:"enabled"`
	// Timeout is zero to wait for as long as it takes.
	Timeout  Millis          `json:"timeout,omitempty"`
	Fallback policy.Fallback `json:"fallback"`
	// Summary and Detail replace naxos's own words, and may hold {{placeholders}}.
	Summary string `json:"summary,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// AutoApprove answers the question without asking.
	AutoApprove bool `json:"autoApprove,omitempty"`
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
	Type          ChannelType `json:"type"`
	EscalateAfter Millis      `json:"escalateAfter,omitempty"`

	BotToken       Secret   `json:"botToken,omitempty"`
	AppToken       Secret   `json:"appToken,omitempty"`
	ChatID         string   `json:"chatId,omitempty"`
	Channel        string   `json:"channel,omitempty"`
	AllowedUserIDs []string `json:"allowedUserIds,omitempty"`
	APIURL         string   `json:"apiUrl,omitempty"`

	URL             string `json:"url,omitempty"`
	Secret          Secret `json:"secret,omitempty"`
	CallbackPort    int    `json:"callbackPort,omitempty"`
	CallbackURL     string `json:"callbackUrl,omitempty"`
	MaxPayloadBytes int64  `json:"maxPayloadBytes,omitempty"`

	Model               plan.Tier `json:"model,omitempty"`
	ConfidenceThreshold float64   `json:"confidenceThreshold,omitempty"`
	MaxCostPerDecision  money.USD `json:"maxCostPerDecision,omitempty"`
}
