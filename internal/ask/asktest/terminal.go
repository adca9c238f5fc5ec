package asktest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"naxos/internal/config"
)

// Terminal is a keyboard and a screen. Each write to the screen is a message. It has no faults, and no strangers.
type Terminal struct {
	*service
	// Stdin is what naxos reads.
	Stdin *os.File
	keys  *os.File
}

// NewTerminal makes one.
func NewTerminal(t testing.TB) *Terminal {
	stdin, keys, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = keys.Close(), stdin.Close() })
	return &Terminal{service: newService(t), Stdin: stdin, keys: keys}
}

// Settings name the cli channel.
func (*Terminal) Settings() config.Channel { return config.Channel{Type: config.CLI} }

func (f *Terminal) Write(p []byte) (int, error) {
	if strings.ContainsAny(string(p), "\x1b\a\r") {
		f.t.Errorf("%q would act on the terminal", p)
	}
	f.change(func() { f.messages = append(f.messages, Message{Text: string(p)}) })
	return len(p), nil
}

// Type enters a line.
func (f *Terminal) Type(line string) {
	if _, err := fmt.Fprintln(f.keys, line); err != nil {
		f.t.Error(err)
	}
}

// AwaitFile gives what shows the diff, which a terminal prints in place.
func (f *Terminal) AwaitFile(string) string { return f.Await("\n+").Text }

// Press types an action.
func (f *Terminal) Press(_ Message, label string, _ Who) { f.Type(label) }

// Reply types text: as it is where the prompt offers input, and otherwise as the reason for a rejection.
func (f *Terminal) Reply(m Message, text string, _ Who) {
	if !strings.Contains(m.Text, "Input: ") {
		text = "reject " + text
	}
	f.Type(text)
}
