package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"naxos/internal/agent"
	"naxos/internal/money"
)

const bytesPerToken = 4

// meter works out a call's cost from the best that the agent offers: dollars, else tokens, else the size of what
// passes, with each tool call taken as one request that reads the conversation again.
type meter struct {
	prices money.Prices
	model  string
	from   agent.Session

	reported money.USD
	// guessed covers the requests since the last report in dollars.
	guessed money.Tokens
	// tokens are the agent's own count.
	tokens money.Tokens

	context, cached, output int64
}

func (m *meter) read(bytes int)  { m.context += int64(bytes/bytesPerToken) + 1 }
func (m *meter) wrote(bytes int) { m.output += int64(bytes/bytesPerToken) + 1 }

func (m *meter) request() {
	m.guessed = m.guessed.Plus(money.Tokens{Input: max(m.context-m.cached, 0), CacheRead: m.cached, Output: m.output})
	m.cached, m.context, m.output = m.context, m.context+m.output, 0
}

// report takes the size of the context, and the running cost of the session where there is one.
func (m *meter) report(used int64, total sdk.Cost) {
	if used > 0 {
		m.context = used
	}
	amount := money.USD(total.Amount)
	if total.Currency != "USD" || amount <= 0 {
		return
	}
	if amount < m.from.Cost { // this agent counts afresh in each process
		m.from.Cost = 0
	}
	m.reported, m.guessed = amount-m.from.Cost, money.Tokens{}
}

func (m *meter) settle(usage *sdk.Usage) {
	count := func(tokens *int64) int64 {
		if tokens == nil {
			return 0
		}
		return *tokens
	}
	if usage != nil {
		m.tokens = money.Tokens{
			Input: usage.InputTokens, Output: usage.OutputTokens + count(usage.ThoughtTokens),
			CacheRead: count(usage.CachedReadTokens), CacheWrite: count(usage.CachedWriteTokens),
		}
	}
	switch {
	case m.reported > 0:
	case m.tokens != money.Tokens{}:
		m.guessed = m.tokens
	default:
		m.request()
	}
}

func (m *meter) cost() money.USD { return m.reported + m.prices.Of(m.model).Cost(m.guessed) }
