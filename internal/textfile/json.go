package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// maxDepth stays well inside the stack, since hujson recurses without a limit of its own.
const maxDepth = 100_000

// maxLenientValues bounds hujson's tree, which takes about a second for each million values.
const maxLenientValues = 500_000

// JSON reads a file of JSON with comments and trailing commas, and gives standard JSON with the same lines.
// A syntax error names the file and the line.
func JSON(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	if err != nil {
		return nil, err
	}
	if text, err = Standard(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Standard gives text with its comments and trailing commas blanked, so every value keeps its offset.
// It leaves its argument as it was. A syntax error names the line.
func Standard(text []byte) ([]byte, error) {
	if json.Valid(text) {
		return text, nil // without the cost of hujson's tree
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("line 1: the file is empty; it should hold JSON")
	}
	if depth(text) > maxDepth {
		return nil, fmt.Errorf("brackets are nested over %d deep", maxDepth)
	}
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxLenientValues {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{}))
		return nil, fmt.Errorf("line %d: %w; a file of over 500,000 values must be strict JSON, with no comment or trailing comma",
			1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
	}
	// hujson works in place, and wants comments to be valid UTF-8 and to end in a line break.
	work := append(bytes.Clone(text), '\n')
	masked := !utf8.Valid(text)
	for i := 0; masked && i < len(text); i++ {
		if text[i] >= utf8.RuneSelf {
			work[i] = '?'
		}
	}
	work, err := hujson.Standardize(work)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		last := 1 + bytes.Count(bytes.TrimRight(text, " \t\r\n"), []byte("\n"))
		return nil, fmt.Errorf("line %d: the JSON ends too soon; look for an unclosed bracket, quote or comment", last)
	}
	if err != nil {
		// A bad literal is quoted whole, and may be long or hold a secret.
		cause, _, literal := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if literal {
			cause += `not a JSON value; text goes in double quotes, on one line, with \\ for a backslash`
		}
		return nil, errors.New(cause)
	}
	for i := 0; masked && i < len(text); i++ {
		if work[i] == '?' {
			work[i] = text[i]
		}
	}
	return work[:len(text)], nil
}

// depth estimates the deepest nesting. It counts brackets in strings too, which matters little at maxDepth.
func depth(text []byte) (deepest int) {
	open := 0
	for _, c := range text {
		switch c {
		case '[', '{':
			open++
			deepest = max(deepest, open)
		case ']', '}':
			open = max(open-1, 0)
		}
	}
	return deepest
}
