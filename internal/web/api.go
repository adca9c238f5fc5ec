package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"naxos/internal/ask"
	"naxos/internal/control"
	"naxos/internal/policy"
	"naxos/internal/view"
)

const (
	// pace is the least time between two updates of a page.
	pace      = 250 * time.Millisecond
	diffLimit = 1 << 20
	tailLimit = 64 << 10
	// bodyLimit has room for the longest answer with every byte escaped.
	bodyLimit = 8 * ask.MaxValue
)

var errMalformed = errors.New("malformed request")

// api answers the page's scripts.
type api struct{ Options }

// handler answers a request about one feature. It writes nothing if it fails.
type handler func(http.ResponseWriter, *http.Request, *view.Reader) error

// feature finds the feature that a request names, or else the first.
func (a api) feature(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		name := req.URL.Query().Get("feature")
		for _, r := range a.Readers {
			if name == "" || name == r.Feature {
				if err := handle(w, req, r); err != nil {
					http.Error(w, err.Error(), statusOf(err))
				}
				return
			}
		}
		http.Error(w, fmt.Sprintf("this page has no feature %q", name), http.StatusNotFound)
	}
}

func statusOf(err error) int {
	_, closed := errors.AsType[*ask.ClosedError](err)
	_, large := errors.AsType[*http.MaxBytesError](err)
	switch {
	case large:
		return http.StatusRequestEntityTooLarge
	case closed, errors.Is(err, control.ErrRefused):
		return http.StatusConflict
	case errors.Is(err, errMalformed), errors.Is(err, ask.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, ask.ErrUnknown), errors.Is(err, view.ErrNoStory), errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// reply sends what a read gave, unless it failed.
func reply[T any](w http.ResponseWriter, value T, err error) error {
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // it fails only once the page has gone
	}
	return err
}

func (a api) features(w http.ResponseWriter, _ *http.Request) {
	names := make([]string, len(a.Readers))
	for i, r := range a.Readers {
		names[i] = r.Feature
	}
	_ = reply(w, names, nil)
}

// follow sends the status as a server-sent event, now and after each change.
func follow(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	sent := false
	err := r.Follow(req.Context(), pace, func(s *view.Status) error {
		data, err := json.Marshal(s)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/event-stream")
		sent = true
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data) // Flush reports a failure
		return http.NewResponseController(w).Flush()
	})
	if sent {
		return nil // the page connects again, and learns of the error then
	}
	return err
}

// whole serves a read that needs nothing but the feature.
func whole[T any](read func(*view.Reader) (T, error)) handler {
	return func(w http.ResponseWriter, _ *http.Request, r *view.Reader) error {
		value, err := read(r)
		return reply(w, value, err)
	}
}

func find(req *http.Request, r *view.Reader) (view.StoryStatus, error) {
	status, err := r.Status()
	if err != nil {
		return view.StoryStatus{}, err
	}
	return status.Find(req.URL.Query().Get("id"))
}

func story(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	at, err := find(req, r)
	if err != nil {
		return err
	}
	s, err := r.Story(at)
	return reply(w, s, err)
}

func diff(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	at, err := find(req, r)
	if err != nil {
		return err
	}
	patch, err := r.Diff(at, diffLimit)
	return reply(w, patch, err)
}

// ownQuestion gives a question, if it is of this feature.
func ownQuestion(r *view.Reader, id string) (ask.Question, error) {
	q, err := r.Store.Question(id)
	if err == nil && q.Feature != r.Feature {
		return ask.Question{}, ask.ErrUnknown
	}
	return q, err
}

func question(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	q, err := ownQuestion(r, req.URL.Query().Get("id"))
	return reply(w, q.Request, err)
}

func tail(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	text, err := r.Tail(req.URL.Query().Get("log"), tailLimit)
	return reply(w, text, err)
}

func wholeLog(w http.ResponseWriter, req *http.Request, r *view.Reader) error {
	file, err := r.OpenLog(req.URL.Query().Get("log"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", "attachment")
	http.ServeContent(w, req, "", time.Time{}, file)
	return nil
}

// order is the body of a command. ID is the story's or the question's, and Value a reason or an answer's value.
type order struct {
	ID     string        `json:"id"`
	Action policy.Action `json:"action"`
	Value  string        `json:"value"`
}

func (a api) steer(w http.ResponseWriter, req *http.Request, r *view.Reader) (err error) {
	var o order
	if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, bodyLimit)).Decode(&o); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	c := control.Control{Reader: r, By: a.By, Via: "web"}
	switch command := req.PathValue("command"); command {
	case "answer":
		if _, err = ownQuestion(r, o.ID); err == nil {
			err = c.Answer(o.ID, o.Action, o.Value)
		}
	case "pause":
		err = c.Pause()
	case "resume":
		err = c.Resume()
	case "abort":
		err = c.Abort(o.Value)
	case "skip":
		err = c.Skip(o.ID, o.Value)
	case "retry":
		err = c.Retry(o.ID)
	default:
		err = fmt.Errorf("%w: there is no command %q", errMalformed, command)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
