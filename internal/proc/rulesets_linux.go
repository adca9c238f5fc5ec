package proc

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// rulesets spares a start the opening of every entry in the folders on the way to protected paths, such as a full /tmp.
var rulesets rulesetCache

type rulesetCache struct {
	mu   sync.Mutex
	kept []cachedRuleset
}

type cachedRuleset struct {
	fingerprint string
	file        *os.File
}

// get returns a ruleset for the caller to close.
func (c *rulesetCache) get(attr unix.LandlockRulesetAttr, grants []grant) (*os.File, error) {
	const (
		most = 16
		// A ruleset keeps deleted files on the disk, and misses a file system mounted later.
		lifetime = 5 * time.Second
	)
	fingerprint, reliable := fingerprintOf(grants)
	if !reliable {
		return newRuleset(attr, grants)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.kept, func(r cachedRuleset) bool { return r.fingerprint == fingerprint }); i >= 0 {
		return duplicate(c.kept[i].file)
	}
	file, err := newRuleset(attr, grants)
	if err != nil {
		return nil, err
	}
	if len(c.kept) == most {
		c.drop(c.kept[0].file)
	}
	c.kept = append(c.kept, cachedRuleset{fingerprint, file})
	time.AfterFunc(lifetime, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(file)
	})
	return duplicate(file)
}

func (c *rulesetCache) drop(file *os.File) {
	c.kept = slices.DeleteFunc(c.kept, func(r cachedRuleset) bool { return r.file == file })
	_ = file.Close()
}

// fingerprintOf describes grants and the files they stand for. Landlock binds a right to a file rather than its name,
// so a ruleset goes stale once a granted path is replaced, or a folder whose entries are granted changes.
func fingerprintOf(grants []grant) (fingerprint string, reliable bool) {
	// Timestamps move in ticks of up to 10 ms, so a folder that has just changed may do so again unnoticed.
	settled := time.Now().Add(-20 * time.Millisecond).UnixNano()
	var text []byte
	for _, g := range grants {
		var info unix.Stat_t
		_ = unix.Lstat(g.path, &info) // all zero stands for absent
		text = fmt.Appendf(text, "%s\x00%d %d %d\x00", g.path, g.access, info.Dev, info.Ino)
		if g.except != nil {
			if info.Ctim.Nano() > settled {
				return "", false
			}
			text = fmt.Appendf(text, "%q %d\x00", g.except, info.Ctim.Nano())
		}
	}
	return string(text), true
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}
