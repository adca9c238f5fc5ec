package proctest

import (
	"flag"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// noNamespaces is the exit status of a first process that could not set its namespaces up.
const noNamespaces = 125

// runIsolated returns false if the tests are to run in this process.
func runIsolated(stage string) (code int, ok bool) {
	switch {
	case stage == stageTests:
		return 0, false
	case stage == stageInit && os.Getpid() == 1:
		return runInit(), true
	}
	// The workers of a fuzz run talk through descriptors that would not be passed on.
	if flag.Parse(); flag.Lookup("test.fuzzworker").Value.String() == "true" {
		return 0, false
	}
	// Pdeathsig follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := again(stageInit)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user stays who they are, so that file permissions mean the same.
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	if cmd.Start() != nil {
		return 0, false
	}
	_ = cmd.Wait()
	code = cmd.ProcessState.ExitCode()
	return code, code != noNamespaces
}

// runInit is the first process in the namespaces: it sets them up, starts the tests and reaps orphans.
func runInit() int {
	runtime.LockOSThread() // capabilities belong to a thread
	if unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil ||
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") != nil ||
		raiseLoopback() != nil ||
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) != nil {
		return noNamespaces
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGQUIT) // leaves the tests time to print their stacks
	tests := again(stageTests)
	if tests.Start() != nil {
		return noNamespaces
	}
	for {
		var status unix.WaitStatus
		if pid, _ := unix.Wait4(-1, &status, 0, nil); pid == tests.Process.Pid {
			if status.Signaled() {
				return 128 + int(status.Signal())
			}
			return status.ExitStatus()
		}
	}
}

func again(stage string) *exec.Cmd {
	self, _ := os.Executable()
	return &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), stageVariable+"="+stage),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
