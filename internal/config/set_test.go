package config_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"naxos/internal/config"
)

func TestSetChangesNothingElse(t *testing.T) {
	for before, after := range map[string]string{
		"":                                       "{\n  \"a\": {\n    \"b\": [\n      1\n    ]\n  }\n}\n",
		"{\"a\": {\"b\": 0 /* why */}} // end\n": "{\"a\": {\"b\": [\n      1\n    ] /* why */}} // end\n",
		"{\n  \"z\": 1 // last\n}":               "{\n  \"z\": 1, // last\n  \"a\": {\n    \"b\": [\n      1\n    ]\n  }\n}",
		"\uFEFF{\r\n\t\"a\": {\r\n\t\t\"z\": 1,\r\n\t},\r\n}": "\uFEFF{\r\n\t\"a\": {\r\n\t\t\"z\": 1,\r\n\t\t\"b\": [\r\n\t\t\t1\r\n\t\t],\r\n\t},\r\n}",
	} {
		path := filepath.Join(t.TempDir(), "config.json")
		if before != "" {
			must(t, os.WriteFile(path, []byte(before), 0o644))
		}
		must(t, config.Set(path, 0o600, []string{"a", "b"}, []byte("[1]")))
		got, err := os.ReadFile(path)
		must(t, err)
		equal(t, string(got), after)
		info, err := os.Stat(path)
		must(t, err)
		equal(t, info.Mode(), fs.FileMode(0o600))
	}
}

func TestSetLeavesAFileItCannotFollow(t *testing.T) {
	for before, want := range map[string]string{`{"a": 1}`: "not an object", "{\n\n\"a\" 1}": "3"} {
		path := filepath.Join(t.TempDir(), "config.json")
		must(t, os.WriteFile(path, []byte(before), 0o644))
		mentions(t, config.Set(path, 0o644, []string{"a", "b"}, []byte("1")), path, want)
		got, err := os.ReadFile(path)
		must(t, err)
		equal(t, string(got), before)
	}
}
