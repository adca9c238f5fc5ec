package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"naxos/internal/plan"
	"naxos/internal/textfile"
)

// maxFileBytes is the size limit of a settings or hooks file.
const maxFileBytes = 1 << 20

// Source says where settings come from.
type Source struct {
	// Dir is the project's folder, and Home the user's ~/.nax. Either may be empty or missing.
	Dir  plan.Dir
	Home string
	// Profile, if empty, comes from NAX_PROFILE or else the profile key.
	Profile string
	Getenv  func(name string) string
	// Tracked reports whether git tracks a file. It is asked at most once for a file, and only where a secret is at stake.
	Tracked func(path string) bool
}

// Loaded is the outcome of reading every layer.
type Loaded struct {
	Settings *Settings
	// Packages holds the settings of each workdir that has a file of its own.
	Packages map[string]*Settings
	Warnings []string

	written     map[*Settings]*node // what the files and variables said, for Explain
	secrets     []string
	secretFiles []string
}

// For gives the settings of the nearest package at or above workdir, else the root's.
func (l *Loaded) For(workdir string) *Settings {
	for dir := path.Clean(workdir); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if s := l.Packages[dir]; s != nil {
			return s
		}
	}
	return l.Settings
}

// Load lays the user's file, the project's, the profile and each package's over the defaults. Its error has a line
// for each thing that is wrong. A channel may still lack its token: see CheckChannels.
func Load(src Source) (*Loaded, error) {
	l := &loader{Source: src, loaded: &Loaded{Packages: map[string]*Settings{}, written: map[*Settings]*node{}}}
	root := l.lay(newObject(place{}), l.inHome("config.json"))
	root = l.lay(root, l.inProject("config.json"))
	root = l.layProfile(root)
	l.resolveChannels(root)
	l.fillFromEnv(root, temporalVariables, "temporal")

	l.loaded.Settings = l.settle(root)
	for _, workdir := range l.workdirs() {
		f := l.inProject(path.Join("mono", workdir, "config.json"))
		f.ofPackage = true
		l.loaded.Packages[workdir] = l.settle(l.lay(root, f))
	}
	if key := l.loaded.Settings.Temporal.TLS.KeyFile; key != "" {
		key, _ = filepath.Abs(key) // it fails only where nothing could open the file
		l.loaded.secretFiles = append(l.loaded.secretFiles, key)
	}
	l.guardSecrets(ChannelType(root.get("interaction.plugin").text()))
	l.judgeUnknownKeys()
	l.noticeModules()
	if err := l.err(); err != nil {
		return nil, err
	}
	l.loaded.Warnings = l.allWarnings()
	return l.loaded, nil
}

type loader struct {
	Source
	report
	loaded *Loaded
	layers []*file // those that exist, in the order laid
}

// file is one file of settings or hooks.
type file struct {
	path      string // empty if its folder is not known
	name      string // as messages show it
	usersOwn  bool
	ofPackage bool
	tracked   func() bool

	text    []byte
	content *node
}

func (src Source) inHome(name string) *file {
	f := src.file(src.Home, name)
	f.name, f.usersOwn = f.path, true
	return f
}

func (src Source) inProject(name string) *file {
	f := src.file(string(src.Dir), name)
	f.name = path.Join(filepath.Base(string(src.Dir)), name)
	return f
}

func (src Source) file(dir, name string) *file {
	f := &file{}
	if dir != "" {
		f.path = filepath.Join(dir, filepath.FromSlash(name))
	}
	f.tracked = sync.OnceValue(func() bool { return src.Tracked != nil && src.Tracked(f.path) })
	return f
}

func (src Source) getenv(name string) string {
	if src.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(src.Getenv(name))
}

// read checks a file against its shape and sets its content. It reports whether the file exists.
func (r *report) read(f *file, shapeOf func() *shape) bool {
	var parsed hujson.Value
	data, err := textfile.JSON(f.path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if err == nil {
		parsed, err = hujson.Parse(data)
	}
	if err != nil {
		r.failures = append(r.failures, err)
		return true
	}
	f.text = data
	if n := r.check(shapeOf(), parsed, place{file: f}); n.is(object) {
		f.content = n
	}
	return true
}

// lay gives the settings with one more file on top.
func (l *loader) lay(below *node, f *file) *node {
	if !l.read(f, fileShape) {
		return below
	}
	l.layers = append(l.layers, f)
	l.dropPlaceholders(f.content)
	own := f.content
	if f.ofPackage {
		own = l.withoutRootKeys(own, fileShape())
	}
	l.respell(own, below)
	l.refuseUnsafeTriggers(own)
	return merge(below, own)
}

func (l *loader) withoutRootKeys(n *node, s *shape) *node {
	if !n.is(object) || s.fields == nil {
		return n
	}
	kept := newObject(n.at)
	for key, value := range n.fields {
		if field := s.field(key); field == nil {
			kept.fill(value, key)
		} else if field.rootOnly {
			l.ignore(value.at, "only at the root")
		} else {
			kept.fill(l.withoutRootKeys(value, field), key)
		}
	}
	return kept
}

// layProfile lays on the user's profile of the chosen name, and then the project's.
func (l *loader) layProfile(root *node) *node {
	name := cmp.Or(l.Profile, l.getenv("NAX_PROFILE"), root.get("profile").text())
	if name == "" {
		return root
	}
	before := len(l.layers)
	if !strings.ContainsAny(name, `/\`) {
		file := "profiles/" + strings.TrimSuffix(name, ".json") + ".json"
		root = l.lay(l.lay(root, l.inHome(file)), l.inProject(file))
	}
	if len(l.layers) > before || name == "default" {
		return root
	}
	var known []string
	for _, dir := range []*file{l.inProject("profiles"), l.inHome("profiles")} {
		entries, _ := os.ReadDir(dir.path)
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !slices.Contains(known, name) {
				known = append(known, name)
			}
		}
	}
	fix := "add it as a file in " + l.inProject("profiles").name
	if known != nil {
		fix = "choose one of " + strings.Join(known, ", ") + ", or " + fix
	}
	l.failures = append(l.failures, fmt.Errorf("there is no profile %q: %s", name, fix))
	return root
}

// workdirs lists the packages that have settings.
func (l *loader) workdirs() (found []string) {
	mono := l.inProject("mono")
	if mono.path == "" {
		return nil
	}
	err := fs.WalkDir(os.DirFS(mono.path), ".", func(name string, _ fs.DirEntry, err error) error {
		if workdir, ok := strings.CutSuffix(name, "/config.json"); ok {
			found = append(found, workdir)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.failures = append(l.failures, fmt.Errorf("read %s: %w", mono.name, err))
	}
	return found
}

// judgeUnknownKeys refuses them under interaction, where a slip would leave a question unasked, and else warns.
func (l *loader) judgeUnknownKeys() {
	for i, u := range l.unknown {
		meant := ""
		if i < mostRemarks {
			meant = u.meant()
		}
		switch {
		case strings.HasPrefix(strings.ToLower(u.at.key), "interaction.") && !slices.Contains(naxInteractionKeys, u.name):
			l.refuseKey(u, meant)
		case meant != "":
			l.ignore(u.at, "did you mean "+strings.TrimSuffix(u.at.key, u.name)+meant+"?")
		default:
			l.ignore(u.at, "")
		}
	}
}

func (r *report) refuseKey(u unknownKey, meant string) {
	r.refuse(u.at, "is not a known key%s", cmp.Or(didYouMean(meant), "; use one of "+strings.Join(u.parent.keys(), ", ")))
}

// noticeModules warns of the plugins that nax would load from its plugins folders without any setting.
func (l *loader) noticeModules() {
	for _, dir := range []*file{l.inHome("plugins"), l.inProject("plugins")} {
		entries, _ := os.ReadDir(dir.path)
		for _, entry := range entries {
			module := entry.Name()
			if entry.IsDir() {
				module += "/index.ts"
			}
			if _, err := os.Stat(filepath.Join(dir.path, module)); err == nil && path.Ext(module) == ".ts" && !l.runs(module) {
				l.warnOfModule(dir.name, module)
			}
		}
	}
}

// runs reports whether some plugin's command names the file.
func (l *loader) runs(file string) bool {
	return slices.ContainsFunc(l.loaded.Settings.Plugins, func(p Plugin) bool {
		return slices.ContainsFunc(p.Command, func(arg string) bool { return strings.HasSuffix(arg, file) })
	})
}
