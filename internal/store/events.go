package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"naxos/internal/policy"
)

// Event is one line of the log. Its JSON is what `--json` prints.
type Event struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Feature string    `json:"feature"`
	Run     string    `json:"run,omitempty"`
	Story   string    `json:"storyId,omitempty"`
	Kind    Kind      `json:"kind"`
	Level   Level     `json:"level"`
	// Message may hold text from agents: clean it for wherever it is shown.
	Message string `json:"message"`
	// Began is when the call, check or wait that this event ends was begun.
	Began time.Time `json:"began,omitzero"`
	// Ref is the id of the call or question, or the name of the check, that the event is about.
	Ref string `json:"ref,omitempty"`
	// Log is the file that holds the whole output; see Store.Path.
	Log string `json:"log,omitempty"`
	// Record, if set, is part of the story's history.
	Record *policy.Record `json:"record,omitempty"`
}

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	RunStarted Kind = "run-started"
	RunEnded   Kind = "run-ended"
	// AllLanded comes when every story of the plan has passed, before acceptance.
	AllLanded Kind = "all-landed"
	Notice    Kind = "notice"

	StoryStarted Kind = "story-started"
	CallStarted  Kind = "call-started"
	Activity     Kind = "activity" // an agent used a tool
	CallEnded    Kind = "call-ended"
	Checked      Kind = "checked"
	Judged       Kind = "judged"
	Refused      Kind = "refused"
	StoryPassed  Kind = "story-passed"
	StoryFailed  Kind = "story-failed"
	StorySkipped Kind = "story-skipped"
	StoryBlocked Kind = "story-blocked"
	StoryNoted   Kind = "story-noted" // any other entry in a story's history
	// AgentLimited comes when calls to an agent pause for a rate or usage limit.
	AgentLimited Kind = "agent-limited"

	Asked          Kind = "asked"
	Delivered      Kind = "delivered"
	DeliveryFailed Kind = "delivery-failed"
	PhaseChanged   Kind = "phase-changed"
	Answered       Kind = "answered"
	Withdrawn      Kind = "withdrawn"

	// Commands, which any process may give to a live run.
	Pause  Kind = "pause"
	Resume Kind = "resume"
	Abort  Kind = "abort"
	Steer  Kind = "steer" // its Record skips a story, retries it or waives a criterion
)

// Level says how much an event matters.
type Level string

// The levels.
const (
	Debug Level = "debug"
	Info  Level = "info"
	Warn  Level = "warn"
	Error Level = "error"
)

// Levels lists the levels from least to most.
var Levels = []Level{Debug, Info, Warn, Error}

// AtLeast reports whether l matters as much as floor.
func (l Level) AtLeast(floor Level) bool {
	return slices.Index(Levels, l) >= slices.Index(Levels, floor)
}

// Append adds an event to the log. It is Info unless it says otherwise, and belongs to the feature's latest run.
func (t *Tx) Append(e Event) {
	var record []byte
	if e.Record != nil {
		record = t.encode(e.Record)
	}
	t.exec(`INSERT INTO events (time, feature, run, story, kind, level, message, began, ref, log, record)
		VALUES (?1, ?2, coalesce((SELECT id FROM runs WHERE feature = ?2 ORDER BY rowid DESC LIMIT 1), ''), ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)`,
		time.Now().UnixMilli(), e.Feature, e.Story, e.Kind, cmp.Or(e.Level, Info), e.Message, millis(e.Began), e.Ref, e.Log, record)
}

// Append adds an event that goes with no other change.
func (s *Store) Append(e Event) error {
	return s.Update(func(tx *Tx) error {
		tx.Append(e)
		return nil
	})
}

// Filter picks events. A field left empty picks all.
type Filter struct {
	Feature, Run, Story string
	Kinds               []Kind
	// Level is the least that is wanted.
	Level Level
	// After is the Seq of the last event already seen.
	After int64
	// History picks the events that have a Record.
	History bool
	// Limit keeps the first so many, or with Newest the last so many.
	Limit  int
	Newest bool
}

// Events gives the events that f picks, oldest first.
func (s *Store) Events(f Filter) ([]Event, error) {
	query := "SELECT seq, time, feature, run, story, kind, level, message, began, ref, log, record FROM events WHERE seq > ?"
	args := []any{f.After}
	among := func(column string, values ...string) {
		if len(values) > 0 && values[0] != "" {
			query += " AND " + column + " IN (?" + strings.Repeat(", ?", len(values)-1) + ")"
			for _, value := range values {
				args = append(args, value)
			}
		}
	}
	among("feature", f.Feature)
	among("run", f.Run)
	among("story", f.Story)
	among("kind", texts(f.Kinds)...)
	if least := slices.Index(Levels, f.Level); least > 0 {
		among("level", texts(Levels[least:])...)
	}
	if f.History {
		query += " AND record IS NOT NULL"
	}
	query += " ORDER BY seq"
	if f.Newest {
		query += " DESC"
	}
	events, err := collect(s, scanEvent, query+" LIMIT ?", append(args, cmp.Or(f.Limit, math.MaxInt32))...)
	if f.Newest {
		slices.Reverse(events)
	}
	return events, err
}

// LastSeq gives the Seq of the newest event, of any feature.
func (s *Store) LastSeq() (int64, error) {
	last, err := collect(s, document[int64], "SELECT coalesce(max(seq), 0) FROM events")
	if err != nil {
		return 0, err
	}
	return last[0], nil
}

// Follow hands each event that f picks to fn, as it happens. When ctx ends it hands over what is left, and returns.
func (s *Store) Follow(ctx context.Context, f Filter, fn func(Event) error) error {
	changed, err := s.Watch(ctx)
	if err != nil {
		return err
	}
	for {
		done := ctx.Err() != nil
		if f.After, err = s.Scan(f, fn); err != nil || done {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Scan hands each event that f picks to fn, a page at a time, and gives the Seq to go on after.
func (s *Store) Scan(f Filter, fn func(Event) error) (int64, error) {
	const page = 500
	// Going on after the newest event, picked or not, spares the next scan from passing over the same ones again.
	newest, err := s.LastSeq()
	if err != nil || newest == f.After {
		return f.After, err
	}
	for f.Limit = page; ; {
		events, err := s.Events(f)
		if err != nil {
			return f.After, err
		}
		for _, e := range events {
			if err := fn(e); err != nil {
				return f.After, err
			}
			f.After = e.Seq
		}
		if len(events) < page {
			return max(f.After, newest), nil
		}
	}
}

func scanEvent(rows *sql.Rows) (e Event, err error) {
	var at, began int64
	var record sql.RawBytes
	err = rows.Scan(&e.Seq, &at, &e.Feature, &e.Run, &e.Story, &e.Kind, &e.Level, &e.Message, &began, &e.Ref, &e.Log, &record)
	if err == nil && len(record) > 0 {
		err = json.Unmarshal(record, &e.Record)
	}
	e.Time, e.Began = moment(at), moment(began)
	return e, err
}

func texts[T ~string](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func moment(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
