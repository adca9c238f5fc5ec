package testreport

import (
	"bufio"
	"errors"
	"strconv"
	"strings"
)

// shortXML cuts each text, attribute value and CDATA section to about maxLine, because the decoder holds a whole one
// in memory. It also drops the control characters that runners copy from tests' output, and that XML forbids.
type shortXML struct {
	r *bufio.Reader
	// until ends the present stretch: "" for text, ">" in a tag, a quote in a value, or what closes CDATA or a comment.
	until    string
	length   int
	inEntity bool
	pending  string
}

func (s *shortXML) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if s.pending != "" {
			p[n], s.pending = s.pending[0], s.pending[1:]
			n++
			continue
		}
		b, err := s.r.ReadByte()
		if err != nil {
			return n, err
		}
		switch {
		case forbidden(uint64(b)), b == '&' && s.skipForbiddenReference():
			continue
		case s.boundary(b):
			s.length, s.inEntity = 0, false
		case s.length > 2*maxLine:
			return n, errors.New("a tag or an entity is too long")
		case s.length >= maxLine && s.until != ">" && !s.inEntity && (b&0xC0 != 0x80 || s.length == cutHere):
			s.length = cutHere
			continue
		default:
			s.length++
			s.inEntity = len(s.until) < 2 && (b == '&' || s.inEntity && b != ';')
		}
		p[n] = b
		n++
	}
	return n, nil
}

func forbidden(char uint64) bool { return char < ' ' && char != '\n' && char != '\r' && char != '\t' }

// skipForbiddenReference passes over the rest of a reference such as &#27; or &#x1b;.
func (s *shortXML) skipForbiddenReference() bool {
	next, _ := s.r.Peek(len("#x001b;"))
	name, _, closed := strings.Cut(string(next), ";")
	digits, numeric := strings.CutPrefix(name, "#")
	if !closed || !numeric {
		return false
	}
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	if char, err := strconv.ParseUint(digits, base, 8); err != nil || !forbidden(char) {
		return false
	}
	_, _ = s.r.Discard(len(name) + 1)
	return true
}

// cutHere is the length of a stretch whose rest is being dropped.
const cutHere = 2 * maxLine

// boundary says whether b starts or ends a stretch, and moves on to the next.
func (s *shortXML) boundary(b byte) bool {
	switch {
	case s.until == "" && b == '<':
		s.until = ">"
		if s.take("![CDATA[") {
			s.until = "]]>"
		} else if s.take("!--") {
			s.until = "-->"
		}
	case s.until == ">" && (b == '"' || b == '\''):
		s.until = string(b)
	case s.until == "" || b != s.until[0] || !s.take(s.until[1:]):
		return false
	case b == '"' || b == '\'':
		s.until = ">"
	default:
		s.until = ""
	}
	return true
}

// take passes text on if it comes next.
func (s *shortXML) take(text string) bool {
	if next, _ := s.r.Peek(len(text)); string(next) != text {
		return false
	}
	_, _ = s.r.Discard(len(text))
	s.pending = text
	return true
}
