package remote

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// shortReply is the most that a reply sends through Temporal. Sealed, it stays under the 512 KiB at which servers warn.
const shortReply = 256 << 10

// readLogs gives the files in a folder, if they are short enough to go in a reply.
func readLogs(folder string) (logs map[string][]byte, short bool) {
	entries, _ := os.ReadDir(folder) // a step that never began has none
	logs, room := map[string][]byte{}, int64(shortReply/2)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || info.Size() > room {
			return nil, false
		}
		room -= info.Size()
		if logs[entry.Name()], err = os.ReadFile(filepath.Join(folder, entry.Name())); err != nil {
			return nil, false
		}
	}
	return logs, true
}

// keepLogs writes the logs that came with a reply beside stem.
func (r *Runner) keepLogs(end ending, stem string) (err error) {
	repo := r.Local.Repo
	for name, text := range end.reply.Logs {
		err = errors.Join(err, r.keepLog(stem, name, func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		}))
	}
	if err != nil || end.parcel == "" {
		return err
	}
	folder, err := find(repo, end.parcel, logsFolder)
	if err != nil {
		return err
	}
	logs, err := repo.Entries(folder)
	for name, entry := range logs {
		err = errors.Join(err, r.keepLog(stem, name, func(w io.Writer) error { return getPieces(repo, entry.ID, w) }))
	}
	return err
}

// keepLog takes only a name that begins like stem, which is one of the step's own.
func (r *Runner) keepLog(stem, name string, write func(io.Writer) error) error {
	if !strings.HasPrefix(name, filepath.Base(stem)) || name != filepath.Base(name) {
		return nil
	}
	// Whoever follows a transcript sees it go on, since it is not emptied first.
	file, err := openLog(filepath.Join(filepath.Dir(stem), name), 0)
	if err != nil {
		return err
	}
	redacted := r.Local.Redactor.Writer(file)
	err = errors.Join(write(redacted), redacted.Close())
	size, seekErr := file.Seek(0, io.SeekCurrent)
	return errors.Join(err, seekErr, file.Truncate(size), file.Close())
}

func openLog(path string, flag int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o600)
}
