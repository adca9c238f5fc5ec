package ask

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/policy"
)

// Answer is a reply to a Request.
type Answer struct {
	RequestID   string        `json:"requestId"`
	Action      policy.Action `json:"action"`
	Value       string        `json:"value,omitempty"`
	RespondedBy string        `json:"respondedBy,omitempty"`
	RespondedAt int64         `json:"respondedAt"`
	// Via is where the answer came from: a channel's type, "command", "web" or "timeout".
	Via string `json:"via,omitempty"`
	// Typed marks a Value that a person wrote instead of picking an action. Check finds the action.
	Typed bool `json:"-"`
}

// Value reads an answer's value from JSON, where an amount or an option's key may come as a number.
type Value string

// UnmarshalJSON takes a string or a number.
func (v *Value) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*json.Number)(v)) == nil {
		return nil
	}
	return json.Unmarshal(data, (*string)(v))
}

// The places that an answer comes from when no person gave it.
const (
	ViaAuto    = "auto"
	ViaTimeout = "timeout"
)

// MaxValue is the most bytes that an answer's value may have.
const MaxValue = 16 << 10

// Why an answer is refused. See also ClosedError.
var (
	ErrUnknown = errors.New("no such question")
	ErrInvalid = errors.New("invalid answer")
)

// ClosedError refuses an answer to a question that has ended.
type ClosedError struct{ Question Question }

func (e *ClosedError) Error() string {
	return fmt.Sprintf("question %s is already closed: %s", e.Question.ID, e.Question.Outcome())
}

// Person reports whether a person gave the answer.
func (a Answer) Person() bool { return a.Via != ViaAuto && a.Via != ViaTimeout }

// By says who answered, and where.
func (a Answer) By() string {
	if a.RespondedBy == "" || a.Via == "" {
		return a.RespondedBy + a.Via
	}
	return a.RespondedBy + " via " + a.Via
}

// Check gives the answer as it is to be recorded, or an error that wraps ErrInvalid.
func (r Request) Check(a Answer) (Answer, error) {
	if len(a.Value) > MaxValue {
		return a, invalid("the value has %d bytes, and the limit is %d", len(a.Value), MaxValue)
	}
	a.RequestID, a.RespondedBy = r.ID, plain.Line(a.RespondedBy, 100)
	a.Action, a.Value = policy.Action(strings.ToLower(strings.TrimSpace(string(a.Action)))), strings.TrimSpace(plain.Text(a.Value))
	if a.Typed {
		var err error
		if a.Action, a.Value, err = r.interpret(a.Value); err != nil {
			return a, err
		}
		a.Typed = false
	}
	// To give an amount is to approve it.
	if approval, _ := r.Effect(policy.Approve); approval.Takes == TakesAmount && a.Action == policy.Input && a.Value != "" {
		a.Action = policy.Approve
	}
	effect, offered := r.Effect(a.Action)
	switch trigger := r.Metadata.Trigger; {
	case trigger.NeedsPerson() && (a.Via == ViaAuto || a.Action == policy.Continue):
		return a, invalid("only a person can answer %s", trigger)
	case a.Via == ViaTimeout:
		if a.Action != policy.Continue && a.Action != policy.Skip && a.Action != policy.Abort {
			return a, invalid("a timeout cannot %s", a.Action)
		}
		return a, nil
	case !offered || a.Action == policy.Continue:
		return a, invalid("this question takes %s, not %q", r.Actions(), plain.Line(string(a.Action), 40))
	}
	var err error
	a.Value, err = r.value(effect, a.Value)
	return a, err
}

func (r Request) value(effect Effect, value string) (string, error) {
	switch {
	case effect.Action == policy.Choose:
		if option, ok := r.option(value); ok {
			return option.Key, nil
		}
		keys := make([]string, len(r.Options))
		for i, option := range r.Options {
			keys[i] = option.Key
		}
		return "", invalid("choose needs one of these values: %s", plain.List(keys, 20))
	case value == "" && effect.NeedsValue():
		return "", invalid("%s needs a value", effect.Action)
	case value != "" && effect.Takes == TakesAmount:
		amount, ok := dollars(value)
		if !ok || amount <= r.Metadata.Spent {
			return "", invalid("the value must be a number of dollars above the %s already spent", r.Metadata.Spent)
		}
		return strconv.FormatFloat(float64(amount), 'f', -1, 64), nil
	}
	return value, nil
}

// NeedsValue reports whether the action is incomplete without text.
func (e Effect) NeedsValue() bool { return e.Takes == TakesText || e.Action == policy.Input }

// interpret finds the action that free text stands for. Only an action's own name, or an amount, lets work through.
func (r Request) interpret(text string) (policy.Action, string, error) {
	word := strings.ToLower(strings.TrimRight(text, ".!"))
	offers := func(action policy.Action) bool {
		_, ok := r.Effect(action)
		return ok
	}
	_, isOption := r.option(text)
	_, isAmount := dollars(text)
	approve, _ := r.Effect(policy.Approve)
	switch {
	case isOption && offers(policy.Choose):
		return policy.Choose, text, nil
	case offers(policy.Action(word)):
		return policy.Action(word), "", nil
	case isAmount && approve.Takes == TakesAmount:
		return policy.Approve, text, nil
	case offers(policy.Input):
		return policy.Input, text, nil
	// Assent would be a baffling reason for a rejection, and is too loose for an approval.
	case offers(policy.Reject) && !slices.Contains([]string{"", "y", "yes", "ok", "okay", "lgtm", "approved", "👍"}, word):
		return policy.Reject, text, nil
	}
	return "", "", invalid("say %s", r.Actions())
}

func (r Request) option(text string) (Option, bool) {
	i := slices.IndexFunc(r.Options, func(o Option) bool { return o.Key == text })
	if i < 0 {
		i = slices.IndexFunc(r.Options, func(o Option) bool {
			return text != "" && (strings.EqualFold(o.Key, text) || strings.EqualFold(o.Label, text))
		})
	}
	if i < 0 {
		return Option{}, false
	}
	return r.Options[i], true
}

// Actions gives "approve|reject|skip".
func (r Request) Actions() string {
	names := make([]string, len(r.Metadata.Effects))
	for i, effect := range r.Metadata.Effects {
		names[i] = string(effect.Action)
	}
	return strings.Join(names, "|")
}

func dollars(text string) (money.USD, bool) {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	return money.USD(amount), err == nil && !math.IsNaN(amount) && !math.IsInf(amount, 0)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
