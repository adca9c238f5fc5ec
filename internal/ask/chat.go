package ask

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
)

// Button is one way to answer from a chat. Its Data fits Telegram's 64 bytes, and means the same after a restart.
type Button struct{ Label, Data string }

// Buttons gives one for each action, and for a choice one for each option.
func (r Request) Buttons() []Button {
	const maxOptions = 20 // the rest can be typed
	var buttons []Button
	for _, effect := range r.Metadata.Effects {
		data := r.ID + ":" + string(effect.Action)
		if effect.Action != policy.Choose {
			buttons = append(buttons, Button{Label(effect.Action), data})
			continue
		}
		for i, option := range r.Options[:min(len(r.Options), maxOptions)] {
			label := plain.Line(option.Label, 30)
			if label == "" || len(label) > 75 {
				label = "Option " + strconv.Itoa(i+1)
			}
			buttons = append(buttons, Button{label, data + ":" + strconv.Itoa(i)})
		}
	}
	return buttons
}

// ErrNeedsText is what a press gives whose action is incomplete until the person has typed something.
var ErrNeedsText = errors.New("reply with your answer")

// Pressed gives the answer that a button's Data stands for. The data is trusted no more than any answer.
func Pressed(data string, find func(id string) (Question, error)) (Answer, error) {
	id, rest, _ := strings.Cut(data, ":")
	action, option, _ := strings.Cut(rest, ":")
	q, err := find(id)
	if err != nil {
		return Answer{}, err
	}
	a := Answer{RequestID: q.ID, Action: policy.Action(action)}
	if i, err := strconv.Atoi(option); err == nil && i >= 0 && i < len(q.Options) {
		a.Value = q.Options[i].Key
	}
	if effect, _ := q.Effect(a.Action); q.Phase.Open() && effect.NeedsValue() && a.Value == "" {
		return a, ErrNeedsText
	}
	return a, nil
}

// ReplyHint says what a typed reply will do, if anything.
func (r Request) ReplyHint() string {
	approve, _ := r.Effect(policy.Approve)
	if _, ok := r.Effect(policy.Input); ok {
		return "to answer in your own words"
	}
	if approve.Takes == TakesAmount {
		return "with an amount in dollars to approve that much"
	}
	if _, ok := r.Effect(policy.Reject); ok {
		return "to reject with a reason"
	}
	return ""
}

// File is an attachment.
type File struct{ Name, Text string }

// Files gives the diff, and the whole text if a message with room for so many bytes of Body had to cut it.
func (r Request) Files(room int) []File {
	var files []File
	if len(r.Body()) > room {
		files = append(files, File{r.ID + ".txt", r.Text()})
	}
	if r.Metadata.Diff != "" {
		files = append(files, File{r.ID + ".diff", r.Metadata.Diff})
	}
	return files
}

// Refusal tells a person in a chat why their answer changed nothing, and reports whether the fault was the answer's.
func Refusal(err error) (text string, final bool) {
	if closed, ok := errors.AsType[*ClosedError](err); ok {
		return fmt.Sprintf("Already closed: %s", closed.Question.Outcome()), true
	}
	switch {
	case errors.Is(err, ErrUnknown):
		return "The run that is live does not know this question. Answer again once its own project is running.", true
	case errors.Is(err, ErrInvalid):
		return "Nothing changed: " + err.Error(), true
	}
	return "naxos could not record the answer. Try again.", false
}
