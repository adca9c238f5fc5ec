package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// moment is a time in microseconds; zero if unknown.
type moment int64

func now() moment { return moment(time.Now().UnixMicro()) }

// eachProcess visits at least the live processes that started after since, also during a visit.
func eachProcess(since moment, _ int, visit func(entry)) {
	const clockSlack = moment(time.Second / time.Microsecond) // the clock may be corrected
	seen := map[int32]bool{}
	for round, before := 0, -1; round < listingRounds && len(seen) > before; round++ {
		before = len(seen)
		all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
		for i := range all {
			if info := &all[i]; startOf(info) >= since-clockSlack && !seen[info.Proc.P_pid] {
				seen[info.Proc.P_pid] = true
				if e, ok := entryOf(info); ok {
					visit(e)
				}
			}
		}
	}
}

func describe(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(info)
}

func startOf(info *unix.KinfoProc) moment { return moment(info.Proc.P_starttime.Nano() / 1000) }

func entryOf(info *unix.KinfoProc) (entry, bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	pid := int(info.Proc.P_pid)
	if pid <= 0 || info.Proc.P_stat == zombie {
		return entry{}, false
	}
	session, _ := unix.Getsid(pid)
	return entry{identity: identity{pid: pid, started: uint64(startOf(info))}, parent: int(info.Eproc.Ppid), session: session}, true
}

// environOf returns the arguments too, which is harmless: one that spells out a mark was given it by a marked process.
func environOf(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// brand does nothing: macOS lets no process read another's limits.
func brand(int) uint64 { return 0 }
