// Package control holds the commands that steer a run, for the command line, the terminal view and the web page
// alike. Each checks that it makes sense, and writes to the store; acting on that is left to engine.
package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
	"naxos/internal/view"
)

// Control steers one feature on behalf of one person.
type Control struct {
	Reader *view.Reader
	// By names the person, if they are known, and Via where they are: "command", "cli" or "web".
	By, Via string
}

// ErrRefused is wrapped by the error for a command that does not fit the state of things.
var ErrRefused = errors.New("cannot")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Pause keeps the live run from starting agent calls. Those under way finish, and their work lands.
func (c Control) Pause() error { return c.tell(store.Pause, c.signed("paused", "")) }

// Resume ends a pause.
func (c Control) Resume() error { return c.tell(store.Resume, c.signed("resumed", "")) }

// Abort stops the live run, with everything kept.
func (c Control) Abort(reason string) error { return c.tell(store.Abort, c.signed("stopped", reason)) }

func (c Control) tell(kind store.Kind, message string) error {
	r := c.Reader
	if !r.Store.Live(r.Feature) {
		return refuse("%s: %s is not running; `naxos run -f %[2]s` starts it", kind, r.Feature)
	}
	return r.Store.Append(store.Event{Feature: r.Feature, Kind: kind, Message: message})
}

// Skip gives a story up, stopping its agent if one is at work. Its work is kept.
func (c Control) Skip(id, reason string) error {
	status, story, err := c.find(id)
	switch {
	case err != nil:
		return err
	case story.Status == plan.Passed, story.Status == plan.Skipped:
		return refuse("skip %s: it is %s already", story.ID, story.Status)
	}
	return c.Reader.Store.Update(func(tx *store.Tx) error {
		c.skip(tx, status, story.ID, c.signed("given up", reason))
		return nil
	})
}

func (c Control) skip(tx *store.Tx, status *view.Status, id, reason string) {
	// A live run tells of the skip itself.
	level := store.Info
	if status.Run.Status.Live() {
		level = store.Debug
	}
	tx.Append(store.Event{
		Feature: c.Reader.Feature, Story: id, Kind: store.Steer, Level: level, Message: reason,
		Record: &policy.Record{End: &policy.End{Status: plan.Skipped, Reason: reason}},
	})
	for _, q := range status.Questions {
		if q.Story == id && q.Metadata.Trigger != policy.Hook {
			tx.Withdraw(q.ID, "its story was skipped")
		}
	}
}

// Retry starts a failed or skipped story afresh, in the live run or in the next.
func (c Control) Retry(id string) error {
	_, story, err := c.find(id)
	switch {
	case err != nil:
		return err
	case story.Status != plan.Failed && story.Status != plan.Skipped:
		return refuse("retry %s: it is %s, and only a failed or skipped story can be", story.ID, story.Status)
	case story.Planned:
		return refuse("retry %s: the plan marks it %s; set its status there to pending", story.ID, story.Status)
	}
	return c.Reader.Store.Append(store.Event{
		Feature: c.Reader.Feature, Story: story.ID, Kind: store.Steer, Message: c.signed("started afresh", ""),
		Record: &policy.Record{Reset: true},
	})
}

// Waive lets an acceptance criterion go unmet, and skips the fix stories that nothing else is left for.
func (c Control) Waive(criterion, reason string) error {
	r := c.Reader
	if reason = plain.Line(reason, reasonWidth); reason == "" {
		return errors.New("a waiver needs a reason, which goes into the report")
	}
	report, err := r.Report()
	if err != nil {
		return err
	}
	criterion = "AC-" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(criterion)), "AC-")
	i := slices.IndexFunc(report.Criteria, func(known view.Criterion) bool { return known.ID == criterion })
	if i < 0 {
		return fmt.Errorf("%s has no criterion %s; `naxos accept -f %[1]s` lists them", r.Feature, plain.Line(criterion, 40))
	}
	waived := map[string]bool{criterion: true}
	for _, known := range report.Criteria {
		waived[known.ID] = waived[known.ID] || known.State == view.Waived
	}
	status, err := r.Status()
	if err != nil {
		return err
	}
	message := c.signed(criterion+" waived", reason)
	return r.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Event{
			Feature: r.Feature, Story: store.AcceptanceID, Kind: store.Steer, Message: message,
			Record: &policy.Record{Waiver: &policy.Waiver{Criterion: criterion, Text: report.Criteria[i].Text, Reason: reason}},
		})
		for _, story := range status.Stories {
			tags := story.Definition.Tags
			if story.Made && !story.Ended() && len(tags) > 0 && !slices.ContainsFunc(tags, func(tag string) bool { return !waived[tag] }) {
				c.skip(tx, status, story.ID, message)
			}
		}
		return nil
	})
}

// Answer answers a question. It fails as store.Answer does.
func (c Control) Answer(id string, action policy.Action, value string) error {
	return c.Reader.Store.Answer(ask.Answer{RequestID: id, Action: action, Value: value, RespondedBy: c.By, Via: c.Via})
}

func (c Control) find(id string) (*view.Status, view.StoryStatus, error) {
	status, err := c.Reader.Status()
	if err != nil {
		return nil, view.StoryStatus{}, err
	}
	story, err := status.Find(id)
	return status, story, err
}

const reasonWidth = 1000

// signed gives "paused by ada via web", with the reason if there is one.
func (c Control) signed(deed, reason string) string {
	by := ask.Answer{RespondedBy: cmp.Or(plain.Line(c.By, 100), "the user"), Via: c.Via}.By()
	return strings.TrimSuffix(deed+" by "+by+": "+plain.Line(reason, reasonWidth), ": ")
}
