package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The patterns here read source in any language, so they are guesses. They raise a concern, or say which file it is
// about and whose word can settle it. No failing test is excused because one of them matched.
var (
	assertionWord = pattern(`(?i)assert|expect|should|\brequire\.|verify|\bt\.(error|fatal|fail)|^if .*([!<>]|==)|^(! *)?(test|grep|diff|cmp|\[\[?) `)
	// goFailure only reports what the line before it has found, so its wording is no part of what a test expects.
	goFailure = pattern(`^t\.(Error|Fatal|Fail)`)
	inert     = pattern(`^(//|#( |!|$)|/\*|\* |\*/|--( |$)|import\b|from \S+ import\b|use \S+;|package \w+;?$|const .*= require\(|\W*$)`)
	skipMark  = pattern(`(?i)\.(skip|todo)\b|\bskip(now|f|test)?\(|@\S*(skip|xfail|ignore|disabled)|#\[ignore|\bx(it|describe|test)\(`)
	// ending stops a test as a pass, and swallowing turns a command's failure into one.
	ending     = pattern(`(^|[{;:)&|] *)((return|exit)( 0)?|(\w+\.)?_?[eE]xit\(0?\))[ ;}]*$`)
	swallowing = pattern(`(?m)(\|\||;) *(true|:|exit 0|echo)(\W|$)|^\s*exit 0|^\t@?-|set \+e`)
	// inverting makes a test pass by failing.
	inverting = pattern(`#\[should_panic|\.(fails|failing)\b`)
	// rigging makes a runner leave out other tests, or call their failures passes.
	rigging     = compile(`(?m)^\s*(it|test|describe)\.only\(|\.outcome *= *""|m\.Run\(\)\s*os\.Exit\(0\)`)
	discovering = pattern(`\bfor .* in .*\*|\bfind |(?i:readdir|listdir|glob|discover)`)
	mocking     = pattern(`(?i)mock|stub|fake|patch|spy`)
	aboutTests  = pattern(`(?i)test|spec|check|skip|exclude|ignore`)
	failWord    = pattern(`(?i)fail|error|not ok|assert|panic|File "`)
	collision   = pattern(`(?i)address (already )?in use|EADDRINUSE|database is locked|resource (temporarily unavailable|busy)`)

	literal    = compile(quoted)
	identifier = compile(`[A-Za-z_]\w+`)
)

const quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`"

func compile(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func pattern(expr string) func(string) bool {
	compiled := compile(expr)
	return func(s string) bool { return compiled().MatchString(s) }
}

// withoutStrings empties the string literals, whose words are not code.
func withoutStrings(text string) string { return literal().ReplaceAllString(text, `""`) }

func assertion(line string) bool { return assertionWord(withoutStrings(line)) }

func asserts(text string) bool { return slices.ContainsFunc(meaningful(text), assertion) }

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

// gist is a text without its comments and its layout.
func gist(text string) string {
	return squeeze(strings.Join(slices.DeleteFunc(lines(text), func(line string) bool {
		line = strings.TrimSpace(line)
		return inert(line) && strings.Trim(line, "()[]{},; ") != ""
	}), ""))
}

// holdsAll reports whether a gist has each of the lines, of which there must be some.
func holdsAll(gist string, lines []string) bool {
	return len(lines) > 0 && !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(gist, squeeze(line)) })
}

// definitions gives the places just after name where text defines it: as a function, or as a quoted title.
func definitions(text, name string) (ends []int) {
	for at := 0; name != ""; {
		i := strings.Index(text[at:], name)
		if i < 0 {
			break
		}
		before, after := text[:at+i], text[at+i+len(name):]
		at += i + len(name)
		title := before != "" && after != "" && before[len(before)-1] == after[0] && strings.ContainsRune("'\"`", rune(after[0]))
		declared := strings.HasPrefix(strings.TrimLeft(after, " "), "(") &&
			slices.ContainsFunc([]string{"func ", "fn ", "def ", "void ", "function ", "fun ", ") "},
				func(word string) bool { return strings.HasSuffix(before, word) })
		if title || declared {
			ends = append(ends, at)
		}
	}
	return ends
}

func defines(text, name string) bool { return len(definitions(text, name)) > 0 }

// body gives what follows the name in each definition of it.
func body(text, name string) string {
	var all strings.Builder
	for _, at := range definitions(text, name) {
		_, end := block(text, at)
		all.WriteString(text[at:end])
	}
	return all.String()
}

// block gives the extent of the line at a place in text, with the lines that are indented under it or close it.
func block(text string, at int) (start, end int) {
	start = strings.LastIndexByte(text[:at], '\n') + 1
	end = start
	for line := range strings.Lines(text[start:]) {
		rest := strings.TrimSpace(line)
		closes := strings.IndexAny(rest, "})") == 0 && indent(line) == indent(text[start:])
		if end > start && rest != "" && indent(line) <= indent(text[start:]) && !closes {
			break
		}
		end += len(line)
	}
	return start, end
}

// items cuts text into its top-level blocks.
func items(text string) (all []string) {
	for text != "" {
		_, end := block(text, 0)
		all, text = append(all, text[:end]), text[end:]
	}
	return all
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// without cuts a definition out of text, with its attributes and decorators.
func without(text, name string) string {
	ends := definitions(text, name)
	if len(ends) != 1 {
		return text
	}
	start, end := block(text, ends[0])
	for start > 0 {
		above := strings.LastIndexByte(text[:start-1], '\n') + 1
		if line := strings.TrimSpace(text[above:start]); !strings.HasPrefix(line, "#[") && !strings.HasPrefix(line, "@") {
			break
		}
		start = above
	}
	return text[:start] + text[end:]
}

// blames reports whether output names one of the files on a line that tells of a failure.
func blames(output string, files []string) bool {
	return slices.ContainsFunc(lines(output), func(line string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(line, path.Base(file)) }) && failWord(line)
	})
}

// isSupport guesses from its name whether a test file only serves other tests.
func isSupport(file string) bool {
	name := strings.ToLower(path.Base(file))
	has := func(part string) bool { return strings.Contains(name, part) }
	return isData(file) || has("helper") || name == "conftest.py" || !has("test") && !has("spec") && path.Ext(name) != ".rs"
}

// isData reports whether a test file is a fixture, a snapshot or a golden file.
func isData(file string) bool {
	return slices.Contains([]string{
		".snap", ".snapshot", ".ambr", ".golden", ".out", ".expected", ".txt", ".md", ".json", ".jsonl", ".yaml", ".yml", ".toml",
		".csv", ".xml", ".html", ".svg", ".png", ".jpg", ".pdf",
	}, path.Ext(file)) || strings.Contains("/"+file, "/testdata/")
}

func isMakefile(file string) bool {
	name := strings.ToLower(path.Base(file))
	return strings.HasSuffix(name, "makefile") || path.Ext(name) == ".mk" || name == "justfile" || strings.HasPrefix(name, "taskfile.")
}

// stem is a file's name up to its first dot.
func stem(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "."), ".")
	return name
}
