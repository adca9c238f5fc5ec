package proof

import (
	"slices"
	"strings"
)

// These tell what a test expects from how it calls the code.
var (
	// expectation matches values, comparisons and negations.
	expectation = compile(quoted + `|-?\b\d[\w.]*|[=!<>]=+|\b(?i:true|false|nil|null|none|undefined|not|\w*assert\w*|\w*equal\w*)\b|\.to[A-Z]\w*`)
	value       = compile(quoted + `|-?\b\d[\w.]*`)
	// compared matches a constant on the right of a comparison, also in a shell.
	compared = compile(`\s(?:={1,3}|!==?|-eq|-ne) +(?:"[^"$\n]*"|'[^'\n]*'|-?\d+)`)
	exact    = pattern(`[=!]=| = | -eq |\.toBe\(|\b(?:\w*(?:assert|[sS]trict|[dD]eep|to))?[eE]quals?\(|assert_eq!`)
	negated  = pattern(`\bnot\b|\.not\.`)

	call = compile(`([\w.]*\w)\(`)
	// innerCall is one whose arguments hold no other.
	innerCall = compile(`[\w.]*\w\([^()\n]*\)`)
	checking  = pattern(`(?i:assert|expect|equal|should|require|verify|raise|throw|match|contain)|^t\.|\bto[A-Z]|^(Some|Ok|Err|func|function)\b`)
)

// keepsExpectations reports whether all the values and comparisons of one text are in another, and no new negation.
func keepsExpectations(before, after string) bool {
	of := func(text string) []string {
		all := expectation().FindAllString(strings.Join(meaningful(text), "\n"), -1)
		for i := range all {
			all[i] = squeeze(all[i])
		}
		return all
	}
	had := of(before)
	added, removed := difference(had, of(after))
	return len(had) > 0 && len(removed) == 0 && !slices.Contains(added, "not")
}

// keepsResults is keepsExpectations for a test that may call the code with other arguments.
func keepsResults(before, after string) bool {
	bare := func(text string) string {
		return innerCall().ReplaceAllStringFunc(text, func(c string) string {
			if name, _, _ := strings.Cut(c, "("); checking(name) {
				return c
			}
			return "call"
		})
	}
	return keepsExpectations(before, after) || keepsExpectations(bare(before), bare(after))
}

// keepsConstants reports whether a text still compares with each constant that it did.
func keepsConstants(before, after string) bool {
	of := func(text string) (all []string) {
		for _, line := range pick(meaningful(text), assertion) {
			all = append(all, compared().FindAllString(line, -1)...)
		}
		return all
	}
	_, removed := difference(of(before), of(after))
	return len(removed) == 0
}

// callees names the functions that a test calls, other than to check something.
func callees(text string) (names []string) {
	for _, match := range call().FindAllStringSubmatch(withoutStrings(text), -1) {
		if name := match[1]; !checking(name) {
			names = append(names, name[strings.LastIndexByte(name, '.')+1:])
		}
	}
	return names
}

// restated reports whether the gained lines check all that an assertion did, and exactly: in other words, more
// strictly, from a table or through a helper.
func restated(was string, gained []string) bool {
	subjects, values := callees(was), value().FindAllString(was, -1)
	now := value().FindAllString(strings.Join(gained, "\n"), -1)
	if exact(was) && slices.ContainsFunc(values, func(v string) bool { return !slices.Contains(now, v) }) {
		return false
	}
	if len(subjects) == 0 {
		subjects = values
	}
	strict := func(line string) bool { return assertion(line) && exact(line) && negated(line) == negated(was) }
	return slices.ContainsFunc(gained, func(line string) bool {
		byHelper := !assertion(line) && holdsAll(squeeze(line), values) && slices.ContainsFunc(gained, strict)
		return holdsAll(squeeze(line), subjects) && (strict(line) || byHelper)
	})
}
