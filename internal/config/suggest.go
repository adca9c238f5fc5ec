package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// matchWord finds a word whatever its letter case, and whether it is joined by hyphens, underscores or nothing.
func matchWord(written string, words []string) (string, bool) {
	written = bare(written)
	for _, word := range words {
		if bare(word) == written {
			return word, true
		}
	}
	return "", false
}

func bare(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// nearest gives the known word that written is most likely a slip for, or "" if none is close.
func nearest(written string, known []string) string {
	written = bare(written)
	best, least := "", min(len(written)/3, 3)+1
	if len(written) == 4 || len(written) == 5 {
		least = 3 // two letters swapped
	}
	for _, word := range known {
		if len(written) > len(word)+least {
			continue
		}
		if d := levenshtein.ComputeDistance(written, bare(word)); d < least {
			best, least = word, d
		}
	}
	return best
}

func didYouMean(word string) string {
	if word == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", word)
}

// unknownKey is a key that its parent's shape does not have. What that means is up to the file's reader.
type unknownKey struct {
	at     place
	name   string
	parent *shape
	beside *node // the object that holds it
}

// meant gives the key that was likely meant: an unused one spelled much the same, or the same one further in.
func (u unknownKey) meant() string {
	unused := slices.DeleteFunc(slices.Clone(u.parent.keys()), func(key string) bool { return u.beside.field(key) != nil })
	return cmp.Or(nearest(u.name, unused), u.parent.within(u.name))
}

func (s *shape) keys() []string {
	if s.key != nil {
		return s.key.words
	}
	names := make([]string, len(s.fields))
	for i, field := range s.fields {
		names[i] = field.name
	}
	return names
}

// within gives the path to the first key of that name below s, but for names so common that they say nothing.
func (s *shape) within(name string) string {
	if name == "enabled" || name == "model" {
		return ""
	}
	for _, field := range s.fields {
		key, ok := matchWord(name, field.keys())
		if !ok {
			key = field.within(name)
		}
		if key != "" {
			return field.name + "." + key
		}
	}
	return ""
}
