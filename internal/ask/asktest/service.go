// Package asktest has working stand-ins, on loopback, for the services that carry questions. Each keeps the real
// service's limits and markup rules, and fails the test of a client that breaks one.
package asktest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"naxos/internal/ask"
	"naxos/internal/config"
)

// Patience is how long a test waits for what must happen.
const Patience = 20 * time.Second

// Service is a channel as the people at its far end see it.
type Service interface {
	// Settings lead naxos to the service.
	Settings() config.Channel
	// Await gives the first message that holds text, once there is one.
	Await(text string) Message
	// AwaitFile gives the first file whose name ends so, once there is one.
	AwaitFile(suffix string) string
	Messages() []Message
	Press(m Message, label string, who Who)
	Reply(m Message, text string, who Who)
	// Fail gives the next posts these replies, one each.
	Fail(faults ...Fault)
	// Down refuses connections until Up.
	Down()
	Up()
}

// Who is a member of the chat.
type Who bool

// The members.
const (
	Owner    Who = true
	Stranger Who = false
)

// Message is something that a service shows.
type Message struct {
	// ID is the service's name for it.
	ID string
	// Text is as a person reads it, without markup.
	Text    string
	Buttons []ask.Button
	At      time.Time
}

// Fault is a reply in place of the usual one.
type Fault struct {
	Status int
	Body   string
	// RetryAfter, in seconds, is sent in the service's own way. A post that comes sooner fails the test.
	RetryAfter int
}

// service is what the stand-ins share.
type service struct {
	t       testing.TB
	handler http.Handler
	address string
	server  *http.Server
	port    net.Listener
	hangUp  context.CancelFunc

	mu       sync.Mutex
	changed  chan struct{}
	messages []Message
	files    []ask.File
	faults   []Fault
	quiet    time.Time
}

func newService(t testing.TB) *service {
	return &service{t: t, changed: make(chan struct{})}
}

func (s *service) start(handler http.HandlerFunc) {
	s.handler, s.address = handler, fmt.Sprint("127.0.0.1:", freePort(s.t))
	s.Up()
	s.t.Cleanup(s.Down)
}

func (s *service) Up() {
	port, err := net.Listen("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	// Closing a connection ends its request only if the body has been read to the last byte.
	ctx, hangUp := context.WithCancel(context.Background())
	server := &http.Server{Handler: s.handler, ReadHeaderTimeout: Patience, BaseContext: func(net.Listener) context.Context { return ctx }}
	s.change(func() { s.server, s.port, s.hangUp = server, port, hangUp })
	go func() { _ = server.Serve(port) }()
}

func (s *service) Down() {
	_, _ = s.server.Close(), s.port.Close()
	s.hangUp()
}

// URL is where the service listens.
func (s *service) URL() string { return "http://" + s.address }

var portsTried atomic.Int32

// freePort gives a port that stays free while it is closed for a restart: it lies below those that the system hands
// out, and this process gives it only once.
func freePort(t testing.TB) int {
	for range 1000 {
		port := 10_000 + (os.Getpid()*997+int(portsTried.Add(1)))%20_000
		if probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && probe.Close() == nil {
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

func (s *service) Fail(faults ...Fault) { s.change(func() { s.faults = append(s.faults, faults...) }) }

// Clear forgets every message and file.
func (s *service) Clear() { s.change(func() { s.messages, s.files = nil, nil }) }

func (s *service) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

func (s *service) Await(text string) (found Message) {
	s.t.Helper()
	s.must(fmt.Sprintf("a message with %q", text), func() bool {
		i := slices.IndexFunc(s.messages, func(m Message) bool { return strings.Contains(m.Text, text) })
		if i >= 0 {
			found = s.messages[i]
		}
		return i >= 0
	})
	return found
}

func (s *service) AwaitFile(suffix string) (text string) {
	s.t.Helper()
	s.must("a file named *"+suffix, func() bool {
		i := slices.IndexFunc(s.files, func(f ask.File) bool { return strings.HasSuffix(f.Name, suffix) })
		if i >= 0 {
			text = s.files[i].Text
		}
		return i >= 0
	})
	return text
}

// change runs fn under the lock, and wakes whoever waits.
func (s *service) change(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
	close(s.changed)
	s.changed = make(chan struct{})
}

// until waits for a condition, which it tests under the lock, and reports whether it came in time.
func (s *service) until(within time.Duration, cancelled <-chan struct{}, holds func() bool) bool {
	for late := time.After(within); ; {
		s.mu.Lock()
		done, changed := holds(), s.changed
		s.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-changed:
		case <-late:
			return false
		case <-cancelled:
			return false
		}
	}
}

func (s *service) must(what string, holds func() bool) {
	s.t.Helper()
	if !s.until(Patience, nil, holds) {
		s.t.Fatalf("waited in vain for %s; the messages are %+v", what, s.Messages())
	}
}

// show adds a message, or replaces the one with its ID.
func (s *service) show(m Message) Message {
	s.change(func() {
		m.At = time.Now()
		if i := slices.IndexFunc(s.messages, func(old Message) bool { return old.ID == m.ID }); i >= 0 {
			s.messages[i] = m
		} else {
			s.messages = append(s.messages, m)
		}
	})
	return m
}

func (s *service) attach(name, text string) {
	s.change(func() { s.files = append(s.files, ask.File{Name: name, Text: text}) })
}

// fault takes the next fault, if there is one.
func (s *service) fault() (f Fault, ok bool) {
	s.change(func() {
		if time.Now().Before(s.quiet) {
			s.t.Errorf("a post came %s before the rate limit ended", time.Until(s.quiet))
		}
		if ok = len(s.faults) > 0; ok {
			f, s.faults = s.faults[0], s.faults[1:]
			s.quiet = time.Now().Add(time.Duration(f.RetryAfter) * time.Second)
		}
	})
	return f, ok
}

func (f Fault) write(w http.ResponseWriter) {
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(f.RetryAfter))
	}
	w.WriteHeader(f.Status)
	_, _ = fmt.Fprint(w, f.Body)
}

func (s *service) button(m Message, label string) string {
	i := slices.IndexFunc(m.Buttons, func(b ask.Button) bool { return b.Label == label })
	if i < 0 {
		s.t.Errorf("no button %q among %+v", label, m.Buttons)
		return ""
	}
	return m.Buttons[i].Data
}

type object = map[string]any
