package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// moment is a time in microseconds; zero if unknown.
type moment int64

func now() moment { return moment(time.Now().UnixMicro()) }

// listProcesses returns at least those live processes that started after since.
func listProcesses(since moment, _ int) []entry {
	const clockSlack = moment(time.Minute / time.Microsecond) // the clock may be set back
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil
	}
	var list []entry
	for i := range all {
		if startOf(&all[i]) < since-clockSlack {
			continue
		}
		if e, ok := entryOf(&all[i]); ok {
			list = append(list, e)
		}
	}
	return list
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
