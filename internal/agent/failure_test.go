package agent

import (
	"testing"
	"time"
	_ "time/tzdata"

	"naxos/internal/policy"
)

func TestFailure(t *testing.T) {
	for report, want := range map[string]policy.Outcome{
		"Not logged in · Please run /login":                                    policy.LoggedOut,
		"unexpected status 401: no":                                            policy.LoggedOut,
		"API key not valid. Please pass a valid API key.":                      policy.LoggedOut,
		"Missing environment variable: `OPENAI_API_KEY`.":                      policy.LoggedOut,
		"Credit balance is too low":                                            policy.LoggedOut,
		"exceeded retry limit, last status: 429":                               policy.Limited,
		`API Error: 529 {"type":"error"}`:                                      policy.Limited,
		"You’ve hit your weekly limit":                                         policy.Limited,
		"You have exhausted your daily quota on this model.":                   policy.Limited,
		"Prompt is too long":                                                   policy.Overflowed,
		"Codex ran out of room in the model's context window":                  policy.Overflowed,
		"API Error: 500 Internal server error":                                 policy.Crashed,
		"write /tmp/x: Disk quota exceeded":                                    policy.Crashed,
		"TypeError: undefined\n    at run (file:///bundle/chunk.js:401:429)\n": policy.Crashed,
	} {
		if got := Failure(0, report); got.Outcome != want || got.Error != report {
			t.Errorf("%q: got %+v, want %s", report, got, want)
		}
	}
}

func TestResetTime(t *testing.T) {
	now := time.Date(2026, time.December, 30, 14, 5, 0, 0, time.UTC)
	for report, want := range map[string]string{
		"You've hit your limit, resets 5pm":                   "2026-12-30 17:00:00",
		"You've hit your limit · resets 9:30am":               "2026-12-31 09:30:00",
		"You've hit your limit · resets 5pm (Asia/Tokyo)":     "2026-12-31 08:00:00",
		"weekly limit · resets Jan 2 at 12am (Nowhere/Known)": "2027-01-02 00:00:00",
		"or try again at Jan 5th, 2027 5:04 PM.":              "2027-01-05 17:04:00",
		"Try again in 1 day 2 hours 3 minutes.":               "2026-12-31 16:08:00",
		"Your quota will reset after 1h2m3s.":                 "2026-12-30 15:07:03",
		"Please retry in 33.5s.":                              "2026-12-30 14:05:33",
		"Claude AI usage limit reached|1798650000":            "2026-12-30 17:00:00",
		"You've hit your limit, resets 2pm":                   "0001-01-01 00:00:00", // just past
		"Too many requests":                                   "0001-01-01 00:00:00",
	} {
		if got := resetTime(report, now).UTC().Format(time.DateTime); got != want {
			t.Errorf("%q: got %s, want %s", report, got, want)
		}
	}
}
