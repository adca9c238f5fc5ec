package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// server is a Temporal server, as far as standalone activities go.
type server struct {
	endpoint
	voice *voice

	address, namespace, queue, identity string
}

// errUnknown says that the server has no such activity, or none that is still running.
var errUnknown = errors.New("the Temporal server does not know the step")

// ask makes a request, and waits out a server that is away.
func (s *server) ask(ctx context.Context, method string, in message) (message, error) {
	tell := func(err error) {
		if codeOf(err) == unavailable {
			s.voice.warn("server", "the Temporal server at %s does not answer; waiting for it", s.address)
		} else if codeOf(err) != deadlineExceeded {
			s.voice.warn("server", "the Temporal server at %s says %q; trying again", s.address, err)
		}
	}
	return persist(ctx, time.Second, tell, func() (message, error) {
		out, err := s.call(ctx, method, in)
		switch codeOf(err) {
		case notFound:
			err = backoff.Permanent(errUnknown)
		case alreadyExists, invalidArgument, failedPrecondition, unimplemented, permissionDenied, unauthenticated:
			err = backoff.Permanent(fmt.Errorf("the Temporal server at %s refuses: %w", s.address, err))
		}
		return out, err
	})
}

// request begins one of the many requests whose first field is the namespace.
func (s *server) request() message { return message{}.text(1, s.namespace) }

func (s *server) taskQueue(name string) message {
	const normal = 1
	return message{}.text(1, s.queue+"/"+name).number(2, normal)
}

// payload is JSON, which Temporal's own tools can show.
type payload []byte

func encode[T any](v T) payload {
	data, _ := json.Marshal(v) // this package's types hold only plain data
	return data
}

func decode[T any](p payload) (v T, err error) {
	err = json.Unmarshal(p, &v)
	return v, err
}

// wrap gives a Payloads of one, with its metadata and data.
func (p payload) wrap() message {
	if p == nil {
		return nil
	}
	encoding := message{}.text(1, "encoding").text(2, "json/plain")
	return message{}.bytes(1, message{}.bytes(1, encoding).bytes(2, p))
}

func unwrap(payloads message) payload { return payload(payloads.at(1, 2)) }

// offer is an activity to start.
type offer struct {
	id, queue string
	kind      kind
	input     payload
	// pickup bounds the wait for a worker, and silence the time between its heartbeats.
	pickup, silence time.Duration
}

func (s *server) start(ctx context.Context, o offer) error {
	const longest = 365 * 24 * time.Hour // a step has its own timeout, but the server wants one
	const rejectDuplicate = 3
	_, err := s.ask(ctx, "StartActivityExecution", s.request().
		text(2, s.identity).
		text(3, rand.Text()).                        // request_id
		text(4, o.id).                               // activity_id
		bytes(5, message{}.text(1, string(o.kind))). // activity_type
		bytes(6, s.taskQueue(o.queue)).
		duration(8, o.pickup).             // schedule_to_start_timeout
		duration(9, longest).              // start_to_close_timeout
		duration(10, o.silence).           // heartbeat_timeout
		bytes(11, message{}.number(4, 1)). // retry_policy.maximum_attempts: a second would spend a call's cap again
		bytes(12, o.input.wrap()).
		number(13, rejectDuplicate)) // id_reuse_policy
	if codeOf(err) == alreadyExists {
		return nil
	}
	return err
}

// state is an activity as the server knows it.
type state struct {
	// worker is empty until one has taken it.
	worker    string
	heartbeat payload
	// result is set if the worker ended it.
	result payload
}

// watch hands each new state of an activity to see, until the last, which it also gives.
func (s *server) watch(ctx context.Context, id string, see func(state)) (last state, err error) {
	const running = 1
	var run, longPollToken []byte
	for {
		got, err := s.ask(ctx, "DescribeActivityExecution", s.request().text(2, id).bytes(3, run).bytes(6, longPollToken).
			number(5, 1). // include_outcome
			number(7, 1)) // include_heartbeat_details
		if err != nil {
			return last, err
		}
		info := got.at(2)
		if info == nil { // the long poll ran out
			continue
		}
		last = state{worker: string(info.at(21)), heartbeat: unwrap(info.at(12)), result: unwrap(got.at(4, 1))}
		if see(last); info.at(4).asNumber() != running {
			return last, nil
		}
		run, longPollToken = got.at(1), got.at(5)
	}
}

// cancel asks an activity to stop, and reports whether the server could be reached.
func (s *server) cancel(id string) bool {
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Second)
	defer stop()
	_, err := s.ask(ctx, "RequestCancelActivityExecution", s.request().text(2, id).text(4, s.identity).text(5, rand.Text()))
	return err == nil || ctx.Err() == nil
}

// pollers names the workers that have polled a queue in the last few minutes. Some may be gone.
func (s *server) pollers(ctx context.Context, queue string) (workers []string, err error) {
	const activities = 2
	got, err := s.ask(ctx, "DescribeTaskQueue", s.request().bytes(2, s.taskQueue(queue)).number(3, activities))
	for poller := range got.each(1) {
		workers = append(workers, string(poller.at(2)))
	}
	return workers, err
}

// task is an activity that a worker has taken.
type task struct {
	token   []byte
	id      string
	kind    kind
	input   payload
	silence time.Duration
}

// poll waits for a task, and gives nil if none came.
func (s *server) poll(ctx context.Context, queue string) (*task, error) {
	got, err := s.ask(ctx, "PollActivityTaskQueue", s.request().bytes(2, s.taskQueue(queue)).text(3, s.identity))
	if got.at(1) == nil {
		return nil, err
	}
	return &task{token: got.at(1), kind: kind(got.at(5, 1)), id: string(got.at(6)), input: unwrap(got.at(8)), silence: got.at(16).asDuration()}, nil
}

// report sends a task's heartbeat or its result, whose requests have the same fields.
func (s *server) report(ctx context.Context, method string, t *task, p payload) (message, error) {
	return s.ask(ctx, method, message{}.bytes(1, t.token).bytes(2, p.wrap()).text(3, s.identity).text(4, s.namespace))
}

func (s *server) beat(ctx context.Context, t *task, details payload) (cancelled bool, err error) {
	got, err := s.report(ctx, "RecordActivityTaskHeartbeat", t, details)
	return got.at(1).asNumber() != 0, err
}

func (s *server) complete(ctx context.Context, t *task, result payload) error {
	_, err := s.report(ctx, "RespondActivityTaskCompleted", t, result)
	return err
}
