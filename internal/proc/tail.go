package proc

import (
	"fmt"
	"strings"
	"sync"
)

// Tail keeps the start and the end of any amount of output, since a cause tends to stand at either.
// It is safe for concurrent use.
type Tail struct {
	limit int

	mu    sync.Mutex
	total int64
	// kept is the first third of the limit, followed by the latest output.
	kept []byte
}

// NewTail returns a Tail that keeps output of up to limit bytes whole, and holds a small multiple of that in memory.
func NewTail(limit int) *Tail {
	return &Tail{limit: max(limit, 0)}
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(p))
	head := t.limit / 3
	n := min(max(head-len(t.kept), 0), len(p))
	t.kept = append(t.kept, p[:n]...)
	t.kept = append(t.kept, p[max(n, len(p)-t.limit):]...)
	if len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:head], t.kept[len(t.kept)-t.limit:]...)
	}
	return len(p), nil
}

// String returns the output. Past the limit, a note takes the place of its middle, and counts toward the limit.
func (t *Tail) String() string {
	const room = 48 // for the note
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total <= int64(t.limit) {
		return string(t.kept)
	}
	keep := max(t.limit-room, 0)
	head, end := t.kept[:keep/3], t.kept[len(t.kept)-(keep-keep/3):]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, t.total-int64(keep), end), "")
}
