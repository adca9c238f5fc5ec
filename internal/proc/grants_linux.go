package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listing folders is not restricted, and running a program needs the right to read it.
const (
	readRights  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	fileRights  = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writeRights = fileRights&^readRights | deviceRights | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// grant allows access to a path and all beneath it.
type grant struct {
	path   string
	access access
	// except, if set, narrows the grant to the folder's entries that have other names.
	except []string
}

// grants turns rules into what Landlock takes. It can only allow, so a path is kept out of an allowed folder
// by allowing, in each folder on the way to it, all the other entries.
func (rs rules) grants() []grant {
	onTheWay := map[string][]string{"/": nil}
	for _, r := range rs {
		for path := r.path; path != "/"; path = filepath.Dir(path) {
			parent, name := filepath.Dir(path), filepath.Base(path)
			if slices.Contains(onTheWay[parent], name) {
				break
			}
			onTheWay[parent] = append(onTheWay[parent], name)
		}
	}
	var grants []grant
	var walk func(path string, inherited access)
	walk = func(path string, inherited access) {
		least := rs.least(path)
		if least > inherited {
			grants = append(grants, grant{path: path, access: least})
		}
		if own := rs.at(path); own > least {
			grants = append(grants, grant{path, own, onTheWay[path]})
		}
		for _, name := range onTheWay[path] {
			walk(filepath.Join(path, name), least)
		}
	}
	walk("/", hidden)
	return grants
}

func newRuleset(attr unix.LandlockRulesetAttr, grants []grant) (*os.File, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	ruleset := os.NewFile(fd, "landlock")
	for _, g := range grants {
		if err := g.addTo(fd, attr.Handled_access_fs); err != nil {
			_ = ruleset.Close()
			return nil, fmt.Errorf("allow %s: %w", g.path, err)
		}
	}
	return ruleset, nil
}

func (g grant) addTo(ruleset uintptr, handled uint64) error {
	rights := handled & readRights
	if g.access == writable {
		rights = handled &^ deviceRights
	}
	if g.except == nil {
		return allow(ruleset, unix.AT_FDCWD, g.path, rights)
	}
	fd, err := unix.Open(g.path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return unlessAbsent(err)
	}
	folder := os.NewFile(uintptr(fd), g.path)
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if slices.Contains(g.except, name) {
			continue
		}
		if err := allow(ruleset, fd, name, rights); err != nil {
			return err
		}
	}
	return nil
}

// allow never follows a symbolic link: its target is allowed, or not, for where it is.
func allow(ruleset uintptr, folder int, name string, rights uint64) error {
	fd, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return unlessAbsent(err)
	}
	defer unix.Close(fd)
	add := func(rights uint64) unix.Errno {
		attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
		return errno
	}
	errno := add(rights)
	if errno == unix.EINVAL { // not a folder
		errno = add(rights & fileRights)
	}
	if errno != 0 && errno != unix.EBADFD { // EBADFD: on a file system that Landlock does not govern
		return errno
	}
	return nil
}

// unlessAbsent drops the errors for a path that is not there or out of reach anyway, such as a dead mount.
func unlessAbsent(err error) error {
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		return err
	}
	return nil
}
