package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"naxos/internal/plain"
)

// check compares a written value with its shape, reports what is wrong, and gives the value in its usual spelling.
func (r *report) check(s *shape, v hujson.Value, at place) *node {
	at.offset = v.StartOffset
	written := kindOf(v)
	for _, other := range s.also {
		if other.shape.fits(v) {
			n := r.check(other.shape, v, at)
			if other.convert == nil || n.kind == refused {
				return n
			}
			return other.convert(n)
		}
	}
	switch {
	case written == null && s.command && s.kind == text:
		return newText("", at)
	case written == null && !s.required:
		return &node{kind: null, at: at}
	case written != s.kind:
		return r.refuse(at, "must be %s, not %s", s.describe(), s.quote(v))
	}
	switch v := v.Value.(type) {
	case *hujson.Object:
		return r.checkObject(s, v, at)
	case *hujson.Array:
		return r.checkList(s, v, at)
	case hujson.Literal:
		switch written {
		case text:
			return r.checkText(s, v.String(), at)
		case number:
			return r.checkNumber(s, string(v), at)
		default:
			return &node{kind: boolean, scalar: string(v), at: at}
		}
	}
	return nil
}

func kindOf(v hujson.Value) kind {
	switch v.Value.Kind() {
	case '{':
		return object
	case '[':
		return list
	case '"':
		return text
	case '0':
		return number
	case 'n':
		return null
	}
	return boolean
}

// fits reports whether v is meant as s, rightly written or not. An object is known by its required keys.
func (s *shape) fits(v hujson.Value) bool {
	if kindOf(v) != s.kind {
		return slices.ContainsFunc(s.also, func(other spelling) bool { return other.shape.fits(v) })
	}
	return !slices.ContainsFunc(s.fields, func(field *shape) bool { return field.required && v.Find("/"+field.name) == nil })
}

func (r *report) checkObject(s *shape, v *hujson.Object, at place) *node {
	n := newObject(at)
	for _, member := range v.Members {
		written := member.Name.Value.(hujson.Literal).String()
		here := place{at.file, strings.TrimPrefix(at.key+"."+written, "."), member.Name.StartOffset}
		name, inner := r.checkKey(s, written, here)
		if inner == nil {
			r.unknown = append(r.unknown, unknownKey{here, written, s, n})
			continue
		}
		if earlier := n.fields[name]; earlier != nil {
			r.ignore(earlier.at, "written again further down")
		}
		n.fields[name] = r.check(inner, member.Value, here)
	}
	for _, field := range s.fields {
		if field.required && n.fields[field.name] == nil {
			r.refuse(at, "lacks %q, which must be %s", field.name, field.describe())
		}
	}
	return n
}

// checkKey gives a key's usual spelling and the shape of its value, or no shape for a key that is not known.
func (r *report) checkKey(s *shape, written string, at place) (string, *shape) {
	switch {
	case s.key == nil:
		if field := s.field(written); field != nil {
			return field.name, field
		}
	case s.key.words != nil:
		if word, ok := matchWord(written, s.key.words); ok {
			return word, s.item
		}
	default:
		return r.checkText(s.key, written, at).scalar, s.item
	}
	return "", nil
}

func (r *report) checkList(s *shape, v *hujson.Array, at place) *node {
	if s.filled && len(v.Elements) == 0 {
		return r.refuse(at, "must not be an empty list")
	}
	n := &node{kind: list, at: at}
	for i, element := range v.Elements {
		item := r.check(s.item, element, place{file: at.file, key: fmt.Sprintf("%s[%d]", at.key, i)})
		if item.is(null) {
			item = r.refuse(item.at, "must be %s, not null", s.item.describe())
		}
		n.items = append(n.items, item)
	}
	if s.command && n.items[0].is(text) && strings.TrimSpace(n.items[0].scalar) == "" {
		return r.refuse(at, "must start with a program's name")
	}
	return n
}

func (r *report) checkText(s *shape, v string, at place) *node {
	if s.command {
		v = strings.TrimSpace(v)
	}
	if s.words != nil {
		word, ok := matchWord(v, s.words)
		if !ok {
			return r.refuse(at, "must be %s, not %q%s", s.describe(), plain.Line(v, 40), didYouMean(nearest(v, s.words)))
		}
		return newText(word, at)
	}
	if s.tidy != nil {
		var err error
		if v, err = s.tidy(v); err != nil {
			return r.refuse(at, "%v", err)
		}
	}
	if s.filled && v == "" {
		return r.refuse(at, "must not be empty")
	}
	return newText(v, at)
}

func (r *report) checkNumber(s *shape, written string, at place) *node {
	v, _ := strconv.ParseFloat(written, 64) // one too large is infinite, and so out of range
	written = plain.Line(written, 40)
	switch {
	case s.whole && v != math.Trunc(v):
		return r.refuse(at, "must be a whole number, not %s", written)
	case s.positive && v <= 0:
		return r.refuse(at, "must be more than 0, not %s", written)
	case v < s.min && s.min == minTimeout:
		return r.refuse(at, "is in milliseconds and must be at least %d, not %s", minTimeout, written)
	case v < s.min:
		return r.refuse(at, "must be at least %s, not %s", formatNumber(s.min), written)
	case v > s.max:
		return r.refuse(at, "is past the limit: it must be at most %s, not %s", formatNumber(s.max), written)
	}
	return &node{kind: number, scalar: formatNumber(v), at: at}
}

// minTimeout is the shortest wait for an answer. A smaller number was surely meant as seconds.
const minTimeout = 1000

func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// describe says what to write.
func (s *shape) describe() string {
	switch {
	case s.words != nil:
		return "one of " + strings.Join(s.words, ", ")
	case s.kind == list && s.command:
		return `a list of the program and its arguments, such as ["sh", "run.sh"]`
	case s.kind == list:
		return "a list in [ ]"
	case s.kind == object && slices.ContainsFunc(s.also, func(other spelling) bool { return other.shape.kind == boolean }):
		return "true, false or an object in { }"
	case s.kind == object && len(s.fields) > 0:
		return fmt.Sprintf("an object such as {%q: …}", s.fields[0].name)
	case s.kind == object:
		return "an object in { }"
	case s.kind == boolean:
		return "true or false, without quotes"
	case s.kind == number:
		return "a number, without quotes"
	case s.command:
		return `a command in quotes ("" for none)`
	}
	return "text in quotes"
}

// quote shows a value of the wrong type. Text is left out: in the wrong place it may well be a token.
func (s *shape) quote(v hujson.Value) string {
	switch written := kindOf(v); {
	case written == object:
		return "an object"
	case written == list:
		return "a list"
	case written == text:
		return "text"
	case s.secret:
		return "a " + string(written)
	}
	return plain.Line(v.Value.(hujson.Literal).String(), 40)
}
