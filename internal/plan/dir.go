package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"naxos/internal/textfile"
)

// Dir is the project's .nax folder, or nax in older projects.
type Dir string

// FindDir gives the folder under the repository's root, or the place for a new one.
func FindDir(root string) Dir {
	current, older := Dir(filepath.Join(root, ".nax")), Dir(filepath.Join(root, "nax"))
	if !isDir(string(current)) && older.holdsProject() {
		return older
	}
	return current
}

// holdsProject tells nax's files from source code in a folder of the same name.
func (d Dir) holdsProject() bool {
	features, _ := d.Features()
	for _, name := range features {
		if exists(d.PlanPath(name)) || exists(d.SpecPath(name)) {
			return true
		}
	}
	path := filepath.Join(string(d), "config.json")
	settings, _ := textfile.Read(path, MaxBytes)
	if standard, err := textfile.Standard(settings); err == nil {
		settings = standard // broken settings still count, so that their error is shown
	}
	sections := gjson.GetManyBytes(settings, "quality", "execution", "autoMode", "agent", "interaction", "acceptance")
	return slices.ContainsFunc(sections, gjson.Result.IsObject) || exists(filepath.Join(string(d), "constitution.md"))
}

// Features lists the features' names in order, whether or not they have a plan yet.
func (d Dir) Features() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(string(d), "features"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list features: %w", err)
	}
	var names []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && (e.IsDir() || isDir(d.Feature(e.Name()))) {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// Feature gives a feature's folder. A name from the user must pass CheckName first.
func (d Dir) Feature(name string) string { return filepath.Join(string(d), "features", name) }

// PlanPath gives the path of a feature's plan.
func (d Dir) PlanPath(name string) string { return filepath.Join(d.Feature(name), "prd.json") }

// SpecPath gives the path of the spec that a feature's plan came from.
func (d Dir) SpecPath(name string) string { return filepath.Join(d.Feature(name), "spec.md") }

// ContextPath gives the path of the text that all of a feature's prompts hold.
func (d Dir) ContextPath(name string) string { return filepath.Join(d.Feature(name), "context.md") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

const maxName = 100

// CheckName refuses a feature name that could not be both a folder and part of a branch's name.
func CheckName(feature string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("._-", r)
	}
	var rule string
	switch {
	case feature == "":
		rule = "it is empty"
	case len(feature) > maxName:
		rule = fmt.Sprintf("it is over %d bytes long", maxName)
	case strings.ContainsFunc(feature, odd):
		rule = "use only letters, digits, dots, hyphens and underscores"
	case feature[0] == '.' || feature[0] == '-':
		rule = "start it with a letter or a digit"
	case strings.Contains(feature, "..") || strings.HasSuffix(feature, ".") || strings.HasSuffix(feature, ".lock"):
		rule = `git allows no ".." in a branch's name, and no "." or ".lock" at its end`
	default:
		return nil
	}
	return fmt.Errorf("%s cannot name a feature: %s (for example, user-login)", quote(feature), rule)
}

// Slug turns any story id or feature name into one component of a path or a git ref, and no two into the same.
// Usual ids stay as they are. Any other byte becomes "+" and its hex value, and a very long id ends in its hash.
func Slug(id string) string {
	if id == "" {
		return "+"
	}
	var slug []byte
	for i, c := range []byte(id) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_',
			c == '-' && i > 0,
			c == '.' && i > 0 && id[i-1] != '.' && id[i:] != "." && id[i:] != ".lock":
			slug = append(slug, c)
		default:
			slug = fmt.Appendf(slug, "+%02X", c)
		}
	}
	if len(slug) > maxName {
		sum := sha256.Sum256([]byte(id))
		return fmt.Sprintf("%s++%x", slug[:maxName/2], sum[:16])
	}
	return string(slug)
}
