package proof

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The patterns here read source in any language, so they only ever raise a concern or name a file.
// Nothing lands because one of them matched.
var (
	assertion = pattern(`(?i)assert|expect|should|\brequire\.|verify|\bt\.(error|fatal|fail)|^if .*[!=<>]=|^(! *)?(test|grep|diff|cmp|\[\[?) `)
	inert     = pattern(`^(//|#( |!|$)|/\*|\* |\*/|--( |$)|import\b|from \S+ import\b|use \S+;|package \w+;?$|const .*= require\(|\W*$)`)
	skipMark  = pattern(`(?i)\.skip\b|\bskip(now|f|test)?\(|@\S*(skip|xfail|ignore|disabled)|#\[ignore|\bx(it|describe|test)\(|\.only\(|\|\| *(true|:)\s*$|^(return|exit)( 0)?;?\s*$`)
	failWord  = pattern(`(?i)fail|error|not ok|assert|panic|File "`)
	collision = pattern(`(?i)address (already )?in use|EADDRINUSE|database is locked|resource (temporarily unavailable|busy)`)
)

func pattern(expr string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	return func(s string) bool { return compiled().MatchString(s) }
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// meaningful gives the lines that do something: no comments, imports or bare punctuation.
func meaningful(text string) []string {
	all := lines(text)
	for i, line := range all {
		all[i] = strings.TrimSpace(line)
	}
	return slices.DeleteFunc(all, inert)
}

// difference gives the lines that only one side has, in whatever order the rest stand.
func difference(before, after []string) (added, removed []string) {
	count := make(map[string]int, len(before))
	for _, line := range before {
		count[line]++
	}
	for _, line := range after {
		if count[line]--; count[line] < 0 {
			added = append(added, line)
		}
	}
	for _, line := range before {
		if count[line] > 0 {
			count[line]--
			removed = append(removed, line)
		}
	}
	return added, removed
}

// squeeze takes out what a formatter may change: spacing, the kind of quotes, and trailing commas and semicolons.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("'\"`,;", r) {
			return -1
		}
		return r
	}, text)
}

// defines reports whether text has a test of that name: as a function, or as a quoted title.
func defines(text, name string) bool {
	for at := 0; name != ""; {
		i := strings.Index(text[at:], name)
		if i < 0 {
			break
		}
		before, after := text[:at+i], text[at+i+len(name):]
		at += i + 1
		if before != "" && after != "" && before[len(before)-1] == after[0] && strings.ContainsRune("'\"`", rune(after[0])) {
			return true
		}
		declared := slices.ContainsFunc([]string{"func ", "fn ", "def ", "void ", "function ", "fun ", ") "},
			func(word string) bool { return strings.HasSuffix(before, word) })
		if declared && strings.HasPrefix(strings.TrimLeft(after, " "), "(") {
			return true
		}
	}
	return false
}

// blames reports whether output names one of the files on a line that tells of a failure.
func blames(output string, files []string) bool {
	for _, line := range lines(output) {
		named := slices.ContainsFunc(files, func(file string) bool {
			return strings.Contains(line, file[strings.LastIndexByte(file, '/')+1:])
		})
		if named && failWord(line) {
			return true
		}
	}
	return false
}
