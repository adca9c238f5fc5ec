package proc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// moment is the number of processes and threads that the machine has made so far; zero if unknown.
type moment int

func now() moment {
	_, rest, _ := bytes.Cut(readProc("stat", 8<<10), []byte("\nprocesses "))
	count, _, _ := bytes.Cut(rest, []byte("\n"))
	return moment(number(string(count)))
}

// eachProcess visits at least the leader and the live processes that started after it, also during a visit.
func eachProcess(since moment, leader int, visit func(entry)) {
	try := func(pid int) {
		if e, ok := describe(pid); ok {
			visit(e)
		}
	}
	// Pids are handed out in rising order, so unless they may have wrapped around only a short range can be kin.
	const fewForks = 4096
	next, last := leader, lastPid()
	if since == 0 || now()-since > fewForks || last < leader || last-leader > fewForks {
		for _, name := range procNames() {
			try(number(name))
		}
		next, last = last+1, lastPid()
	}
	for round := 0; round < listingRounds && next <= last; round++ {
		for ; next <= last; next++ {
			// Signal 0 only asks, and tgkill says no to a mere thread.
			if !errors.Is(unix.Tgkill(next, next, 0), unix.ESRCH) {
				try(next)
			}
		}
		last = lastPid()
	}
}

func lastPid() int {
	return number(string(bytes.TrimSpace(readProc("sys/kernel/ns_last_pid", 32))))
}

func procNames() []string {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

// Fields of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	statState     = 3
	statParent    = 4
	statSession   = 6
	statFlags     = 9
	statThreads   = 20
	statStarted   = 22
	statCodeStart = 26
	statEnvStart  = 50
	statEnvEnd    = 51
)

// procIsOurs is false in a pid namespace that kept the /proc of another, where the same pids are other processes.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return number(self) == os.Getpid()
})

// stat returns the fields of a live user process, else nil.
func stat(pid int) []string {
	const kernelThread = 0x200000
	if pid <= 0 || !procIsOurs() {
		return nil
	}
	line := readProc(strconv.Itoa(pid)+"/stat", 1<<10)
	// The name before the last parenthesis may hold anything.
	fields := strings.Fields("0 pid name" + string(line[bytes.LastIndexByte(line, ')')+1:]))
	if len(fields) <= statEnvEnd || number(fields[statFlags])&kernelThread != 0 {
		return nil
	}
	// A process whose first thread has ended shows as a zombie while the others run.
	if strings.ContainsAny(fields[statState], "ZX") && number(fields[statThreads]) <= 1 {
		return nil
	}
	return fields
}

func describe(pid int) (entry, bool) {
	fields := stat(pid)
	if fields == nil {
		return entry{}, false
	}
	started, _ := strconv.ParseUint(fields[statStarted], 10, 64)
	return entry{
		identity: identity{pid: pid, started: started},
		parent:   number(fields[statParent]),
		session:  number(fields[statSession]),
		brand:    brandOf(pid),
	}, true
}

// environOf waits out an exec, during which the environment reads as empty.
func environOf(pid int) []byte {
	const exiting = 0x4
	for pause := 20 * time.Microsecond; pause < time.Second/2; pause *= 2 {
		if environ := readProc(strconv.Itoa(pid)+"/environ", 16<<10); environ == nil || len(environ) > 0 {
			return environ
		}
		fields := stat(pid)
		if fields == nil || number(fields[statFlags])&exiting != 0 {
			break
		}
		if loaded := fields[statCodeStart] != "0"; loaded && fields[statEnvStart] == fields[statEnvEnd] {
			break
		}
		time.Sleep(pause)
	}
	return nil
}

// A brand is kept as the soft RLIMIT_LOCKS, which Linux passes on to descendants but has not enforced since 2.4.
// It finds daemons such as Redis, which leave their session and write their title over their environment.
const brandFloor = 1 << 62

// brand gives a process a new brand. Children that it has already started do not get it.
func brand(pid int) uint64 {
	limit := unix.Rlimit{Cur: brandFloor + rand.Uint64N(brandFloor), Max: unix.RLIM_INFINITY} //nolint:gosec // unique, not secret
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, &limit, nil) != nil {
		return 0
	}
	return limit.Cur
}

func brandOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur/brandFloor != 1 {
		return 0
	}
	return limit.Cur
}

// readProc reads a file under /proc, in one system call if it is under size bytes; nil if it cannot be read.
// os.ReadFile makes several, and an exec could fall between them.
func readProc(name string, size int) []byte {
	fd, err := unix.Open("/proc/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	data := make([]byte, 0, size)
	for {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return nil
		}
		if data = data[:len(data)+n]; len(data) < cap(data) {
			return data
		}
		data = slices.Grow(data, len(data))
	}
}

func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
