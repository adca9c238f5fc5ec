package proof

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// split gives a copy of a mixed file in two parts, so that a cross-run can take one from each side. Rust source holds
// code and tests; package.json and pyproject.toml hold dependencies and the runner's settings. Any other file is all
// outer. command is the text of the test command and of its scripts.
func split(whole *file, command string) *file {
	f := *whole
	cut := func(text string) (outer, inner string) { return text, "" }
	concatenate := func(outer, inner string) string { return outer + "\n" + inner }
	switch name := path.Base(f.Path); {
	case path.Ext(name) == ".rs":
		cut, f.join = splitRust, concatenate
	case name == "pyproject.toml":
		cut, f.join = splitPyproject, concatenate
	case name == "package.json":
		reached := append(scriptsReached(f.whole.old, command), scriptsReached(f.whole.new, command)...)
		cut, f.join = func(text string) (string, string) { return splitPackage(text, reached) }, joinPackage
	}
	f.outer.old, f.inner.old = cut(f.whole.old)
	f.outer.new, f.inner.new = cut(f.whole.new)
	return &f
}

var (
	rustLiteral  = compile(`(?s)//[^\n]*|/\*.*?\*/|\br##".*?"##|\br#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'`)
	rustTestItem = pattern(`#\[(cfg\((all\()?test\b|(\w+::)*(rs)?test\b)`)
)

// splitRust takes out the top-level items that are only built for tests.
func splitRust(text string) (code, tests string) {
	bare := strings.SplitAfter(rustLiteral().ReplaceAllStringFunc(text, func(s string) string {
		return strings.Repeat("\n", strings.Count(s, "\n"))
	}), "\n")
	var outer, inner, item strings.Builder
	depth, forTests := 0, false
	for i, line := range strings.SplitAfter(text, "\n") {
		item.WriteString(line)
		forTests = forTests || depth == 0 && rustTestItem(bare[i])
		depth += strings.Count(bare[i], "{") - strings.Count(bare[i], "}")
		if end := strings.TrimSpace(bare[i]); depth > 0 || !strings.HasSuffix(end, "}") && !strings.HasSuffix(end, ";") {
			continue
		}
		if forTests {
			inner.WriteString(item.String())
		} else {
			outer.WriteString(item.String())
		}
		item.Reset()
		forTests = false
	}
	return outer.String() + item.String(), inner.String()
}

func splitPyproject(text string) (rest, runner string) {
	var outer, inner strings.Builder
	into := &outer
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[tool.pytest") {
			into = &inner
		} else if strings.HasPrefix(line, "[") {
			into = &outer
		}
		into.WriteString(line)
	}
	return outer.String(), inner.String()
}

type npmManifest map[string]json.RawMessage

func readPackage(text string) (all npmManifest, scripts map[string]string) {
	scripts = map[string]string{}
	if json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &all) == nil && string(all["scripts"]) != "null" {
		_ = json.Unmarshal(all["scripts"], &scripts) // what is wrong with it is for the package manager to say
	}
	return all, scripts
}

var scriptWord = compile(`[\w:.*-]+`)

// scriptsReached names the scripts of a package.json that a command mentions, and those that they mention in turn.
func scriptsReached(manifest, command string) (reached []string) {
	_, scripts := readPackage(manifest)
	words := scriptWord().FindAllString("test "+command, -1)
	for i := 0; i < len(words); i++ {
		word := strings.TrimPrefix(words[i], "npm:")
		prefix, glob := strings.CutSuffix(word, "*")
		for name, script := range scripts {
			if slices.Contains([]string{word, "pre" + word, "post" + word}, name) || glob && prefix != "" && strings.HasPrefix(name, prefix) {
				reached, words = append(reached, name), append(words, scriptWord().FindAllString(script, -1)...)
				delete(scripts, name)
			}
		}
	}
	return reached
}

func splitPackage(text string, reached []string) (rest, runner string) {
	all, scripts := readPackage(text)
	if all == nil {
		return text, ""
	}
	picked := npmManifest{}
	for _, key := range []string{"jest", "vitest", "mocha", "ava"} {
		if value, ok := all[key]; ok {
			picked[key] = value
			delete(all, key)
		}
	}
	for _, name := range reached {
		if script, ok := scripts[name]; ok {
			picked["scripts."+name] = encode(script)
			delete(scripts, name)
		}
	}
	if all["scripts"] = encode(scripts); len(picked) == 0 {
		return string(encode(all)), ""
	}
	return string(encode(all)), string(encode(picked))
}

func joinPackage(rest, runner string) string {
	all, scripts := readPackage(rest)
	picked, _ := readPackage(runner)
	if all == nil {
		return rest
	}
	maps.DeleteFunc(picked, func(key string, value json.RawMessage) bool {
		name, isScript := strings.CutPrefix(key, "scripts.")
		if script := ""; isScript && json.Unmarshal(value, &script) == nil {
			scripts[name] = script
		}
		return isScript
	})
	maps.Copy(all, picked)
	all["scripts"] = encode(scripts)
	return string(encode(all))
}

func encode[T npmManifest | map[string]string | string](value T) json.RawMessage {
	data, _ := json.MarshalIndent(value, "", " ") // these types always encode
	return data
}
