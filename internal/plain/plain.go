// Package plain makes text from agents, tests and users safe and short enough to show.
package plain

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Text removes escape sequences and control characters, keeping line breaks and tabs.
func Text(s string) string {
	if isPlainASCII(s) {
		return s
	}
	return replaceControls(ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")), -1)
}

// Code is Text for a change that a person is to judge. It marks each control character and removes nothing, since
// whatever stood inside an escape sequence would land unseen.
func Code(s string) string { return replaceControls(strings.ReplaceAll(s, "\r\n", "\n"), '\uFFFD') }

func replaceControls(s string, with rune) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return with
		}
		return r
	}, s)
}

func isPlainASCII(s string) bool {
	for i := range len(s) {
		if c := s[i]; c > '~' || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// Line is Text on one line of at most width columns.
func Line(s string, width int) string {
	return ansi.Truncate(strings.Join(strings.Fields(Text(s)), " "), width, "…")
}

// Clip shortens s to about limit bytes. It cuts the middle, since a cause tends to stand at either end.
func Clip(s string, limit int) string {
	const room = 40 // for the note about the cut
	if len(s) <= limit {
		return s
	}
	keep := max(limit-room, 0)
	head, tail := s[:keep/3], s[len(s)-(keep-keep/3):]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(s)-keep, tail), "")
}

// Count gives "1 story" or "3 stories".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// List joins the first few items and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
