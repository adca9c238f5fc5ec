// Package tui is the terminal view of a run. It shows what view reads, and acts through control; it holds no logic
// of the run, and may be opened and left at any time.
package tui

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"naxos/internal/control"
	"naxos/internal/view"
)

// Options say what to show, and where.
type Options struct {
	Control control.Control
	// In and Out are the terminal.
	In, Out *os.File
	Color   view.Color
	// Interrupt is set where the run is this process's own. Ctrl-C and q then call it, and the view stays until
	// its context ends. Without it they only leave the view.
	Interrupt func()
	// Page is the address of the web page, if this process serves it.
	Page string
}

// Run shows the view until ctx ends or the user leaves it, and then restores the terminal.
func Run(ctx context.Context, o Options) error {
	const frames, gap = 20, 100 * time.Millisecond
	// A run that ends at once gets no view: it would only flash, and leave the terminal's replies to it at the prompt.
	select {
	case <-time.After(gap):
	case <-ctx.Done():
		return nil
	}
	status, err := o.Control.Reader.Status()
	if err != nil {
		return err
	}
	program := tea.NewProgram(newModel(o, status),
		tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithFPS(frames), tea.WithoutSignalHandler())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	followed := make(chan error, 1)
	go func() {
		followed <- o.Control.Reader.Follow(ctx, gap, func(s *view.Status) error {
			program.Send(s)
			return nil
		})
		program.Quit()
	}()
	_, err = program.Run()
	cancel()
	return errors.Join(err, <-followed)
}
