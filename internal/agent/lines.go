package agent

import (
	"bytes"
	"io"
)

const (
	maxEvent = 4 << 20
	maxProse = 8 << 10
)

// Lines is a writer that hands on each line that is not blank, in bounded memory: it holds 4 MiB of a line that opens
// a JSON object, and 8 KiB of any other.
type Lines struct {
	// Each must not keep the slice.
	Each func(line []byte)
	// Spill, if set, takes a longer line as it comes. Otherwise Each gets the start of it.
	Spill io.Writer

	line    []byte
	spilled bool
}

func (l *Lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.add(part)
		if part[len(part)-1] == '\n' {
			l.Flush()
		}
	}
	return len(p), nil
}

func (l *Lines) add(part []byte) {
	if len(l.line) == 0 && !l.spilled {
		part = bytes.TrimLeft(part, " \t\r\uFEFF")
	}
	room := maxProse - len(l.line)
	if isObject(l.line) || len(l.line) == 0 && isObject(part) {
		room = maxEvent - len(l.line)
	}
	if l.Spill == nil || len(part) <= room && !l.spilled {
		l.line = append(l.line, part[:min(len(part), room)]...)
		return
	}
	_, _ = l.Spill.Write(l.line)
	_, _ = l.Spill.Write(part)
	l.line, l.spilled = l.line[:0], true
}

// Flush hands on a last line that has no line break.
func (l *Lines) Flush() {
	if line := bytes.TrimSpace(l.line); len(line) > 0 {
		l.Each(line)
	}
	l.line, l.spilled = l.line[:0], false
}

func isObject(line []byte) bool { return len(line) > 0 && line[0] == '{' }

// Message gathers a message that comes in pieces, and keeps its first 4 MiB.
type Message struct{ text []byte }

// Add appends a piece.
func (m *Message) Add(piece string) {
	m.text = append(m.text, piece[:min(len(piece), maxEvent-len(m.text))]...)
}

// Take gives the message and starts the next.
func (m *Message) Take() string {
	text := string(m.text)
	m.text = m.text[:0]
	return text
}
