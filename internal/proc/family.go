package proc

import (
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// leftoverGrace is how long a process that nobody is waiting for has between SIGTERM and SIGKILL.
	leftoverGrace = time.Second
	// killPatience is how long SIGKILL may take before a process counts as a survivor.
	killPatience = 2 * time.Second
	// listingRounds bounds how often a listing goes back for processes started meanwhile, which on a busy machine never end.
	listingRounds = 8
)

// identity tells a process from a later one that was given the same pid.
type identity struct {
	pid     int
	started uint64
}

// entry is a live process as the system lists it.
type entry struct {
	identity
	parent, session int
	// brand is a number that descendants inherit whatever they do to their environment; zero if there is none.
	brand uint64
}

// family finds and ends related processes. No one sign of kinship is enough: a process can leave its session,
// outlive its parent and clear its environment, so each member leads to more through all of them.
type family struct {
	mark Mark
	// leader is the process that naxos started, if this is the family of one.
	leader int
	brand  uint64
	// since is a moment before the leader started.
	since   moment
	members []entry
}

func (f *family) foundBy(leader int) {
	f.leader = leader
	if f.mark != "" {
		f.brand = brand(leader)
	}
}

// find brings members up to date.
func (f *family) find() {
	ties := newTies(f.leader, f.brand)
	known := make(map[identity]bool, len(f.members))
	for _, m := range f.members {
		known[m.identity] = true
	}
	f.members = nil
	admit := func(e entry) bool {
		if ties.spared(e) {
			return false
		}
		ties.add(e)
		f.members = append(f.members, e)
		return true
	}
	var others []entry
	// Each is judged as it is listed. If it forks and exits before that, the listing goes on to its child.
	eachProcess(f.since, f.leader, func(e entry) {
		if known[e.identity] || ties.reach(e) || f.mark != "" && f.mark.in(environOf(e.pid)) {
			admit(e)
		} else {
			others = append(others, e)
		}
	})
	for before := 0; len(f.members) > before; {
		before = len(f.members)
		others = slices.DeleteFunc(others, func(e entry) bool { return ties.reach(e) && admit(e) })
	}
}

// end asks the members to leave, kills those that stay past the grace period, and returns those that remain.
func (f *family) end(grace time.Duration) (survivors []int) {
	f.find()
	if grace > 0 && len(f.members) > 0 {
		f.signal(syscall.SIGTERM, time.Now().Add(grace))
	}
	for deadline := time.Now().Add(killPatience); len(f.members) > 0 && time.Now().Before(deadline); {
		f.signal(syscall.SIGKILL, deadline)
	}
	for _, m := range f.members {
		survivors = append(survivors, m.pid)
	}
	return survivors
}

// signal signals the members, waits until they are gone or the deadline passes, and looks for those they started
// meanwhile. It polls because they are not naxos's children.
func (f *family) signal(sig syscall.Signal, deadline time.Time) {
	for _, m := range f.members {
		m.signal(sig)
	}
	pause := 200 * time.Microsecond
	for slices.ContainsFunc(f.members, entry.alive) && time.Now().Before(deadline) {
		time.Sleep(pause)
		pause = min(2*pause, 20*time.Millisecond)
	}
	f.find()
}

func (e entry) alive() bool {
	current, ok := describe(e.pid)
	return ok && current.identity == e.identity
}

func (e entry) signal(sig syscall.Signal) {
	// On Linux this opens a pidfd, so the process that passes the check below is the one that gets the signal.
	p, err := os.FindProcess(e.pid)
	if err != nil {
		return
	}
	if e.alive() {
		_ = p.Signal(sig)
	}
	_ = p.Release()
}

// ties holds what the members found so far have in common with their kin.
type ties struct {
	parents, sessions map[int]bool
	brands            map[uint64]bool
	// line is naxos and its ancestors, read on first use.
	line []entry
}

func newTies(leader int, brand uint64) *ties {
	return &ties{parents: map[int]bool{}, sessions: map[int]bool{leader: true}, brands: map[uint64]bool{brand: true}}
}

func (t *ties) reach(e entry) bool {
	return t.parents[e.parent] || e.session > 1 && t.sessions[e.session] || e.brand != 0 && t.brands[e.brand]
}

// add never ties in a session or brand that naxos's own line has, such as the user's terminal.
func (t *ties) add(e entry) {
	t.parents[e.pid] = true
	if !slices.ContainsFunc(t.line, func(own entry) bool { return own.session == e.session }) {
		t.sessions[e.session] = true
	}
	if !slices.ContainsFunc(t.line, func(own entry) bool { return own.brand == e.brand }) {
		t.brands[e.brand] = true
	}
}

func (t *ties) spared(e entry) bool {
	if t.line == nil {
		for own, ok := describe(os.Getpid()); ok; own, ok = describe(own.parent) {
			t.line = append(t.line, own)
		}
	}
	return e.pid <= 1 || e.pid == os.Getpid() || slices.ContainsFunc(t.line, func(own entry) bool { return own.pid == e.pid })
}
