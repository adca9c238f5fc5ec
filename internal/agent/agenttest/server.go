// Package agenttest runs the real, pinned agent programs against a scripted model on loopback.
// Its callers isolate themselves with proctest.Isolate, so that nothing else can be reached.
package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"naxos/internal/money"
)

// Usage is what the server reports for each reply.
var Usage = money.Tokens{Input: 1000, Output: 50, CacheRead: 200}

// Script is what the model does in some conversations, one step for each request.
// A retry or a resumed conversation goes on with the next step.
type Script struct {
	// When holds texts that must all be in the conversation's prompts. With none, any conversation matches.
	When  []string
	Steps []Step
}

// Step is one reply of the model.
type Step struct {
	kind       stepKind
	path, text string
	status     int
	retryAfter time.Duration
}

type stepKind int

const (
	say stepKind = iota
	answer
	write
	run
	ask
	refuse
	overflow
)

// Say ends the turn with a message.
func Say(text string) Step { return Step{kind: say, text: text} }

// Answer ends the turn with a JSON object, given in the way that the program asks for.
func Answer(object string) Step { return Step{kind: answer, text: object} }

// Write makes a new file with the program's own tool. Some programs will not replace a file unread: use Run for that.
func Write(path, content string) Step { return Step{kind: write, path: path, text: content} }

// Run runs a shell command.
func Run(command string) Step { return Step{kind: run, text: command} }

// Ask calls the ask_human tool.
func Ask(question string) Step { return Step{kind: ask, text: question} }

// Refuse fails the request with an HTTP status, and a Retry-After header unless that is zero.
func Refuse(status int, retryAfter time.Duration) Step {
	return Step{kind: refuse, status: status, retryAfter: retryAfter}
}

// Overflow fails the request as too long for the model's context.
func Overflow() Step { return Step{kind: overflow, status: http.StatusBadRequest} }

// Request is a request that took a step, or found none left.
type Request struct {
	Model string
	// Prompts is the text of the user's messages, and Body the whole request with tool results.
	Prompts, Body string
}

// Server speaks the Anthropic, OpenAI Responses and Gemini APIs.
type Server struct {
	URL string

	mu       sync.Mutex
	scripts  []Script
	requests []Request
}

// NewServer starts a server for the length of the test. A request gets a step from the first script that matches it
// and has one left.
func NewServer(t testing.TB, scripts ...Script) *Server {
	t.Helper()
	s := &Server{scripts: slices.Clone(scripts)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.anthropic)
	mux.HandleFunc("POST /v1/responses", s.openAI)
	mux.HandleFunc("POST /v1beta/models/{call}", s.gemini)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Add appends a script.
func (s *Server) Add(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, script)
}

// Requests gives the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// next gives the step for a request, and an id for the reply. A request without tools is for a title or the like.
func (s *Server) next(request Request, hasTools bool) (Step, string) {
	if !hasTools {
		return Say("ok"), "aside"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	id := strconv.Itoa(len(s.requests))
	absent := func(text string) bool { return !strings.Contains(request.Prompts, text) }
	for i, script := range s.scripts {
		if len(script.Steps) > 0 && !slices.ContainsFunc(script.When, absent) {
			s.scripts[i].Steps = script.Steps[1:]
			return script.Steps[0], id
		}
	}
	return Step{kind: refuse, status: http.StatusBadRequest, text: "no script has a step for this request"}, id
}

// message is what a step says in prose.
func (s Step) message() string {
	if s.kind == answer {
		return "Here it is.\n```json\n" + s.text + "\n```"
	}
	return s.text
}

func (s Step) fail(w http.ResponseWriter, body object) {
	if s.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(s.retryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(s.status)
	_, _ = io.WriteString(w, encode(body))
}

type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func decode(r *http.Request, into any) (body string) {
	data, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(data, into) // each API has parts of other shapes, which are not needed
	return string(data)
}

func stream(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// turn is a message in any of the three APIs.
type turn struct {
	Role    string
	Content json.RawMessage // a string or parts
	Parts   []struct{ Text string }
}

func prompts(turns []turn) string {
	var all strings.Builder
	for _, t := range turns {
		if t.Role != "user" {
			continue
		}
		var text string
		if json.Unmarshal(t.Content, &text) != nil {
			_ = json.Unmarshal(t.Content, &t.Parts)
		}
		all.WriteString(text + "\n")
		for _, part := range t.Parts {
			all.WriteString(part.Text + "\n")
		}
	}
	return all.String()
}
