package proc

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps a stand-in such as GH_TOKEN=x from blanking out ordinary text.
	shortestSecret = 6
)

// Redactor replaces known secrets with "[redacted]". A nil Redactor knows none.
type Redactor struct {
	secrets [][]byte
}

// NewRedactor ignores space around a secret, and secrets of under six bytes.
func NewRedactor(secrets ...string) *Redactor {
	r := &Redactor{}
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			r.secrets = append(r.secrets, []byte(secret))
		}
	}
	return r
}

// String returns s without secrets.
func (r *Redactor) String(s string) string {
	if r == nil || !slices.ContainsFunc(r.secrets, func(secret []byte) bool { return strings.Contains(s, string(secret)) }) {
		return s
	}
	var out strings.Builder
	_ = (&redactingWriter{secrets: r.secrets, to: &out}).emit([]byte(s), len(s))
	return out.String()
}

// Writer passes what is written on to w without secrets, even one split across writes: it holds back an ending
// that may be the start of one, until the next write or Close. Close leaves w open. It is safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	if r == nil {
		return &redactingWriter{to: w}
	}
	return &redactingWriter{secrets: r.secrets, to: w}
}

type redactingWriter struct {
	secrets [][]byte
	to      io.Writer

	mu   sync.Mutex
	held []byte
	// covered is how much of held lies in a secret that has already been replaced, since secrets may overlap.
	covered int
}

func (w *redactingWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}
	if err := w.emit(data, w.undecided(data)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *redactingWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.emit(w.held, len(w.held))
}

// undecided returns where the longest ending of data begins that more bytes could make a secret.
func (w *redactingWriter) undecided(data []byte) int {
	first := len(data)
	for _, secret := range w.secrets {
		for i := max(len(data)-len(secret)+1, 0); i < first; i++ {
			if data[i] == secret[0] && bytes.HasPrefix(secret, data[i:]) {
				first = i
			}
		}
	}
	return first
}

// emit writes data up to end and holds the rest. Overlapping secrets become one replacement.
func (w *redactingWriter) emit(data []byte, end int) error {
	var out []byte
	done := w.covered
	for _, found := range w.find(data, end) {
		if found.start >= done {
			out = append(append(out, data[done:found.start]...), redacted...)
		}
		done = max(done, found.end)
	}
	if rest := data[min(done, end):end]; out == nil {
		out = rest // the usual case copies nothing
	} else {
		out = append(out, rest...)
	}
	var err error
	if len(out) > 0 {
		_, err = w.to.Write(out)
	}
	w.held, w.covered = append(w.held[:0], data[end:]...), max(done-end, 0)
	return err
}

type span struct{ start, end int }

// find returns, in order, the secrets in data that start before end.
func (w *redactingWriter) find(data []byte, end int) []span {
	var spans []span
	for _, secret := range w.secrets {
		for at := 0; at < end; at++ {
			i := bytes.Index(data[at:], secret)
			if at += i; i < 0 || at >= end {
				break
			}
			spans = append(spans, span{at, at + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}
