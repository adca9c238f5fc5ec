package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/fd", "/dev/dtracehelper"}
}

// SandboxAvailable says why processes cannot be confined here and what to do about it, or returns nil.
func SandboxAvailable() error {
	if exec.Command(sandboxExec, "-p", "(version 1)(allow default)", "/usr/bin/true").Run() != nil {
		return errors.New("no sandbox: " + sandboxExec + " does not work here, as happens inside another sandbox; " +
			"run naxos outside it, or set sandbox.enabled to false to run without one")
	}
	return nil
}

// canCreateIn reports whether a confined process can add to a folder.
func (rs rules) canCreateIn(folder string) bool { return rs.at(folder) == writable }

func (s Sandbox) confine(cmd *exec.Cmd, launch func() error) error {
	cmd.Args = slices.Concat([]string{sandboxExec}, s.rules().seatbelt(), []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = sandboxExec
	return launch()
}

// seatbelt returns the options for sandbox-exec. In a profile the last matching rule wins.
// Paths travel as parameters, so that none is read as part of the profile.
func (rs rules) seatbelt() []string {
	templates := [...]string{
		hidden:   `(deny file-read-data file-write* (subpath P))(deny network-outbound (remote unix-socket (subpath P)))`,
		readOnly: `(allow file-read-data (subpath P))(deny file-write* (subpath P))(allow network-outbound (remote unix-socket (subpath P)))`,
		writable: `(allow file-read-data file-write* (subpath P))(allow network-outbound (remote unix-socket (subpath P)))`,
	}
	var options []string
	profile := []string{`(version 1)(allow default)(deny signal)(allow signal (target same-sandbox))`}
	param := func(path string) string {
		name := fmt.Sprintf("P%d", len(options))
		options = append(options, "-D", name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	for _, r := range rs {
		profile = append(profile, strings.ReplaceAll(templates[r.access], "P", param(r.path)))
	}
	// Rules go by name, so a protected path must not be moved away with a folder above it.
	for _, r := range rs {
		for folder := filepath.Dir(r.path); r.access != writable && folder != "/"; folder = filepath.Dir(folder) {
			if rs.at(folder) == writable {
				profile = append(profile, "(deny file-write-unlink (literal "+param(folder)+"))")
			}
		}
	}
	profile = append(profile, `(allow file-write* (regex #"^/dev/ttys[0-9]+$"))`)
	return append(options, "-p", strings.Join(profile, "\n"))
}
