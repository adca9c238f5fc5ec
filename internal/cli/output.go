package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"naxos/internal/store"
	"naxos/internal/tui"
	"naxos/internal/view"
)

// output says how a run is shown.
type output struct {
	headless, verbose, quiet, silent bool
	web                              bool
	port                             int
	statusFile                       string
}

func (o *output) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.headless, "headless", false, "print a line for each event, in place of the terminal view")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "also print each check and each tool that an agent uses")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print only warnings, errors and the summary")
	flags.BoolVar(&o.silent, "silent", false, "print only errors")
	flags.BoolVar(&o.web, "web", false, "also serve the web page, and wait for the answers that are given there")
	flags.IntVar(&o.port, "port", 0, "with --web, the `port` to listen on (default: any that is free)")
	flags.StringVar(&o.statusFile, "status-file", "", "keep the status, as JSON, in this `file`")
}

func (o output) validate() error {
	if o.port != 0 && !o.web {
		return errors.New("--port is the page's port: pass it with --web")
	}
	return nil
}

func (o output) level() store.Level {
	switch {
	case o.silent:
		return store.Error
	case o.quiet:
		return store.Warn
	case o.verbose:
		return store.Debug
	}
	return store.Info
}

// usesScreen reports whether the run gets the terminal view.
func (o output) usesScreen(a *app) bool {
	return !o.headless && o.level() == store.Info && a.canDraw()
}

// show starts all that shows the run. stop lets each show the last of it.
func (s *session) show(ctx context.Context, o output, reader *view.Reader) (stop func(), err error) {
	p := s.project
	var stops []func()
	stop = func() {
		for _, fn := range slices.Backward(stops) {
			fn()
		}
	}
	// The view takes Ctrl-C as a key. Turned back into the signal, it stops whatever the run is at, as it would without.
	screen := tui.Options{Interrupt: func() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) }}
	if o.web {
		server, err := startPage(ctx, o.port, reader)
		if err != nil {
			return nil, err
		}
		stops, screen.Page = append(stops, server.Close), server.URL()
		say(p.stderr, "The page is at %s", server.URL()) // not as an event, which would store the token
	}
	if o.statusFile != "" {
		stops = append(stops, inBackground(func(ctx context.Context) {
			if err := reader.KeepStatusFile(ctx, p.input(o.statusFile)); err != nil {
				s.Notice(store.Warn, "", "--status-file: %v", err)
			}
		}))
	}
	stops = append(stops, inBackground(func(ctx context.Context) {
		if o.usesScreen(p.app) {
			if err := p.draw(ctx, reader, screen); err != nil {
				s.Notice(store.Warn, "", "the terminal view has closed, and the run goes on: %v; `naxos interact` answers its questions", err)
			}
		}
		// The view leaves nothing on the screen, so the lines follow it. A run goes on without its output.
		_ = s.Store.Follow(ctx, store.Filter{Feature: s.Feature, After: s.Before, Level: o.level()}, s.printer())
	}))
	return stop, nil
}

// printer gives what prints an event: as a line of JSON, or for people, who get the run's end from its summary.
func (s *session) printer() func(store.Event) error {
	if s.project.json {
		encoder := json.NewEncoder(s.out)
		return func(e store.Event) error { return encoder.Encode(e) }
	}
	color := s.project.color()
	return func(e store.Event) (err error) {
		if e.Kind != store.RunEnded {
			_, err = fmt.Fprintln(s.out, view.Line(e, color))
		}
		return err
	}
}

// inBackground runs fn until stop is called, which waits for it to return.
func inBackground(fn func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
