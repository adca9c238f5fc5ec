package proc

import (
	"errors"
	"maps"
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

// grant allows access to some of a folder's entries and all beneath them.
type grant struct {
	folder string
	names  []string
	access access
}

// grants turns rules into what Landlock takes. It can only allow, so a path is kept out of an allowed folder
// by allowing, in each folder on the way to it, all the other entries.
func (rs rules) grants() []grant {
	onTheWay := map[string]bool{}
	for _, r := range rs {
		for path := r.path; !onTheWay[path]; path = filepath.Dir(path) {
			onTheWay[path] = true
		}
	}
	var grants []grant
	for _, path := range slices.Sorted(maps.Keys(onTheWay)) {
		least := rs.least(path)
		if least > hidden && (path == "/" || least > rs.least(filepath.Dir(path))) {
			grants = append(grants, grant{filepath.Dir(path), []string{filepath.Base(path)}, least})
		}
		if own := rs.at(path); own > least {
			others := slices.DeleteFunc(namesIn(path), func(name string) bool { return onTheWay[filepath.Join(path, name)] })
			grants = append(grants, grant{path, others, own})
		}
	}
	return grants
}

func namesIn(folder string) []string {
	dir, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

func (g grant) addTo(ruleset uintptr, handled uint64) error {
	rights := handled & readRights
	if g.access == writable {
		rights = handled &^ deviceRights
	}
	folder, err := unix.Open(g.folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return unlessAbsent(err)
	}
	defer unix.Close(folder) //nolint:errcheck // nothing was written
	for _, name := range g.names {
		if err := allow(ruleset, folder, name, rights); err != nil {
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
	defer unix.Close(fd) //nolint:errcheck // nothing was written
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
