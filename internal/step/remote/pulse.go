package remote

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"naxos/internal/agent"
	"naxos/internal/money"
	"naxos/internal/plain"
	"naxos/internal/step"
)

// pulse is the state of a call under way. The server keeps only the last, so each repeats what is recent.
type pulse struct {
	Cost money.USD `json:"cost,omitempty"`
	// Text is the end of the transcript, which has Size bytes.
	Text []byte `json:"text,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Activity holds the last of Actions lines.
	Activity []string `json:"activity,omitempty"`
	Actions  int      `json:"actions,omitempty"`
	// Question, if one is open, is the last of Questions.
	Question  *agent.Question `json:"question,omitempty"`
	Questions int             `json:"questions,omitempty"`
	// Trouble is what keeps a call that has ended from being handed in.
	Trouble string `json:"trouble,omitempty"`
}

// answer is for a call's question.
type answer struct {
	Try string `json:"try"`
	// Verdict is sealed.
	Verdict json.RawMessage `json:"verdict"`
}

type verdict struct {
	Question int         `json:"question"`
	Reply    agent.Reply `json:"reply"`
	Given    bool        `json:"given"`
}

// reporter is a call's step.Observer on the worker. It makes the pulses.
type reporter struct {
	key        key
	transcript string
	verdicts   chan verdict
	asking     sync.Mutex

	mu    sync.Mutex
	pulse pulse
	// sizes are the transcript's at the last few pulses, oldest first.
	sizes [4]int64
}

// Progress implements step.Observer. The session is left out: without this try's edits, it would mislead the next.
func (r *reporter) Progress(p agent.Progress) {
	const mostLines = 20
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pulse.Cost = max(r.pulse.Cost, p.Cost); p.Activity != "" {
		r.pulse.Activity = append(r.pulse.Activity[max(len(r.pulse.Activity)-mostLines+1, 0):], plain.Line(p.Activity, 200))
		r.pulse.Actions++
	}
}

// Ask implements step.Observer.
func (r *reporter) Ask(ctx context.Context, q agent.Question) (agent.Reply, bool) {
	// A live run gives up first. This is for one that was killed.
	const patience, longest = 3 * time.Minute, 64 << 10
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r.asking.Lock()
	defer r.asking.Unlock()
	q.Text = plain.Clip(q.Text, longest)
	r.mu.Lock()
	r.pulse.Questions++
	r.pulse.Question = &q
	number := r.pulse.Questions
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pulse.Question = nil
	}()
	for {
		select {
		case v := <-r.verdicts:
			if v.Question == number {
				return v.Reply, v.Given
			}
		case <-ctx.Done():
			return agent.Reply{}, false
		}
	}
}

func (r *reporter) complain(trouble string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pulse.Trouble = trouble
}

// take hands an answer to the question that waits for it.
func (r *reporter) take(a answer) {
	if v, err := unseal[verdict](r.key, payload(a.Verdict)); err == nil {
		select {
		case r.verdicts <- v:
		default:
		}
	}
}

func (r *reporter) next() payload {
	const mostText = 64 << 10
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pulse
	if file, err := os.Open(r.transcript); err == nil {
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil {
			from := min(max(r.sizes[0], info.Size()-mostText), info.Size())
			p.Text = make([]byte, info.Size()-from)
			n, _ := file.ReadAt(p.Text, from)
			p.Text, p.Size = p.Text[:n], from+int64(n)
		}
	}
	r.sizes = [len(r.sizes)]int64(append(r.sizes[1:], p.Size))
	return seal(r.key, p)
}

// listener passes a call's pulses on to its step.Observer and its transcript.
type listener struct {
	runner     *Runner
	observer   step.Observer
	transcript string
	// begun is set once a pulse has come, in this run or an earlier one. No agent starts before the server has one.
	begun bool
	heard pulse

	withdraw context.CancelFunc
	asking   sync.WaitGroup
}

func (r *Runner) listen(call step.Call, observer step.Observer) *listener {
	l := &listener{runner: r, observer: observer, transcript: filepath.Join(r.Local.Logs, call.Log), withdraw: func() {}}
	if info, err := os.Stat(l.transcript); err == nil {
		l.begun, l.heard.Size = true, info.Size()
	}
	return l
}

func (l *listener) close() {
	l.withdraw()
	l.asking.Wait()
}

func (l *listener) hear(ctx context.Context, t try, s state) {
	l.begun = true
	p, err := unseal[pulse](l.runner.key, s.heartbeat)
	if err != nil {
		return
	}
	if l.write(p); p.Trouble != "" {
		l.runner.voice.warn("remote from "+s.worker, "on the worker %s, %s", s.worker, p.Trouble)
	}
	l.observer.Progress(agent.Progress{Cost: p.Cost})
	news := min(max(p.Actions-l.heard.Actions, 0), len(p.Activity))
	for _, line := range p.Activity[len(p.Activity)-news:] {
		l.observer.Progress(agent.Progress{Cost: p.Cost, Activity: l.runner.Local.Redactor.String(line)})
	}
	if p.Question != nil && p.Questions > l.heard.Questions {
		l.close()
		ctx, l.withdraw = context.WithCancel(ctx)
		l.asking.Go(func() {
			v := verdict{Question: p.Questions}
			v.Reply, v.Given = l.observer.Ask(ctx, *p.Question)
			// If it does not arrive, the call ends as Asked, and the next one gets the answer.
			_, _ = l.runner.tell(ctx, s.worker, answerKind, encode(answer{t.id(), json.RawMessage(seal(l.runner.key, v))}), l.runner.silence)
		})
	}
	l.heard = pulse{Size: max(p.Size, l.heard.Size), Actions: p.Actions, Questions: p.Questions}
}

// write adds to the transcript. The whole of it comes with the reply, so nothing depends on this.
func (l *listener) write(p pulse) {
	file, err := openLog(l.transcript, os.O_APPEND)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	news := max(p.Size-l.heard.Size, 0)
	if news > int64(len(p.Text)) {
		_, _ = file.WriteString("\n[what is left out here comes when the call ends]\n")
		news = int64(len(p.Text))
	}
	_, _ = file.WriteString(l.runner.Local.Redactor.String(string(p.Text[int64(len(p.Text))-news:])))
}
