// Package cli is the naxos command line. A command parses its arguments, puts together the packages that do the
// work, and prints the result. Errors become exit codes here, and nowhere else.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"naxos/internal/engine"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// The exit codes.
const (
	exitFailed      = 1
	exitNothingRan  = 2
	exitWaiting     = 3
	exitInterrupted = 130
)

// exitError ends the program with a code. Any other error is exitNothingRan. With no cause, nothing more is printed.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

// app holds the streams, and the flags that every command takes.
type app struct {
	stdin          *os.File
	stdout, stderr *os.File

	dir, profile string
	json         bool
	// impersonal leaves the user's own settings out.
	impersonal bool
}

var errInterrupted = &engine.Stop{Status: store.Interrupted, Reason: "stopped by a signal"}

// Main runs the command that the process was started with, and gives its exit code.
func Main() int {
	root := Root()
	err := root.ExecuteContext(context.Background())
	if err == nil {
		return 0
	}
	code := exitNothingRan
	if exit, ok := errors.AsType[*exitError](err); ok {
		code, err = exit.code, exit.cause
	} else if errors.Is(err, errInterrupted) {
		code = exitInterrupted
	}
	if err != nil {
		_, _ = fmt.Fprintln(root.ErrOrStderr(), "naxos:", plain.Text(err.Error()))
	}
	return code
}

// The groups of commands in the help.
const (
	groupStart = "start"
	groupWatch = "watch"
	groupSteer = "steer"
)

// commands holds what makes each subcommand. The file of each adds to it.
var commands []func(*app) *cobra.Command

func register(makers ...func(*app) *cobra.Command) { commands = append(commands, makers...) }

// Root gives the command that holds all others.
func Root() *cobra.Command {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := &cobra.Command{
		Use:   "naxos",
		Short: "Drive coding agents until each story of a plan is a tested commit",
		Example: `  naxos demo                           see a run, with no key and no network
  naxos init                           find this project's checks
  naxos plan -f login --from spec.md   turn a spec into stories
  naxos run -f login                   land them on naxos/login`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "dir", "d", ".", "the project's `folder`")
	flags.StringVar(&a.profile, "profile", "", "lay the settings of this profile on top (also NAX_PROFILE)")
	flags.BoolVar(&a.json, "json", false, "print data as JSON")
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Plan and run:"},
		&cobra.Group{ID: groupWatch, Title: "See what happened:"},
		&cobra.Group{ID: groupSteer, Title: "Steer a run:"},
	)
	for _, command := range commands {
		root.AddCommand(explainArguments(command(a)))
	}
	return root
}

// explainArguments has a command, and those below it, say what to type in place of the wrong arguments.
func explainArguments(cmd *cobra.Command) *cobra.Command {
	for _, below := range cmd.Commands() {
		explainArguments(below)
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			switch {
			case err == nil:
				return nil
			case len(args) == 1 && cmd.Use == cmd.Name() && !cmd.HasSubCommands() && cmd.Flags().Lookup("feature") != nil:
				return fmt.Errorf("a feature is named with -f: %s -f %s", cmd.CommandPath(), args[0])
			}
			return fmt.Errorf("%w; the form is `%s`", err, cmd.UseLine())
		}
	}
	return cmd
}

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

// interruptible gives a context that ends on Ctrl-C, SIGTERM or SIGHUP.
func interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup, the user has asked for the run to outlive its terminal.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Catching SIGPIPE turns a closed pipe into a write error, which is the printer's to handle.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	go func() {
		select {
		case <-signals:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		signal.Stop(pipes)
		cancel(nil)
	}
}

// show prints data as JSON if --json was given, and else as text does.
func show[T any](a *app, data T, text func(w io.Writer) error) error {
	if !a.json {
		return text(a.stdout)
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(data)
}

// say prints a line for people. It cleans the text, which may come from a plan or an agent.
func say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, plain.Text(fmt.Sprintf(format, args...)))
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		say(a.stderr, "warning: %s", warning)
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// interactive reports whether a person is at the terminal.
func (a *app) interactive() bool { return isTerminal(a.stdin) && isTerminal(a.stdout) }
