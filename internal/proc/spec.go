// Package proc starts, confines and ends every process that naxos runs. It is the only importer of os/exec.
package proc

import "io"

// Spec describes a process to start.
type Spec struct {
	Argv []string
	Dir  string
	// Env is the whole environment; where a name repeats, the last value wins. PWD follows Dir.
	Env []string
	// Stdin is closed at its end; nil is an empty input, never the terminal.
	Stdin io.Reader
	// Stdout and Stderr may be the same writer; nil discards.
	Stdout, Stderr io.Writer
	// Mark, if set, tags the process and its descendants, so that they end with it and Sweep can find them.
	Mark Mark
	// Sandbox, if set, confines the process and its descendants.
	Sandbox *Sandbox
}

// Mark tags processes through their environment.
type Mark string

// Sandbox says what a process may touch. Everything else is readable and not writable.
// The longest matching path decides, so a writable workspace may lie inside a hidden folder, and the reverse.
// A writable path is ignored if it leads through a symbolic link that a confined process could have made.
type Sandbox struct {
	Writable []string
	ReadOnly []string
	Hidden   []string
}
