// Package textfile reads and writes the files that users type, however their editor saved them.
// What the text means is left to callers.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read gives a file's text as UTF-8, with LF line ends and no byte order mark.
// It refuses a file of more than limit bytes. The error for a missing file matches fs.ErrNotExist.
func Read(path string, limit int64) ([]byte, error) {
	saved, err := readBytes(path, limit)
	if err != nil {
		return nil, err
	}
	return Clean(saved), nil
}

// Clean does to bytes from elsewhere what Read does to a file.
func Clean(saved []byte) []byte {
	text := decode(saved)
	if !utf8.Valid(text) {
		text = []byte(string(bytes.Runes(text))) // one U+FFFD for each bad byte, as encoding/json gives
	}
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

func decode(saved []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // bad input is replaced, never refused
	return text
}

func readBytes(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var saved bytes.Buffer
	if info.Size() <= limit {
		saved.Grow(int(info.Size()) + bytes.MinRead)
		// A pipe has no size, so the read is bounded too.
		if _, err := saved.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
			return nil, err
		}
	}
	if max(info.Size(), int64(saved.Len())) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s; shorten or split it", path, size(limit))
	}
	return saved.Bytes(), nil
}

// size writes a limit the way the manual does, such as "16 MiB".
func size(n int64) string {
	return strings.Replace(humanize.IBytes(uint64(n)), ".0 ", " ", 1)
}
