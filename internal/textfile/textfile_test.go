package textfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/renameio/v2"

	"naxos/internal/textfile"
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.json")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("the file holds %q (%v), want %q", got, err, want)
	}
}

var savedForms = map[string]string{
	"clean":     "é\nb\n",
	"windows":   "\uFEFFé\r\nb\r\n",
	"old mac":   "é\rb\r",
	"utf-16 le": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00",
	"utf-16 be": "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
}

func TestEverySavedFormReadsAlikeAndSurvivesAnEdit(t *testing.T) {
	for name, saved := range savedForms {
		path := save(t, saved)
		if got, err := textfile.Read(path, 100); string(got) != "é\nb\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		check(t, textfile.Edit(path, 100, func(text []byte) ([]byte, error) {
			return bytes.ReplaceAll(text, []byte("b"), []byte("c")), nil
		}))
		holds(t, path, strings.ReplaceAll(saved, "b", "c"))
	}
}

func TestReadRefusesWhatItCannotHold(t *testing.T) {
	path := save(t, strings.Repeat("x", 1<<20+1))
	for _, path := range []string{path, "/dev/zero"} {
		if _, err := textfile.Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), path+" is over the limit of 1 MiB") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	_, err := textfile.Read(path, 1<<20+1)
	check(t, err)
	if _, err := textfile.Read(path+".gone", 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestJSONAllowsCommentsAndTrailingCommas(t *testing.T) {
	text, err := textfile.JSON(save(t, "\uFEFF{\r\n/* why */ \"url\": \"http://a\",\r\n} // no line break"), 100)
	check(t, err)
	var got map[string]string
	check(t, json.Unmarshal(text, &got))
	if got["url"] != "http://a" {
		t.Errorf("got %v", got)
	}
}

func TestStandardKeepsBytesThatAreNotUTF8(t *testing.T) {
	if got, err := textfile.Standard([]byte("[\"caf\xe9?\",] //\xe9")); string(got) != "[\"caf\xe9?\" ]    " {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestJSONErrorsNameTheFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":   "line 3",
		"{\r\n\"token\": hunter2}": "line 2",
		"{\n\"a\": [1,\n\n":        "line 2: the JSON ends too soon",
		" \n":                      "empty",
		strings.Repeat("[", 4<<20): "nested",
	} {
		path := save(t, text)
		_, err := textfile.JSON(path, 16<<20)
		if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestWriteKeepsTheModeAndTheLink(t *testing.T) {
	path := save(t, "old")
	link := filepath.Join(filepath.Dir(path), "link")
	check(t, os.Symlink("file.json", link))
	check(t, textfile.Write(link, []byte("new"), 0o644))
	holds(t, path, "new")
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	check(t, os.Remove(path))
	check(t, textfile.Write(link, []byte("again"), 0o644))
	holds(t, path, "again")
}

func TestEditKeepsASaveMadeMeanwhile(t *testing.T) {
	path := save(t, "first")
	check(t, textfile.Edit(path, 100, func(text []byte) ([]byte, error) {
		return []byte(string(text) + "!"), os.WriteFile(path, []byte("second"), 0o600)
	}))
	holds(t, path, "second!")
}

func TestEditClearsUpAfterAKilledWrite(t *testing.T) {
	path := save(t, "text")
	killed, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	check(t, err)
	check(t, killed.Close())
	check(t, textfile.Edit(path, 100, func(text []byte) ([]byte, error) { return text, nil }))
	if _, err := os.Stat(killed.Name()); err == nil {
		t.Errorf("%s is still there", killed.Name())
	}
}

func FuzzStandard(f *testing.F) {
	f.Add([]byte("{\"a\": [1, /* b */ ], } // c"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if got, err := textfile.Standard(text); err == nil && (len(got) != len(text) || !json.Valid(got)) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAHugeFileMustBeStrict(t *testing.T) {
	values := strings.Repeat("1,", 600_000)
	if _, err := textfile.Standard([]byte("[" + values + "1]")); err != nil {
		t.Error(err)
	}
	if _, err := textfile.Standard([]byte("[" + values + "\n]")); err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), "500,000") {
		t.Errorf("got %v", err)
	}
}
