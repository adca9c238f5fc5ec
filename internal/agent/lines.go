package agent

import "bytes"

const (
	maxEvent = 4 << 20
	maxProse = 8 << 10
)

// Lines is a writer that hands on each line that is not blank, in bounded memory. A line that opens a JSON object is
// cut at 4 MiB, which leaves it unreadable, and any other at 8 KiB.
type Lines struct {
	// Each must not keep the slice.
	Each func(line []byte)
	line []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		part, after, ended := bytes.Cut(rest, []byte("\n"))
		l.add(part)
		if ended {
			l.Flush()
		}
		rest = after
	}
	return len(p), nil
}

func (l *Lines) add(part []byte) {
	if len(l.line) == 0 {
		part = bytes.TrimLeft(part, " \t\r\uFEFF")
	}
	limit := maxProse
	if isObject(l.line) || len(l.line) == 0 && isObject(part) {
		limit = maxEvent
	}
	l.line = append(l.line, part[:min(len(part), limit-len(l.line))]...)
}

// Flush hands on a last line that has no line break.
func (l *Lines) Flush() {
	if line := bytes.TrimSpace(l.line); len(line) > 0 {
		l.Each(line)
	}
	l.line = l.line[:0]
}

func isObject(line []byte) bool { return len(line) > 0 && line[0] == '{' }
