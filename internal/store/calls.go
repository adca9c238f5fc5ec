package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// Call is one call to an agent, from the moment that its budget is reserved.
type Call struct {
	ID      string      `json:"id"`
	Feature string      `json:"feature"`
	Run     string      `json:"run"`
	Story   string      `json:"storyId,omitempty"`
	Role    policy.Role `json:"role"`
	Agent   string      `json:"agent"`
	Tier    plan.Tier   `json:"tier"`
	Model   string      `json:"model,omitempty"`
	// Log is the transcript; see Store.Path.
	Log     string       `json:"log"`
	Cap     money.USD    `json:"cap"`
	Cost    money.USD    `json:"cost"`
	Tokens  money.Tokens `json:"tokens"`
	Started time.Time    `json:"startedAt"`
	Ended   time.Time    `json:"endedAt,omitzero"`
	// Outcome is empty while the call is under way.
	Outcome policy.Outcome `json:"outcome,omitempty"`
	// Request is what a later run needs to pick the call up. It is kept only while the call is under way.
	Request json.RawMessage `json:"-"`
}

// PutCall saves a call.
func (t *Tx) PutCall(c Call) {
	t.exec(`INSERT INTO calls (id, feature, run, story, role, agent, tier, model, log, cap, cost, tokens, started, ended, outcome, request)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET cost = excluded.cost, tokens = excluded.tokens, ended = excluded.ended,
			outcome = excluded.outcome, request = excluded.request`,
		c.ID, c.Feature, c.Run, c.Story, c.Role, c.Agent, c.Tier, c.Model, c.Log, c.Cap, c.Cost, t.encode(c.Tokens),
		millis(c.Started), millis(c.Ended), c.Outcome, []byte(c.Request))
}

// Calls gives the calls of a feature, or of all features, oldest first.
func (s *Store) Calls(feature string) ([]Call, error) {
	return collect(s, scanCall, selectCalls+"?1 IN ('', feature) ORDER BY rowid", feature)
}

// StoryCalls gives a story's calls, oldest first.
func (s *Store) StoryCalls(feature, story string) ([]Call, error) {
	return collect(s, scanCall, selectCalls+"feature = ? AND story = ? ORDER BY rowid", feature, story)
}

// Spent gives what a feature has cost over all its runs, and how many calls that took.
func (s *Store) Spent(feature string) (cost money.USD, calls int, err error) {
	_, err = collect(s, func(rows *sql.Rows) (struct{}, error) { return struct{}{}, rows.Scan(&cost, &calls) },
		"SELECT total(cost), count(*) FROM calls WHERE feature = ?", feature)
	return cost, calls, err
}

const selectCalls = `SELECT id, feature, run, story, role, agent, tier, model, log, cap, cost, tokens, started, ended, outcome, request
	FROM calls WHERE `

func scanCall(rows *sql.Rows) (c Call, err error) {
	var started, ended int64
	var tokens []byte
	if err := rows.Scan(&c.ID, &c.Feature, &c.Run, &c.Story, &c.Role, &c.Agent, &c.Tier, &c.Model, &c.Log,
		&c.Cap, &c.Cost, &tokens, &started, &ended, &c.Outcome, (*[]byte)(&c.Request)); err != nil {
		return c, err
	}
	c.Started, c.Ended = moment(started), moment(ended)
	return c, json.Unmarshal(tokens, &c.Tokens)
}
