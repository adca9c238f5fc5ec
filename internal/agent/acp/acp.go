// Package acp drives any program that speaks the Agent Client Protocol on its standard streams.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
	"naxos/internal/money"
	"naxos/internal/policy"
	"naxos/internal/proc"
)

// Agent is a program and its arguments.
type Agent struct {
	Argv   []string
	Prices money.Prices
	Traits Traits
}

// Traits are what the protocol does not say about a program. The zero value suits any.
type Traits struct {
	// Process adds what the program needs to the call's process, such as its state folders.
	Process func(context.Context, agent.Call) proc.Spec
	// Complaint reads a line of its standard error.
	Complaint func(*agent.Turn, []byte)
	// Moves is true if it loads a conversation into another folder. Some go on working in the old one.
	Moves bool
}

// Subscription is false, since the protocol does not say.
func (Agent) Subscription() bool { return false }

// Call starts the program for one turn.
func (a Agent) Call(ctx context.Context, call agent.Call) agent.Result {
	ctx, turn := agent.Begin(ctx, call)
	questions, err := askhuman.Serve(ctx, call, turn, false)
	if err != nil {
		return turn.End(ctx, err)
	}
	defer questions.Close()

	spec := call.Process
	if a.Traits.Process != nil {
		spec = a.Traits.Process(ctx, call)
	}
	if questions != nil {
		spec.Env = slices.Concat(spec.Env, questions.Env(spec.Env))
	}
	spec.Argv = a.Argv
	return turn.End(ctx, turn.Converse(ctx, "acp "+strings.Join(a.Argv, " "), func(from agent.Session, prompt string) error {
		if from.ID != "" && from.Dir != spec.Dir && !a.Traits.Moves {
			return errors.New("the conversation began in another folder")
		}
		c := &client{turn: turn, call: call, questions: questions, tools: map[sdk.ToolCallId]*tool{}}
		c.meter = meter{prices: a.Prices, model: call.Model, from: from}
		return c.run(ctx, spec, a.Traits.Complaint, from, call.WithSchema(prompt))
	}))
}

// run holds one conversation with a new process, and then ends it: not every program exits when its input closes.
func (c *client) run(ctx context.Context, spec proc.Spec, complaint func(*agent.Turn, []byte), from agent.Session, prompt string) error {
	stdin, toAgent := io.Pipe()
	fromAgent, replies := io.Pipe()
	running, stop := context.WithCancel(ctx)
	defer stop()
	connection := sdk.NewConnection(func(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
		return c.serve(running, method, params)
	}, toAgent, fromAgent)
	connection.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-connection.Done()
		_ = fromAgent.Close() // so that the program's output is still drained
	}()

	exited := make(chan error, 1)
	spec.Stdin = stdin
	go func() {
		exited <- c.turn.Run(running, spec, agent.Listener{Complaint: complaint, Event: func(line []byte) {
			// Updates are taken here, at their own pace: the library hangs up when a thousand of them are waiting.
			if !c.update(line) {
				_, _ = fmt.Fprintf(replies, "%s\n", line)
			}
		}})
		_, _ = stdin.Close(), replies.Close()
	}()

	err := c.converse(ctx, connection, from, prompt)
	if refusal := new(sdk.RequestError); errors.As(err, &refusal) {
		ending := failure(refusal)
		if err = errors.New(ending.Error); ending.Outcome != policy.Crashed {
			c.turn.Report(ending)
		}
	}
	stop()
	if exit := <-exited; err != nil && !errors.Is(exit, context.Canceled) {
		err = errors.Join(exit, err)
	}
	c.finish()
	return err
}

func failure(refusal *sdk.RequestError) agent.Ending {
	status := 0
	if refusal.Code >= 400 && refusal.Code < 600 { // Gemini CLI passes on the model's
		status = refusal.Code
	}
	ending := agent.Failure(status, strings.TrimSpace(refusal.Message+" "+string(refusal.Data)))
	if refusal.Code == sdk.NewAuthRequired(nil).Code {
		ending.Outcome = policy.LoggedOut
	}
	return ending
}
