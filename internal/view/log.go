package view

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"naxos/internal/engine"
	"naxos/internal/plain"
)

// OpenLog opens the Log of one of the feature's calls or checks. It opens no other file, whatever the name.
func (r *Reader) OpenLog(log string) (*os.File, error) {
	name, ok := strings.CutPrefix(filepath.Clean(log), engine.Logs(r.Feature)+"/")
	if !ok {
		return nil, fmt.Errorf("%q is not a log of %s: %w", log, r.Feature, fs.ErrNotExist)
	}
	return os.OpenInRoot(r.Store.Path(engine.Logs(r.Feature)), name)
}

// Tail gives the last limit bytes of a Log, cleaned. A log that has not been begun, or is gone, is empty.
func (r *Reader) Tail(log string, limit int64) (tail string, err error) {
	err = r.readLog(log, func(file *os.File) error {
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		from := max(size-limit, 0)
		data, err := io.ReadAll(io.NewSectionReader(file, from, limit))
		lines := strings.Split(string(data), "\n")
		if from > 0 && len(lines) > 2 {
			lines = lines[1:] // it is cut
		}
		for i, line := range lines {
			lines[i] = logLine(line)
		}
		tail = strings.Join(lines, "\n")
		return err
	})
	return tail, err
}

// CopyLog writes a whole Log, cleaned and indented, in bounded memory: a line too long for that is broken.
func (r *Reader) CopyLog(w *bufio.Writer, log string) error {
	return r.readLog(log, func(file *os.File) error {
		for lines := bufio.NewReaderSize(file, 64<<10); ; {
			line, _, err := lines.ReadLine()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			_, _ = w.WriteString("    ") // the writer keeps its error
			_, _ = w.WriteString(logLine(string(line)))
			if err := w.WriteByte('\n'); err != nil {
				return err
			}
		}
	})
}

func (r *Reader) readLog(log string, read func(*os.File) error) error {
	file, err := r.OpenLog(log)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return read(file)
}

// logLine cleans one line, so that an escape sequence that is never closed hides no more than that. As on a terminal,
// a progress bar leaves only its last state.
func logLine(line string) string {
	line = strings.TrimRight(line, "\r")
	if strings.IndexByte(line, '\r') >= 0 {
		line = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return plain.Text(line)
}
