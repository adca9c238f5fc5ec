package terminal

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Console is a terminal that a run's output shares with a prompt. Lines written to it go above the prompt, and leave
// what is typed there alone. The terminal stays in its ordinary mode, so Ctrl-C works and a kill leaves nothing to mend.
type Console struct {
	out io.Writer

	mu     sync.Mutex
	prompt string
	// partial is the start of a line, held back while there is a prompt.
	partial []byte
}

// NewConsole wraps the run's output.
func NewConsole(out io.Writer) *Console { return &Console{out: out} }

func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.prompt == "" {
		return c.out.Write(p)
	}
	c.partial = append(c.partial, p...)
	end := bytes.LastIndexByte(c.partial, '\n')
	if end < 0 {
		return len(p), nil
	}
	lines := string(c.partial[:end])
	c.partial = bytes.Clone(c.partial[end+1:])
	_, err := io.WriteString(c.out, c.above(lines))
	return len(p), err
}

// above gives what puts lines above the prompt.
func (c *Console) above(lines string) string {
	width := c.width()
	if width == 0 {
		return "\n" + lines + "\n" + c.prompt
	}
	// For each row: make room below, push the prompt's row down into it, fill the gap, and go back to the cursor.
	const before, after = "\x1bD\x1b[A\x1b7\x1b[L\r", "\n\x1b8\x1b[B"
	rows := ansi.Hardwrap(strings.ReplaceAll(lines, "\t", "    "), width, true)
	return before + strings.ReplaceAll(rows, "\n", after+before) + after
}

// width is zero where the cursor cannot be moved.
func (c *Console) width() int {
	if file, ok := c.out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// show ends the prompt that is up, prints text, and puts up the next prompt if there is one.
func (c *Console) show(text, prompt string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.prompt != "" {
		text = "\n" + text
	}
	if c.prompt = prompt; prompt == "" {
		text, c.partial = text+string(c.partial), nil
	}
	_, _ = io.WriteString(c.out, text+prompt)
}
