package cascade_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"naxos/internal/ask"
	"naxos/internal/ask/asktest"
	"naxos/internal/config"
	"naxos/internal/policy"
	"naxos/internal/store"
)

var services = map[string]func(testing.TB) asktest.Service{
	"telegram":      func(t testing.TB) asktest.Service { return asktest.NewTelegram(t, -77) },
	"slack":         func(t testing.TB) asktest.Service { return asktest.NewSlack(t) },
	"webhook":       func(t testing.TB) asktest.Service { return asktest.NewWebhook(t, asktest.WebhookSecret) },
	"webhook-token": func(t testing.TB) asktest.Service { return asktest.NewWebhook(t, "") },
	"cli":           func(t testing.TB) asktest.Service { return asktest.NewTerminal(t) },
}

type conformance map[string]func(t *testing.T, r *rig, s asktest.Service)

// TestConformance runs each case on each channel. The cases mostly wait, so they all run at once, however few the CPUs.
func TestConformance(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for channel, open := range services {
		suites := []conformance{everyChannel, remoteChannels}
		if channel == "cli" {
			suites = suites[:1]
		}
		for _, suite := range suites {
			for name, run := range suite {
				all.Go(func() {
					t.Run(channel+"/"+name, func(t *testing.T) {
						service := open(t)
						run(t, newRig(t, service).start(), service)
					})
				})
			}
		}
	}
	all.Wait()
}

var everyChannel = conformance{
	"shows enough to decide": func(t *testing.T, r *rig, s asktest.Service) {
		id := r.ask()
		m := s.Await("Land it?")
		for _, want := range []string{"US-1 Add a cart", "pre-merge", "1 file, +1", "$1.50", "Approve: lands the story", "Abort: stops the run"} {
			if !strings.Contains(m.Text, want) {
				t.Errorf("%q is not in %q", want, m.Text)
			}
		}
		if diff := s.AwaitFile(".diff"); !strings.Contains(diff, "+total") {
			t.Errorf("the diff is %q", diff)
		}
		s.Press(m, "Approve", asktest.Owner)
		if a := r.answered(id, policy.Approve, ""); a.Via != string(s.Settings().Type) || !a.Person() {
			t.Errorf("recorded %+v", a)
		}
		r.until(id, ask.Question.Settled)
	},
	"free text": func(_ *testing.T, r *rig, s asktest.Service) {
		id := r.ask()
		s.Reply(s.Await("Land it?"), "use a < b && c", asktest.Owner)
		r.answered(id, policy.Reject, "use a < b && c")
		id = r.ask(summary("Which colour?"), wantsInput)
		s.Reply(s.Await("Which colour?"), "skip the teal", asktest.Owner)
		r.answered(id, policy.Input, "skip the teal")
	},
	"a choice": func(_ *testing.T, r *rig, s asktest.Service) {
		id := r.ask(func(q *ask.Request) {
			q.Type, q.Metadata.Effects = ask.Choose, []ask.Effect{{Action: policy.Choose, Does: "picks one"}}
			for i := range 40 {
				q.Options = append(q.Options, ask.Option{Key: fmt.Sprint(strings.Repeat("k", 70), i), Label: fmt.Sprint("Colour ", i)})
			}
		})
		s.Press(s.Await("Land it?"), "Colour 3", asktest.Owner)
		r.answered(id, policy.Choose, strings.Repeat("k", 70)+"3")
	},
	"agent text stays text": func(t *testing.T, r *rig, s asktest.Service) {
		const markup = "</pre><b>x <!channel> &amp; *y* `z`"
		id := r.ask(summary(markup+"\x1b[2J\a\xff forge-token"), func(q *ask.Request) {
			q.Detail, q.Metadata.StoryTitle = strings.Repeat("<😀&", 20_000), strings.Repeat("<😀", 500)
		})
		m := s.Await(markup)
		if strings.Contains(m.Text, "forge-token") || !strings.Contains(m.Text, "Abort: stops the run") {
			t.Errorf("the message is %.300q", m.Text)
		}
		s.Press(m, "Skip", asktest.Owner)
		r.answered(id, policy.Skip, "")
		r.until(id, ask.Question.Settled)
	},
	"a reply after expiry": func(t *testing.T, r *rig, s asktest.Service) {
		id := r.ask(timeout(50, policy.FallbackSkip))
		r.answered(id, policy.Skip, "")
		m := s.Await("Land it?")
		m.Buttons = r.question(id).Buttons() // as a phone that has not yet seen the edit shows them
		s.Press(m, "Approve", asktest.Owner)
		s.Await("closed: timed out")
		if a := r.answered(id, policy.Skip, ""); a.Via != ask.ViaTimeout {
			t.Errorf("recorded %+v", a)
		}
	},
	"two answers at once": func(t *testing.T, r *rig, s asktest.Service) {
		id := r.ask()
		m := s.Await("Land it?")
		var both sync.WaitGroup
		both.Go(func() { s.Press(m, "Approve", asktest.Owner) })
		both.Go(func() { s.Press(m, "Abort", asktest.Owner) })
		both.Go(func() { _ = r.store.Answer(ask.Answer{RequestID: id, Action: policy.Skip, Via: "command"}) })
		both.Wait()
		q := r.until(id, ask.Question.Settled)
		if r.screen == nil {
			s.Await("closed: " + q.Outcome())
		}
		if answers, err := r.store.Events(store.Filter{Kinds: []store.Kind{store.Answered}}); err != nil || len(answers) != 1 {
			t.Errorf("recorded %+v (%v)", answers, err)
		}
	},
	"a restart in mid-question": func(t *testing.T, r *rig, s asktest.Service) {
		id := r.ask()
		m := s.Await("Land it?")
		r.restart()
		s.Await("Land it?")
		s.Press(m, "Approve", asktest.Owner)
		r.answered(id, policy.Approve, "")
		r.cascade.Close()
		if n := posts(s, "Land it?"); n != 1 {
			t.Errorf("it was posted %d times", n)
		}
	},
}

var remoteChannels = conformance{
	"connection refused": func(t *testing.T, r *rig, s asktest.Service) {
		s.Down()
		id := r.ask(timeout(1, policy.FallbackAbort))
		if q := r.failed(id, 2); q.Phase != ask.Waiting {
			t.Errorf("after errors alone the question is %s", q.Phase)
		}
		r.logged("connection refused")
		s.Up()
		s.Await("Land it?")
		r.answered(id, policy.Abort, "")
	},
	"5xx": func(t *testing.T, r *rig, s asktest.Service) {
		secret := string(s.Settings().BotToken + s.Settings().Secret)
		recovers(r, s, asktest.Fault{Status: http.StatusBadGateway, Body: "<h1>upstream is away</h1>\x1b[2J forge-token " + secret}, "502 Bad Gateway: <h1>upstream is away")
		if log := r.log(); strings.Contains(log, "forge-token") || strings.Contains(log, "\x1b") || secret != "" && strings.Contains(log, secret) {
			t.Errorf("the log is %q", log)
		}
	},
	"429": func(_ *testing.T, r *rig, s asktest.Service) {
		s.Fail(asktest.Fault{Status: http.StatusTooManyRequests, Body: "slow down", RetryAfter: 1})
		r.failed(r.ask(), 1)
		r.ask(summary("Another?")) // the limit holds for it too
		r.logged("slow down")
		s.Await("Land it?")
		s.Await("Another?")
	},
	"non-JSON": func(_ *testing.T, r *rig, s asktest.Service) {
		status := http.StatusOK
		if s.Settings().Type == config.Webhook { // whose receiver may say anything with a 2xx
			status = http.StatusFound
		}
		recovers(r, s, asktest.Fault{Status: status, Body: "Sign in to the hotel's network"}, "hotel's network")
	},
	"a stranger in the same group": func(_ *testing.T, r *rig, s asktest.Service) {
		id := r.ask()
		m := s.Await("Land it?")
		r.phase(id, ask.Waiting)
		s.Press(m, "Approve", asktest.Stranger)
		s.Reply(m, "approve", asktest.Stranger)
		s.Press(m, "Skip", asktest.Owner)
		r.answered(id, policy.Skip, "")
	},
	"a notification goes out before Close returns": func(t *testing.T, r *rig, s asktest.Service) {
		id := r.ask(notification, summary("All 5 stories passed"))
		r.cascade.Close()
		if q := r.question(id); posts(s, "All 5 stories passed") != 1 || q.Phase != ask.Done || q.Deliveries[0].At == 0 {
			t.Errorf("it is %+v, and the messages are %+v", q, s.Messages())
		}
	},
	"a second run is told that it is taken": func(t *testing.T, r *rig, s asktest.Service) {
		second := newRig(t, s)
		second.deps.StateDir = r.deps.StateDir
		if err := second.tryStart(); err == nil || !strings.Contains(err.Error(), "is taken") {
			t.Fatalf("the second run got %v", err)
		}
		r.cascade.Close()
		second.start()
	},
}

func recovers(r *rig, s asktest.Service, fault asktest.Fault, shown string) {
	s.Fail(fault)
	id := r.ask()
	r.logged(shown)
	m := s.Await("Land it?")
	s.Press(m, "Approve", asktest.Owner)
	r.answered(id, policy.Approve, "")
}
