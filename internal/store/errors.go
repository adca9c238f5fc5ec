package store

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// explain names the store in an error, and says what to do about the errors that a user can mend.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	file := s.Path("store.db")
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		switch cause.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
			return fmt.Errorf("the store %s is damaged (%w): move it and its -wal and -shm files aside, and run again; "+
				"what has landed is read from the branch, and other work stays under refs/naxos/", file, err)
		case codes.SQLITE_FULL, codes.SQLITE_IOERR:
			return fmt.Errorf("cannot write the store %s (%w): free some disk space, and run again", file, err)
		}
	}
	return fmt.Errorf("store %s: %w", file, err)
}
