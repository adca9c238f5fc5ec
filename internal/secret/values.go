package secret

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// hasOpaqueWord is the cheap test that nearly all lines of code fail.
func hasOpaqueWord(line string) bool {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' || r == '(' || r == '.' }) {
		if len(word) >= 16 && (strings.ContainsAny(word, "0123456789") || isChoppy(word)) {
			return true
		}
	}
	return false
}

// looksRandom reports whether a value of at least the given length came from a generator rather than a person.
func looksRandom(value string, length int) bool {
	typed := containsAny(strings.ToLower(value), "abcdef", "123456", "a1b2c3", "deadbeef", "qwerty", "://")
	return len(value) >= length && !typed && entropy(value) >= 3 && isChoppy(value)
}

func hasRandomPart(value string) bool {
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("_-./:", r) })
	return looksRandom(value, 12) || slices.ContainsFunc(parts, func(part string) bool { return looksRandom(part, 12) })
}

// isChoppy tells random text from names and phrases, whose entropy can be as high: it changes between digits,
// capitals and small letters every few characters, and they do so once a word, if at all.
func isChoppy(value string) bool {
	const (
		other = iota
		symbol
		digit
		small
		capital
	)
	changes, previous := 0, other
	for _, r := range value {
		class := other
		switch {
		case r > unicode.MaxASCII:
			return false
		case strings.ContainsRune("!#%&*@^~+", r):
			class = symbol
		case unicode.IsDigit(r):
			class = digit
		case unicode.IsLower(r):
			class = small
		case unicode.IsUpper(r):
			class = capital
		}
		startsWord := previous == capital && class == small
		if class != previous && class != other && previous != other && !startsWord {
			changes++
		}
		previous = class
	}
	if !strings.ContainsAny(value, "0123456789") {
		return changes*4 >= len(value) // camelCase with short words comes close
	}
	return changes*5 >= len(value)
}

// entropy is Shannon's, in bits a byte.
func entropy(value string) float64 {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	var bits float64
	for _, n := range counts {
		if n > 0 {
			p := float64(n) / float64(len(value))
			bits -= p * math.Log2(p)
		}
	}
	return bits
}

func isHex(value string) bool {
	return strings.Trim(strings.TrimPrefix(value, "0x"), "0123456789abcdefABCDEF") == ""
}

func isPlaceholder(value string) bool {
	variable := strings.HasPrefix(value, "$") && strings.ToUpper(value) == value
	return variable || containsAny(strings.ToLower(value),
		"example", "placeholder", "changeme", "change_me", "change-me", "replace", "redacted", "dummy", "sample", "fake", "your",
		"xxxxx", "***", "...", "…", "${", "$(", "{{", "#{")
}

// isStockPassword knows what documentation and format strings put in a URL.
func isStockPassword(password string) bool {
	word := strings.NewReplacer("@", "a", "%40", "a", "0", "o").Replace(strings.TrimRight(strings.ToLower(password), "123!"))
	return len(password) < 4 || strings.ContainsAny(password[:1], "$<[{") || strings.HasPrefix(password, "%(") ||
		slices.Contains([]string{"pass", "pwd", "test", "xxxx", "admin", "guest", "x-oauth-basic"}, word) ||
		slices.ContainsFunc([]string{"password", "passwd", "_pass", "secret", "token", "key"}, func(end string) bool { return strings.HasSuffix(word, end) })
}
