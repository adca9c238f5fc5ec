package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}
}

// SandboxAvailable says why processes cannot be confined here and what to do about it, or returns nil.
func SandboxAvailable() error {
	_, err := landlock()
	return err
}

// landlock returns all that this kernel's Landlock can restrict and naxos wants restricted.
var landlock = sync.OnceValues(func() (unix.LandlockRulesetAttr, error) {
	const optOut = "or set sandbox.enabled to false to run without one"
	var attr unix.LandlockRulesetAttr
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno == unix.EOPNOTSUPP:
		return attr, errors.New("no sandbox: Landlock is switched off in this kernel; add landlock to the lsm= boot option, " + optOut)
	case errno != 0:
		return attr, fmt.Errorf("no sandbox: this kernel or container does not offer Landlock (%w); use Linux 5.19 or later with Landlock, %s", errno, optOut)
	case abi < 2:
		return attr, errors.New("no sandbox: this kernel's Landlock cannot let builds move files between folders; use Linux 5.19 or later, " + optOut)
	}
	attr.Handled_access_fs = readRights | writeRights
	if abi < 3 {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < 9 {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	// Without this fix, a scoped thread cannot signal the others of its own process, as Go's scheduler does.
	const threadSignalsFixed = 1 << 1
	fixes, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_ERRATA)
	if abi >= 6 && errno == 0 && fixes&threadSignalsFixed != 0 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	return attr, nil
})

// canCreateIn reports whether a confined process can add to a folder.
// Landlock's rights reach all the way down, so it cannot where anything beneath is protected.
func (rs rules) canCreateIn(folder string) bool { return rs.least(folder) == writable }

// confine calls launch on a thread that has been restricted, so that the child inherits the restriction.
// The alternative, a helper program that restricts itself, costs more than most children do.
func (s Sandbox) confine(_ *exec.Cmd, launch func() error) error {
	attr, err := landlock()
	if err != nil {
		return err
	}
	ruleset, err := rulesets.get(attr, s.rules().grants())
	if err != nil {
		return fmt.Errorf("set up the sandbox: %w", err)
	}
	defer ruleset.Close()
	return onDisposableThread(func() error {
		if err := restrictThread(ruleset); err != nil {
			return fmt.Errorf("enter the sandbox: %w", err)
		}
		return launch()
	})
}

// onDisposableThread calls f on a thread that ends afterwards. Go starts no other thread from a locked one.
func onDisposableThread(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- f()
			return
		}
		// Go never ends the main thread. Holding it makes the next try land on another.
		defer runtime.UnlockOSThread()
		result <- onDisposableThread(f)
	}()
	return <-result
}

func restrictThread(ruleset *os.File) error {
	// Landlock keeps the child from inspecting processes outside its sandbox, but this thread is inside until it ends.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset.Fd(), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// dropCapabilities takes from this thread the powers with which root could read naxos's memory all the same.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	before := sets
	for _, c := range []int{unix.CAP_SYS_PTRACE, unix.CAP_SYS_ADMIN, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO} {
		set, bit := &sets[c/32], uint32(1)<<(c%32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	if sets == before {
		return nil
	}
	return unix.Capset(&header, &sets[0])
}
