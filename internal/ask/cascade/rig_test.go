package cascade_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"naxos/internal/ask"
	"naxos/internal/ask/asktest"
	"naxos/internal/ask/cascade"
	"naxos/internal/ask/channels"
	"naxos/internal/ask/terminal"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a feature with its store and channels, as a run would set them up.
type rig struct {
	t        testing.TB
	store    *store.Store
	settings config.Interaction
	deps     channels.Deps
	screen   *asktest.Terminal
	cascade  *cascade.Cascade
}

func newRig(t testing.TB, services ...asktest.Service) *rig {
	s, err := store.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	r := &rig{t: t, store: s, deps: channels.Deps{Store: s, StateDir: t.TempDir(), Status: func() string { return "2 of 5 passed" }}}
	for _, service := range services {
		r.settings.Channels = append(r.settings.Channels, service.Settings())
		if screen, ok := service.(*asktest.Terminal); ok {
			r.sitAt(screen)
		}
	}
	return r
}

func (r *rig) sitAt(screen *asktest.Terminal) {
	r.screen, r.deps.Stdin, r.deps.Console = screen, screen.Stdin, terminal.NewConsole(screen)
}

// withAuto puts the auto channel at a place in the order.
func (r *rig) withAuto(at int, decide func(context.Context) (string, error)) *rig {
	auto := config.Channel{Type: config.Auto, Model: plan.Fast, ConfidenceThreshold: 0.7, MaxCostPerDecision: 0.05}
	r.settings.Channels = append(r.settings.Channels[:at:at], append([]config.Channel{auto}, r.settings.Channels[at:]...)...)
	r.deps.Decide = func(ctx context.Context, _ ask.Request, tier plan.Tier, limit money.USD) (json.RawMessage, error) {
		if tier != plan.Fast || limit != 0.05 {
			r.t.Errorf("the decider got tier %s and cap %s", tier, limit)
		}
		said, err := decide(ctx)
		return json.RawMessage(said), err
	}
	return r
}

func (r *rig) tryStart() error {
	all, err := channels.Open(r.settings, r.deps)
	if err != nil {
		return err
	}
	redact := strings.NewReplacer("forge-token", "[redacted]").Replace
	r.cascade, err = cascade.Start(r.t.Context(), cascade.Options{Store: r.store, Feature: "shop", Interaction: r.settings, Channels: all, Redact: redact})
	if err == nil {
		r.t.Cleanup(r.cascade.Close)
	}
	return err
}

func (r *rig) start() *rig {
	r.t.Helper()
	check(r.t, r.tryStart())
	return r
}

func (r *rig) restart() {
	r.t.Helper()
	r.cascade.Close()
	if r.screen != nil {
		r.screen.Clear()
	}
	r.start()
}

type change func(*ask.Request)

func timeout(millis int64, fallback policy.Fallback) change {
	return func(r *ask.Request) { r.Timeout, r.Fallback = millis, fallback }
}

func trigger(t policy.Trigger) change { return func(r *ask.Request) { r.Metadata.Trigger = t } }
func summary(text string) change      { return func(r *ask.Request) { r.Summary = text } }

func wantsInput(r *ask.Request) {
	r.Metadata.Effects = append(r.Metadata.Effects, ask.Effect{Action: policy.Input, Does: "tells the agent", Takes: ask.TakesText})
}

func notification(r *ask.Request) { r.Type, r.Metadata = ask.Notify, ask.Metadata{} }

func (r *rig) ask(changes ...change) string {
	request := ask.Request{
		ID: ask.NewID(), Type: ask.Review, Feature: "shop", Story: "US-1", Summary: "Land it?", Fallback: policy.FallbackEscalate,
		Metadata: ask.Metadata{
			Trigger: policy.PreMerge, StoryTitle: "Add a cart", DiffStat: "1 file, +1", Diff: "--- cart.go\n+total", Spent: 1.5,
			Effects: []ask.Effect{
				{Action: policy.Approve, Does: "lands the story"},
				{Action: policy.Reject, Does: "sends it back", Takes: ask.TakesReason},
				{Action: policy.Skip, Does: "gives it up"},
				{Action: policy.Abort, Does: "stops the run"},
			},
		},
	}
	for _, change := range changes {
		change(&request)
	}
	check(r.t, r.store.Update(func(tx *store.Tx) error {
		tx.Ask(ask.Question{Request: request})
		return nil
	}))
	return request.ID
}

func (r *rig) question(id string) ask.Question {
	q, err := r.store.Question(id)
	check(r.t, err)
	return q
}

func (r *rig) until(id string, holds func(ask.Question) bool) ask.Question {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), asktest.Patience)
	defer cancel()
	changed, err := r.store.Watch(ctx)
	check(r.t, err)
	for {
		q := r.question(id)
		if holds(q) {
			return q
		}
		select {
		case <-changed:
		case <-ctx.Done():
			r.t.Fatalf("the question stays %s, with %+v; the log:\n%s", q.Phase, q.Deliveries, r.log())
		}
	}
}

func (r *rig) phase(id string, want ask.Phase) ask.Question {
	r.t.Helper()
	return r.until(id, func(q ask.Question) bool { return q.Phase == want })
}

func (r *rig) failed(id string, times int) ask.Question {
	r.t.Helper()
	return r.until(id, func(q ask.Question) bool { return len(q.Deliveries) > 0 && q.Deliveries[0].Failures >= times })
}

func (r *rig) answered(id string, action policy.Action, value string) ask.Answer {
	r.t.Helper()
	a := *r.phase(id, ask.Answered).Answer
	if a.Action != action || a.Value != value {
		r.t.Fatalf("the answer is %+v, want %s %q", a, action, value)
	}
	return a
}

// logged waits for a warning that holds text.
func (r *rig) logged(text string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), asktest.Patience)
	defer cancel()
	found := errors.New("found")
	if err := r.store.Follow(ctx, store.Filter{Level: store.Warn}, func(e store.Event) error {
		if strings.Contains(e.Message, text) {
			return found
		}
		return nil
	}); !errors.Is(err, found) {
		r.t.Fatalf("no warning holds %q (%v):\n%s", text, err, r.log())
	}
}

func (r *rig) log() string {
	events, err := r.store.Events(store.Filter{})
	check(r.t, err)
	var log strings.Builder
	for _, e := range events {
		log.WriteString(string(e.Kind) + ": " + e.Message + "\n")
	}
	return log.String()
}

func posts(service asktest.Service, text string) (n int) {
	for _, m := range service.Messages() {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
