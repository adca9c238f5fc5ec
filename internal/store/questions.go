package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/policy"
)

// Notified is to a notification what Asked is to a question.
const Notified Kind = "notified"

// Ask saves a new question, or a notification, for the feature's cascade to send.
func (t *Tx) Ask(q ask.Question) {
	q.ID, q.CreatedAt = cmp.Or(q.ID, ask.NewID()), cmp.Or(q.CreatedAt, time.Now().UnixMilli())
	summary := plain.Line(q.Summary, 300)
	if q.Type == ask.Notify {
		q.Phase = ask.Sending
		t.Append(About(q, Notified, Debug, summary))
	} else {
		q.Phase = ask.New
		t.Append(About(q, Asked, Warn, fmt.Sprintf("%s (answer with `%s`)", summary, q.Command())))
	}
	diff := q.Metadata.Diff
	q.Metadata.Diff = ""
	t.exec("INSERT INTO questions (id, feature, key, phase, settled, question, diff) VALUES (?, ?, ?, ?, 0, ?, ?)",
		q.ID, q.Feature, q.Key, q.Phase, t.encode(q), diff)
}

// About makes an event that tells of a question.
func About(q ask.Question, kind Kind, level Level, message string) Event {
	return Event{Feature: q.Feature, Story: q.Story, Ref: q.ID, Kind: kind, Level: level, Message: message}
}

// Answer checks and records an answer, whoever brings it. The first valid one wins; the others get
// ask.ErrUnknown, an *ask.ClosedError or ask.ErrInvalid, and change nothing.
func (s *Store) Answer(a ask.Answer) error {
	return s.Update(func(tx *Tx) error {
		q, err := tx.openQuestion(a.RequestID)
		if err != nil {
			return err
		}
		a, err := q.Check(a)
		if err != nil {
			return err
		}
		a.RespondedAt = time.Now().UnixMilli() // the sender's clock proves nothing
		q.Answer = &a
		tx.putQuestion(q, ask.Answered)
		e := About(q, Answered, Info, fmt.Sprintf("question %s: %s", q.ID, q.Outcome()))
		e.Began = moment(q.CreatedAt)
		trigger := q.Metadata.Trigger
		if q.Story != "" && trigger != policy.Hook && trigger != policy.CostExceeded && trigger != policy.CostWarning {
			e.Record = &policy.Record{Answer: &policy.Answer{
				Trigger: trigger, Action: a.Action, Value: a.Value, By: a.By(), Person: a.Person(), Subject: q.Subject,
			}}
		}
		// A hook's question is no step of its story, but can still give the story up.
		if q.Story != "" && trigger == policy.Hook && (a.Action == policy.Skip || a.Action == policy.Reject) {
			e.Record = &policy.Record{Answer: &policy.Answer{Trigger: trigger, Action: policy.Skip, By: a.By(), Person: a.Person()}}
		}
		tx.Append(e)
		return nil
	})
}

// Withdraw ends a question whose cause is gone, if it is open.
func (t *Tx) Withdraw(id, reason string) {
	if q, err := t.openQuestion(id); err == nil {
		t.withdraw(q, reason)
	}
}

// Cancel withdraws a question at the user's word. It fails as Answer does.
func (s *Store) Cancel(id string) error {
	return s.Update(func(tx *Tx) error {
		q, err := tx.openQuestion(id)
		if err == nil {
			tx.withdraw(q, "cancelled")
		}
		return err
	})
}

func (t *Tx) withdraw(q ask.Question, reason string) {
	q.Reason = reason
	t.putQuestion(q, ask.Withdrawn)
	t.Append(About(q, Withdrawn, Info, fmt.Sprintf("question %s: %s", q.ID, q.Outcome())))
}

// Track saves a question's Deliveries and Since, and its Phase unless it has ended meanwhile.
func (t *Tx) Track(progress ask.Question) {
	q, err := t.question(progress.ID)
	if err != nil {
		return
	}
	phase := progress.Phase
	if !q.Phase.Open() && q.Phase != ask.Sending {
		phase = q.Phase
	}
	q.Deliveries, q.Since = progress.Deliveries, progress.Since
	t.putQuestion(q, phase)
}

func (t *Tx) putQuestion(q ask.Question, phase ask.Phase) {
	if q.Phase != phase && q.Type != ask.Notify {
		t.Append(About(q, PhaseChanged, Debug, fmt.Sprintf("question %s is %s", q.ID, phase)))
	}
	q.Phase = phase
	t.exec("UPDATE questions SET phase = ?, settled = ?, question = ? WHERE id = ?", phase, q.Settled(), t.encode(q), q.ID)
}

func (t *Tx) question(id string) (ask.Question, error) {
	q, err := oneQuestion(t, withoutDiffs, id)
	if !errors.Is(err, ask.ErrUnknown) {
		t.err = cmp.Or(t.err, err)
	}
	return q, err
}

func (t *Tx) openQuestion(id string) (ask.Question, error) {
	q, err := t.question(id)
	switch {
	case err != nil:
		return q, err
	case q.Type == ask.Notify:
		return q, unknownQuestion(id)
	case !q.Phase.Open():
		return q, &ask.ClosedError{Question: q}
	}
	return q, nil
}

// Question gives the question with this id, or ask.ErrUnknown.
func (s *Store) Question(id string) (ask.Question, error) { return oneQuestion(s, withDiffs, id) }

// OpenQuestions gives what can be answered in a feature, or in all features, oldest first.
func (s *Store) OpenQuestions(feature string) ([]ask.Question, error) {
	return collect(s, scanQuestion, withDiffs+"INDEXED BY questions_unsettled WHERE NOT settled AND ?1 IN ('', feature) "+
		"AND phase IN ('new', 'waiting', 'stalled') ORDER BY rowid", feature)
}

// UnsettledQuestions gives what a feature's channels have yet to send or show, oldest first, without diffs.
func (s *Store) UnsettledQuestions(feature string) ([]ask.Question, error) {
	return collect(s, scanQuestion, withoutDiffs+"WHERE NOT settled AND feature = ? ORDER BY rowid", feature)
}

// LatestQuestion gives the question that was last asked about a cause, if any was.
func (s *Store) LatestQuestion(feature, key string) (ask.Question, bool, error) {
	found, err := collect(s, scanQuestion, withDiffs+"WHERE feature = ? AND key = ? ORDER BY rowid DESC LIMIT 1", feature, key)
	if len(found) == 0 {
		return ask.Question{}, false, err
	}
	return found[0], true, nil
}

// Questions gives every question and notification of a feature, or of all features, oldest first, without diffs.
func (s *Store) Questions(feature string) ([]ask.Question, error) {
	return collect(s, scanQuestion, withoutDiffs+"WHERE ?1 IN ('', feature) ORDER BY rowid", feature)
}

const (
	withDiffs    = "SELECT question, diff FROM questions "
	withoutDiffs = "SELECT question, '' FROM questions "
)

func oneQuestion(from source, columns, id string) (ask.Question, error) {
	id = strings.TrimSpace(id)
	found, err := collect(from, scanQuestion, columns+"WHERE id IN (?1, lower(?1))", id)
	if len(found) == 0 {
		return ask.Question{}, cmp.Or(err, unknownQuestion(id))
	}
	return found[0], nil
}

func unknownQuestion(id string) error {
	return fmt.Errorf("%w: %q; `naxos interact list` shows the open ones", ask.ErrUnknown, plain.Line(id, 40))
}

func scanQuestion(rows *sql.Rows) (q ask.Question, err error) {
	var data sql.RawBytes
	if err := rows.Scan(&data, &q.Metadata.Diff); err != nil {
		return q, err
	}
	err = json.Unmarshal(data, &q)
	return q, err
}
