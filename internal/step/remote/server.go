package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// server is a Temporal server. It is spoken to through its gRPC API, since the SDK's workflow runtime would be
// loaded by every command, and its worker cannot share slots between queues.
type server struct {
	conn  *grpc.ClientConn
	api   workflowservice.WorkflowServiceClient
	voice *voice

	address, namespace, queue, identity string
}

func (s *server) close() { _ = s.conn.Close() }

// errUnknown says that the server has no such activity, or none that is still running.
var errUnknown = errors.New("the Temporal server does not know the step")

// ask makes a request, and waits out a server that is away.
func ask[In, Out any](ctx context.Context, s *server, method func(context.Context, In, ...grpc.CallOption) (Out, error), in In) (Out, error) {
	const longPoll = 70 * time.Second // the server answers within a minute
	tell := func(err error) {
		if status.Code(err) == codes.Unavailable {
			s.voice.warn("server", "the Temporal server at %s does not answer; waiting for it", s.address)
		} else if status.Code(err) != codes.DeadlineExceeded {
			s.voice.warn("server", "the Temporal server at %s says %q; trying again", s.address, status.Convert(err).Message())
		}
	}
	return persist(ctx, time.Second, tell, func() (Out, error) {
		timed, cancel := context.WithTimeout(ctx, longPoll)
		defer cancel()
		out, err := method(timed, in)
		switch status.Code(err) {
		case codes.NotFound:
			err = backoff.Permanent(errUnknown)
		case codes.AlreadyExists, codes.InvalidArgument, codes.FailedPrecondition, codes.Unimplemented, codes.PermissionDenied, codes.Unauthenticated:
			err = backoff.Permanent(fmt.Errorf("the Temporal server at %s refuses: %w", s.address, err))
		}
		return out, err
	})
}

func (s *server) taskQueue(name string) *taskqueue.TaskQueue {
	return &taskqueue.TaskQueue{Name: s.queue + "/" + name, Kind: enums.TASK_QUEUE_KIND_NORMAL}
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

func (p payload) wrap() *common.Payloads {
	if p == nil {
		return nil
	}
	return &common.Payloads{Payloads: []*common.Payload{{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: p}}}
}

func unwrap(all *common.Payloads) payload {
	if list := all.GetPayloads(); len(list) > 0 {
		return list[0].GetData()
	}
	return nil
}

// offer is an activity to start.
type offer struct {
	id, queue string
	kind      kind
	input     payload
	// pickup, if set, bounds the wait for a worker, and silence the time between its heartbeats.
	pickup, silence time.Duration
}

func (s *server) start(ctx context.Context, o offer) error {
	const longest = 365 * 24 * time.Hour // a step has its own timeout, but the server wants one
	_, err := ask(ctx, s, s.api.StartActivityExecution, &workflowservice.StartActivityExecutionRequest{
		Namespace: s.namespace, Identity: s.identity, RequestId: rand.Text(),
		ActivityId: o.id, ActivityType: &common.ActivityType{Name: string(o.kind)}, TaskQueue: s.taskQueue(o.queue), Input: o.input.wrap(),
		ScheduleToStartTimeout: durationpb.New(cmp.Or(o.pickup, longest)), StartToCloseTimeout: durationpb.New(longest),
		HeartbeatTimeout: durationpb.New(o.silence),
		// A retry by the server would spend a call's cap a second time.
		RetryPolicy:   &common.RetryPolicy{MaximumAttempts: 1},
		IdReusePolicy: enums.ACTIVITY_ID_REUSE_POLICY_REJECT_DUPLICATE,
	})
	if status.Code(err) == codes.AlreadyExists {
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
	request := &workflowservice.DescribeActivityExecutionRequest{
		Namespace: s.namespace, ActivityId: id, IncludeOutcome: true, IncludeHeartbeatDetails: true,
	}
	for {
		got, err := ask(ctx, s, s.api.DescribeActivityExecution, request)
		if err != nil {
			return last, err
		}
		info := got.GetInfo()
		if info == nil { // the long poll ran out
			continue
		}
		last = state{info.GetLastWorkerIdentity(), unwrap(info.GetHeartbeatDetails()), unwrap(got.GetOutcome().GetResult())}
		if see(last); info.GetStatus() != enums.ACTIVITY_EXECUTION_STATUS_RUNNING {
			return last, nil
		}
		request.RunId, request.LongPollToken = got.GetRunId(), got.GetLongPollToken()
	}
}

// cancel asks an activity to stop, and reports whether the server could be reached.
func (s *server) cancel(id string) bool {
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Second)
	defer stop()
	_, err := ask(ctx, s, s.api.RequestCancelActivityExecution, &workflowservice.RequestCancelActivityExecutionRequest{
		Namespace: s.namespace, Identity: s.identity, ActivityId: id, RequestId: rand.Text(),
	})
	return err == nil || ctx.Err() == nil
}

// pollers names the workers that have polled a queue in the last few minutes. Some may be gone.
func (s *server) pollers(ctx context.Context, queue string) (workers []string, err error) {
	got, err := ask(ctx, s, s.api.DescribeTaskQueue, &workflowservice.DescribeTaskQueueRequest{
		Namespace: s.namespace, TaskQueue: s.taskQueue(queue), TaskQueueType: enums.TASK_QUEUE_TYPE_ACTIVITY,
	})
	for _, poller := range got.GetPollers() {
		workers = append(workers, poller.GetIdentity())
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
	got, err := ask(ctx, s, s.api.PollActivityTaskQueue, &workflowservice.PollActivityTaskQueueRequest{
		Namespace: s.namespace, Identity: s.identity, TaskQueue: s.taskQueue(queue),
	})
	if len(got.GetTaskToken()) == 0 {
		return nil, err
	}
	return &task{got.GetTaskToken(), got.GetActivityId(), kind(got.GetActivityType().GetName()), unwrap(got.GetInput()), got.GetHeartbeatTimeout().AsDuration()}, nil
}

func (s *server) beat(ctx context.Context, t *task, details payload) (cancelled bool, err error) {
	got, err := ask(ctx, s, s.api.RecordActivityTaskHeartbeat, &workflowservice.RecordActivityTaskHeartbeatRequest{
		Namespace: s.namespace, Identity: s.identity, TaskToken: t.token, Details: details.wrap(),
	})
	return got.GetCancelRequested(), err
}

func (s *server) complete(ctx context.Context, t *task, result payload) error {
	_, err := ask(ctx, s, s.api.RespondActivityTaskCompleted, &workflowservice.RespondActivityTaskCompletedRequest{
		Namespace: s.namespace, Identity: s.identity, TaskToken: t.token, Result: result.wrap(),
	})
	return err
}
