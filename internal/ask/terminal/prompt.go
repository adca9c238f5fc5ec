// Package terminal asks questions at the terminal that a run prints to, one at a time. Whether there is a person at
// one is left to the caller.
package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// diffLines is how much of a diff is shown unasked.
const diffLines = 200

// Prompt is the cli channel.
type Prompt struct {
	in      io.Reader
	console *Console
	store   *store.Store

	mu    sync.Mutex
	queue []ask.Request
	// held keeps the next question back until Enter, so that a line meant for the last one cannot answer it.
	held bool
}

// New makes the channel.
func New(in io.Reader, console *Console, s *store.Store) *Prompt {
	return &Prompt{in: in, console: console, store: s}
}

// Claim has nothing to take. Its release takes the prompt down.
func (p *Prompt) Claim() (release func(), err error) {
	return func() { p.console.show("", "") }, nil
}

// Send shows a question, or queues it behind the one that is shown.
func (p *Prompt) Send(_ context.Context, r ask.Request) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, r)
	if len(p.queue) == 1 {
		p.showNext("")
	}
	return r.ID, nil
}

// Conclude drops a question that was answered elsewhere.
func (p *Prompt) Conclude(_ context.Context, q ask.Question, _ string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.queue, func(r ask.Request) bool { return r.ID == q.ID })
	if i < 0 {
		return nil
	}
	p.queue = slices.Delete(p.queue, i, i+1)
	if i == 0 {
		p.held = true
		p.showNext(fmt.Sprintf("Question %s is closed: %s\n", q.ID, q.Outcome()))
	}
	return nil
}

// Listen reads lines all the time, so that one typed before a question is shown is not taken for its answer.
func (p *Prompt) Listen(ctx context.Context, hearing func()) error {
	source := p.in
	if file, ok := source.(*os.File); ok {
		source = keyboard{file}
	}
	in, err := cancelreader.NewReader(source)
	if err != nil {
		return fmt.Errorf("read the terminal: %w", err)
	}
	defer func() { _ = in.Close() }()
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		in.Cancel()
		close(cancelled)
	})
	defer func() {
		if !stop() {
			<-cancelled
		}
	}()
	hearing()
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadString('\n')
		switch {
		case errors.Is(err, errBackground):
			time.Sleep(50 * time.Millisecond) // the line is another program's, and nothing tells when it has been read
		case err != nil:
			return fmt.Errorf("read the terminal: %w", err)
		default:
			p.take(strings.TrimSpace(line))
		}
	}
}

// keyboard reads only in the foreground: the system stops a background job that reads its terminal.
type keyboard struct{ *os.File }

var errBackground = errors.New("the run is in the background")

func (k keyboard) Read(p []byte) (int, error) {
	if owner, err := unix.IoctlGetInt(int(k.Fd()), unix.TIOCGPGRP); err == nil && owner != unix.Getpgrp() {
		return 0, errBackground
	}
	return k.File.Read(p)
}

func (p *Prompt) take(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if held := p.held; held || len(p.queue) == 0 {
		if p.held = false; len(p.queue) > 0 {
			p.showNext("")
		}
		return
	}
	r := p.queue[0]
	if line == "" || line == "?" {
		p.console.show(r.Guide()+"\n", promptFor(r))
		return
	}
	if strings.EqualFold(line, "diff") && r.Metadata.Diff != "" {
		p.console.show(diff(r, len(r.Metadata.Diff)), promptFor(r))
		return
	}
	answer := read(r, line)
	answer.RequestID, answer.RespondedBy, answer.Via = r.ID, os.Getenv("USER"), "cli"
	said := ""
	if err := p.store.Answer(answer); err != nil {
		said = plain.Text(err.Error()) + "\n"
		if _, closed := errors.AsType[*ask.ClosedError](err); !closed {
			p.console.show(said, promptFor(r))
			return
		}
	}
	p.queue = slices.Delete(p.queue, 0, 1)
	p.showNext(said)
}

// read makes an answer of a line.
func read(r ask.Request, line string) ask.Answer {
	word, rest, _ := strings.Cut(line, " ")
	action := policy.Action(strings.ToLower(word))
	_, takesInput := r.Effect(policy.Input)
	_, takesReject := r.Effect(policy.Reject)
	if !takesInput {
		action = cmp.Or(map[policy.Action]policy.Action{"y": policy.Approve, "yes": policy.Approve, "n": policy.Reject, "no": policy.Reject}[action], action)
	}
	effect, offered := r.Effect(action)
	switch {
	case offered && (rest == "" || effect.Takes != "" || effect.NeedsValue() || action == policy.Choose):
		return ask.Answer{Action: action, Value: rest}
	case takesReject && !takesInput && len(r.Options) == 0:
		return ask.Answer{Action: policy.Action(line)} // refused, where a slip of the hand would otherwise reject
	}
	return ask.Answer{Value: line, Typed: true}
}

func (p *Prompt) showNext(said string) {
	switch {
	case len(p.queue) == 0:
		p.held = false
		p.console.show(said, "")
	case p.held:
		p.console.show(said, "Press Enter for the next question: ")
	default:
		r := p.queue[0]
		text := fmt.Sprintf("%s\n── %s ──\n\n%s%s\n\n%s\n", said, r.Title(), diff(r, diffLines), r.Body(), r.Guide())
		if _, ok := r.Effect(policy.Input); ok {
			text += "Type an action, or your answer.\n"
		} else if slices.ContainsFunc(r.Metadata.Effects, func(e ask.Effect) bool { return e.Takes != "" }) {
			text += "Type an action. A reason or an amount goes after it.\n"
		}
		p.console.show(text, promptFor(r))
	}
}

func diff(r ask.Request, most int) string {
	if r.Metadata.Diff == "" {
		return ""
	}
	lines := strings.Split(strings.TrimRight(plain.Code(r.Metadata.Diff), "\n"), "\n")
	if more := len(lines) - most; more > 0 {
		lines = append(lines[:most], fmt.Sprintf("[… %s; type diff to see all …]", plain.Count(more, "more line", "more lines")))
	}
	return strings.Join(lines, "\n") + "\n\n"
}

func promptFor(r ask.Request) string {
	return fmt.Sprintf("%s [%s]: ", plain.Line(cmp.Or(r.Story, r.Feature), 20), r.Actions())
}
