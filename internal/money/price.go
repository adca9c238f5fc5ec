package money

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
