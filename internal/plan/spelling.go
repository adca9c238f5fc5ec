package plan

import (
	"math"
	"path"
	"strconv"
	"strings"

	"naxos/internal/plain"
)

// key folds a field's name, so that acceptanceCriteria and acceptance_criteria are one.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_' || r == '-' || r == ' ':
			return -1
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// The functions below give "" for a word that they do not know.

func statusOf(word string) Status {
	switch key(word) {
	case "pending", "open", "todo", "notstarted", "new", "ready", "backlog":
		return Pending
	case "inprogress", "partial", "started", "doing", "review":
		return InProgress
	case "paused":
		return Paused
	case "passed", "done", "completed", "complete":
		return Passed
	case "failed", "regressionfailed":
		return Failed
	case "skipped", "skip", "deferred", "cancelled", "canceled":
		return Skipped
	case "blocked":
		return Blocked
	case "decomposed":
		return Decomposed
	}
	return ""
}

// complexityOf reads a number as story points.
func complexityOf(word string) Complexity {
	switch key(word) {
	case "simple", "trivial", "easy", "low", "small", "1", "2":
		return Simple
	case "medium", "moderate", "3", "4", "5":
		return Medium
	case "complex", "hard", "high", "large", "6", "7", "8":
		return Complex
	case "expert", "9", "10", "13":
		return Expert
	}
	return ""
}

func strategyOf(word string) Strategy {
	switch key(word) {
	case "tddsimple", "tdd":
		return TDDSimple
	case "testafter":
		return TestAfter
	case "threesessiontdd", "threesession":
		return ThreeSession
	case "threesessiontddlite", "tddlite":
		return ThreeSessionLite
	case "notest", "none":
		return NoTest
	}
	return ""
}

// priorityOf reads 1.5, "high" or "P1-High". The words rank like P0 to P3.
func priorityOf(word string) (float64, bool) {
	switch key(word) {
	case "critical", "urgent", "highest":
		return 0, true
	case "high":
		return 1, true
	case "medium", "normal":
		return 2, true
	case "low":
		return 3, true
	}
	if rank, ok := strings.CutPrefix(strings.ToLower(word), "p"); ok {
		word = rank[:len(rank)-len(strings.TrimLeft(rank, "0123456789"))]
	}
	n, err := strconv.ParseFloat(word, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

// cleanPath gives a path with forward slashes, and "" for the folder itself.
func cleanPath(p string) string {
	if p = path.Clean(strings.ReplaceAll(p, `\`, "/")); p == "." {
		return ""
	}
	return p
}

// quote shows a user's value in a message.
func quote(value string) string {
	const most = 120
	if len(value) > most {
		value = strings.ToValidUTF8(value[:most], "") + "…"
	}
	return strconv.Quote(value)
}

// name shows a story's id in a message.
func name(id string) string { return plain.Line(id, 80) }

// firstFew keeps a list of messages short enough to read.
func firstFew(messages []string, most int) []string {
	if len(messages) <= most {
		return messages
	}
	return append(messages[:most:most], "and "+strconv.Itoa(len(messages)-most)+" more")
}
