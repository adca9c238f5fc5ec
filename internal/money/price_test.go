package money_test

import (
	"math"
	"testing"

	"naxos/internal/money"
)

func TestPriceOfAModel(t *testing.T) {
	own := money.Prices{"GPT-6-Sol": {Input: 7, Output: 8}, "ollama/qwen": {}, "huge": {Input: 1, Output: 900}}
	for model, want := range map[string][2]money.USD{
		"gpt-6-sol":                            {7, 8},
		"anthropic/claude-sonnet-4-5-20250929": {3, 15},
		"claude-opus-5-5":                      {4, 20},
		"ollama/qwen":                          {0, 0}, // free because the user says so
		"gpt-5.4-pro":                          {10, 900},
		"":                                     {10, 900},
	} {
		if got := own.Of(model); got.Input != want[0] || got.Output != want[1] {
			t.Errorf("Of(%q) = %+v, want %v", model, got, want)
		}
	}
}

func TestCachedTokensWithNoPriceCostAsMuchAsInput(t *testing.T) {
	price := money.Price{Input: 2, Output: 10, CacheRead: 0.5}
	got := price.Cost(money.Tokens{Input: 1e6, Output: 1e5, CacheRead: 2e6, CacheWrite: 5e5})
	if math.Abs(float64(got-5)) > 1e-9 {
		t.Errorf("cost = %v, want $5.00", got)
	}
}
