package money

import (
	"cmp"
	"path"
	"strings"
)

// Price is what a model charges, in dollars per million tokens.
type Price struct {
	Input      USD `json:"input"`
	Output     USD `json:"output"`
	CacheRead  USD `json:"cacheRead,omitempty"`
	CacheWrite USD `json:"cacheWrite,omitempty"`
}

// Tokens counts what a call used. Input leaves out the cached tokens.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
}

// Plus gives the sum of two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Since gives what a running total has gained over an earlier one.
func (t Tokens) Since(u Tokens) Tokens {
	return Tokens{max(t.Input-u.Input, 0), max(t.Output-u.Output, 0), max(t.CacheRead-u.CacheRead, 0), max(t.CacheWrite-u.CacheWrite, 0)}
}

// Cost is the price of some tokens. Cached tokens with no price of their own cost as much as input.
func (p Price) Cost(t Tokens) USD {
	return (p.Input*USD(t.Input) + p.Output*USD(t.Output) +
		cmp.Or(p.CacheRead, p.Input)*USD(t.CacheRead) + cmp.Or(p.CacheWrite, p.Input)*USD(t.CacheWrite)) / 1e6
}

// Prices are the user's prices by model. They take precedence over the built-in ones.
type Prices map[string]Price

// Of gives a model's price. A name also stands for its dated and provider-qualified forms, and the longest name wins.
// An unknown model gets the dearest known rates, so that it cannot slip under a cost limit.
func (p Prices) Of(model string) Price {
	var dearest Price
	for _, table := range []Prices{p, listPrices()} {
		best := ""
		for name, price := range table {
			if len(name) > len(best) && names(name, model) {
				best = name
			}
			dearest = Price{
				max(dearest.Input, price.Input), max(dearest.Output, price.Output),
				max(dearest.CacheRead, price.CacheRead), max(dearest.CacheWrite, price.CacheWrite),
			}
		}
		if best != "" {
			return table[best]
		}
	}
	return dearest
}

// names reports whether name is the model, give or take a provider before it and a version after it.
// Any other suffix, such as "-pro", is another model at another price.
func names(name, model string) bool {
	name, model = strings.ToLower(name), strings.ToLower(model)
	for _, form := range []string{model, path.Base(model)} {
		rest, found := strings.CutPrefix(form, name)
		if found && (rest == "" || rest[0] == '-' && strings.Trim(rest, "-0123456789") == "") {
			return true
		}
	}
	return false
}

// listPrices are from the models.dev catalogue as shipped in OpenCode 1.19.5. Claude's aliases stand for its newest models.
func listPrices() Prices {
	return Prices{
		"haiku":             {0.1, 0.5, 0.01, 0.125},
		"sonnet":            {2, 10, 0.1, 2.5},
		"opus":              {4, 20, 0.2, 5},
		"claude-haiku-4-5":  {1, 5, 0.1, 1.25},
		"claude-haiku-5-5":  {0.1, 0.5, 0.01, 0.125},
		"claude-sonnet-4":   {3, 15, 0.3, 3.75},
		"claude-sonnet-5":   {2, 10, 0.2, 2.5},
		"claude-sonnet-5-5": {2, 10, 0.1, 2.5},
		"claude-opus":       {5, 25, 0.5, 6.25},
		"claude-opus-5-5":   {4, 20, 0.2, 5},
		"claude-fable":      {10, 50, 1, 12.5},

		"gpt-5.3-codex": {1.75, 14, 0.175, 0},
		"gpt-5.4":       {2.5, 15, 0.25, 0},
		"gpt-5.4-mini":  {0.75, 4.5, 0.075, 0},
		"gpt-5.5":       {5, 30, 0.5, 0},
		"gpt-5.6-luna":  {0.2, 1.2, 0.02, 0.25},
		"gpt-5.6-terra": {2, 12, 0.2, 2.5},
		"gpt-5.6-sol":   {4, 20, 0.4, 5},
		"gpt-6-luna":    {0.1, 0.5, 0.01, 0.125},
		"gpt-6-sol":     {2, 10, 0.2, 2.5},
		"gpt-6-astra":   {10, 50, 1, 12.5},
		"gpt-6.1-terra": {1, 5, 0.05, 1.25},
		"gpt-6.1-sol":   {2, 10, 0.1, 2.5},

		"gemini-2.5-flash-lite":  {0.1, 0.4, 0.01, 0},
		"gemini-2.5-flash":       {0.3, 2.5, 0.03, 0},
		"gemini-2.5-pro":         {1.25, 10, 0.125, 0},
		"gemini-3-flash-preview": {0.5, 3, 0.05, 0},
		"gemini-3.1-flash-lite":  {0.25, 1.5, 0.025, 0},
		"gemini-3.1-pro-preview": {2, 12, 0.2, 0},
		"gemini-3.5-flash-lite":  {0.3, 2.5, 0.03, 0},
		"gemini-3.5-flash":       {1.5, 9, 0.15, 0},
		"gemini-3.8-flash":       {0.75, 3.75, 0.075, 0},
	}
}
