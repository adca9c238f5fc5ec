package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
)

// Write replaces a file atomically and durably, making its folder if need be.
// An existing file keeps its mode, and a symbolic link is followed.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := replace(target(path), data, perm); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte, perm fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, perm, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// target follows symbolic links, even to a file that does not exist yet.
func target(path string) string {
	for range 40 { // the kernel's own limit
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(link) {
			link = filepath.Join(dir, link)
		}
		path = link
	}
	return path
}

// Edit passes a file's text to change, as UTF-8 with its own line ends, and writes the result back in the
// file's own encoding. It writes nothing if the text is the same. If the user saves the file meanwhile,
// change is called again. Only one process may Edit a file at a time.
func Edit(path string, limit int64, change func(text []byte) ([]byte, error)) error {
	removeLeftovers(target(path))
	saved, err := readBytes(path, limit)
	if err != nil {
		return err
	}
	for range 5 {
		before := decode(saved)
		after, err := change(before)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if bytes.Equal(before, after) {
			return nil
		}
		if after, err = encodeLike(saved, after); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		now, err := readBytes(path, limit)
		if err != nil {
			return err
		}
		if bytes.Equal(now, saved) {
			return Write(path, after, 0o666)
		}
		saved = now
	}
	return fmt.Errorf("%s keeps changing, so it was left as it is", path)
}

func encodeLike(saved, text []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(saved, []byte("\uFEFF")):
		return append([]byte("\uFEFF"), text...), nil
	case bytes.HasPrefix(saved, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(saved, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	}
	return text, nil
}

// removeLeftovers removes the temporary files of writes that were killed, which would litter the user's checkout.
// renameio names them with a dot, the file's name and a random 63-bit number.
func removeLeftovers(path string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		number, ok := strings.CutPrefix(e.Name(), "."+filepath.Base(path))
		if ok && len(number) > 14 && strings.Trim(number, "0123456789") == "" {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
